--- Computes a partition of a node: builds the chain of operators from the node back to its sources,
--- and has the sources push their records down it.
---
--- Lineages can be very deep, so the traversal uses an explicit work stack.
local Operator = require("sinter.execution.operator")
local core = require("sinter.util.core")
local decoder = require("sinter.serializer.decoder")
local execution_context = require("sinter.execution.codegen.execution_context")
local get_node_info = require("sinter.worker.node_info")
local kernels = require("sinter.execution.operator.kernels")
local materialization_points = require("sinter.worker.materialization_points")
local operator_cache = require("sinter.execution.operator_cache")
local pipeline = require("sinter.execution.pipeline")
local serializer = require("sinter.serializer")
local shared_captures = require("sinter.worker.shared_captures")
local sources = require("sinter.worker.sources")
local task = require("sinter.execution.task")
local task_context = require("sinter.execution.task.context")

local C = core.C

local compute = {}

--- The materialised partitions of a deep stage, by node: a spill with one bucket per partition.
---@type table<sinter.Node, { spill: any, buckets: table<integer, integer> }>
local materialized_partitions = {}

---@alias sinter.WorkStack fun()[] The pending work; the last entry runs first.

---@param node sinter.Node
---@param partition integer
---@param scope sinter.SharingScope
---@return sinter.OperatorContext
local function create_context(node, partition, scope)
  return {
    name = node.operator,
    call_site = node.call_site,
    rdd = node.id,
    partition = partition,
    budget = task.kernel_budget,
    scope = scope,
  }
end

---@param encoded string
---@param info sinter.PlanInfo
---@param operator_context sinter.OperatorContext
---@return table
local function decode_plan(encoded, info, operator_context)
  local plan = {}
  if encoded ~= "" then
    plan = decoder.decode(
      serializer.read_image(encoded, info.offset),
      shared_captures.open_plan(info, operator_context)
    )
  end
  if info.cache_key then
    operator_cache.offer_plan(info.cache_key, plan)
  end
  return plan
end

--- Decodes a plan. Its closures have the driver's state, or share it through
--- `operator_context.scope`.
---@param operator_context sinter.OperatorContext The context that a decoding error is attributed
--- to.
---@param encoded string
---@return table
function compute.decode(operator_context, encoded)
  local info = shared_captures.get_plan_info(encoded)
  if info.header.random_stream then
    operator_context.random_header = operator_context.random_header or info.header
  end
  local plan = info.cache_key and operator_cache.get_plan(info.cache_key)
  if not plan or info.uses_retained_state then
    local decoding_operator = Operator.new(operator_context)
    decoding_operator:enter()
    plan = plan or decode_plan(encoded, info, operator_context)
    if info.uses_retained_state then
      require("sinter.worker.retained_state").add_plan(plan)
    end
    decoding_operator:close()
    -- The ids of later operators must not depend on whether the plan was cached.
    execution_context.last_id = decoding_operator.id - 1
  end
  table.insert(execution_context.plans, plan)
  return plan
end

---@param operator_context sinter.OperatorContext
---@param plan table
---@param target sinter.Operator
---@param inputs? sinter.Inputs
local function run_source(operator_context, plan, target, inputs)
  local source = Operator.new(operator_context, target)
  source:enter()
  sources[plan.op](source, plan, inputs --[[@as sinter.Inputs]])
  source:close()
end

---@param operator_context sinter.OperatorContext
---@param kernel any
---@param target sinter.Operator
local function read_kernel(operator_context, kernel, target)
  run_source(operator_context, { op = "kernel", kernel = kernel }, target)
end

---@param work_stack sinter.WorkStack
local function run_work_stack(work_stack)
  while #work_stack > 0 do
    local next_step = work_stack[#work_stack]
    work_stack[#work_stack] = nil
    next_step()
  end
end

local schedule_node

--- Schedules pushing all records that a partition reads through one dependency.
---@param work_stack sinter.WorkStack
---@param node sinter.Node
---@param index integer
---@param dependency sinter.Dependency
---@param operator_context sinter.OperatorContext
---@param target sinter.Operator
local function schedule_dependency(work_stack, node, index, dependency, operator_context, target)
  if dependency.shuffle then
    work_stack[#work_stack + 1] = function()
      read_kernel(
        operator_context,
        task:read_shuffle(node, index, operator_context.partition),
        target
      )
    end
    return
  end
  local first, count = node:get_parent_partitions(index, operator_context.partition)
  for partition = first + count - 1, first, -1 do
    work_stack[#work_stack + 1] = function()
      local scope = count > 1 and shared_captures.create_scope(operator_context.scope)
        or operator_context.scope
      schedule_node(work_stack, dependency.parent, partition, target, scope)
    end
  end
end

---@param node sinter.Node
---@param operator_context sinter.OperatorContext
---@return sinter.Inputs
local function create_inputs(node, operator_context)
  local dependencies = get_node_info(node).dependencies
  return {
    count = #dependencies,
    partitions = node.partitions,
    push = function(index, target)
      local work_stack = {}
      schedule_dependency(
        work_stack,
        node,
        index + 1,
        dependencies[index + 1],
        operator_context,
        target
      )
      run_work_stack(work_stack)
    end,
    count_records = function(index)
      local shuffle = dependencies[index + 1].shuffle
      return shuffle and shuffle.pointer.record_count
    end,
  }
end

---@param work_stack sinter.WorkStack
---@param node sinter.Node
---@param operator_context sinter.OperatorContext
---@param target sinter.Operator
local function schedule_plan(work_stack, node, operator_context, target)
  local plan = compute.decode(operator_context, get_node_info(node).plan)
  local head = pipeline.prepend(plan.steps or {}, operator_context, target)
  work_stack[#work_stack + 1] = function()
    pipeline.complete(head, target)
    task_context.report_totals(operator_context)
  end
  if plan.source then
    run_source(operator_context, plan.source, head, create_inputs(node, operator_context))
    return
  end
  local dependencies = get_node_info(node).dependencies
  for index = #dependencies, 1, -1 do
    schedule_dependency(work_stack, node, index, dependencies[index], operator_context, head)
  end
end

--- A persisted partition is cached whole and then read back. Later operators thus receive the same
--- batches whether or not it was already cached, and may mutate their records.
---@param work_stack sinter.WorkStack
---@param node sinter.Node
---@param partition integer
---@param target sinter.Operator
---@param scope sinter.SharingScope
function schedule_node(work_stack, node, partition, target, scope)
  local operator_context = create_context(node, partition, scope)
  local materialized = materialized_partitions[node]
  local bucket = materialized and materialized.buckets[partition]
  if bucket then
    local source = Operator.new(operator_context, target)
    local reader = C.spill_reader_create(materialized.spill, bucket, bucket + 1)
    kernels.drain(source, source:add_resource(reader, C.kernel_destroy))
    source:close()
    return
  elseif not get_node_info(node).is_persisted then
    schedule_plan(work_stack, node, operator_context, target)
    return
  end
  local cached = task:read_cache(node.id, partition)
  if cached then
    read_kernel(operator_context, cached, target)
    return
  end
  -- The cached records must not depend on later steps.
  operator_context.scope = shared_captures.create_scope()
  local writer = Operator.new(operator_context)
  kernels.wrap(writer, task:write_cache(node.id, partition))
  work_stack[#work_stack + 1] = function()
    pipeline.complete(writer)
    read_kernel(operator_context, task:read_cache(node.id, partition), target)
  end
  schedule_plan(work_stack, node, operator_context, writer)
end

---@param node sinter.Node
---@param partition integer
---@param target sinter.Operator
---@param scope sinter.SharingScope
local function push_partition(node, partition, target, scope)
  local work_stack = {}
  schedule_node(work_stack, node, partition, target, scope)
  run_work_stack(work_stack)
end

--- Materialises the partitions of `point` into `materialized_partitions`. Returns the operator that
--- owns them.
---@param point sinter.MaterializationPoint
---@return sinter.Operator
local function materialize_point(point)
  local spill_owner =
    Operator.new(create_context(point.node, point.partitions[1], shared_captures.create_scope()))
  local materialized = { buckets = {} }
  local writer = C.spill_writer_create(#point.partitions, nil, task.kernel_budget)
  spill_owner:add_resource(point.node, function(node)
    C.kernel_destroy(writer)
    C.spill_destroy(materialized.spill)
    materialized_partitions[node] = nil
  end)
  for index, partition in ipairs(point.partitions) do
    local scope = shared_captures.create_scope()
    local kernel_input = Operator.new(create_context(point.node, partition, scope))
    kernels.connect(kernel_input, writer, index - 1)
    push_partition(point.node, partition, kernel_input, scope)
    pipeline.complete(kernel_input)
    materialized.buckets[partition] = index - 1
  end
  materialized.spill, writer = C.spill_writer_finish(writer), nil
  core.check(materialized.spill)
  materialized_partitions[point.node] = materialized
  return spill_owner
end

--- Pushes all of a partition's records to `target`.
---@param node sinter.Node The stage's final node.
---@param partition integer
---@param target sinter.Operator
---@param scope sinter.SharingScope
function compute.push(node, partition, target, scope)
  local pending_points, last_readers = materialization_points.find(node, partition), {}
  while #pending_points > 0 do
    local point = table.remove(pending_points)
    last_readers[materialize_point(point)] = point.last_reader
    for spill_owner, last_reader in pairs(last_readers) do
      if last_reader == point.node then
        spill_owner:close()
        last_readers[spill_owner] = nil
      end
    end
  end
  push_partition(node, partition, target, scope)
end

jit.off(true, true) -- runs at most once per batch, too rarely to benefit from compilation

return compute
