--- Edits the search paths of `require`.
local search_path = {}

--- Prepends the directory of `script_path` to `package.path` and `package.cpath`, unless the
--- directory name contains `;` or `?`, which a search path cannot represent.
---@param script_path string
function search_path.prepend_script_directory(script_path)
  local directory = script_path:match("^(.*)/") or "."
  if not directory:find("[;?]") then
    package.path = ("%s/?.lua;%s/?/init.lua;%s"):format(directory, directory, package.path)
    package.cpath = ("%s/?.so;%s"):format(directory, package.cpath)
  end
end

return search_path
