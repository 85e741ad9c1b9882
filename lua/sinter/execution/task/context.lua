--- The task context for user code: the current partition, accumulators and broadcasts.
---
--- Accumulator updates belong to the running operator's RDD and partition, not to the task, so they
--- are counted once however stages are divided and whichever task reruns.
local packing = require("sinter.value.packing")
local table_snapshot = require("sinter.serializer.table_snapshot")
local task = require("sinter.execution.task")
local execution_context = require("sinter.execution.codegen.execution_context")

local C = require("sinter.util.core").C

---@class sinter.TaskContext
---@field stage integer
---@field partition? integer Nil outside a task.
---@field attempt integer
---@field rdd? integer The id of the running operator's RDD. Nil in an action.
---@field rdd_partition integer
local task_context = {}

---@return sinter.OperatorContext
local function get_running_context()
  return execution_context.operators[execution_context.running[0]].context
end

setmetatable(task_context, {
  __index = function(_, field)
    if field == "rdd" then
      return get_running_context().rdd
    elseif field == "rdd_partition" then
      return get_running_context().partition
    end
    return task[field]
  end,
})

--- Registers `cleanup` to be called when the running operator closes, even after an error.
---@param cleanup fun()
function task_context.defer(cleanup)
  execution_context.operators[execution_context.running[0]]:add_resource(nil, cleanup)
end

---@type sinter.OperatorContext[], integer?
local accumulating, accumulating_serial = {}, nil

--- Returns the contexts that have added to an accumulator in the running partition.
---@return sinter.OperatorContext[]
local function get_accumulating_contexts()
  if accumulating_serial ~= execution_context.partition_serial then
    accumulating, accumulating_serial = {}, execution_context.partition_serial
  end
  return accumulating
end

---@param operator_context sinter.OperatorContext
local function start_totals(operator_context)
  operator_context.totals, operator_context.addition_count = {}, 0
  table.insert(get_accumulating_contexts(), operator_context)
end

--- Adds `addend` to accumulator `id`, for the running RDD and partition.
---@param id integer
---@param zero any
---@param merge fun(total: any, addend: any): any
---@param addend any
function task_context.accumulate(id, zero, merge, addend)
  local operator_context = get_running_context()
  if not operator_context.totals then
    start_totals(operator_context)
  end
  operator_context.addition_count = operator_context.addition_count + 1
  local total = operator_context.totals[id]
  if type(total) == "nil" then
    total = packing.copy(zero)
  end
  operator_context.totals[id] = merge(total, addend)
end

---@param operator_context sinter.OperatorContext
---@param progress number
local function send_totals(operator_context, progress)
  if not operator_context.totals then
    return
  end
  local updates = {}
  for id, total in pairs(operator_context.totals) do
    updates[#updates + 1] = { id, total }
  end
  operator_context.totals = nil
  task:report(
    "accumulators",
    operator_context.rdd,
    operator_context.partition,
    packing.pack(updates),
    progress
  )
end

--- Sends the driver the accumulator updates of a partition that has been computed to its end.
---@param operator_context sinter.OperatorContext
function task_context.report_totals(operator_context)
  send_totals(operator_context, math.huge)
end

--- Sends the updates that are left when a task's partition ends: those of the RDDs that a later
--- step stopped early.
function task_context.report_partial_totals()
  for _, operator_context in ipairs(get_accumulating_contexts()) do
    send_totals(operator_context, operator_context.addition_count)
  end
  accumulating = {}
end

---@param block integer
---@return { value: any, snapshot?: sinter.TableSnapshot, has_nested_tables?: boolean }
local function load_broadcast(block)
  local Operator = require("sinter.execution.operator")
  local running, record = execution_context.running[0], execution_context.record
  local owner = Operator.new(get_running_context())
  local reader = owner:add_resource(task:read_shared(block, 0), C.kernel_destroy)
  local value = require("sinter.value.streaming").read(function(receive)
    require("sinter.execution.operator.kernels").for_each_batch(owner, reader, receive)
  end)
  owner:close()
  execution_context.running[0], execution_context.record = running, record

  task.shared_values[block] = { value = value }
  return task.shared_values[block]
end

--- Returns the value of the broadcast in `block`, which each worker decodes once.
---@param block integer
---@return any
function task_context.broadcast(block)
  return (task.shared_values[block] or load_broadcast(block)).value
end

--- Whether the value of the broadcast in `block` has a table inside it.
---@param block integer
---@return boolean
function task_context.has_nested_tables(block)
  local shared = task.shared_values[block] or load_broadcast(block)
  if shared.has_nested_tables == nil then
    shared.has_nested_tables = false
    for _, item in next, type(shared.value) == "table" and shared.value or {} do
      shared.has_nested_tables = shared.has_nested_tables or type(item) == "table"
    end
  end
  return shared.has_nested_tables
end

--- Returns the contents of the broadcast in `block` as the driver wrote them, if it is a table. The
--- first call must come before any closure mutates it.
---@param block integer
---@return sinter.TableSnapshot?
function task_context.get_broadcast_snapshot(block)
  local shared = task.shared_values[block] or load_broadcast(block)
  if type(shared.value) == "table" then
    shared.snapshot = shared.snapshot or table_snapshot.take(shared.value)
  end
  return shared.snapshot
end

return task_context
