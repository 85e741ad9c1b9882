--- A worker's main loop: receives tasks from the supervisor, and runs their partitions in order.
local buffer = require("string.buffer")
local core = require("sinter.util.core")
local ffi = require("ffi")
local lineage = require("sinter.lineage")
local partition_runner = require("sinter.worker.partition_runner")
local run_idle_gc = require("sinter.worker.idle_gc")
local task = require("sinter.execution.task")

local C, bytes_to_string = core.C, core.bytes_to_string

local worker = {}

--- The kernel budget and the heap budget are each the worker's memory limit divided by this, which
--- allows for about three kernels and the live Lua values. The heap also holds garbage, so it
--- counts as exhausted only at the full limit.
local MEMORY_LIMIT_DIVISOR = 4

---@class sinter.StagePlan
---@field pointer any Keeps the decoded lineage alive.
---@field id integer
---@field node sinter.Node
---@field node_count integer
---@field shuffle sinter.Shuffle?
---@field action string?

--- The plans of recent stages, at the indexes that the driver assigned.
---@type table<integer, sinter.StagePlan>
local plans = {}

--- The driver's environment, until it has been applied.
---@type sinter.Environment?
local new_environment

---@param bytes any A `slice`.
---@return sinter.StagePlan
local function decode_plan(bytes)
  ---@type any
  local plan = ffi.gc(C.stage_plan_decode(bytes.data, bytes.size), C.stage_plan_destroy)
  local shuffle = lineage.wrap_shuffle(plan.output)
  return {
    pointer = plan,
    id = plan.id,
    node = lineage.wrap_node(plan.root),
    node_count = plan.node_count,
    shuffle = shuffle,
    action = not shuffle and bytes_to_string(plan.action.bytes) or nil,
  }
end

---@param assignment any A `worker_task`.
local function prepare_task(assignment)
  local memory_limit = tonumber(assignment.worker_memory_limit) --[[@as integer]]
  task.kernel_budget = math.floor(memory_limit / MEMORY_LIMIT_DIVISOR)
  task.heap_budget = task.kernel_budget
  C.lua_heap_set_limit(memory_limit, C.worker_exit_on_heap_limit)
  for index = 0, assignment.dropped_count - 1 do
    task.shared_values[tonumber(assignment.dropped_blocks[index])] = nil
  end
  if assignment.environment.size > 0 then
    local encoded = bytes_to_string(assignment.environment)
    new_environment = buffer.decode(encoded) --[[@as sinter.Environment]]
  end
  if assignment.plan.size > 0 then
    plans[assignment.plan_index] = decode_plan(assignment.plan)
  end
  local plan = plans[assignment.plan_index]
  task.stage, task.node, task.node_count = plan.id, plan.node, plan.node_count
  task.shuffle, task.action = plan.shuffle, plan.action
end

local function apply_environment()
  if new_environment then
    core.check(C.worker_change_directory(new_environment.directory))
    package.path, package.cpath = new_environment.path, new_environment.cpath
    new_environment = nil
  end
end

---@param attempt any A `task_partition`.
---@param counters any The attempt's `task_counters`.
local function run_partition(attempt, counters)
  task.partition, task.attempt, task.tracks_error_context =
    attempt.partition, attempt.attempt, attempt.tracks_error_context
  task.records_read, task.bytes_read, task.uncombined_records, task.reports = 0, 0, 0, {}
  core.first_engine_error = nil
  apply_environment()
  partition_runner.run(task, attempt.partition)
  counters.input_records, counters.input_bytes = task.records_read, task.bytes_read
  counters.uncombined_records = task.uncombined_records
  local reports = task.reports[1] and buffer.encode(task.reports) or ""
  core.check(C.worker_finish_partition(reports, #reports))
end

---@param assignment any A `worker_task`.
local function run_task(assignment)
  prepare_task(assignment)
  for index = 0, assignment.partition_count - 1 do
    ---@type boolean, any
    local succeeded, error_value =
      pcall(run_partition, assignment.partitions[index], C.worker_begin_partition(index))
    if not succeeded then
      local kind = core.get_error_kind(error_value)
      return C.worker_fail_partition(kind, (tostring(error_value):gsub("%z", "\\0")))
    end
  end
end

--- Returns only if the worker cannot start.
---@param argv string[] `--worker`, the block directory, the host index and the id of the
--- shared-memory block store.
---@return integer status
function worker.main(argv)
  core.check(C.worker_start(argv[2] or "", tonumber(argv[3]) or 0, tonumber(argv[4]) or 0))
  while true do
    run_task(C.worker_next_task())
    if task.action then
      run_idle_gc()
    end
  end
end

-- The loop runs once per partition, which is too seldom to justify compiling it.
jit.off(true, true)

return worker
