--- Runs the garbage collector on a small heap between jobs, while the worker is idle, so that the
--- tasks of small jobs do not pause for it.

--- A larger heap is left to the collector's own schedule.
local MAX_HEAP_KB = 8 * 1024

--- The fraction of the collector's usual work per allocated byte. Cycles then end about as often as
--- they would with the default pause.
local STEP_RATIO = 1 / 3

--- Makes "restart" wait for the heap to grow, as after a full cycle.
local RESTART_WITH_PAUSE = -1

local last_size = 0

return function()
  local size = collectgarbage("count")
  if size < MAX_HEAP_KB then
    collectgarbage("step", math.max(0, math.floor((size - last_size) * STEP_RATIO)))
    collectgarbage("restart", RESTART_WITH_PAUSE)
    last_size = collectgarbage("count")
  end
end
