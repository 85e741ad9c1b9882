--- The REPL's dot commands.
local RDD = require("sinter.rdd")
local driver = require("sinter.driver")
local help = require("sinter.repl.help")
local sinter = require("sinter")
local storage_info = require("sinter.diagnostics.storage_info")
local table_renderer = require("sinter.rdd.table_renderer")
local units = require("sinter.util.units")

local commands = {}

local MAX_LISTED_JOBS = 20

--- The REPL's state between entries.
---@class sinter.ReplSession
---@field rdd? sinter.RDD The RDD most recently printed or assigned.
---@field timer boolean
---@field ended boolean
---@field evaluate fun(text: string): any

---@param headers string[]
---@param rows any[][]
---@param empty_message string
local function print_table(headers, rows, empty_message)
  io.stdout:write(#rows > 0 and table_renderer.render_lists(headers, rows) or empty_message .. "\n")
end

---@param session sinter.ReplSession
---@param text string
---@return sinter.RDD
local function resolve_rdd(session, text)
  local rdd = text == "" and session.rdd or text ~= "" and session.evaluate(text)
  if getmetatable(rdd) ~= RDD then
    error("expected an RDD after the command, as in .explain counts", 0)
  end
  return rdd
end

---@param text string
---@return sinter.Job
local function resolve_job(text)
  local jobs = driver.list_jobs()
  for i = #jobs, 1, -1 do
    if text == "" or jobs[i].id == tonumber(text) then
      return jobs[i]
    end
  end
  error(
    text == "" and "no job has run yet" or ("unknown job %s; .jobs lists the jobs"):format(text),
    0
  )
end

---@param bytes number
---@return string
local function format_size(bytes)
  return bytes > 0 and units.format_bytes(bytes) or ""
end

local function list_jobs()
  local jobs, rows = driver.list_jobs(), {}
  for i = math.max(1, #jobs - MAX_LISTED_JOBS + 1), #jobs do
    local job, shuffled = jobs[i], 0
    for _, stage in ipairs(job.stages) do
      shuffled = shuffled + stage.shuffleWriteBytes
    end
    local time = job.failure and "failed" or units.format_seconds(job.seconds)
    rows[#rows + 1] = { job.id, job.action, job.at, #job.stages, format_size(shuffled), time }
  end
  print_table({ "job", "action", "at", "stages", "shuffled", "time" }, rows, "No job has run yet.")
end

local function list_stages(_, text)
  local rows = {}
  for i, stage in ipairs(resolve_job(text).stages) do
    rows[i] = {
      stage.id,
      stage.kind,
      stage.tasksRun,
      format_size(stage.shuffleReadBytes),
      format_size(stage.shuffleWriteBytes),
      format_size(stage.spilledBytes),
      stage.skipped and "skipped" or units.format_seconds(stage.seconds),
    }
  end
  print_table(
    { "stage", "kind", "tasks", "read", "written", "spilled", "time" },
    rows,
    "The job had no stages."
  )
end

local function list_storage()
  local rows = {}
  for i, stored in ipairs(storage_info.list_persisted_rdds()) do
    local cached_fraction = ("%d of %d"):format(stored.cached, stored.partitions)
    rows[i] = { stored.label, stored.level, cached_fraction, format_size(stored.bytes) }
  end
  print_table({ "RDD", "level", "partitions", "size" }, rows, "No RDD is cached.")
end

local function list_workers()
  local rows = {}
  for i, worker in ipairs(driver.list_workers()) do
    rows[i] = { worker.id, worker.pid, worker.host }
  end
  print_table({ "worker", "pid", "host" }, rows, "No worker is running.")
end

local function kill_worker(_, text)
  local id = tonumber(text) or error("expected a worker id, as in .kill 1; .workers lists them", 0)
  sinter.context():killWorker(id)
  print(("Worker %d and its blocks are gone. A new worker replaces it."):format(id))
end

local function set_timer(session, text)
  if text ~= "" and text ~= "on" and text ~= "off" then
    error("expected .timer on or .timer off", 0)
  end
  session.timer = text == "on" or text == "" and not session.timer
  print(session.timer and "The timer is on." or "The timer is off.")
end

local function show_help(_, text)
  if text ~= "" then
    io.stdout:write(help.get_entry(text))
    return
  end
  for _, command in ipairs(commands) do
    print(("  %-18s %s"):format(command[1], command[2]))
  end
  print(
    "\nType Lua: `sc` is ready, locals persist, and `_` is the latest value. A line that starts"
  )
  print("with `:` calls a method on `_`. Tab completes, Ctrl-C cancels a job, and Ctrl-D exits.")
end

---@type { [1]: string, [2]: string, [3]: fun(session: sinter.ReplSession, text: string) }[]
local COMMANDS = {
  { ".help [NAME]", "this list, or the reference entry of a call", show_help },
  {
    ".lineage [RDD]",
    "the lineage of an RDD; by default, the latest",
    function(session, text)
      print(resolve_rdd(session, text):toDebugString())
    end,
  },
  {
    ".explain [RDD]",
    "an RDD's stages, and the reason for each shuffle",
    function(session, text)
      print(resolve_rdd(session, text):explain())
    end,
  },
  { ".jobs", "the latest jobs", list_jobs },
  { ".stages [JOB]", "the stages of a job; by default, the latest", list_stages },
  { ".storage", "the cached RDDs", list_storage },
  { ".workers", "the worker processes", list_workers },
  { ".kill WORKER", "kill a worker, and drop its blocks", kill_worker },
  {
    ".ui",
    "serve the web UI, and print its address",
    function()
      -- Loaded on first use, since most sessions do not start the UI.
      print(require("sinter.ui").serve())
    end,
  },
  { ".timer [on|off]", "print the time that each entry takes", set_timer },
  {
    ".quit",
    "exit the REPL",
    function(session)
      session.ended = true
    end,
  },
}

---@type table<string, fun(session: sinter.ReplSession, text: string)>
commands.by_name = {}
for i, command in ipairs(COMMANDS) do
  commands[i], commands.by_name[command[1]:match("%a+")] = command, command[3]
end

---@param session sinter.ReplSession
---@param name string
---@param text string The command's argument text.
function commands.run(session, name, text)
  local run = commands.by_name[name]
  if not run then
    error(("unknown command .%s; .help lists them"):format(name), 0)
  end
  run(session, text)
end

return commands
