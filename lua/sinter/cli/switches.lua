--- Checks the names in SINTER_DISABLE against those in runtime/base/switches.c.
local ffi = require("ffi")
local string_set = require("sinter.util.string_set")

local C = require("sinter.util.core").C

local switches = {}

---@return string[]
function switches.get_names()
  local names = {}
  while C.switch_get_name(#names) ~= nil do
    names[#names + 1] = ffi.string(C.switch_get_name(#names))
  end
  return names
end

---@param disabled? string The value of SINTER_DISABLE.
---@return string? error_message
function switches.validate(disabled)
  if not disabled or disabled == "all" then
    return nil
  end
  local names = switches.get_names()
  local is_known = string_set(table.concat(names, " "))
  for name in disabled:gmatch("[^,]+") do
    if not is_known[name] then
      local message = "SINTER_DISABLE: unknown switch %q; expected all by itself, "
        .. "or a comma-separated list of: %s"
      return message:format(name, table.concat(names, ", "))
    end
  end
end

return switches
