--- Hash aggregation. C maps a batch of keys to dense slots, and generated loops run the user's
--- function over the accumulators in those slots. Keys are output in order of first appearance.
---
--- Over budget, a partial step with a provably associative reducer flushes its accumulators and
--- restarts. If aggregation barely reduces the records, the step bypasses it from then on.
---
--- Any other step, and one that has seen a NaN or a 64-bit integer, makes exactly the calls for
--- each key that it would make with unlimited memory:
---
--- 1. The key table is frozen. Its keys go on folding, and other keys' records are spilled raw.
--- 2. If the accumulators go on growing, they are evicted to the spill too.
--- 3. A child aggregation restores each bucket's accumulators, and folds or spills its records.
--- 4. A sorter orders the results by the sequence number of each key's first record, unless
---    nothing downstream can observe that order.
local Accumulators = require("sinter.execution.aggregation.accumulators")
local ClosureCall = require("sinter.execution.codegen.closure_call")
local Collector = require("sinter.execution.operator.collector")
local OperandMonitor = require("sinter.execution.aggregation.operand_monitor")
local Spill = require("sinter.execution.aggregation.spill")
local core = require("sinter.util.core")
local ffi = require("ffi")
local guards = require("sinter.execution.aggregation.guards")
local kernels = require("sinter.execution.operator.kernels")
local key_count_hints = require("sinter.execution.task.key_count_hints")
local loops = require("sinter.execution.aggregation.loops")
local operands = require("sinter.execution.codegen.operands")
local purity = require("sinter.analysis.purity")
local reducers = require("sinter.analysis.reducer_properties")
local record_shapes = require("sinter.execution.codegen.record_shapes")
local task = require("sinter.execution.task")

local C = core.C

local USES_ADAPTATION = C.switch_is_on("adaptive")
local REDUCTION_SAMPLE_RECORDS = 64 * 1024 -- the reduction is judged after this many
local MAX_KEY_RATIO = 0.9
local MAX_KEY_RATIO_WHEN_FULL = 0.75
local MEASURE_INTERVAL = 4096

--- The multiple of the budget at which the accumulators of a frozen table are evicted.
local EVICTION_FACTOR = 1.25

local REGROUPED_OPERANDS = "the values include %s, so the result depends on how the calls are "
  .. "grouped, and earlier keys were already passed on; filter out NaN and convert the values to "
  .. "one type, or raise --memory and set SINTER_DISABLE=adaptive"

---@class sinter.Aggregation
---@field operator sinter.Operator
---@field step table A `reduceByKey` or `foldByKey` step.
---@field folds boolean The step is a fold, so an accumulator is one value.
---@field summary sinter.FunctionSummary The summary of `step.f`.
---@field is_ordered boolean The functions may keep state, so they are called in record order.
---@field is_associative? boolean Proved on first use.
---@field monitor sinter.OperandMonitor
---@field source_tree? any In a child aggregation: the `spill_tree` that it reads from.
---@field keys any A `key_table`.
---@field key_batch any A one-column batch for the keys that are being output.
---@field accumulators sinter.Accumulators
---@field sequences? integer[] In a child: by slot, the sequence number of the first record.
---@field record_count integer
---@field next_measure integer The record count at which accumulators are next measured.
---@field slot_bytes number
---@field emitted_at integer The record count at the latest flush of the accumulators.
---@field has_flushed? boolean A key may have been output more than once.
---@field is_bypassed? boolean Records are output without aggregation.
---@field is_restoring? boolean The input consists of evicted accumulators.
---@field is_pinned? boolean The accumulators cannot be evicted.
---@field spill? sinter.AggregationSpill Set once the key table is frozen.
---@field check_captured_state? fun()
---@field private emit_loops table<sinter.Operator, sinter.BatchLoops>
---@field private emit_layout_version? integer The `layout_version` that `emit_loops` were generated
--- for.
local Aggregation = {}
Aggregation.__index = Aggregation

--- Runs the loops of one `kind`, and repeats if generating them changed the accumulator layout.
---@private
---@param layout sinter.BufferLayout
---@param kind string
---@param count integer
---@param context any
function Aggregation:run_loops(layout, kind, count, context)
  while count > 0 do
    loops.get_input_loops(self, layout, kind):run(layout.batch, count, layout.locate, context)
    if layout.state.layout_version == self.accumulators.layout_version then
      return
    end
  end
end

--- Pushes every key and its accumulator to `target`, and clears the table.
---@private
---@param target sinter.Operator
---@param sequence_position? integer The index at which the key's sequence number is inserted.
function Aggregation:emit(target, sequence_position)
  if self.emit_layout_version ~= self.accumulators.layout_version then
    self.emit_loops, self.emit_layout_version = {}, self.accumulators.layout_version
  end
  self.emit_loops[target] = self.emit_loops[target]
    or loops.create_output_loops(self, target, sequence_position)
  local keys, key_count = self.key_batch, C.key_table_count(self.keys)
  for first = 0, key_count - 1, C.BATCH_ROWS do
    keys.count = math.min(C.BATCH_ROWS, key_count - first)
    C.key_table_get_keys(self.keys, first, keys.columns)
    self.emit_loops[target]:run(keys, keys.count, nil, first)
    target:end_batch()
  end
  C.key_table_clear(self.keys)
  self.emitted_at = self.record_count
  self.accumulators:clear()
end

---@private
---@param factor number
---@return boolean
function Aggregation:exceeds_budget(factor)
  local key_count = C.key_table_count(self.keys)
  if self.record_count >= self.next_measure then
    local work
    self.slot_bytes, work = self.accumulators:measure(key_count)
    local interval = math.min(self.record_count, MEASURE_INTERVAL * (work > 64 and 1 or 8))
    self.next_measure = self.record_count + math.max(interval, 4 * work)
  end
  local bytes = tonumber(C.key_table_bytes(self.keys)) + key_count * self.slot_bytes
  return bytes > factor * self.operator.context.budget and key_count > 1
end

--- Whether the step may output a key more than once.
---@private
---@return boolean
function Aggregation:may_repeat_keys()
  if self.is_associative == nil then
    self.is_associative = not self.source_tree
      and self.step.partial == true
      and reducers.is_associative(self.step)
  end
  return self.is_associative == true and not (self.monitor.has_nan or self.monitor.has_int64)
end

---@private
---@param count integer The records that were just added.
---@return boolean
function Aggregation:is_partial_aggregation_useless(count)
  return USES_ADAPTATION
    and not self.folds
    and self.record_count >= REDUCTION_SAMPLE_RECORDS
    and self.record_count - count < REDUCTION_SAMPLE_RECORDS
    and C.key_table_count(self.keys) > MAX_KEY_RATIO * self.record_count
    and self:may_repeat_keys()
end

--- Replaces the emptied key table, which would otherwise keep its memory.
---@private
function Aggregation:shrink_keys()
  self:release()
  self.keys = C.key_table_create()
end

---@private
function Aggregation:start_bypass()
  self.is_bypassed, self.has_flushed = true, true
  self:emit(self.operator.next)
  self:shrink_keys()
end

---@private
function Aggregation:handle_overflow()
  local key_ratio = C.key_table_count(self.keys) / (self.record_count - self.emitted_at)
  if not self:may_repeat_keys() then
    self.spill = Spill.new(self.operator, self.source_tree)
    self.check_captured_state = not self.source_tree and guards.watch_captured_state(self.step)
      or nil
  elseif USES_ADAPTATION and key_ratio > MAX_KEY_RATIO_WHEN_FULL then
    self:start_bypass()
  else
    self.has_flushed = true
    self:emit(self.operator.next)
  end
end

---@private
---@param layout sinter.BufferLayout
---@param count integer
function Aggregation:consume_frozen(layout, count)
  local spill, input = assert(self.spill), self.is_restoring and "accumulators" or "records"
  local slots = C.key_table_find(self.keys, layout.batch.columns, count)
  local split, existing_row_count = spill:split_rows(slots, count, self.record_count)
  self:run_loops(layout, "merge", existing_row_count, split)
  self:run_loops(layout, "spill_" .. input, count - existing_row_count, split)
  spill:get_kernel_input(input):end_batch()
  self.record_count = self.record_count + count

  if existing_row_count > 0 and not self.is_pinned and self:exceeds_budget(EVICTION_FACTOR) then
    self.is_pinned = guards.has_shared_table(self.accumulators)
    if not self.is_pinned then
      self:emit(spill:get_kernel_input("accumulators"), 2)
      self:shrink_keys()
    end
  end
end

---@param layout sinter.BufferLayout
---@param count integer
function Aggregation:consume(layout, count)
  if self.is_bypassed then
    task.uncombined_records = task.uncombined_records + count
    self:run_loops(layout, "bypass", count)
    self.operator.next:end_batch()
    return
  elseif self.spill then
    return self:consume_frozen(layout, count)
  end

  local assignment = C.key_table_assign(self.keys, layout.batch.columns, count)
  if self.is_ordered then
    self:run_loops(layout, "ordered", count, assignment)
  else
    self:run_loops(
      layout,
      self.is_restoring and "restore" or "open",
      assignment.new_group_count,
      assignment
    )
    if C.key_table_count(self.keys) * self.slot_bytes > C.CORE_CACHE_BYTES then
      self.accumulators:prefetch_slots(
        assignment.existing_group_slots,
        assignment.existing_row_count,
        self.summary.uses
      )
    end
    self:run_loops(layout, "merge", assignment.existing_row_count, assignment)
  end
  self.record_count = self.record_count + count

  if self:is_partial_aggregation_useless(count) then
    self:start_bypass()
  elseif
    self:exceeds_budget(1) and (not self.source_tree or C.spill_tree_can_spill(self.source_tree))
  then
    self:handle_overflow()
  end
end

--- Creates an aggregation for spilled buckets. It shares these arrays, since compiled code would
--- retain new ones.
---@private
---@return sinter.Aggregation
function Aggregation:create_child()
  local child = Aggregation.install(Spill.create_operator(self.operator), self.step)
  self.sequences = self.sequences or {}
  child.operator.closures = self.operator.closures
  child.source_tree, child.is_ordered = self.spill.tree, false
  child.accumulators, child.sequences = self.accumulators, self.sequences
  return child
end

--- Folds each bucket of the spill, and pushes the results to `sorter`. The table must be empty.
---@private
---@param sorter sinter.Operator
function Aggregation:fold_spill(sorter)
  local spill = assert(self.spill)
  self:release()
  local child
  while spill:next_bucket() do
    child = child or self:create_child()
    for _, input in ipairs({ "accumulators", "records" }) do
      child.is_restoring = input == "accumulators"
      spill:push_bucket(input, child.operator)
    end
    child:emit(sorter, 1)
    if child.spill then
      child.operator:close()
      child = nil
    end
  end
  if child then
    child.operator:close()
  end
end

function Aggregation:finish()
  local operator, monitor = self.operator, self.monitor
  local hazard = self.has_flushed
    and reducers.describe_hazard(monitor.has_nan, monitor.has_int64, monitor:has_fraction())
  if hazard then
    operator:enter()
    core.raise_input_error(REGROUPED_OPERANDS, hazard)
  end
  monitor:report_kinds(operator.context)
  key_count_hints.record_count(operator, self.keys)
  self:emit(operator.next) -- the keys of a frozen table appeared before any that was spilled
  if not self.spill then
    return
  end
  local untag = Spill.create_operator(operator, operator.next)
  function untag.generate(code, record) -- drops the sequence number
    record[2].present = true
    untag.next:write(code, { unpack(record, 2) })
  end
  local sorter = untag
  if not operator:is_order_ignored() then
    sorter = Spill.create_operator(operator, untag)
    kernels.wrap(sorter, C.sorter_create(false, -1, operator.context.budget / 2))
  end
  guards.forbid_random(operator.context, function()
    self:fold_spill(sorter)
  end)
  operator:enter()
  self.check_captured_state()
  sorter:complete()
  sorter:close()
end

--- Frees the key table and the accumulators.
function Aggregation:release()
  C.key_table_destroy(self.keys)
  self.keys = nil
  self.accumulators:clear()
end

--- Initialises the per-partition state.
function Aggregation:start()
  self.keys, self.is_bypassed, self.has_flushed = C.key_table_create(), nil, nil
  self.monitor:reset_kinds()
  key_count_hints.reserve_keys(self.operator, self.keys)
  self.record_count, self.next_measure, self.slot_bytes, self.emitted_at = 0, 0, 0, 0
end

--- Configures `operator` to execute `step`.
---@param operator sinter.Operator
---@param step table
---@return sinter.Aggregation
function Aggregation.install(operator, step)
  local folds = step.op == "foldByKey"
  local self = setmetatable({
    operator = operator,
    step = step,
    folds = folds,
    summary = ClosureCall.new(operator, step.f).summary,
    is_ordered = folds
      and not step.is_commutative
      and not (purity.is_stateless(step.f) and purity.is_stateless(step.create or step.f)),
    monitor = OperandMonitor.new(step),
    accumulators = Accumulators.new(),
    key_batch = ffi.new("batch", 0, 1),
    emit_loops = {},
  }, Aggregation)
  operator:add_resource(self, Aggregation.release):start()
  operator:add_reset_callback(function()
    self:release()
    self.accumulators:reset()
    self:start()
  end)

  local collector = Collector.new(operator, "key", function(layout, count)
    self:consume(layout, count)
  end)
  function operator.generate(code, record)
    record = record_shapes.to_key_value(code, operator, record)
    if not self.source_tree then
      self.monitor:write_observation(code, operands.from(record, 2))
    end
    collector:write(code, record)
  end
  function operator.finish()
    self:finish()
  end
  operator.ends_loop, operator.is_reusable = true, true
  return self
end

jit.off(true, true) -- it runs once a batch at most, which never repays a trace

return Aggregation
