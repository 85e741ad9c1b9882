--- Turns a plan's steps into a chain of operators. docs/architecture.md lists the steps.
local ClosureCall = require("sinter.execution.codegen.closure_call")
local OperandMonitor = require("sinter.execution.aggregation.operand_monitor")
local Operator = require("sinter.execution.operator")
local digit_check = require("sinter.execution.digit_check")
local lineage_steps = require("sinter.lineage.steps")
local buffering = require("sinter.execution.operator.buffering")
local operator_cache = require("sinter.execution.operator_cache")

local C = require("sinter.util.core").C

local pipeline = {}

local USES_LOOP_FISSION = C.switch_is_on("loop_fission")

--- Configures a new operator to execute one kind of step.
---@alias sinter.StepKind fun(operator: sinter.Operator, step: table, callee: sinter.ClosureCall)

---@type table<string, sinter.StepKind>
local kinds = {}

local STEP_MODULES = {
  require("sinter.execution.steps.reshape"),
  require("sinter.execution.steps.map_filter"),
  require("sinter.execution.steps.flat_map"),
  require("sinter.execution.steps.aggregate_partition"),
  require("sinter.execution.steps.zip_with_index"),
  require("sinter.execution.steps.kernel_steps"),
}

for _, module in ipairs(STEP_MODULES) do
  for op, kind in pairs(module.steps) do
    kinds[op] = kind
  end
end

--- Loads the hash aggregation on first use, since it is large.
---@type sinter.StepKind
local function aggregate_by_key(operator, step)
  require("sinter.execution.steps.aggregate_by_key").install(operator, step)
end

kinds.reduceByKey, kinds.foldByKey = aggregate_by_key, aggregate_by_key

---@param step table
---@param operator_context sinter.OperatorContext
---@param downstream sinter.Operator
---@return sinter.Operator
local function prepend_step(step, operator_context, downstream)
  local properties = lineage_steps.get_properties(step.op)
  local operator = Operator.new(operator_context, downstream)
  operator.name, operator.call_site =
    step.name or operator_context.name, step.call_site or operator_context.call_site
  operator.is_reusable = properties.is_per_record
  operator:enter()
  step.f = step.make and step.make(operator_context.partition) or step.f
  local callee = properties.calls_closure and ClosureCall.new(operator, step.f) or nil
  kinds[step.op](operator, step, callee --[[@as sinter.ClosureCall]])
  digit_check.guard_step(operator, step)
  if step.op == "reduce" then
    OperandMonitor.guard_reduce(operator, step)
  end
  operator.ignores_order = step.op == "count" or step.op == "sum" or step.has_unique_keys
  operator.is_stateless = properties.is_per_record
    and not properties.has_side_effects
    and (not callee or not callee.summary.stateful)
  if not callee then
    return operator
  end
  operator.may_mutate_tables = callee.summary.emits and step.op ~= "mapMulti"
  local head = operator
  if USES_LOOP_FISSION and not callee.summary.is_compilable then
    C.switch_record_use("loop_fission")
    -- FFI access is slow in the interpreter, so this closure gets its own loop with no FFI access.
    local create_boundary = require("sinter.execution.operator.loop_fission").create_boundary
    operator.next = create_boundary(operator_context, downstream)
    head = create_boundary(
      operator_context,
      operator,
      true,
      properties.replaces_record and callee or nil
    )
  end
  if not step.is_internal then
    buffering.register_closures(operator, { step.f })
  end
  if callee.summary.stateful or step.op == "mapMulti" then
    buffering.mark_may_alias(operator)
  end
  return head
end

---@param steps table[]
---@param operator_context sinter.OperatorContext
---@param downstream sinter.Operator
---@return sinter.Operator
local function prepend_all(steps, operator_context, downstream)
  for i = #steps, 1, -1 do
    downstream = prepend_step(steps[i], operator_context, downstream)
  end
  return downstream
end

--- Prepends operators for `steps` to `downstream`, and returns the new head of the chain.
---@param steps table[]
---@param operator_context sinter.OperatorContext
---@param downstream sinter.Operator
---@return sinter.Operator
function pipeline.prepend(steps, operator_context, downstream)
  return operator_cache.get_operators(steps, operator_context, downstream, prepend_all)
end

--- Completes and closes the operators from `first` up to, but not including, `stop`.
---@param first sinter.Operator
---@param stop? sinter.Operator
function pipeline.complete(first, stop)
  local operator = first
  while operator ~= stop do
    operator:complete()
    operator:close()
    operator = operator.next
  end
end

jit.off(true, true) -- runs at most once per batch, too rarely to benefit from compilation

return pipeline
