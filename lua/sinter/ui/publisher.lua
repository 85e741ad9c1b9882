--- Publishes the scheduler's history to the event feed. On each tick of a job it adds only the
--- changes, so each task is written once.
local core = require("sinter.util.core")
local driver = require("sinter.driver")
local entries = require("sinter.ui.entries")
local history = require("sinter.driver.history")
local monitor = require("sinter.diagnostics.advice.monitor")
local packing = require("sinter.value.packing")

local C = core.C

local publisher = {}

--- Tracks a feed entry that newer versions replace.
---@class sinter.FeedSlot
---@field version any Identifies the state that the entry describes.
---@field sequence_number any

---@class sinter.PublishedStage: sinter.FeedSlot
---@field tasks integer
---@field has_operators boolean?

--- The published state of the running job.
---@type { id: integer?, slot: sinter.FeedSlot, stages: sinter.PublishedStage[] }
local current = { slot = {}, stages = {} }

---@type table<string, sinter.FeedSlot>
local slots = { run = {}, storage = {}, advice = {}, losses = {} }

local is_started, last_ended_job, oldest_job = false, 0, 0

--- Encodes `entry` as JSON. Escapes `<`, so that the text cannot close a report's script element.
---@param entry table
---@return string
local function encode_json(entry)
  local json = core.build_string(function(buffer)
    core.check(C.json_append_packed(buffer, packing.pack_to_scratch(entry).data, C.JSON_LOSSY))
  end)
  return (json:gsub("<", "\\u003c"))
end

---@param entry table
---@param replaced_sequence_number? any
---@return any sequence_number
local function add_entry(entry, replaced_sequence_number)
  local json = encode_json(entry)
  return C.event_feed_add(entry.job or 0, json, #json, replaced_sequence_number or 0)
end

--- Replaces the entry of `slot` with `build_entry(...)` if `version` has changed.
---@param slot sinter.FeedSlot
---@param version any
---@param build_entry fun(...): table
---@param ... any
local function refresh_slot(slot, version, build_entry, ...)
  if slot.version ~= version then
    slot.sequence_number = add_entry(build_entry(...), slot.sequence_number)
    slot.version = version
  end
end

---@param job any
---@param position integer
---@param stage any
local function publish_stage(job, position, stage)
  local published = current.stages[position] or { tasks = 0 }
  current.stages[position] = published
  if stage.operator_count > 0 and not published.has_operators then
    add_entry(entries.build_operators(job, stage))
    published.has_operators = true
  end
  if stage.task_count > published.tasks then
    add_entry(entries.build_tasks(job, stage, published.tasks))
    published.tasks = tonumber(stage.task_count) --[[@as integer]]
  end
  local version = published.tasks + stage.launch_count + stage.operator_count
  refresh_slot(published, version, entries.build_stage, job, stage, position)
end

---@param job any
local function publish_job(job)
  if current.id ~= job.id then
    current = { id = job.id, slot = {}, stages = {} }
  end
  for position, stage in history.iterate_array(job.stages, job.stage_count) do
    publish_stage(job, position, stage)
  end
  current.slot.sequence_number = add_entry(entries.build_job(job), current.slot.sequence_number)
  last_ended_job = job.running and last_ended_job or job.id
end

local function publish_jobs()
  local job_history = history.get_job_history()
  if not job_history or job_history.count == 0 then
    return
  elseif job_history.jobs[0].id > oldest_job then
    oldest_job = job_history.jobs[0].id
    C.event_feed_remove_jobs_before(oldest_job)
  end
  local first = tonumber(job_history.count)
  while first > 0 and job_history.jobs[first - 1].id > last_ended_job do
    first = first - 1
  end
  for index = first, tonumber(job_history.count) - 1 do
    publish_job(job_history.jobs[index])
  end
  refresh_slot(slots.losses, job_history.loss_count, entries.build_losses, job_history)
end

---@param has_ended boolean
local function publish_changes(has_ended)
  publish_jobs()
  local storage = entries.build_storage()
  refresh_slot(slots.storage, encode_json(storage), entries.build_storage)
  refresh_slot(slots.advice, monitor.version, entries.build_advice, monitor.advice_list)
  slots.run.sequence_number =
    add_entry(entries.build_run(oldest_job, has_ended), slots.run.sequence_number)
end

--- Publishes the history so far, and registers a listener that publishes later changes.
function publisher.start()
  if not is_started then
    is_started, monitor.checks_every_job = true, true
    driver.add_tick_listener(function()
      publish_changes(false)
    end)
  end
  publish_changes(false)
end

function publisher.finish()
  publish_changes(true)
end

return publisher
