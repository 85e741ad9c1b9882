--- Builds the end of a task's operator chain: its final steps, then a shuffle or result writer.
local Operator = require("sinter.execution.operator")
local compute = require("sinter.worker.compute")
local core = require("sinter.util.core")
local kernels = require("sinter.execution.operator.kernels")
local operator_cache = require("sinter.execution.operator_cache")
local pipeline = require("sinter.execution.pipeline")
local range_bounds = require("sinter.value.range_bounds")
local task = require("sinter.execution.task")

local C = core.C

local task_output = {}

--- Returns a step that prepends each record's bucket index.
---@param plan { f: function, name: string, call_site: string }
---@param count integer
---@return table
local function create_routing_step(plan, count)
  local choose = plan.f
  local function get_bucket(key, _)
    local number = choose(key)
    if type(number) ~= "number" or not (number >= 1 and number <= count) or number % 1 ~= 0 then
      local shown = require("sinter.value.format").describe(number)
      core.raise_input_error(
        "the function must return a whole number from 1 to %d, but gave %s",
        count,
        shown
      )
    end
    return number - 1
  end
  jit.on(get_bucket) -- unlike the rest of this file, it runs for each record
  return { op = "tag", f = get_bucket, name = plan.name, call_site = plan.call_site }
end

--- Creates the partition function for `shuffle`, and appends any step that it needs to `steps`.
---@param shuffle sinter.Shuffle
---@param operator_context sinter.OperatorContext
---@param steps table[]
---@return any router
local function create_partition_function_for_shuffle(shuffle, operator_context, steps)
  local partitioner = shuffle:partitioner()
  if not partitioner then
    return C.partition_function_create_round_robin(operator_context.partition)
  elseif partitioner.kind == "hash" then
    return C.partition_function_create_hash(0)
  end
  local plan = compute.decode(operator_context, (partitioner:get_plan()))
  if partitioner.kind == "range" then
    return range_bounds.create_partition_function(plan)
  end
  steps[#steps + 1] = create_routing_step(plan, partitioner.count)
  return C.partition_function_create_first_column()
end

---@param operator_context sinter.OperatorContext
---@return sinter.Operator
local function create_kernel_input(_, operator_context)
  local kernel_input = Operator.new(operator_context)
  kernels.connect(kernel_input, nil, 0)
  kernel_input.is_reusable = true
  return kernel_input
end

--- Builds the operators. Returns the first one and their context.
---@param partition integer
---@param scope sinter.SharingScope
---@return sinter.Operator, sinter.OperatorContext
function task_output.open(partition, scope)
  local shuffle = task.shuffle
  local operator_context = {
    name = task.node.operator,
    call_site = task.node.call_site,
    rdd = shuffle and -shuffle.id,
    partition = partition,
    budget = task.kernel_budget,
    scope = scope,
  }
  local plan = compute.decode(operator_context, shuffle and shuffle:get_plan() or task.action or "")
  operator_context.name, operator_context.call_site =
    plan.name or operator_context.name, plan.call_site or operator_context.call_site

  local routing_steps, writer = {}, Operator.new(operator_context)
  local kernel = shuffle
      and task:write_map_output(
        shuffle.reducers,
        create_partition_function_for_shuffle(shuffle, operator_context, routing_steps)
      )
    or task:write_result()
  kernels.adopt(writer, kernel)

  -- The kernel input has no steps of its own, so it is cached under the steps that feed it.
  local kernel_input =
    operator_cache.get_operators(plan.steps or {}, operator_context, nil, create_kernel_input)
  kernel_input.kernel, kernel_input.next = kernel, writer
  local routing = pipeline.prepend(routing_steps, operator_context, kernel_input)
  return pipeline.prepend(plan.steps or {}, operator_context, routing), operator_context
end

jit.off(true, true) -- runs at most once per batch, too rarely to benefit from compilation

return task_output
