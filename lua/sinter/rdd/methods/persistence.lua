--- Caching and checkpoints, which store an RDD's partitions for later actions.
local Context = require("sinter.rdd.context") ---@class sinter.Context
local RDD = require("sinter.rdd") ---@class sinter.RDD
local checkpoint_registry = require("sinter.rdd.checkpoint_registry")
local checkpoints = require("sinter.rdd.io.checkpoints")
local persisted_nodes = require("sinter.rdd.persisted_nodes")

local STORAGE_LEVELS =
  { "MEMORY_ONLY", "MEMORY_AND_DISK", "DISK_ONLY", "MEMORY_ONLY_SER", "MEMORY_AND_DISK_SER" }

---@param call sinter.Call
---@param rdd sinter.RDD
---@param level sinter.StorageLevel
---@return sinter.RDD
local function persist(call, rdd, level)
  local current_level = rdd._node:get_level()
  if level == "MEMORY_ONLY" and checkpoint_registry.is_local(rdd._node) then
    return rdd
  elseif current_level ~= "NONE" and current_level ~= level then
    call:fail("the RDD is already stored as %s; call unpersist() first", current_level)
  end
  rdd._node:set_level(level)
  persisted_nodes[rdd._node.id] = rdd._node
  return rdd
end

--- Keeps each partition in memory once an action computes it, and returns the RDD. A partition
--- that is evicted is computed again when it is needed.
---
---     sc:range(1, 3):cache():getStorageLevel() --> "MEMORY_ONLY"
---@return sinter.RDD
function RDD:cache()
  return persist(RDD._begin_call(self, "cache"), self, "MEMORY_ONLY")
end

--- Like `cache`, at a level: "MEMORY_ONLY", "MEMORY_AND_DISK" or "DISK_ONLY". Partitions are always
--- stored serialised, so the names that end in `_SER` mean the same.
---
---     sc:range(1, 3):persist("MEMORY_AND_DISK_SER"):getStorageLevel() --> "MEMORY_AND_DISK"
---@param level? string Default: "MEMORY_ONLY".
---@return sinter.RDD
function RDD:persist(level)
  local call = RDD._begin_call(self, "persist")
  level = call:check_choice(level == nil and "MEMORY_ONLY" or level, "the level", STORAGE_LEVELS)
  return persist(call, self, (level:gsub("_SER$", "")))
end

--- Drops the stored partitions, and returns the RDD.
---
---     sc:range(1, 3):cache():unpersist():getStorageLevel() --> "NONE"
---@return sinter.RDD
function RDD:unpersist()
  RDD._check_receiver(self, "unpersist")
  self._node:set_level("NONE")
  return self
end

--- The storage level, or "NONE".
---
---     sc:range(1, 3):getStorageLevel() --> "NONE"
---@return string
function RDD:getStorageLevel()
  RDD._check_receiver(self, "getStorageLevel")
  return self._node:get_level()
end

--- Sets the directory under which checkpoints are written. Every worker must have access to it.
---
---     sc:setCheckpointDir("checkpoints")
---@param directory string
function Context:setCheckpointDir(directory)
  local call = Context._begin_call(self, "setCheckpointDir")
  checkpoints.set_directory(call, call:check_string(directory, "the directory"))
end

--- Marks the RDD for checkpointing, and returns it. The first action writes it to files and
--- truncates its lineage. The files survive the loss of workers, and are removed once the RDD is
--- unreachable.
---
---     sc:setCheckpointDir("checkpoints")
---     local saved = sc:range(1, 3):map(math.sqrt):checkpoint()
---     saved:count(), #saved:dependencies() --> 3, 0
---@return sinter.RDD
function RDD:checkpoint()
  local call = RDD._begin_call(self, "checkpoint")
  if not checkpoints.directory then
    call:fail("call sc:setCheckpointDir(directory) first, or use localCheckpoint()")
  end
  checkpoints.request(call, self._node, checkpoints.directory)
  return self
end

--- Like `checkpoint`, but into the workers' memory and disk. That is faster, but a job that needs
--- the RDD fails once it is unpersisted or one of those workers is lost.
---
---     local saved = sc:range(1, 3):map(math.sqrt):localCheckpoint()
---     saved:count(), #saved:dependencies() --> 3, 0
---@return sinter.RDD
function RDD:localCheckpoint()
  checkpoints.request(RDD._begin_call(self, "localCheckpoint"), self._node, nil)
  return self
end

--- Whether a checkpoint has been written.
---
---     local saved = sc:range(1, 3):localCheckpoint()
---     saved:isCheckpointed() --> false
---     saved:count(), saved:isCheckpointed() --> 3, true
---@return boolean
function RDD:isCheckpointed()
  RDD._check_receiver(self, "isCheckpointed")
  return checkpoint_registry.is_written(self._node)
end
