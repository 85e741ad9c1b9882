--- Lists and kills workers by their 1-based user-visible id. A replacement worker keeps the id.
local core = require("sinter.util.core")
local engine = require("sinter.driver.engine")
local ffi = require("ffi")

local C = core.C

local workers = {}

---@return { id: integer, pid: integer, host: string }[]
function workers.list_workers()
  engine.start()
  engine.perform_maintenance()
  local descriptions = {}
  for id = 1, C.driver_worker_count() do
    local info = C.driver_describe_worker(id - 1)
    if info.pid ~= 0 then
      descriptions[#descriptions + 1] = { id = id, pid = info.pid, host = ffi.string(info.host) }
    end
  end
  return descriptions
end

---@param id integer
function workers.kill_worker(id)
  for _, worker in ipairs(workers.list_workers()) do
    if worker.id == id then
      return C.driver_kill_worker(id - 1)
    end
  end
  core.raise_input_error("there is no worker %s; sc:workers() lists them", tostring(id))
end

return workers
