--- Names a captured value as its user would, such as `config.files[2]`.
local object_state = require("sinter.serializer.object_state")

local variable_paths = {}

--- How each value of a traversal was reached. The lists are indexed by id, in visiting order.
---@class sinter.ParentLinks
---@field values any[]
---@field parents integer[] 0 for the first value.
---@field keys any[] A variable's name if the parent is a function, and else a key or a marker.

variable_paths.METATABLE = object_state.METATABLE
variable_paths.KEY = {}

---@param key any
---@return string
local function format_key(key)
  if rawequal(key, variable_paths.METATABLE) then
    return "<metatable>"
  elseif type(key) == "string" then
    return key:find("^[%a_][%w_]*$") and "." .. key or ("[%q]"):format(key)
  elseif type(key) == "number" or type(key) == "boolean" then
    return ("[%s]"):format(key)
  end
  return "<key>"
end

local MAX_PATH_LENGTH = 12

--- Returns the variable and fields that lead to `key` of the value with id `parent`, and the source
--- location of the function that captures the variable, if any.
---@param links sinter.ParentLinks
---@param parent integer
---@param key any
---@return string path, string? location
function variable_paths.describe(links, parent, key)
  local path, length = "", 0
  while parent > 0 and type(links.values[parent]) ~= "function" do
    length = length + 1
    if length <= MAX_PATH_LENGTH then
      path = (length == MAX_PATH_LENGTH and ".." or "") .. format_key(key) .. path
    end
    parent, key = links.parents[parent], links.keys[parent]
  end
  if parent == 0 then
    return (path:gsub("^%.", ""))
  end
  local info = debug.getinfo(links.values[parent], "S")
  return key .. path, ("%s:%d"):format(info.short_src, info.linedefined)
end

return variable_paths
