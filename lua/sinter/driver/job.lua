--- Executes jobs. A job is the work of one action, and consists of one or more runs of the
--- scheduler: `take` may need several, and a sort first samples its input.
local blocks = require("sinter.driver.blocks")
local core = require("sinter.util.core")
local engine = require("sinter.driver.engine")
local environment = require("sinter.driver.environment")
local failure_notes = require("sinter.driver.failure_notes")
local ffi = require("ffi")
local history = require("sinter.driver.history")
local hooks = require("sinter.driver.hooks")
local interrupt = require("sinter.util.interrupt")
local node_metadata = require("sinter.driver.node_metadata")

local C, types = core.C, core.types

local job = {}

--- The size of one element in the array part of a Lua table.
local SLOT_BYTES = 8

---@type integer?
local current_job_id

--- The node that the latest run of the current job computes.
---@type sinter.Node?
local target_node

---@class sinter.Run
---@field request sinter.JobRequest
---@field heap_limit number In kilobytes.
---@field initial_heap_size number In kilobytes, when the run started.
---@field record_count integer The number of records passed to `on_result` so far.
---@field borrowed any[]? Arrays that only C pointers refer to.
---@field reader any? The kernel that is producing the batches for `on_result`.

--- The `sinter.Run` in progress, or nil.
---@type any
local current_run

local function notify_listeners()
  for _, listener in ipairs(hooks.tick_listeners) do
    listener(history.get_last_job_metrics(), target_node)
  end
end

-- Runs

--- Returns true if the Lua heap exceeds `heap_limit` after a full collection. To keep collections
--- rare, none runs until the heap is an eighth over the limit.
---@param other_bytes number Bytes outside the heap that count against the limit.
---@return boolean
local function is_heap_full(other_bytes)
  local limit = current_run.heap_limit - other_bytes / 1024
  if collectgarbage("count") <= limit + current_run.heap_limit / 8 then
    return false
  end
  collectgarbage()
  return collectgarbage("count") > limit
end

--- Returns the bytes that a list of all the records would allocate if the next `count` records
--- made Lua double its capacity, or else 0.
---@param count integer
---@return number
local function estimate_resize_bytes(count)
  local capacity = 2 ^ math.ceil(math.log(current_run.record_count, 2))
  local heap_growth = (collectgarbage("count") - current_run.initial_heap_size) * 1024
  return current_run.record_count + count > capacity
      and math.min(capacity * SLOT_BYTES, heap_growth)
    or 0
end

local next_batch = ffi.new("const batch *[1]")

---@param event any A `driver_event`.
local function deliver_result(event)
  current_run.reader = C.frame_reader_create(event.frame.data, event.frame.size)
  while core.check(C.kernel_next(current_run.reader, next_batch)) and next_batch[0] ~= nil do
    local batch = next_batch[0]
    if is_heap_full(tonumber(event.remaining_bytes) + estimate_resize_bytes(batch.count)) then
      C.driver_reject_result()
      break
    end
    current_run.request.on_result(event.partition, batch)
    current_run.record_count = current_run.record_count + batch.count
  end
  C.kernel_destroy(current_run.reader)
  current_run.reader = nil
end

---@param event any A `driver_event`.
local function raise_failure(event)
  local message = ffi.string(event.message)
  if not event.from_task then
    message = ("%s: %s failed: %s"):format(
      current_run.request.call_site,
      current_run.request.action,
      message
    )
  end
  message = failure_notes.append_notes(message, target_node or current_run.request.node)
  core.raise(tonumber(event.error) --[[@as integer]], message)
end

---@param request sinter.JobRequest
local function begin_run(request)
  local partitions, shared_blocks = request.partitions, request.blocks or {}
  local partition_array = partitions and types["uint32_t[?]"](#partitions)
  for index, partition in ipairs(partitions or {}) do
    partition_array[index - 1] = partition
  end
  local block_pointers = types["shared_block *[?]"](#shared_blocks)
  for index, block in ipairs(shared_blocks) do
    block_pointers[index - 1] = block.pointer
  end
  current_run.borrowed = { partition_array, block_pointers }
  ---@type any
  local c_request = types.run_request()
  c_request.target, c_request.partitions = request.node.pointer, partition_array
  c_request.partition_count = partitions and #partitions or request.node.partitions
  c_request.action.bytes.data, c_request.action.bytes.size = request.plan, #request.plan
  c_request.action.blocks, c_request.action.block_count = block_pointers, #shared_blocks
  c_request.shuffles_only = request.shuffles_only or false
  C.driver_begin_run(current_job_id, c_request)
end

---@param request sinter.JobRequest
local function process_run_events(request)
  local heap = collectgarbage("count")
  current_run = {
    request = request,
    initial_heap_size = heap,
    heap_limit = heap + engine.get_memory_budget() / 1024,
    record_count = 0,
  }
  begin_run(request)
  while true do
    local event = C.driver_wait()
    interrupt.check()
    if event.kind == C.DRIVER_END then
      return event.message ~= nil and raise_failure(event)
    elseif event.kind == C.DRIVER_TICK then
      notify_listeners()
    elseif request.on_result then
      deliver_result(event)
    end
  end
end

--- Ends the run. Also called after an error or Ctrl-C.
local function end_run()
  local reports = C.driver_end_run()
  C.kernel_destroy(current_run.reader)
  current_run = nil
  if reports.size > 0 then
    require("sinter.driver.task_reports").deliver_reports(reports)
  end
end

---@param request sinter.JobRequest
local function execute_run(request)
  if current_run then
    core.raise_input_error(
      "%s: %s cannot start while another job is running",
      request.call_site,
      request.action
    )
  end
  blocks.collect_garbage_if_needed()
  node_metadata.sweep()
  environment.synchronize()
  local succeeded, error_value = pcall(process_run_events, request)
  end_run()
  if not succeeded then
    error(error_value, 0)
  end
end

-- Jobs

---@param succeeded boolean
---@param ... any
---@return any ...
local function end_job(succeeded, ...)
  local id = current_job_id
  current_job_id = nil
  local failure = not succeeded and tostring((...)) or nil
  C.scheduler_end_job(engine.scheduler, id, failure, C.clock_get_seconds())
  notify_listeners()
  target_node = nil
  if not succeeded then
    error((...), 0)
  end
  return ...
end

---@param action string
---@param call_site string
---@param f function
---@param ... any
---@return any ...
function job.run_as_job(action, call_site, f, ...)
  if current_job_id then
    return f(...)
  end
  current_job_id = C.scheduler_begin_job(engine.start(), action, call_site, C.clock_get_seconds())
  return end_job(pcall(f, ...))
end

---@param request sinter.JobRequest
local function adapt_and_run(request)
  target_node = request.shuffles_only and target_node or request.node
  local planner = hooks.adaptive_planner
  if planner and not request.shuffles_only and not current_run and C.switch_is_on("adaptive") then
    request.node = planner(request)
    if request.node ~= target_node then
      C.switch_record_use("adaptive")
    end
  end
  execute_run(request)
end

---@param request sinter.JobRequest
function job.run(request)
  job.run_as_job(request.action, request.call_site, adapt_and_run, request)
end

-- These functions run too rarely to benefit from compilation, and compiled code ignores Ctrl-C.
jit.off(true, true)

return job
