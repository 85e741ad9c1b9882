--- The progress bar, shown for jobs that run longer than `DELAY_SECONDS`.
local ffi = require("ffi")
local terminal_text = require("sinter.value.terminal_text")

local C = require("sinter.util.core").C

local DELAY_SECONDS = 0.5
local BAR_WIDTH = 20

--- Draws or erases the progress bar. A listener for `driver.add_tick_listener`.
---@param job any The `job_metrics`.
return function(job)
  local seconds = C.clock_get_seconds() - job.started
  if not job.running or seconds < DELAY_SECONDS then
    C.terminal_erase_status()
    return
  end
  local total = job.completed_task_count + job.remaining_task_count
  local filled = math.floor(BAR_WIDTH * job.completed_task_count / math.max(total, 1))
  local line = ("[%s%s] %d/%d tasks, %.1f s: %s at %s"):format(
    ("#"):rep(filled),
    ("."):rep(BAR_WIDTH - filled),
    job.completed_task_count,
    total,
    seconds,
    ffi.string(job.action),
    ffi.string(job.call_site)
  )
  C.terminal_show_status(
    terminal_text.truncate(terminal_text.escape_unprintable(line), C.terminal_get_width(2) - 1)
  )
end
