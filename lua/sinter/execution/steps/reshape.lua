--- Steps that rearrange a record's values without calling a user's closure.
local FunctionBuilder = require("sinter.execution.codegen.function_builder")
local operands = require("sinter.execution.codegen.operands")
local record_errors = require("sinter.execution.codegen.record_errors")
local record_shapes = require("sinter.execution.codegen.record_shapes")
local records = require("sinter.value.records")
local tables = require("sinter.value.tables")

local reshape_steps = {}

--- Returns a step kind that rearranges each record with `reshape`.
---@param reshape fun(code: sinter.FunctionBuilder, operator: sinter.Operator, record: table): table
---@return sinter.StepKind
local function define_reshape_step(reshape)
  return function(operator)
    function operator.generate(code, record)
      operator.next:write(code, reshape(code, operator, record))
    end
  end
end

---@type table<string, sinter.StepKind>
reshape_steps.steps = {}
local steps = reshape_steps.steps

function steps.pair(operator, ...)
  define_reshape_step(record_shapes.to_key_value)(operator, ...)
  function operator.passes_through(batch)
    return batch.width > 1 and not batch.ragged
  end
end

steps.keys = define_reshape_step(function(code, operator, record)
  return { record_shapes.to_key_value(code, operator, record)[1] }
end)

steps.values = define_reshape_step(function(code, operator, record)
  record = record_shapes.to_key_value(code, operator, record)
  if operands.write_nil_test(code, record[2]) then
    operands.track_record(code, operator, record)
    record_errors.require_present(code, record[2], record_errors.NIL_VALUE)
  end
  return operands.from(record, 2)
end)

steps.untag = define_reshape_step(function(_, _, record)
  record[2].present = true
  return operands.from(record, 2)
end)

steps.gather = define_reshape_step(function(_, _, record)
  return { record_shapes.to_single_value(record) }
end)

steps.asKey = define_reshape_step(function(_, _, record)
  return { record_shapes.to_single_value(record), operands.constant(#record) }
end)

function steps.fromKey(operator)
  function operator.generate(code, record)
    local width = operands.load(code, record[2])
    code:line("if %s > 1 then", width)
    local list = operands.load(code, operands.copy(record)[1])
    local entry, spread =
      code:bind(operator.next:get_entry_function()), code:bind(records.unpack_values)
    code:write_tail_call(("%s(%s(%s, %s))"):format(entry, spread, list, width))
    code:line("end")
    code:write_if(width .. " == 1", function()
      operator.next:write(code, { record[1] })
    end)
  end
end

---@param list any
---@return any ...
local function spread_list(list)
  local length = type(list) == "table" and tables.get_list_length(list)
    or record_errors.raise_not_a_list(list)
  records.check_width(length)
  return records.unpack_values(list, length)
end

--- Whether `operand` is an unmaterialised list whose items cannot be nil.
---@param code sinter.FunctionBuilder
---@param operand sinter.Operand
---@return boolean
local function is_full_list(code, operand)
  local items = operands.get_list_items(operand) or {}
  for _, item in ipairs(items) do
    if operands.write_nil_test(code, item) then
      return false
    end
  end
  return #items > 0
end

function steps.unpack(operator)
  local push = FunctionBuilder.create_variadic(function(code, record)
    if #record == 0 then
      record_errors.write_failure(
        code,
        "an empty list has no values to make a record of; filter it out first"
      )
    else
      operator.next:write(code, record)
    end
  end)
  function operator.generate(code, record)
    operands.track_record(code, operator, record)
    if #record > 1 then
      record_errors.write_failure(code, "%s", record_errors.describe_multiple_values(#record))
    elseif is_full_list(code, record[1]) then
      operator.next:write(code, record[1].items)
    else
      local list = operands.load(code, record[1])
      code:write_tail_call(("%s(%s(%s))"):format(code:bind(push), code:bind(spread_list), list))
    end
  end
end

return reshape_steps
