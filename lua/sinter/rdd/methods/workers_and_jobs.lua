--- The workers, and the jobs that have run on them.
local Context = require("sinter.rdd.context") ---@class sinter.Context
local driver = require("sinter.driver")

--- The latest job, or `nil`: `{id, action, at, seconds, stages}`, with parent stages first. A stage
--- is `{id, kind, skipped, partitions, tasksRun, shuffleReadBytes, shuffleWriteBytes,
--- shuffleWriteRecords, spilledBytes, seconds}`, and its kind is "ShuffleMap" or "Result".
---
---     sc:range(1, 9):repartition(2):count()
---     sc:lastJob().action, sc:lastJob().stages[1].kind --> "count", "ShuffleMap"
---@return sinter.Job?
function Context:lastJob()
  Context._check_receiver(self, "lastJob")
  return driver.get_last_job()
end

--- The latest jobs, oldest first.
---
---     sc:range(1, 9):sum()
---     local jobs = sc:jobs()
---     jobs[#jobs].action --> "sum"
---@return sinter.Job[]
function Context:jobs()
  Context._check_receiver(self, "jobs")
  return driver.list_jobs()
end

--- Lists the workers as `{id, pid, host}`.
---
---     sc:workers()[1].pid > 0 --> true
---@return { id: integer, pid: integer, host: string }[]
function Context:workers()
  Context._check_receiver(self, "workers")
  return driver.list_workers()
end

--- Kills a worker and drops its cached blocks and shuffle files, to simulate a machine failure. A
--- new worker replaces it, and later jobs recompute the lost partitions from the lineage.
---
---     local numbers = sc:range(1, 100):repartition(4):cache()
---     numbers:count()
---     sc:killWorker(sc:workers()[1].id)
---     numbers:sum() --> 5050
---@param id integer
function Context:killWorker(id)
  local call = Context._begin_call(self, "killWorker")
  call:run_protected(driver.kill_worker, call:check_integer(id, "the worker's id"))
end
