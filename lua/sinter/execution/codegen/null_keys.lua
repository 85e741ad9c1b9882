--- Converts nil to `sinter.null` in the keys that closures return. Joins reject such keys.
local null = require("sinter.value.null")
local operands = require("sinter.execution.codegen.operands")
local record_shapes = require("sinter.execution.codegen.record_shapes")

local C = require("sinter.util.core").C

local null_keys = {}

---@param column any
---@param count integer
---@return any? column
local function check_no_nils(column, count)
  return not C.packed_column_has_nil(column, count) and column or nil
end

--- Returns an operand that is null if `condition` holds, and otherwise `operand`.
---@param code sinter.FunctionBuilder
---@param condition string
---@param operand sinter.Operand
---@return sinter.Operand
local function select_null(code, condition, operand)
  local variable = code:let("%s", operands.load(code, operands.constant(null)))
  code:line("if not (%s) then", condition) -- not write_if: every row continues after the block
  code:line("%s = %s", variable, operands.load(code, operands.copy({ operand })[1]))
  code:line("end")
  return { code = variable, present = true }
end

--- Returns an operand that is null where `operand` is nil. A column with no nil stays a column.
---@param code sinter.FunctionBuilder
---@param operand sinter.Operand
---@return sinter.Operand
function null_keys.convert_value(code, operand)
  local nil_test = operands.write_nil_test(code, operand)
  if not nil_test or operand.input and code.loop:derive(operand.input, check_no_nils) then
    return operand
  end
  operands.load(code, operand) -- outside the branch, so that other uses share a decoded table
  return select_null(code, nil_test, operand)
end

--- Returns the key for a closure's `results`: null for none, the result for one, or else a list.
---@param code sinter.FunctionBuilder
---@param results sinter.Operand[]
---@return sinter.Operand
function null_keys.build_key(code, results)
  local first = results[1] or operands.constant(nil)
  local nil_test = first.is_only_result_if_nil and operands.write_nil_test(code, first)
  if nil_test then
    return select_null(code, nil_test, record_shapes.to_single_value(results))
  end
  local items = {}
  for i = 1, math.max(#results, 1) do
    items[i] = null_keys.convert_value(code, results[i] or first)
  end
  return record_shapes.to_single_value(items)
end

jit.off(true, true) -- runs at most once per batch, too rarely to benefit from compilation

return null_keys
