--- Finds the joins that adaptive execution may repartition.
local lineage_steps = require("sinter.lineage.steps")

local candidates = {}

--- The kind of each join's source. A full outer join can be neither broadcast nor split.
candidates.JOIN_KINDS =
  { join = "inner", leftOuterJoin = "left", rightOuterJoin = "right", subtractByKey = "anti" }

--- Whether several tasks may each read all of `side`, which requires that the join drops the
--- unmatched records of that side.
---@param join sinter.Node
---@param side integer 1 for the left, 2 for the right.
---@return boolean
function candidates.can_replicate_side(join, side)
  local kind = candidates.JOIN_KINDS[join.operator]
  return kind == "inner" or side == (kind == "right" and 1 or 2)
end

--- Returns the shuffle join from which only per-record operators lead to `last_node`, and the nodes
--- of those operators in reverse order.
---@param last_node sinter.Node
---@return sinter.Node?
---@return sinter.Node[]
function candidates.find_shuffled_join(last_node)
  local node, downstream_nodes = last_node, {}
  while
    lineage_steps.get_properties(node.operator).is_per_record
    and node.pointer.dependency_count > 0
  do
    downstream_nodes[#downstream_nodes + 1] = node
    node = node:dependencies()[1].parent --[[@as sinter.Node]]
  end
  local inputs = candidates.JOIN_KINDS[node.operator] and node:dependencies() or {}
  return #inputs == 2 and (inputs[1].shuffle or inputs[2].shuffle) and node or nil, downstream_nodes
end

--- Whether the node's partitions are cached, or about to be checkpointed.
---@param node sinter.Node
---@return boolean
function candidates.is_persisted(node)
  return node:get_level() ~= "NONE" or node.pointer.pending ~= 0
end

--- As `find_shuffled_join`, unless the join is adapted already, or any of the nodes is persisted.
---@param last_node sinter.Node
---@return sinter.Node?
---@return sinter.Node[]
function candidates.find_adaptable_join(last_node)
  local join, downstream_nodes = candidates.find_shuffled_join(last_node)
  if not join or join:get_adaptation() or candidates.is_persisted(join) then
    return nil, downstream_nodes
  end
  for _, downstream_node in ipairs(downstream_nodes) do
    if candidates.is_persisted(downstream_node) then
      return nil, downstream_nodes
    end
  end
  return join, downstream_nodes
end

return candidates
