--- Steps that aggregate a whole partition, and `limit`, which stops it early.
local ClosureCall = require("sinter.execution.codegen.closure_call")
local buffering = require("sinter.execution.operator.buffering")
local clear_table = require("table.clear")
local core = require("sinter.util.core")
local execution_context = require("sinter.execution.codegen.execution_context")
local ffi = require("ffi")
local operands = require("sinter.execution.codegen.operands")
local packing = require("sinter.value.packing")
local record_errors = require("sinter.execution.codegen.record_errors")
local record_shapes = require("sinter.execution.codegen.record_shapes")
local records = require("sinter.value.records")
local summation = require("sinter.value.summation")

local aggregate_partition = {}

--- An FFI struct type, because a trace accesses C memory with no guard.
---@type any
local SumState = ffi.typeof("struct { double sum, count; }")

--- The metatable of the signal that `limit` raises on reaching its count. The signal has an
--- `operator`.
aggregate_partition.LimitReached = {}

---@type table<string, sinter.StepKind>
aggregate_partition.steps = {}
local steps = aggregate_partition.steps

--- Makes `operator` reusable. `reset_state` clears its state between partitions.
---@param operator sinter.Operator
---@param reset_state fun()
local function enable_reuse(operator, reset_state)
  operator.is_reusable = true
  operator:add_reset_callback(reset_state)
end

function steps.limit(operator, step)
  local state = SumState(0, step.count)
  local limit_signal = setmetatable({ operator = operator }, aggregate_partition.LimitReached)
  local function stop()
    execution_context.limit_signal = limit_signal
    error(limit_signal)
  end
  function operator.generate(code, record)
    local name = code:bind(state)
    code.in_tail = false
    code:write_if(name .. ".count > 0", function()
      code:line("%s.count = %s.count - 1", name, name)
      operator.next:write(code, record)
    end)
    code:write_conditional_call(name .. ".count == 0", stop)
  end
  operator.may_stop_early = true
end

function steps.count(operator)
  local state = SumState()
  enable_reuse(operator, function()
    state.count = 0
  end)
  function operator.generate(code)
    code:line("%s.count = %s.count + 1", code:bind(state), code:bind(state))
  end
  function operator.accept_batch(batch)
    state.count = state.count + batch.count
  end
  function operator.finish()
    operator.next:get_entry_function()(state.count)
  end
  operator.ends_loop = true
end

function steps.sum(operator)
  local state = SumState()
  ---@type sinter.Sum
  local integer_sum = 0
  enable_reuse(operator, function()
    state.sum, state.count, integer_sum = 0, 0, 0
  end)

  local function add_other(value)
    if not summation.is_integer(value) then
      local shown = require("sinter.value.format").describe(value)
      core.raise_input_error("expected a number, but got %s; convert it with map", shown)
    end
    integer_sum = summation.add(integer_sum, value)
  end

  function operator.generate(code, record)
    operands.track_record(code, operator, record)
    if #record > 1 then
      record_errors.write_failure(code, "%s", record_errors.describe_multiple_values(#record))
      return
    end
    local name, value = code:bind(state), operands.load(code, record[1])
    code:line('if type(%s) == "number" then %s.sum = %s.sum + %s', value, name, name, value)
    code:line("else %s(%s) end", code:bind(add_other), value)
    code:line("%s.count = %s.count + 1", name, name)
  end

  function operator.finish()
    operator.next:get_entry_function()(summation.add(state.sum, integer_sum), state.count)
  end
  operator.ends_loop = true
end

--- Returns `record` with snapshots of its aliased tables, for an operator that may retain it.
---@param code sinter.FunctionBuilder
---@param operator sinter.Operator
---@param record sinter.Operand[]
---@return sinter.Operand[]
local function write_record_snapshot(code, operator, record)
  local kept = {}
  for i, operand in ipairs(record) do
    kept[i] = operand
    if operands.find_mutable_parts(operand)[1] then
      local value, name = operands.load(code, operand), code:bind(operator)
      local is_aliased = ('type(%s) == "table" and %s.receives_mutable_aliases'):format(value, name)
      local copy = ("%s(%s, %s)"):format(code:bind(buffering.take_snapshot), name, value)
      kept[i] = { code = code:let("%s and %s or %s", is_aliased, copy, value) }
      kept[i].type, kept[i].present = operand.type, operand.present
    end
  end
  return kept
end

function steps.glom(operator)
  local list = {}
  function operator.generate(code, record)
    local name = code:bind(list)
    record = write_record_snapshot(code, operator, record)
    code:line(
      "%s[#%s + 1] = %s",
      name,
      name,
      operands.load(code, record_shapes.to_single_value(record))
    )
  end
  function operator.finish()
    operator.next:get_entry_function()(list)
  end
  operator.ends_loop = true
end

---@param code sinter.FunctionBuilder
---@param state table
---@param width integer
---@return sinter.Operand[]
local function read_state(code, state, width)
  local values = {}
  for i = 1, width do
    values[i] = { code = code:let("%s.value%d", code:bind(state), i) }
  end
  return values
end

---@param code sinter.FunctionBuilder
---@param state table
---@param values sinter.Operand[]
local function write_state(code, state, values)
  for i, value in ipairs(values) do
    code:line("%s.value%d = %s", code:bind(state), i, operands.load(code, value))
  end
end

function steps.reduce(operator, step)
  local callee = ClosureCall.new(operator, step.f)
  local state = { width = 0 }
  enable_reuse(operator, function()
    clear_table(state)
    state.width = 0
  end)

  local function start(...)
    if state.width > 0 then
      record_errors.raise_mixed_widths(state.width, select("#", ...))
    end
    state.width = select("#", ...)
    for i = 1, state.width do
      state["value" .. i] = select(i, ...)
    end
  end

  function operator.generate(code, record)
    local width = #record
    operands.track_record(code, operator, record)
    record = write_record_snapshot(code, operator, record)
    code:line("if %s.width ~= %d then", code:bind(state), width)
    code:line("%s(%s)", code:bind(start), operands.load_all(code, operands.copy(record)))
    code:line("else")
    local arguments = operands.concat(read_state(code, state, width), record)
    callee:call(code, arguments, {}, function(inner, results)
      if #results ~= width then
        record_errors.write_failure(
          inner,
          "%s",
          record_errors.describe_reducer_width(#results, width)
        )
      else
        record_errors.require_present(
          inner,
          results[1],
          record_errors.describe_reducer_width(0, width)
        )
        write_state(inner, state, results)
      end
    end)
    code:line("end")
  end

  function operator.finish()
    local values = {}
    for i = 1, state.width do
      values[i] = state["value" .. i]
    end
    if state.width > 0 then
      operator.next:get_entry_function()(records.unpack_values(values, state.width))
    end
  end
  operator.ends_loop = true
  buffering.register_closures(operator, { step.f })
end

function steps.fold(operator, step)
  local callee = ClosureCall.new(operator, step.f)
  local state = { value1 = packing.copy(step.zero) }
  enable_reuse(operator, function()
    state.value1 = packing.copy(step.zero)
  end)

  function operator.generate(code, record)
    operands.track_record(code, operator, record)
    callee:write_parameter_checks(code, record, 2)
    if step.merges then
      callee:write_merge_check(code, #record)
    end
    local arguments =
      operands.concat(read_state(code, state, 1), write_record_snapshot(code, operator, record))
    callee:call(code, arguments, {}, function(inner, results)
      if #results ~= 1 then
        record_errors.write_failure(inner, "%s", record_errors.describe_accumulator_width(#results))
      else
        record_errors.require_present(
          inner,
          results[1],
          record_errors.describe_accumulator_width(0)
        )
        write_state(inner, state, results)
      end
    end)
  end

  function operator.finish()
    operator.next:get_entry_function()(state.value1)
  end
  operator.ends_loop, operator.is_fused_fold = true, true
  buffering.register_closures(operator, { step.f })
end

return aggregate_partition
