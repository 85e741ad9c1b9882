--- The driver's interface to later layers: runs jobs on the workers, which start at the first job.
--- Partition indexes are 0-based. Each function loads its module on first use, so that a script
--- that runs no job starts quickly.
local hooks = require("sinter.driver.hooks")

local driver = {}

---@class sinter.JobRequest
---@field node sinter.Node Replaced by the adapted node, if a join is adapted.
---@field partitions integer[]? Distinct partitions to run. All, if absent.
---@field plan string The action's encoded plan.
---@field blocks sinter.SharedBlock[]? The shared blocks that `plan` refers to.
---@field shuffles_only boolean? Runs only the stages before the result stage.
---@field action string The name that the user called, such as "collect".
---@field call_site string The call site, as "file:line".
---@field on_result? fun(partition: integer, batch: any) Called in the order of `partitions`, for
--- each batch, so never for an empty result. `batch` is valid only during the call.

--- Runs `request` to completion. A failure raises an engine error with the task's kind and message,
--- and Ctrl-C one of kind ERROR_CANCELLED. If `on_result` raises, the job is cancelled.
---@param request sinter.JobRequest
function driver.run(request)
  require("sinter.driver.job").run(request)
end

--- Calls `f`, and returns its results. Every request that `f` runs belongs to one job of `action`.
---@param action string
---@param call_site string
---@param f function
---@param ... any
---@return any ...
function driver.run_as_job(action, call_site, f, ...)
  return require("sinter.driver.job").run_as_job(action, call_site, f, ...)
end

--- Sets the handler of the reports that tasks send with `task:report(topic, ...)`. It is called
--- when a run ends, in order of RDD and then partition, with the action's own reports (no `rdd`)
--- last.
---@param topic string
---@param handler fun(payload: string, rdd: integer?, partition: integer, progress: number)
function driver.set_report_handler(topic, handler)
  require("sinter.driver.task_reports").handlers[topic] = handler
end

--- Receives a job's `job_metrics`, and the node that its action runs on.
---@alias sinter.TickListener fun(metrics: any, target: sinter.Node?)

--- Adds a function to call about ten times a second while a job is `running`, and once as it ends.
---@param listener sinter.TickListener
function driver.add_tick_listener(listener)
  table.insert(hooks.tick_listeners, listener)
end

--- Returns the node to run instead of `request.node`, or that node. May run shuffles to learn
--- sizes.
---@alias sinter.AdaptivePlanner fun(request: sinter.JobRequest): sinter.Node

--- Sets the function to call before each run, unless the `adaptive` switch is off.
---@param planner sinter.AdaptivePlanner
function driver.set_adaptive_planner(planner)
  hooks.adaptive_planner = planner
end

--- Writes a block that any task can read with `task:read_shared(block.id, bucket)`. `fill` adds
--- batches with `kernel_add(writer, bucket, batch)`, and is called again if a write fails.
---@param bucket_count integer
---@param fill fun(writer: any)
---@return sinter.SharedBlock
function driver.write_block(bucket_count, fill)
  return require("sinter.driver.blocks").write_block(bucket_count, fill)
end

--- Returns the most recent jobs, oldest first.
---@return sinter.Job[]
function driver.list_jobs()
  return require("sinter.driver.history").list_jobs()
end

---@return sinter.Job?
function driver.get_last_job()
  return require("sinter.driver.history").get_last_job()
end

---@return { id: integer, pid: integer, host: string }[]
function driver.list_workers()
  return require("sinter.driver.workers").list_workers()
end

--- Kills a worker, and drops the blocks that it wrote. A replacement starts with the same id.
---@param id integer
function driver.kill_worker(id)
  require("sinter.driver.workers").kill_worker(id)
end

--- Returns the total number of workers on all machines.
---@return integer
function driver.get_parallelism()
  return require("sinter.driver.engine").get_layout().parallelism
end

--- Returns the memory limit of each worker, in bytes.
---@return integer
function driver.get_worker_memory_limit()
  return require("sinter.driver.engine").get_layout().worker_memory_limit
end

--- Returns the memory budget of this machine, in bytes.
---@return integer
function driver.get_memory_budget()
  return require("sinter.driver.engine").get_memory_budget()
end

--- Returns a private directory for temporary files, which is deleted when the driver exits. Do not
--- create subdirectories in it.
---@return string
function driver.get_scratch_directory()
  return require("sinter.driver.engine").get_scratch_directory()
end

return driver
