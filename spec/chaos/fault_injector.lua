--- Injects faults into a running job. Block ids only increase, so the highest id among the block
--- files measures the job's progress independently of the machine's speed.
local file_system = require("sinter.datasource.file_system")
local shell = require("spec.support.shell")

---@alias spec.Fault { kind: string, progress: number, random_value: integer }

---@class spec.FaultInjector
---@field child spec.Child
---@field faults spec.Fault[] The faults that are not yet injected.
---@field last_block integer
local FaultInjector = {}
FaultInjector.__index = FaultInjector

---@param child spec.Child
---@param faults spec.Fault[] A fault is injected when the block id `progress` is reached.
---@return spec.FaultInjector
function FaultInjector.new(child, faults)
  return setmetatable({ child = child, faults = { unpack(faults) }, last_block = 0 }, FaultInjector)
end

---@param directory string May be deleted concurrently.
---@param prefix? string
---@return sinter.Entry[]
local function list_entries(directory, prefix)
  local listed, entries = pcall(file_system.list_directory, directory, prefix)
  return listed and entries or {}
end

--- The paths of the finished blocks, by id.
---@return table<integer, string>
function FaultInjector:list_blocks()
  local scratch, paths = list_entries(self.child.sandbox.directory .. "/tmp")[1], {}
  for _, entry in ipairs(scratch and list_entries(scratch.path, "block-") or {}) do
    local id = tonumber(entry.name:match("^block%-(%d+)$"))
    if id then
      paths[id] = entry.path
    end
  end
  return paths
end

--- Returns some of the newest shuffle and cache files, which are likely still to be read.
---@param random_value integer
---@return string[]
function FaultInjector:choose_blocks(random_value)
  local paths, ids, chosen = self:list_blocks(), {}, {}
  for id in shell.read(self.child.sandbox.directory .. "/driver-blocks"):gmatch("%d+") do
    paths[tonumber(id)] = nil
  end
  for id in pairs(paths) do
    ids[#ids + 1] = id
  end
  table.sort(ids)
  for index = #ids, math.max(1, #ids - 11), -(1 + random_value % 4) do
    chosen[#chosen + 1] = paths[ids[index]]
  end
  return chosen
end

---@param path string
---@param random_value integer
local function flip_bit(path, random_value)
  local file = io.open(path, "r+b")
  if not file then
    return
  end
  local offset = random_value % math.max(1, file:seek("end") or 0)
  local byte = file:seek("set", offset) and file:read(1)
  if byte then
    file:seek("set", offset)
    file:write(string.char(bit.bxor(byte:byte(), 2 ^ (random_value % 8))))
  end
  file:close()
end

---@param corrupt_block fun(path: string, random_value: integer)
local function create_block_fault(corrupt_block)
  return function(injector, random_value)
    for _, path in ipairs(injector:choose_blocks(random_value)) do
      corrupt_block(path, random_value)
    end
  end
end

---@type table<string, fun(injector: spec.FaultInjector, random_value: integer)>
local INJECTORS = {
  ["kill -9"] = function(injector, random_value)
    injector.child:kill_worker(random_value)
  end,
  killWorker = function(injector, random_value)
    injector.child.sandbox:write("kill-worker-" .. random_value % 3 + 1, "")
  end,
  drop = create_block_fault(os.remove),
  corrupt = create_block_fault(flip_bit),
  truncate = create_block_fault(function(path, random_value)
    require("ffi").C.truncate(path, random_value % 200)
  end),
}

require("ffi").cdef("int truncate(const char *path, int64_t size);")

FaultInjector.KINDS = { "kill -9", "kill -9", "killWorker", "drop", "corrupt", "truncate" }

--- Injects each pending fault whose `progress` has been reached.
function FaultInjector:inject_due_faults()
  self.last_block = math.max(self.last_block, table.maxn(self:list_blocks()))
  for index = #self.faults, 1, -1 do
    if self.last_block >= self.faults[index].progress then
      local fault = table.remove(self.faults, index)
      INJECTORS[fault.kind](self, fault.random_value)
    end
  end
end

return FaultInjector
