--- Detects closures whose parameters do not match their records, where Lua would raise no error.
local core = require("sinter.util.core")
local csv_rows = require("sinter.value.csv_rows")
local operands = require("sinter.execution.codegen.operands")
local record_errors = require("sinter.execution.codegen.record_errors")
local tables = require("sinter.value.tables")

local parameter_checks = {}

--- Rejects `function(pair) return pair[2] end` on records of several values.
---@param code sinter.FunctionBuilder
---@param use sinter.ParameterUsage
---@param record sinter.Operand[]
local function write_table_check(code, use, record)
  local is_table = record[1].type == "table" or operands.is_unparsed(record[1])
  if (use.indexed or #use.fields > 0) and not is_table then
    code:line(
      'if type(%s) ~= "table" then',
      operands.load(code, record[1], not use.is_materialized)
    )
    record_errors.write_failure(
      code,
      "%s",
      record_errors.describe_table_parameter_mismatch(#record)
    )
    code:line("end")
  end
end

---@param value any
---@param parameter_count integer
local function reject_list(value, parameter_count)
  local length = type(value) == "table" and #value
  if length and length >= 2 and tables.get_list_length(value) then
    core.raise_input_error(
      "the function takes %d values, but the record is one list of %d, so it would get the list "
        .. "and nil; spread the list first with unpack(), or take it as one parameter",
      parameter_count,
      length
    )
  end
end

---@param value any
---@param renamed { from: string, to: string }
local function reject_rename(value, renamed)
  local row_type = tables.get_row_type(value)
  if row_type and row_type.find_column(renamed.from) then
    core.raise_input_error("%s", csv_rows.describe_rename(renamed.to, renamed.from))
  end
end

--- Whether the closure is written for a list record: it uses parameter `position` as a list, and
--- the next parameter is optional.
---@param summary sinter.FunctionSummary
---@param position integer
---@return boolean
local function takes_list(summary, position)
  return summary.uses[position].is_used_as_list and summary.uses[position + 1].is_nil_tested
    or false
end

--- Writes the call `check(value, argument)`, unless `value` is known not to be a table.
---@param code sinter.FunctionBuilder
---@param check function
---@param value sinter.Operand
---@param argument any
local function write_check(code, check, value, argument)
  if (value.type or "table") == "table" then
    local loaded = operands.load(code, value, true)
    code:line("%s(%s, %s)", code:bind(check), loaded, code:bind(argument))
  end
end

---@param code sinter.FunctionBuilder
---@param summary sinter.FunctionSummary
---@param record sinter.Operand[]
---@param position integer The index of the parameter that receives the record's first value.
function parameter_checks.write(code, summary, record, position)
  local parameter_count = summary.parameters - position + 1
  if #record > 1 and parameter_count == 1 and not summary.vararg then
    write_table_check(code, summary.uses[position], record)
  elseif #record == 1 and parameter_count > 1 and not takes_list(summary, position) then
    write_check(code, reject_list, record[1], parameter_count)
  end
  for i, value in ipairs(record) do
    local use = summary.uses[position + i - 1]
    if use and use.renamed then
      write_check(code, reject_rename, value, use.renamed)
    end
  end
end

--- Makes `sink` reject list records for a loop such as `for key, value in records`.
---@param sink sinter.Operator
---@param variable_count integer
function parameter_checks.guard_iterator(sink, variable_count)
  local generate = sink.generate
  function sink.generate(code, record)
    if #record == 1 and variable_count > 1 then
      write_check(code, reject_list, record[1], variable_count)
    end
    generate(code, record)
  end
end

return parameter_checks
