--- Caches a lineage node's metadata, which never changes in a worker.

---@class sinter.NodeInfo
---@field plan string
---@field dependencies sinter.Dependency[]
---@field is_persisted boolean

---@param node sinter.Node
---@return sinter.NodeInfo
return function(node)
  ---@cast node table
  node.info = node.info
    or {
      plan = node:get_plan(),
      dependencies = node:dependencies(),
      is_persisted = node:get_level() ~= "NONE",
    }
  return node.info
end
