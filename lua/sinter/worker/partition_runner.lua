--- Runs one partition of a task.
require("sinter.execution.task.library_overrides").install()
require("sinter.execution.task.random").install()

local buffering = require("sinter.execution.operator.buffering")
local compute = require("sinter.worker.compute")
local core = require("sinter.util.core")
local execution_context = require("sinter.execution.codegen.execution_context")
local module_overlay = require("sinter.serializer.module_overlay")
local operator_cache = require("sinter.execution.operator_cache")
local pipeline = require("sinter.execution.pipeline")
local set_jit_options = require("jit.opt").start
local shared_captures = require("sinter.worker.shared_captures")
local task_context = require("sinter.execution.task.context")
local task_errors = require("sinter.execution.task.errors")
local task_output = require("sinter.worker.task_output")
---@type fun(number: integer): table?
local trace_info = require("jit.util").traceinfo

local LimitReached = require("sinter.execution.steps.aggregate_partition").LimitReached

local partition_runner = {}

local MAX_RETAINED_TRACES = 32

-- A helper function that a loop calls several times per iteration is compiled before the loop. A
-- side trace from it would continue through the loop's iterations and keep the loop from getting
-- hot, so side traces are delayed.
set_jit_options("hotexit=80")

---@param task sinter.Task
---@param partition integer
local function run(task, partition)
  local scope = shared_captures.open_task()
  local head, operator_context = task_output.open(partition, scope)
  local error_value = task_errors.run_until_error(function()
    compute.push(task.node, partition, head, scope)
    pipeline.complete(head)
  end, buffering.find_early_stop(head))
  if getmetatable(error_value) == LimitReached then
    pipeline.complete(assert(error_value).operator)
  elseif error_value then
    error(error_value, 0)
  end
  if core.first_engine_error then -- a closure caught it
    error(core.first_engine_error, 0)
  end
  task_context.report_totals(operator_context)
  task_context.report_partial_totals()
end

--- Closes the operators that a failure or an early stop has left open, the latest first.
local function close_operators()
  for id = execution_context.last_id, 1, -1 do
    local operator = execution_context.operators[id]
    if operator then
      operator:close()
    end
  end
  execution_context.reset()
end

--- Traces through the engine's shared functions are specialised for their callers, so the traces of
--- earlier partitions would slow down the running partition. They would also keep old closures
--- alive.
local function flush_stale_traces()
  if trace_info(MAX_RETAINED_TRACES) or execution_context.has_hot_loop then
    jit.flush()
    execution_context.has_hot_loop = false
  end
  -- Resets the JIT's hot counters, so that the iterations of many small partitions do not trigger a
  -- trace.
  set_jit_options("hotloop=120")
end

--- Undoes what the partition has changed in the worker's modules and broadcasts.
---@param plans table[]
---@param succeeded boolean
local function restore_state(plans, succeeded)
  local name = "sinter.worker.retained_state"
  if package.loaded[name] or module_overlay.list_local_modules()[1] then -- few jobs need it
    require(name).finish_partition(plans, succeeded)
  else
    module_overlay.restore()
  end
end

--- Writes the partition's output, or raises an error message for the user.
---@param task sinter.Task
---@param partition integer
function partition_runner.run(task, partition)
  flush_stale_traces()
  execution_context.tracks_error_context = task.tracks_error_context
  local succeeded, error_value = xpcall(run, task_errors.handle_error, task, partition)
  if execution_context.has_hot_loop and trace_info(1) then
    core.C.switch_record_use("jit")
  end
  local plans = execution_context.plans
  close_operators()
  restore_state(plans, succeeded)
  operator_cache.finish_partition(succeeded)
  if not succeeded then
    error(error_value, 0)
  end
end

jit.off(true, true) -- runs at most once per batch, too rarely to benefit from compilation

return partition_runner
