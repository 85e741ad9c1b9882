--- Classifies tables: lists and CSV rows.
local ffi = require("ffi")

local tables = {}

local INT64, UINT64 = ffi.typeof("int64_t"), ffi.typeof("uint64_t")

--- Returns the metatable of `value` if it is a CSV row, and nil for any other value.
---@param value any
---@return sinter.RowType?
function tables.get_row_type(value)
  local metatable = getmetatable(value)
  return type(metatable) == "table" and rawget(metatable, "__sinter_row") and metatable or nil
end

--- Returns n if the keys of `t` are exactly 1 to n, and nil otherwise.
---@param t table
---@return integer?
function tables.get_list_length(t)
  local count = 0
  for key in pairs(t) do
    count = count + 1
    if key ~= count and (type(key) ~= "number" or key < 1 or key > #t or key % 1 ~= 0) then
      return nil
    end
  end
  return count == #t and count or nil
end

--- Whether a value has an identity and state that may change. 64-bit integers and `sinter.null` do
--- not.
---@param value any
---@return boolean
function tables.is_mutable(value)
  local value_type = type(value)
  if value_type == "cdata" then
    return not (value == nil or ffi.istype(INT64, value) or ffi.istype(UINT64, value))
  end
  return value_type == "table"
    or value_type == "function"
    or value_type == "userdata"
    or value_type == "thread"
end

return tables
