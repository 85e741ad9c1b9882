--- Steps that produce any number of records from each input record.
local Collector = require("sinter.execution.operator.collector")
local FunctionBuilder = require("sinter.execution.codegen.function_builder")
local buffering = require("sinter.execution.operator.buffering")
local core = require("sinter.util.core")
local execution_context = require("sinter.execution.codegen.execution_context")
local ffi = require("ffi")
local intrinsics = require("sinter.execution.codegen.intrinsics")
local kernels = require("sinter.execution.operator.kernels")
local operands = require("sinter.execution.codegen.operands")
local record_errors = require("sinter.execution.codegen.record_errors")
local record_shapes = require("sinter.execution.codegen.record_shapes")
local tables = require("sinter.value.tables")

local C = core.C

local flat_map = {}

local next_item = ipairs({})

--- Emits a call of `action` for the first record in which one of `values` is mutable.
---@param code sinter.FunctionBuilder
---@param values sinter.Operand[]
---@param action fun()
local function write_first_table_hook(code, values, action)
  local state = { has_seen_table = false }
  local condition = ("(%s) and not %s.has_seen_table"):format(
    operands.write_mutable_test(code, values),
    code:bind(state)
  )
  code:write_conditional_call(condition, function()
    state.has_seen_table = true
    action()
  end)
end

--- Returns a function that pushes one iterator result, after `carried_count` leading values, and
--- returns the result's first value.
---@param operator sinter.Operator
---@param carried_count integer
---@param is_plain? boolean The iterator is `next` or that of `ipairs`. Any other iterator may
--- mutate values that it has returned.
---@return function
local function create_step_pusher(operator, carried_count, is_plain)
  return FunctionBuilder.create_variadic(function(code, record)
    local control = record[carried_count + 1]
    if control then
      code.in_tail = false
      code:line('if type(%s) == "nil" then return nil end', control.code)
      write_first_table_hook(code, record, function()
        if is_plain then
          buffering.mark_may_alias(operator.next)
        else
          buffering.mark_reused_tables(operator.next)
        end
      end)
      record[1].present, control.present = true, true
      local name = control.code
      operator.next:write(code, record)
      code:line("return %s", name)
    end
  end)
end

---@param value any
---@param extra any
---@return integer
local function list_length(value, extra)
  if type(value) ~= "table" or type(extra) ~= "nil" then
    record_errors.raise_invalid_flat_map_result(value)
  end
  return tables.get_list_length(value) or record_errors.raise_not_a_list(value)
end

--- Emits the code that pushes the records in a closure's result: a list, an iterator or nil.
---@param code sinter.FunctionBuilder
---@param operator sinter.Operator
---@param returned string An expression for all of the closure's results.
---@param carried sinter.Operand[] The values that precede each output record.
---@param record? sinter.Operand[] The input record of the call.
function flat_map.write_records(code, operator, returned, carried, record)
  local results = code:declare_locals(3, returned)
  local first, state, control = results[1].code, results[2].code, results[3].code
  code.in_tail, code.once_per_row = false, false

  code:line('if type(%s) == "function" then', first)
  local plain = create_step_pusher(operator, #carried, true)
  local pushers = code:bind({ [next] = plain, [next_item] = plain })
  local push =
    code:let("%s[%s] or %s", pushers, first, code:bind(create_step_pusher(operator, #carried)))
  code:line("repeat")
  local before = operands.load_all(code, operands.copy(carried)) .. (#carried > 0 and ", " or "")
  code:enter(operator)
  if record then -- later operators have overwritten the error context
    operands.track_record(code, operator, record)
  elseif execution_context.tracks_error_context then
    code:line("%s.record = nil", code:bind(execution_context))
  end
  code:line("%s = %s(%s%s(%s, %s))", control, push, before, first, state, control)
  code:line('until type(%s) == "nil"', control)

  code:line('elseif type(%s) ~= "nil" then', first)
  local index = code:name()
  code:line("for %s = 1, %s(%s, %s) do", index, code:bind(list_length), first, state)
  local item = { code = code:let("%s[%s]", first, index), present = true }
  write_first_table_hook(code, { item }, function()
    buffering.mark_may_alias(operator.next)
  end)
  operator.next:write(code, operands.concat(carried, { item }))
  code:line("end")
  code:line("end")
end

--- Returns a locator that finds the input row of a split piece from the address of its bytes.
---@param layout sinter.BufferLayout
---@param pieces fun(): any Returns the splitter's latest batch.
---@return sinter.Locator?
local function create_piece_locator(layout, pieces)
  return layout.locate
    and function(row)
      local piece = pieces().columns[0].slices[row]
      for source_row = 0, layout.batch.count - 1 do
        local text = layout.batch.columns[0].slices[source_row]
        if piece.data >= text.data and piece.data + piece.size <= text.data + text.size then
          return layout.locate(source_row)
        end
      end
    end
end

--- Returns a collector that splits its strings with a kernel, and pushes the pieces.
---@param operator sinter.Operator
---@param splitting {kernel: any}
---@return sinter.Collector
local function create_splitting_collector(operator, splitting)
  return Collector.new(operator, "columns", function(layout)
    local kernel = splitting.kernel
    local latest
    local locate = create_piece_locator(layout, function()
      return latest
    end)
    core.check(C.kernel_add(kernel, 0, layout.batch))
    kernels.for_each_batch(operator, kernel, function(pieces)
      latest = pieces
      operator.next:push_batch(pieces, locate)
    end)
  end)
end

---@type table<string, sinter.StepKind>
flat_map.steps = {}
local steps = flat_map.steps

function steps.flatMap(operator, _, callee)
  -- `end_batch` caches which operators have collectors, so this collector must exist from the
  -- start.
  local splitting = {}
  local collector = create_splitting_collector(operator, splitting)
  function operator.generate(code, record)
    local text, create_splitter = intrinsics.find_splitter(code, callee, record)
    if text and create_splitter and not operator.is_unbuffered then
      splitting.kernel = splitting.kernel
        or operator:add_resource(create_splitter(), C.kernel_destroy)
      collector:write(code, { text })
    else
      operands.track_record(code, operator, record)
      callee:write_parameter_checks(code, record, 1)
      flat_map.write_records(code, operator, callee:write_expression(code, record), {}, record)
    end
  end
end

function steps.flatMapValues(operator, _, callee)
  buffering.mark_may_alias(operator.next) -- the output records share one key
  function operator.generate(code, record)
    record = record_shapes.to_key_value(code, operator, record)
    operands.track_record(code, operator, record)
    local key, values = record[1], operands.from(record, 2)
    if buffering.may_mutate_downstream(operator.next) and not operands.is_scalar(code, key) then
      -- All output records share one key table.
      key = { code = operands.load(code, key), present = true }
    end
    callee:write_parameter_checks(code, values, 1)
    local returned = callee:write_expression(code, values)
    flat_map.write_records(code, operator, returned, { key }, record)
  end
end

--- Called after a closure caught what `emit` raised: an error, or the signal of a `limit`.
local function reraise_caught_error()
  if execution_context.limit_signal then
    error(execution_context.limit_signal)
  end
  core.raise_input_error("%s", record_errors.CAUGHT_EMIT_ERROR)
end

function steps.mapMulti(operator, _, callee)
  -- The number of `emit` calls in progress. It stays above 0 if the closure catches an error.
  local emits = ffi.new("int32_t[1]")

  local emit = FunctionBuilder.create_variadic(function(code, record)
    local message = "emit was given nil or nothing, and a record cannot start with nil"
    local state = code:bind(emits)
    code.in_tail = false
    code:line("%s[0] = %s[0] + 1", state, state)
    if #record == 0 then
      record_errors.write_failure(code, "%s", message)
      return
    end
    record_errors.require_present(code, record[1], message)
    operator.next:write(code, record)
    code:line("%s[0] = %s[0] - 1", state, state)
    code:enter(operator)
  end)

  function operator.generate(code, record)
    operands.track_record(code, operator, record)
    callee:write_parameter_checks(code, record, 2)
    local arguments = operands.concat({ { code = code:bind(emit) } }, record)
    code:line("%s", callee:write_expression(code, arguments))
    code:write_conditional_call(code:bind(emits) .. "[0] > 0", reraise_caught_error)
  end
end

return flat_map
