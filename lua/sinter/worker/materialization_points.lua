--- Splits a very deep stage into segments that run in sequence, each ending in a spill.
---
--- The operators of one segment are open together, and iterators and joins nest on the stack, so
--- the segment's depth bounds both. Depth counts from the stage's final node.
local task = require("sinter.execution.task")

local C = require("sinter.util.core").C

local materialization_points = {}

local MAX_SEGMENT_DEPTH = 500

--- The final node of a segment.
---@class sinter.MaterializationPoint
---@field node sinter.Node
---@field partitions integer[] The required partitions, sorted.
---@field last_reader sinter.Node The final node of the last segment that reads these partitions.

---@class sinter.NodeDemand
---@field depth integer
---@field requested table<integer, true> A set of partitions.
---@field last_reader integer An index into the stage's nodes.

--- Lists the `requested` partitions that are not cached, sorted.
---@param node sinter.Node
---@param requested table<integer, true>
---@return integer[]
local function list_uncached_partitions(node, requested)
  local partitions = {}
  for partition in pairs(requested) do
    local reader = task:read_cache(node.id, partition)
    partitions[#partitions + 1] = not reader and partition or nil
    C.kernel_destroy(reader)
  end
  table.sort(partitions)
  return partitions
end

--- Propagates the demand for `partitions` of `node` to its parents in the stage.
---@param demands table<sinter.Node, sinter.NodeDemand>
---@param node sinter.Node
---@param partitions integer[]
---@param node_demand sinter.NodeDemand
local function propagate_to_parents(demands, node, partitions, node_demand)
  for index, dependency in ipairs(node:dependencies()) do
    if not dependency.shuffle then
      local demand = demands[dependency.parent] or { depth = 0, requested = {}, last_reader = 0 }
      demands[dependency.parent] = demand
      demand.depth = math.max(demand.depth, node_demand.depth + 1)
      demand.last_reader = math.max(demand.last_reader, node_demand.last_reader)
      for _, partition in ipairs(partitions) do
        local first, count = node:get_parent_partitions(index, partition)
        for parent_partition = first, first + count - 1 do
          demand.requested[parent_partition] = true
        end
      end
    end
  end
end

--- Lists the points to materialise before `partition` of the stage's final node, last first.
---@param root sinter.Node
---@param partition integer
---@return sinter.MaterializationPoint[]
function materialization_points.find(root, partition)
  if task.node_count <= MAX_SEGMENT_DEPTH then
    return {}
  end
  local nodes, found = root:find_narrow_ancestors(), {}
  local demands =
    { [root] = { depth = 0, requested = { [partition] = true }, last_reader = #nodes } }
  for index = #nodes, 1, -1 do
    local node = nodes[index]
    local demand = demands[node]
    local partitions = list_uncached_partitions(node, demand.requested)
    if demand.depth >= MAX_SEGMENT_DEPTH then
      local point =
        { node = node, partitions = partitions, last_reader = nodes[demand.last_reader] }
      found[#found + 1] = #partitions > 0 and point or nil
      demand.depth, demand.last_reader = 0, index
    end
    propagate_to_parents(demands, node, partitions, demand)
    demands[node] = nil
  end
  return found
end

jit.off(true, true) -- runs once per partition, too rarely to benefit from compilation

return materialization_points
