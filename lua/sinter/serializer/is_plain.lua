--- Tests whether `string.buffer` alone makes an exact copy of a value.
local members = require("sinter.serializer.module_registry").members
local new_table = require("table.new")

local IS_SCALAR = { number = true, string = true, boolean = true }
local MAX_DEPTH = 4

---@param value any
---@param seen table<table, true>
---@param depth integer
---@return boolean
local function is_plain(value, seen, depth)
  local is_ordinary = type(value) == "table" and not (members[value] or debug.getmetatable(value))
  if not is_ordinary or seen[value] or depth > MAX_DEPTH then
    return false
  end
  seen[value] = true
  for key, item in next, value do
    if
      not (IS_SCALAR[type(key)] and (IS_SCALAR[type(item)] or is_plain(item, seen, depth + 1)))
    then
      return false
    end
  end
  return true
end

jit.off(true, true) -- its walk branches at every value, so it would gather traces without end

--- Whether `value` is a scalar or a shallow tree of ordinary tables.
---@param value any
---@return boolean
return function(value)
  return IS_SCALAR[type(value)] or is_plain(value, new_table(0, MAX_DEPTH), 1)
end
