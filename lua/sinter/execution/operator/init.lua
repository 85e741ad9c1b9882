--- An operator executes one step of a plan for one partition. Operators form a chain, and records
--- are pushed down it.
---
--- An operator generates the code that processes a record, and calls the next operator to generate
--- the rest, so a chain is fused into the body of one loop. The body ends at the first operator
--- that collects records into batches, where another loop starts.
local BatchLoops = require("sinter.execution.codegen.batch_loops")
local FunctionBuilder = require("sinter.execution.codegen.function_builder")
local execution_context = require("sinter.execution.codegen.execution_context")
local operands = require("sinter.execution.codegen.operands")
local records = require("sinter.value.records")

local C = require("sinter.util.core").C

local USES_FUSION = C.switch_is_on("fusion")
local USES_BATCH_PASSTHROUGH = C.switch_is_on("batch_passthrough")

--- The RDD and partition that a group of operators computes. An action's context has no `rdd`.
---@class sinter.OperatorContext
---@field name string The method that the user called.
---@field call_site string
---@field rdd? integer For a shuffle's map side, the negated shuffle id.
---@field partition integer
---@field budget integer The memory budget of one kernel, in bytes.
---@field scope sinter.SharingScope
---@field random_header? sinter.PlanHeader The header of the plan that selects the stream for
--- `draw`.
---@field draw? fun(): number The generator behind `math.random`.
---@field totals? table<integer, any> The partial value of each accumulator, by id.
---@field addition_count? integer The number of additions in `totals`.

---@class sinter.Operator
---@field id integer
---@field context sinter.OperatorContext
---@field name string
---@field call_site string
---@field next sinter.Operator
---@field generate fun(code: sinter.FunctionBuilder, record: sinter.Operand[]) Emits the operator's
--- code for a record.
---@field passes_through? fun(batch: any): boolean Whether the operator outputs `batch` unchanged.
---@field accept_batch? fun(batch: any) Consumes a whole batch with no generated loop.
---@field flush? fun() Outputs the buffered records.
---@field ends_loop? boolean The generated loop ends at this operator.
---@field is_loop_boundary? boolean The loop ends here, and the same Lua values continue in another.
---@field is_streaming_input? boolean Feeds a kernel that outputs records as it consumes them.
---@field ignores_order? boolean Any order of its input gives the same output, up to float rounding.
---@field is_stateless? boolean Maps each record independently of the others, with no side effect.
---@field is_fused_fold? boolean Folds each record as it arrives, so its mutations need no snapshot.
---@field may_stop_early? boolean May finish without consuming all of its input.
---@field closures? function[] Set if the operator's closures have effects or read captured state.
---@field is_stateful? boolean One of `closures` may have a side effect.
---@field reachable_state? sinter.ReachableState The state that `closures` reach.
---@field captured_objects? table<any, true> The objects that `closures` and all later closures
--- reach.
---@field stores? boolean A closure assigns to a table that it did not create.
---@field may_mutate_tables? boolean A closure may mutate a table that it did not create, by any
--- means, including unknown calls.
---@field receives_mutable_aliases? boolean An input table may be mutated while an earlier closure
--- still references it.
---@field receives_reused_tables? boolean An earlier closure may mutate an input table.
---@field is_unbuffered? boolean Must forward each record immediately: see
--- `sinter.execution.operator.buffering`.
---@field has_called? boolean A call of the closure has been emitted.
---@field finish? fun() Called at the end of the input.
---@field is_reusable? boolean After `complete` and `reset`, the operator can run another partition.
---@field is_cached? boolean The operator is in `sinter.execution.operator_cache`.
---@field kernel? any The kernel that the operator feeds.
---@field private resources any[] Each resource, followed by its destructor.
---@field private resource_list_size integer
---@field private reset_callbacks? fun()[]
---@field private entry_function? function
---@field private loops? sinter.BatchLoops
---@field private collectors? sinter.Operator[]
local Operator = {}
Operator.__index = Operator

---@param operator_context sinter.OperatorContext
---@param downstream? sinter.Operator
---@return sinter.Operator
function Operator.new(operator_context, downstream)
  execution_context.last_id = execution_context.last_id + 1
  local self = setmetatable({
    id = execution_context.last_id,
    context = operator_context,
    name = operator_context.name,
    call_site = operator_context.call_site,
    next = downstream,
    resource_list_size = 0,
  }, Operator)
  execution_context.operators[self.id] = self
  return self
end

--- Registers `destroy(resource)` to be called when the operator closes. Returns `resource`.
---@generic T
---@param resource T
---@param destroy fun(resource: T)
---@return T
function Operator:add_resource(resource, destroy)
  local resources, size = self.resources or {}, self.resource_list_size + 2
  resources[size - 1], resources[size], self.resources, self.resource_list_size =
    resource, destroy, resources, size
  return resource
end

---@return integer
function Operator:get_resource_count()
  return self.resource_list_size / 2
end

--- Destroys the operator's resources, the latest first.
function Operator:release()
  for size = self.resource_list_size, 2, -2 do
    local resource, destroy = self.resources[size - 1], self.resources[size]
    self.resources[size - 1], self.resource_list_size = nil, size - 2
    destroy(resource)
  end
end

--- Registers `reset_state` to be called between partitions, to clear per-partition state.
---@param reset_state fun()
function Operator:add_reset_callback(reset_state)
  self.reset_callbacks = self.reset_callbacks or {}
  self.reset_callbacks[#self.reset_callbacks + 1] = reset_state
end

function Operator:reset()
  self.is_unbuffered, self.reachable_state, self.captured_objects = nil, nil, nil
  for i = 1, self.reset_callbacks and #self.reset_callbacks or 0 do
    self.reset_callbacks[i]()
  end
end

--- Ends the operator's input, which makes it output all pending records.
function Operator:complete()
  if self.flush then
    self.flush()
  end
  if self.finish then
    self:enter()
    self.finish()
  end
end

function Operator:close()
  execution_context.operators[self.id] = nil
  if not self.is_cached or execution_context.has_hot_loop then
    self:release()
  end
end

--- Marks the operator as running, with no current record.
function Operator:enter()
  execution_context.running[0], execution_context.record = self.id, nil
end

--- Whether nothing downstream can observe the order of this operator's output.
---@return boolean
function Operator:is_order_ignored()
  local consumer = self.next
  while consumer and consumer.is_stateless do
    consumer = consumer.next
  end
  return consumer ~= nil and consumer.ignores_order == true
end

--- Emits the code that takes `record` through this operator and the later ones.
---@param code sinter.FunctionBuilder
---@param record sinter.Operand[]
function Operator:write(code, record)
  if
    code.operator_count > 0
    and (code:is_near_limits() or not USES_FUSION)
    and not self.ends_loop
  then
    code:write_tail_call(
      ("%s(%s)"):format(code:bind(self:get_entry_function()), operands.load_all(code, record))
    )
  else
    if code.operator_count > 0 and not self.ends_loop then
      C.switch_record_use("fusion")
    end
    code.operator_count = code.operator_count + 1
    self.generate(code, record)
  end
end

--- Returns a function that pushes its arguments to the operator as one record.
---@return function
function Operator:get_entry_function()
  self.entry_function = self.entry_function
    or FunctionBuilder.create_variadic(function(code, record)
      record[1].present = true
      self:write(code, record)
    end)
  return self.entry_function
end

--- Flushes the operators that may buffer records from a loop that starts here. Buffered values can
--- point into the loop's batch, which is about to be invalidated.
function Operator:end_batch()
  if not self.collectors then
    self.collectors = {}
    ---@type sinter.Operator?
    local operator = self
    while operator do
      self.collectors[#self.collectors + 1] = operator.flush and operator or nil
      operator = not operator.ends_loop and operator.next or nil
    end
  end
  for _, operator in ipairs(self.collectors) do
    operator.flush()
  end
end

---@private
---@param batch any
---@param locate? sinter.Locator
function Operator:run_loop(batch, locate)
  if batch.ragged then
    records.for_each(batch, self:get_entry_function())
    return
  end
  self.loops = self.loops
    or BatchLoops.new(function(code)
      local record = {}
      for i = 1, code.loop.width do
        record[i] = code.loop:column(i - 1)
      end
      record[1].present = true
      self:write(code, record)
    end)
  self.loops:run(batch, batch.count, locate)
end

--- Pushes a batch of records.
---@param batch any
---@param locate? sinter.Locator
function Operator:push_batch(batch, locate)
  local target = self
  while USES_BATCH_PASSTHROUGH and target.passes_through and target.passes_through(batch) do
    target = target.next
  end
  if
    USES_BATCH_PASSTHROUGH
    and target.accept_batch
    and batch.columns[0].type ~= C.COLUMN_TABLES
  then
    target:end_batch()
    C.switch_record_use("batch_passthrough")
    target.accept_batch(batch)
  else
    target:run_loop(batch, locate)
    target:end_batch()
  end
end

jit.off(true, true) -- runs at most once per batch, too rarely to benefit from compilation

return Operator
