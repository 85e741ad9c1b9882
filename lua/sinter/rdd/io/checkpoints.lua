--- Writes checkpoints, and removes the files of unreachable ones. `cache` loads this module too, so
--- the file modules are loaded on first use.
local C = require("sinter.util.core").C
local Call = require("sinter.rdd.call")
local action = require("sinter.rdd.action")
local checkpoint_registry = require("sinter.rdd.checkpoint_registry")
local deferred_jobs = require("sinter.rdd.deferred_jobs")
local ffi = require("ffi")
local node_metadata = require("sinter.driver.node_metadata")
local plan_encoder = require("sinter.rdd.plan_encoder")

local checkpoints = {}

--- The parent directory of new checkpoints, set by `checkpoints.set_directory`.
---@type string?
checkpoints.directory = nil

---@param entry sinter.Checkpoint
local function remove_files(entry)
  if entry.directory and entry.is_written then
    require("sinter.datasource.commit").remove_output(entry.directory)
  end
end

--- Prefix of this host's checkpoint directories; another host's locks may not be visible here.
local HOST_PREFIX = ffi.string(C.system_get_host_name()) .. "-"

--- Makes the directory names unique to this driver process.
local DRIVER_ID = require("bit").tohex(C.directory_generate_unique_id())

---@param parent string
---@param node sinter.Node
---@return string
local function get_checkpoint_path(parent, node)
  return ("%s/%s%s-rdd-%d"):format(parent:gsub("/+$", ""), HOST_PREFIX, DRIVER_ID, node.id)
end

--- Sets the directory for later checkpoints, and removes the incomplete ones that a killed driver
--- left in it.
---@param call sinter.Call
---@param directory string
function checkpoints.set_directory(call, directory)
  local file_system = require("sinter.datasource.file_system")
  directory = file_system.normalize_path(call, directory)
  checkpoints.directory = directory
  if not file_system.is_remote(directory) and file_system.stat(directory).kind == "directory" then
    require("sinter.datasource.commit.local_committer").clean_abandoned_saves(
      directory,
      HOST_PREFIX
    )
  end
end

---@param call sinter.Call
---@param node sinter.Node
---@param parent? string The parent directory. Nil for a local checkpoint.
function checkpoints.request(call, node, parent)
  if checkpoint_registry.is_written(node) then
    return
  elseif not parent and node:get_level() ~= "DISK_ONLY" then
    node:set_level("MEMORY_AND_DISK")
  end
  checkpoint_registry.entries[node.id] = {
    call = call,
    directory = parent and get_checkpoint_path(parent, node),
    remove_files = remove_files,
  }
  node:set_pending("checkpoint", true)
end

local function raise_partition_lost()
  error(
    "a partition of this local checkpoint was unpersisted or lost with its worker, and the "
      .. "lineage to rebuild it is gone; checkpoint() survives both",
    0
  )
end

--- Stores the records of `rdd`, and returns the plan that replaces its lineage.
---@param entry sinter.Checkpoint
---@param rdd sinter.RDD
---@return string plan
---@return sinter.SharedBlock[] blocks
local function store_records(entry, rdd)
  if entry.directory then
    local object_io = require("sinter.rdd.io.object_io")
    local call = Call.new(entry.call.name)
    object_io.save_rdd(call, rdd, entry.directory, { overwrite = true })
    return object_io.load_rdd(call, entry.directory)._node:get_plan()
  end
  action.compute_offsets(entry.call, rdd)
  return plan_encoder.encode(
    entry.call,
    { source = { op = "iterate", f = raise_partition_lost }, steps = {} }
  )
end

---@param rdd sinter.RDD
local function write_checkpoint(rdd)
  local node = rdd._node
  local entry = checkpoint_registry.entries[node.id]
  node:set_pending("checkpoint", false)
  local succeeded, plan, blocks = pcall(store_records, entry, rdd)
  if not succeeded then
    node:set_pending("checkpoint", true)
    error(plan, 0)
  end
  entry.is_written = true
  node:set_plan(plan, blocks)
  node:set_dependencies({})
  collectgarbage() -- the truncated lineage may hold the last reference to an earlier checkpoint
  node_metadata.sweep()
end

deferred_jobs.register("checkpoint", write_checkpoint)

return checkpoints
