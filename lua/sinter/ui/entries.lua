--- Builds the entries of the event feed that web/model.js reads. Times are integer microseconds on
--- the scheduler's clock. Partition and worker numbers are 1-based.
local engine = require("sinter.driver.engine")
local ffi = require("ffi")
local history = require("sinter.driver.history")
local storage_info = require("sinter.diagnostics.storage_info")
local version = require("sinter.util.version")

local C = require("sinter.util.core").C

local entries = {}

local CONTEXT_LINES = 2
local MAX_LINE_LENGTH, MAX_FAILURE_LENGTH = 200, 4000

local COUNTERS = {
  "input_records",
  "input_bytes",
  "shuffle_read_records",
  "shuffle_read_bytes",
  "shuffle_write_records",
  "shuffle_write_bytes",
  "spilled_bytes",
}

---@param seconds number
---@return integer
local function to_microseconds(seconds)
  return math.floor(seconds * 1e6)
end

---@param pointer any
---@return string?
local function to_optional_string(pointer)
  return pointer ~= nil and ffi.string(pointer) or nil
end

---@param list number[]
---@param counters any A `task_counters`.
---@return number[] list
local function append_counters(list, counters)
  list[#list + 1] = to_microseconds(counters.seconds)
  for _, name in ipairs(COUNTERS) do
    list[#list + 1] = counters[name]
  end
  return list
end

--- Reads the source lines around a "file:line". Returns nil unless it names a readable Lua file.
---@param location string
---@return { first: integer, line: integer, lines: string[] }?
local function read_excerpt(location)
  local path, digits = location:match("^(.*%.lua):(%d+)$")
  local file = path and io.open(path)
  if not file then
    return nil
  end
  local line = tonumber(digits) --[[@as integer]]
  local excerpt = { first = math.max(1, line - CONTEXT_LINES), line = line, lines = {} }
  for number = 1, line + CONTEXT_LINES do
    local content = file:read()
    excerpt.lines[#excerpt.lines + 1] = number >= excerpt.first
        and content
        and content:sub(1, MAX_LINE_LENGTH)
      or nil
  end
  file:close()
  return excerpt
end

---@param oldest_job integer
---@param has_ended boolean
---@return table
function entries.build_run(oldest_job, has_ended)
  local script = rawget(_G, "arg")
  return {
    kind = "run",
    title = type(script) == "table" and script[-1] and tostring(script[0]) or "shell",
    version = version,
    date = os.time(),
    workers = engine.scheduler and C.driver_worker_count() or 0,
    oldestJob = oldest_job,
    ended = has_ended,
  }
end

---@param job any
---@return table
function entries.build_job(job)
  return {
    kind = "job",
    job = job.id,
    action = to_optional_string(job.action),
    at = to_optional_string(job.call_site),
    running = job.running,
    failure = to_optional_string(job.failure),
    source = job.failure ~= nil and read_excerpt(
      ffi.string(job.failure):match("^[^\n]-:%d+") or ""
    ) or nil,
    started = to_microseconds(job.started),
    ended = to_microseconds(job.running and C.clock_get_seconds() or job.ended),
    tasksDone = job.completed_task_count,
    tasksLeft = job.remaining_task_count,
  }
end

---@param job any
---@param stage any
---@param position integer
---@return table
function entries.build_stage(job, stage, position)
  return {
    kind = "stage",
    job = job.id,
    stage = stage.id,
    position = position,
    isResult = stage.is_result,
    last = {
      id = stage.rdd_id,
      operator = to_optional_string(stage.operator_name),
      at = to_optional_string(stage.call_site),
    },
    partitions = stage.partition_count,
    adaptations = history.describe_adaptations(stage),
    launched = stage.launch_count > 0,
    succeeded = stage.succeeded_count,
    started = to_microseconds(stage.started),
    ended = to_microseconds(stage.ended),
    counters = append_counters({}, stage.totals),
  }
end

---@param job any
---@param stage any
---@return table
function entries.build_operators(job, stage)
  local list = {}
  for index, operator in history.iterate_array(stage.operators, stage.operator_count) do
    local parents, shuffles = {}, {}
    for _, input in history.iterate_array(operator.inputs, operator.input_count) do
      table.insert(input.is_shuffle and shuffles or parents, input.id)
    end
    list[index] = {
      id = operator.rdd_id,
      operator = to_optional_string(operator.operator_name),
      at = to_optional_string(operator.call_site),
      name = to_optional_string(operator.name),
      persisted = operator.is_persisted,
      cached = operator.is_cached,
      parents = parents,
      shuffles = shuffles,
    }
  end
  return { kind = "operators", job = job.id, stage = stage.id, list = list }
end

--- Builds an entry for the tasks of `stage` from offset `first`, each as a row of numbers.
---@param job any
---@param stage any
---@param first integer
---@return table
function entries.build_tasks(job, stage, first)
  local rows, failures = {}, {}
  for index, task in history.iterate_array(stage.tasks + first, stage.task_count - first) do
    rows[index] = append_counters({
      task.partition + 1,
      task.attempt,
      task.worker + 1,
      tonumber(task.outcome),
      to_microseconds(task.started - stage.started),
      to_microseconds(task.ended - task.started),
    }, task.counters)
    local failure = to_optional_string(task.failure)
    failures[#failures + 1] = failure and { first + index - 1, failure:sub(1, MAX_FAILURE_LENGTH) }
  end
  return {
    kind = "tasks",
    job = job.id,
    stage = stage.id,
    first = first,
    origin = to_microseconds(stage.started),
    rows = rows,
    failures = failures,
  }
end

---@param job_history any The `job_history`.
---@return table
function entries.build_losses(job_history)
  local list = {}
  for index, loss in
    history.iterate_array(
      job_history.losses,
      math.min(job_history.loss_count, C.HISTORY_MAX_LOSSES)
    )
  do
    list[index] = { worker = loss.worker + 1, time = to_microseconds(loss.time) }
  end
  return { kind = "losses", list = list }
end

---@return table
function entries.build_storage()
  return { kind = "storage", list = storage_info.list_persisted_rdds() }
end

--- Source excerpts by call site. Each is read once, since the file may be edited during the run.
---@type table<string, table>
local excerpt_cache = {}

---@param advice_list sinter.Advice[]
---@return table
function entries.build_advice(advice_list)
  local list = {}
  for index, advice in ipairs(advice_list) do
    excerpt_cache[advice.at] = excerpt_cache[advice.at] or read_excerpt(advice.at)
    list[index] = {
      code = advice.code,
      at = advice.at,
      message = advice.message,
      cost = to_microseconds(advice.seconds),
      source = excerpt_cache[advice.at],
    }
  end
  return { kind = "advice", list = list }
end

return entries
