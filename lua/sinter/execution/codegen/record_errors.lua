--- Error messages and checks for closure mistakes that would silently drop or corrupt records.
local core = require("sinter.util.core")
local operands = require("sinter.execution.codegen.operands")

local record_errors = {}

---@param value any
---@return string
local function describe_value(value)
  return require("sinter.value.format").describe(value)
end

---@param count integer
---@return string
local function format_value_count(count)
  return count == 1 and "1 value" or count .. " values"
end

--- Emits code that always raises `message`.
---@param code sinter.FunctionBuilder
---@param message string
---@param ... any
function record_errors.write_failure(code, message, ...)
  code:line("%s('%%s', %q)", code:bind(core.raise_input_error), message:format(...))
end

--- Emits a check that raises `message` if `operand` is nil.
---@param code sinter.FunctionBuilder
---@param operand sinter.Operand
---@param message string
function record_errors.require_present(code, operand, message)
  local test = operands.write_nil_test(code, operand)
  if test then
    code:write_conditional_call(test, core.raise_input_error, "'%s'", ("%q"):format(message))
    operand.present = true
  end
end

record_errors.NIL_RECORD = "the function returned nil or nothing, and a record cannot start "
  .. "with nil; return a value, or use filterMap to drop records"

record_errors.NIL_KEY = "the key is nil; give such records a key, or filter them out first"

record_errors.NIL_ITEM = "a list cannot hold nil; use false or sinter.null instead"

record_errors.NIL_VALUE = "the first value is nil, and a record cannot start with nil; "
  .. "filter such records out first, or give them a default with mapValues"

record_errors.GSUB_COUNT = "the function ends in gsub, whose count of matches would become "
  .. "a value; put the call in parentheses: return (s:gsub(...))"

record_errors.CAUGHT_EMIT_ERROR = "an error was raised after emit was called, and the function "
  .. "caught it, so records would be lost; do not call emit inside pcall"

---@param width integer
---@return string
function record_errors.describe_table_parameter_mismatch(width)
  return ("the function takes one table, but each record is %s; take them as parameters, "):format(
    format_value_count(width)
  ) .. "as in function(key, value)"
end

---@param width integer
---@return string
function record_errors.describe_multiple_values(width)
  return ("expected one value per record, but this record has %s; "):format(
    format_value_count(width)
  ) .. "choose one with keys, values or map"
end

---@param width integer
---@return string
function record_errors.describe_fold_arity(width)
  return ("the function takes one value after the accumulator, but gets %d; "):format(width)
    .. "choose one with values, map or mapValues, or aggregate with a function that takes them all"
end

---@param returned integer
---@param needed integer
---@return string
function record_errors.describe_reducer_width(returned, needed)
  return ("the function returned %s, but must return %d; "):format(
    format_value_count(returned),
    needed
  ) .. ("it gets one record's %s, then the other's"):format(format_value_count(needed))
end

---@param returned integer
---@return string
function record_errors.describe_accumulator_width(returned)
  return ("the function returned %s, but an accumulator is one value; return it, "):format(
    format_value_count(returned)
  ) .. "in a table if it has several parts"
end

---@param earlier integer
---@param later integer
function record_errors.raise_mixed_widths(earlier, later)
  core.raise_input_error(
    "records of %s and of %s cannot be merged; give them all the same number",
    format_value_count(earlier),
    format_value_count(later)
  )
end

---@param value any
function record_errors.raise_not_a_pair(value)
  core.raise_input_error(
    "expected a key and a value, but the record is the single value %s; %s",
    describe_value(value),
    type(value) == "table" and "spread a list with unpack(), or choose a key with keyBy"
      or "return a key and a value from map, or choose a key with keyBy"
  )
end

---@param value any
---@return any never
function record_errors.raise_not_a_list(value)
  if type(value) ~= "table" then
    core.raise_input_error("expected a list, but got %s", describe_value(value))
  end
  return core.raise_input_error(
    "expected a list, but %s has keys other than 1 to n; use pairs(t) to go through a map, "
      .. "and false or sinter.null in place of nil",
    describe_value(value)
  )
end

---@param value any
function record_errors.raise_invalid_flat_map_result(value)
  core.raise_input_error(
    "the function must return one list, an iterator or nil, but returned %s; "
      .. "put the results in a list, or use map",
    type(value) == "table" and "several values" or describe_value(value)
  )
end

--- Raises an error if a `foreach` function changed a captured variable.
---@param changed? string The variable's name.
function record_errors.check_unchanged(changed)
  if changed then
    core.raise_input_error(
      "the function changed '%s', which is the task's own copy; use sc:accumulator",
      changed
    )
  end
end

return record_errors
