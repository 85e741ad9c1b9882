--- Converts between a record of several values and a record that is one list.
local operands = require("sinter.execution.codegen.operands")
local record_errors = require("sinter.execution.codegen.record_errors")
local tables = require("sinter.value.tables")

local record_shapes = {}

---@param value any
---@return any key, any value
local function spread_pair(value)
  if type(value) ~= "table" or next(value) ~= 1 or next(value, 1) ~= 2 or next(value, 2) ~= nil then
    if type(value) ~= "table" or tables.get_list_length(value) ~= 2 then
      record_errors.raise_not_a_pair(value)
    end
  end
  return value[1], value[2]
end

--- Returns `record` as a key and values. A single two-item list is unpacked; any other single value
--- raises an error.
---@param code sinter.FunctionBuilder
---@param operator sinter.Operator
---@param record sinter.Operand[]
---@return sinter.Operand[]
function record_shapes.to_key_value(code, operator, record)
  if #record > 1 then
    return record
  end
  operands.track_record(code, operator, record)
  local items = operands.get_list_items(record[1])
  if items and #items == 2 then
    record_errors.require_present(code, items[1], record_errors.NIL_KEY)
    record_errors.require_present(code, items[2], record_errors.NIL_ITEM)
    return items
  end
  local pair = code:declare_locals(
    2,
    ("%s(%s)"):format(code:bind(spread_pair), operands.load(code, record[1]))
  )
  pair[1].present, pair[2].present = true, true
  return pair
end

--- Returns a record of one value as that value, and a record of several as a list.
---@param record sinter.Operand[]
---@return sinter.Operand
function record_shapes.to_single_value(record)
  return #record == 1 and record[1] or operands.list(record)
end

return record_shapes
