--- Runs the job named by its argument, and communicates with the fault injector through files.
local driver = require("sinter.driver")
local lineage = require("sinter.lineage")

---@param path string
---@param line any
local function append_line(path, line)
  local file = assert(io.open(path, "a"))
  file:write(line, "\n")
  file:close()
end

-- The driver's own blocks, such as broadcasts, cannot be recomputed, so they get no faults.
local create_shared_block = lineage.create_shared_block
function lineage.create_shared_block()
  local block = create_shared_block()
  append_line("driver-blocks", block.id)
  return block
end

driver.add_tick_listener(function()
  for _, worker in ipairs(sc:workers()) do
    if os.remove("kill-worker-" .. worker.id) then
      sc:killWorker(worker.id)
    end
  end
end)

require("jobs")[arg[1]]()

local tasks = 0
for _, job in ipairs(sc:jobs()) do
  for _, stage in ipairs(job.stages) do
    tasks = tasks + stage.tasksRun
  end
end
append_line("tasks", tasks)
