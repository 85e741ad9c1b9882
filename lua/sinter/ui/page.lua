--- Bundles the files of web/ into one self-contained page.
local core = require("sinter.util.core")
local ffi = require("ffi")

local C = core.C

local page = {}

--- The scripts, which are concatenated in this order and share one scope.
local SCRIPTS = {
  "dom",
  "format",
  "model",
  "table",
  "graph",
  "charts",
  "timeline",
  "advice",
  "stage",
  "pages",
  "main",
}

--- Allows only the page's own script and style, and connections only to its own server.
local CONTENT_SECURITY_POLICY = "default-src 'none'; "
  .. "script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; "
  .. "img-src data:; connect-src 'self'; base-uri 'none'; form-action 'none'"

---@param name string
---@return string
local function read_asset(name)
  local file = C.embedded_file_find("sinter/ui/web/" .. name)
  return ffi.string(file.data, file.size)
end

--- Returns the HTML before and after the feed placeholder, and the Content Security Policy.
---@return string before
---@return string after
---@return string policy
local function assemble_page()
  local scripts = {}
  for index, name in ipairs(SCRIPTS) do
    scripts[index] = read_asset(name .. ".js")
  end
  local parts =
    { nonce = ffi.string(core.check(C.ui_generate_token())), style = read_asset("style.css") }
  parts.script, parts.policy =
    table.concat(scripts, "\n"), CONTENT_SECURITY_POLICY:gsub("{(%l+)}", parts)
  local before, after = read_asset("page.html"):match("^(.*){feed}(.*)$")
  return before:gsub("{(%l+)}", parts), after:gsub("{(%l+)}", parts), parts.policy
end

---@return string html
---@return string policy
function page.build_live_page()
  local before, after, policy = assemble_page()
  return before .. after, policy .. "; frame-ancestors 'none'"
end

---@return string before
---@return string after
function page.build_report_page()
  local before, after = assemble_page()
  return before, after
end

return page
