--- Reads the scheduler's job metrics, and converts them to the tables that `sc:jobs()` returns.
local core = require("sinter.util.core")
local engine = require("sinter.driver.engine")
local ffi = require("ffi")

local C = core.C

local history = {}

---@class sinter.Stage
---@field id integer
---@field kind "ShuffleMap"|"Result"
---@field skipped boolean
---@field partitions integer
---@field tasksRun integer Includes reruns.
---@field recordsRead integer From the stage's sources.
---@field shuffleReadBytes integer
---@field shuffleWriteBytes integer
---@field shuffleWriteRecords integer
---@field spilledBytes integer
---@field seconds number
---@field adaptations string? One line per run-time adaptation of the stage.

---@class sinter.Job
---@field id integer
---@field action string
---@field at string
---@field seconds number
---@field failure string?
---@field stages sinter.Stage[] Parents first.

--- Returns a description if the stage disabled its map-side partial aggregation.
---@param stage any A `stage_metrics`.
---@return string?
function history.describe_aggregation_bypass(stage)
  local count = stage.totals.uncombined_records
  local message_format =
    "nearly every key was new, so combining stopped, and %s went on as they were"
  return count > 0
      and message_format:format(require("sinter.util.units").format_count(count, "record"))
    or nil
end

--- Returns one line per run-time adaptation of `stage`, or nil if there was none.
---@param stage any A `stage_metrics`.
---@return string?
function history.describe_adaptations(stage)
  local lines = { stage.adaptations ~= nil and ffi.string(stage.adaptations) or nil }
  lines[#lines + 1] = history.describe_aggregation_bypass(stage)
  return lines[1] and table.concat(lines, "\n")
end

---@param stage any A `stage_metrics`.
---@return sinter.Stage
local function convert_stage_metrics(stage)
  local totals = stage.totals
  return {
    id = stage.id,
    kind = stage.is_result and "Result" or "ShuffleMap",
    skipped = stage.launch_count == 0 and not stage.is_result,
    partitions = stage.partition_count,
    tasksRun = tonumber(stage.task_count),
    recordsRead = totals.input_records,
    shuffleReadBytes = totals.shuffle_read_bytes,
    shuffleWriteBytes = totals.shuffle_write_bytes,
    shuffleWriteRecords = totals.shuffle_write_records,
    spilledBytes = totals.spilled_bytes,
    seconds = math.max(0, stage.ended - stage.started),
    adaptations = history.describe_adaptations(stage),
  }
end

---@param job any A `job_metrics`.
---@return sinter.Job
local function convert_job_metrics(job)
  local stages = {}
  for index = 1, tonumber(job.stage_count) do
    stages[index] = convert_stage_metrics(job.stages[index - 1])
  end
  return {
    id = job.id,
    action = ffi.string(job.action),
    at = ffi.string(job.call_site),
    seconds = (job.running and C.clock_get_seconds() or job.ended) - job.started,
    failure = job.failure ~= nil and ffi.string(job.failure) or nil,
    stages = stages,
  }
end

--- Returns an iterator over the 1-based indexes and the elements of the C array `items`.
---@param items any
---@param count any
---@return fun(): integer?, any
function history.iterate_array(items, count)
  local index, last = 0, tonumber(count)
  return function()
    if index < last then
      index = index + 1
      return index, items[index - 1]
    end
  end
end

--- Returns the `job_history`, or nil before the workers have started.
---@return any?
function history.get_job_history()
  return engine.scheduler and C.scheduler_history(engine.scheduler)
end

--- Returns an iterator over the retained `job_metrics`, oldest first.
---@return fun(): integer?, any
function history.iterate_jobs()
  local job_history = history.get_job_history()
  return history.iterate_array(
    job_history and job_history.jobs,
    job_history and job_history.count or 0
  )
end

--- Returns the `job_metrics` of the latest job, or nil before the first job.
---@return any?
function history.get_last_job_metrics()
  local job_history = history.get_job_history()
  return job_history and job_history.count > 0 and job_history.jobs[job_history.count - 1] or nil
end

---@return sinter.Job?
function history.get_last_job()
  local metrics = history.get_last_job_metrics()
  return metrics and convert_job_metrics(metrics)
end

---@return sinter.Job[]
function history.list_jobs()
  local jobs = {}
  for index, job in history.iterate_jobs() do
    jobs[index] = convert_job_metrics(job)
  end
  return jobs
end

return history
