--- The checkpoint state of each node. `sinter.rdd.io.checkpoints` requests and writes checkpoints.
local node_metadata = require("sinter.driver.node_metadata")

local checkpoint_registry = {}

---@class sinter.Checkpoint
---@field call sinter.Call The call that requested the checkpoint.
---@field directory? string Nil for a local checkpoint.
---@field is_written? boolean
---@field remove_files fun(entry: sinter.Checkpoint) Called when the node is freed.

--- By node id.
---@type table<integer, sinter.Checkpoint>
local entries = node_metadata.new(function(entry)
  entry:remove_files()
end)
checkpoint_registry.entries = entries

---@param node sinter.Node
---@return boolean
function checkpoint_registry.is_written(node)
  return entries[node.id] ~= nil and entries[node.id].is_written == true
end

---@param node sinter.Node
---@return boolean
function checkpoint_registry.is_local(node)
  return entries[node.id] ~= nil and entries[node.id].directory == nil
end

return checkpoint_registry
