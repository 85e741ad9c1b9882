--- Generates the loops of an aggregation: those that fold a batch into the accumulators, and those
--- that push records or accumulators to another operator.
---
--- In a child aggregation, a record is the key, its sequence number, then its values.
local ClosureCall = require("sinter.execution.codegen.closure_call")
local BatchLoops = require("sinter.execution.codegen.batch_loops")
local operands = require("sinter.execution.codegen.operands")
local buffering = require("sinter.execution.operator.buffering")
local record_errors = require("sinter.execution.codegen.record_errors")
local scalar_replacement = require("sinter.execution.codegen.scalar_replacement")

local C = require("sinter.util.core").C

local loops = {}

local OPEN_LOOP = [[
local rows, first_slot = context.new_group_rows, context.first_new_slot
for j = 0, count - 1 do
local i, slot = rows[j], first_slot + j]]

local MERGE_LOOP = [[
local rows, slots = context.existing_group_rows, context.existing_group_slots
for j = 0, count - 1 do
local i, slot = rows[j], slots[j] ]]

local ORDERED_LOOP = [[
local slots, next_slot = context.slots, context.first_new_slot
for i = 0, count - 1 do
local slot = slots[i]
local is_fresh = slot == next_slot
if is_fresh then next_slot = next_slot + 1 end]]

local SPILL_LOOP = [[
local rows, first_sequence = context.absent_rows, context.first_sequence
for j = 0, count - 1 do
local i = rows[j] ]]

--- Emits the code that consumes an accumulator's `values`. `owner` is its slot or its key.
---@alias sinter.AccumulatorSink fun(code: sinter.FunctionBuilder, values: table, owner: table)

--- Takes the aggregation, the code, a record's values, their owner and a `sinter.AccumulatorSink`.
---@alias sinter.AccumulatorWriter fun(self: sinter.Aggregation, code: sinter.FunctionBuilder, ...)

--- Writes a call of `f` whose results are an accumulator.
---@param aggregation sinter.Aggregation
---@param code sinter.FunctionBuilder
---@param f function
---@param arguments sinter.Operand[]
---@param owner sinter.Operand
---@param keep sinter.AccumulatorSink
local function write_call(aggregation, code, f, arguments, owner, keep)
  local width, folds = #aggregation.accumulators, aggregation.folds
  ClosureCall.new(aggregation.operator, f)
    :call(code, arguments, { owner }, function(inner, results, carried)
      if #results ~= width then
        local message = folds and record_errors.describe_accumulator_width(#results)
          or record_errors.describe_reducer_width(#results, width)
        record_errors.write_failure(inner, "%s", message)
        return
      elseif folds then
        record_errors.require_present(
          inner,
          results[1],
          record_errors.describe_accumulator_width(0)
        )
      end
      keep(
        inner,
        buffering.write_result_snapshots(inner, aggregation.operator, results),
        carried[1]
      )
    end)
end

--- Emits the creation of an accumulator from one record's values.
---@type sinter.AccumulatorWriter
local function write_open(aggregation, code, values, owner, keep)
  local step = aggregation.step
  if step.create then
    write_call(aggregation, code, step.create, values, owner, keep)
  elseif not aggregation.folds then
    keep(code, values, owner)
  else
    if step.f == step.merge then
      ClosureCall.new(aggregation.operator, step.f):write_merge_check(code, #values)
    end
    local zero = scalar_replacement.write_copy(code, step.zero)
    write_call(aggregation, code, step.f, operands.concat({ zero }, values), owner, keep)
  end
end

--- Writes the merging of a record's values into the accumulator in a slot.
---@type sinter.AccumulatorWriter
local function write_merge(aggregation, code, values, slot, keep)
  local arguments = operands.concat(aggregation.accumulators:write_fetch(code, slot.code), values)
  write_call(aggregation, code, aggregation.step.f, arguments, slot, keep)
end

--- Writes the loading of an evicted accumulator.
---@type sinter.AccumulatorWriter
local function write_restore(_, code, values, slot, keep)
  keep(code, values, slot)
end

local function do_nothing() end

--- Emits the update of the accumulator in `slot`. If that changes the accumulator layout, the loop
--- does nothing, and must be generated again.
---@param aggregation sinter.Aggregation
---@param code sinter.FunctionBuilder
---@param layout sinter.BufferLayout
---@param write sinter.AccumulatorWriter
---@param may_split_fields? boolean
local function write_update(aggregation, code, layout, write, may_split_fields)
  local accumulators = aggregation.accumulators
  local layout_version, fitted = accumulators.layout_version, {}
  code.sole_operator = aggregation.operator
  local record = layout:operands(code)
  if aggregation.source_tree then
    local sequence = table.remove(record, 2)
    if write ~= write_merge then
      code:line("%s[slot] = %s", code:bind(aggregation.sequences), operands.load(code, sequence))
    end
  end
  operands.track_record(code, aggregation.operator, record)
  write(
    aggregation,
    code,
    operands.from(record, 2),
    { code = "slot" },
    function(inner, values, slot)
      if may_split_fields and inner == code then
        accumulators:split_into_fields(code, values)
      end
      for i, value in ipairs(values) do
        fitted[i] = accumulators:write_store(inner, slot.code, i, value)
      end
    end
  )
  for i = 1, #accumulators do
    if not fitted[i] then
      accumulators:merge_fields(i, C.key_table_count(aggregation.keys))
    end
  end
  code.loop.fast_path = accumulators.layout_version ~= layout_version and do_nothing
    or code.loop.fast_path
end

---@param aggregation sinter.Aggregation
---@param layout sinter.BufferLayout
---@param write sinter.AccumulatorWriter
---@return sinter.BatchLoops
local function create_opening_loops(aggregation, layout, write)
  return BatchLoops.new(function(code)
    write_update(
      aggregation,
      code,
      layout,
      write,
      aggregation.record_count == 0 and not code.loop.is_small
    )
  end, OPEN_LOOP)
end

--- By kind, the constructor of the loops for one buffer layout.
---@type table<string, fun(self: sinter.Aggregation, layout: sinter.BufferLayout):
--- sinter.BatchLoops>
local KINDS = {}

function KINDS.open(aggregation, layout)
  return create_opening_loops(aggregation, layout, write_open)
end

function KINDS.restore(aggregation, layout)
  return create_opening_loops(aggregation, layout, write_restore)
end

function KINDS.merge(aggregation, layout)
  return BatchLoops.new(function(code)
    write_update(aggregation, code, layout, write_merge)
  end, MERGE_LOOP)
end

--- Does the work of `open` and `merge` in the order of the records.
function KINDS.ordered(aggregation, layout)
  return BatchLoops.new(function(code)
    code:write_if("is_fresh", function()
      write_update(aggregation, code, layout, write_open)
    end)
    code:write_if("not is_fresh", function()
      write_update(aggregation, code, layout, write_merge)
    end)
  end, ORDERED_LOOP)
end

--- Creates an accumulator from each record, and pushes it to the next operator.
function KINDS.bypass(aggregation, layout)
  return BatchLoops.new(function(code)
    local record = layout:operands(code)
    operands.track_record(code, aggregation.operator, record)
    write_open(aggregation, code, operands.from(record, 2), record[1], function(inner, values, key)
      local opened = { key }
      for i, value in ipairs(values) do
        opened[i + 1] = scalar_replacement.flatten(inner, value)
      end
      aggregation.operator.next:write(inner, opened)
    end)
  end)
end

---@param aggregation sinter.Aggregation
---@param layout sinter.BufferLayout
---@param input sinter.SpillInput
---@return sinter.BatchLoops
local function create_spilling_loops(aggregation, layout, input)
  return BatchLoops.new(function(code)
    local record = layout:operands(code)
    operands.track_record(code, aggregation.operator, record)
    if not aggregation.source_tree then
      table.insert(record, 2, { code = code:let("first_sequence + i"), type = "number" })
    end
    aggregation.spill:get_kernel_input(input):write(code, record)
  end, SPILL_LOOP)
end

function KINDS.spill_records(aggregation, layout)
  return create_spilling_loops(aggregation, layout, "records")
end

function KINDS.spill_accumulators(aggregation, layout)
  return create_spilling_loops(aggregation, layout, "accumulators")
end

--- Returns the loops of one `kind` for `layout` and for the current accumulator layout.
---@param aggregation sinter.Aggregation
---@param layout sinter.BufferLayout
---@param kind string
---@return sinter.BatchLoops
function loops.get_input_loops(aggregation, layout, kind)
  local state, accumulators = layout.state, aggregation.accumulators
  if state.layout_version ~= accumulators.layout_version then
    local width = aggregation.folds and 1 or #layout - (aggregation.source_tree and 2 or 1)
    if #accumulators ~= width then
      if aggregation.record_count > 0 then
        record_errors.raise_mixed_widths(#accumulators + 1, width + 1)
      end
      accumulators:set_width(width)
    end
    state.loops, state.layout_version = {}, accumulators.layout_version
  end
  state.loops[kind] = state.loops[kind] or KINDS[kind](aggregation, layout)
  return state.loops[kind]
end

--- Loops that push a batch of keys with their accumulators. The context is the first key's slot.
---@param aggregation sinter.Aggregation
---@param target sinter.Operator
---@param sequence_position? integer Where in the record the key's first sequence number goes.
---@return sinter.BatchLoops
function loops.create_output_loops(aggregation, target, sequence_position)
  return BatchLoops.new(function(code)
    local key = code.loop:column(0)
    key.present = true
    local record =
      operands.concat({ key }, aggregation.accumulators:write_fetch(code, "context + i"))
    if sequence_position then
      local sequence = not aggregation.source_tree and code:let("context + i")
        or code:let("%s[context + i]", code:bind(aggregation.sequences))
      table.insert(record, sequence_position, { code = sequence, type = "number", present = true })
    end
    target:write(code, record)
  end)
end

jit.off(true, true) -- it runs once a batch at most, which never repays a trace

return loops
