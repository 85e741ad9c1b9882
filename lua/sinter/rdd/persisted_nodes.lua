--- The nodes that have been persisted, by id. The references are weak, so that a node's blocks are
--- freed once the script cannot reach its RDD.
---@type table<integer, sinter.Node>
local persisted_nodes = setmetatable({}, { __mode = "v" })

return persisted_nodes
