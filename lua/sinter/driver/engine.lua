--- Computes the worker layout, and starts the C driver on first use.
local core = require("sinter.util.core")
local ffi = require("ffi")
local settings = require("sinter.driver.settings")

local C = core.C

local engine = {}

--- By default, no more workers start than can each have this much memory.
local MIN_DEFAULT_WORKER_MEMORY = 32 * 2 ^ 20

--- The lower bound of a worker's memory limit, regardless of `--memory` and `--workers`.
local MIN_WORKER_MEMORY = 16 * 2 ^ 20

--- The C scheduler, or nil before the workers have started.
---@type any
engine.scheduler = nil

--- The worker counts and memory limits of the machines that run workers.
---@class sinter.WorkerLayout
---@field worker_counts integer[] One per machine.
---@field parallelism integer The total worker count.
---@field min_memory_budget integer The smallest memory budget of any machine.
---@field worker_memory_limit integer Equal on all workers, so that a rerun task spills identically.
local layout

---@type integer?
local driver_memory_budget

---@param memory integer A machine's memory, in bytes.
---@return integer
local function compute_memory_budget(memory)
  return settings.memory or math.floor(memory / 2)
end

---@param machines sinter.Machine[]
---@return sinter.WorkerLayout
local function compute_layout(machines)
  local result = {
    worker_counts = {},
    parallelism = 0,
    min_memory_budget = math.huge,
    worker_memory_limit = math.huge,
  }
  for index, machine in ipairs(machines) do
    local budget = compute_memory_budget(machine.memory)
    local max_worker_count = math.max(1, math.floor(budget / MIN_DEFAULT_WORKER_MEMORY))
    local worker_count = settings.workers or math.min(machine.cpus, max_worker_count)
    result.worker_counts[index] = worker_count
    result.parallelism = result.parallelism + worker_count
    result.min_memory_budget = math.min(result.min_memory_budget, budget)
    result.worker_memory_limit = math.min(
      result.worker_memory_limit,
      math.max(math.floor(budget / worker_count), MIN_WORKER_MEMORY)
    )
  end
  return result
end

--- Returns the memory budget of the driver's machine, in bytes.
---@return integer
function engine.get_memory_budget()
  driver_memory_budget = driver_memory_budget
    or compute_memory_budget(tonumber(C.system_get_memory_limit()) --[[@as integer]])
  return driver_memory_budget
end

---@return string
function engine.get_scratch_directory()
  return ffi.string(core.check(C.scratch_directory_get_path(settings.tmp)))
end

--- Returns the worker layout. In a cluster, this starts the nodes, because they report their own
--- CPUs and memory.
---@return sinter.WorkerLayout
function engine.get_layout()
  if settings.cluster then
    layout = layout
      or compute_layout(
        require("sinter.cluster.launcher").start_nodes(engine.get_scratch_directory(), settings.tmp)
      )
  else
    layout = layout
      or compute_layout({
        { cpus = C.system_get_cpu_count(), memory = 2 * engine.get_memory_budget() },
      })
  end
  return layout
end

--- Starts the driver if it has not started, and returns the scheduler.
---@return any
function engine.start()
  if engine.scheduler then
    return engine.scheduler
  end
  ---@type any
  local options = ffi.new("driver_options")
  options.directory = core.check(C.scratch_directory_get_path(settings.tmp))
  options.memory, options.worker_memory_limit =
    engine.get_memory_budget(), engine.get_layout().worker_memory_limit
  options.cache_budget = layout.min_memory_budget / 2
  options.worker_count = settings.cluster and 0 or layout.parallelism
  engine.scheduler = core.check(C.driver_start(options))
  for host, worker_count in ipairs(settings.cluster and layout.worker_counts or {}) do
    C.cluster_admit_node(host, worker_count)
  end
  return engine.scheduler
end

--- Deletes the blocks that the lineage no longer refers to, and replaces dead workers.
function engine.perform_maintenance()
  if engine.scheduler then
    C.driver_perform_maintenance()
  end
end

return engine
