--- Explains why an operator needs a shuffle, or how it avoids a shuffle.
local partitioners = require("sinter.rdd.partitioners")

local shuffle_reasons = {}

local SORT_REASON = "orders records across partitions"
local REBALANCE_REASON = "distributes the records round-robin"
local SET_REASON = "needs equal records together"
local TREE_REASON = "merges partial results in a tree"

--- Operators that shuffle regardless of their input's partitioner.
local ALWAYS_SHUFFLES = {
  sortBy = SORT_REASON,
  sortByKey = SORT_REASON,
  repartition = REBALANCE_REASON,
  coalesce = REBALANCE_REASON,
  groupBy = "groups by a key that it computes",
  intersection = SET_REASON,
  subtract = SET_REASON,
  treeReduce = TREE_REASON,
  treeAggregate = TREE_REASON,
  broadcast = "collects the small side of a join",
}

local PARTITION_REASON = "assigns each key to a partition"
local KEYED_REASON = "needs equal keys together"

--- Operators that shuffle only an input that lacks their partitioner.
local SHUFFLES_UNLESS_PARTITIONED = {
  partitionBy = PARTITION_REASON,
  repartitionAndSortWithinPartitions = PARTITION_REASON,
  distinct = SET_REASON,
}
for name in
  ([[
  reduceByKey foldByKey aggregateByKey combineByKey groupByKey countApproxDistinctByKey cogroup
  join leftOuterJoin rightOuterJoin fullOuterJoin subtractByKey
]]):gmatch("%S+")
do
  SHUFFLES_UNLESS_PARTITIONED[name] = KEYED_REASON
end

---@param node sinter.Node
---@return string
local function describe_node(node)
  return ("%s at %s"):format(node.operator, node.call_site)
end

---@param handle sinter.PartitionerHandle
---@return string
local function describe_partitioner(handle)
  return tostring(partitioners.from_handle(handle))
end

--- Returns true if `operator` skips its shuffle when its input has a matching partitioner.
---@param operator string
---@return boolean
function shuffle_reasons.uses_partitioner(operator)
  return SHUFFLES_UNLESS_PARTITIONED[operator] ~= nil
end

--- Follows single narrow dependencies from `node` to the first node whose parent has a partitioner.
--- Returns that node and the parent's partitioner.
---@param node sinter.Node
---@return sinter.Node?
---@return sinter.PartitionerHandle?
function shuffle_reasons.find_dropped_partitioner(node)
  local inputs = node:dependencies()
  while #inputs == 1 and not inputs[1].shuffle do
    local parent = assert(inputs[1].parent)
    if parent:partitioner() then
      return node, parent:partitioner()
    end
    node, inputs = parent, parent:dependencies()
  end
end

---@param input sinter.Node
---@return string
local function explain_partitioner_mismatch(input)
  local partitioner = input:partitioner()
  if partitioner then
    return "its input has another partitioner, " .. describe_partitioner(partitioner)
  end
  local dropping_node, dropped_partitioner = shuffle_reasons.find_dropped_partitioner(input)
  return dropping_node
      and dropped_partitioner
      and ("%s dropped %s"):format(
        describe_node(dropping_node),
        describe_partitioner(dropped_partitioner)
      )
    or "its input has no partitioner"
end

--- Describes the partitioning of `shuffle`, such as "RoundRobin(4)".
---@param shuffle sinter.Shuffle
---@return string
function shuffle_reasons.describe_partitioning(shuffle)
  local handle = shuffle:partitioner()
  return handle and describe_partitioner(handle) or ("RoundRobin(%d)"):format(shuffle.reducers)
end

---@param reader sinter.Node
---@param input sinter.Node
---@return string
function shuffle_reasons.explain_shuffle(reader, input)
  local reason = ALWAYS_SHUFFLES[reader.operator]
    or ("%s, and %s"):format(
      SHUFFLES_UNLESS_PARTITIONED[reader.operator] or KEYED_REASON,
      explain_partitioner_mismatch(input)
    )
  return describe_node(reader) .. " " .. reason
end

--- Returns one line for each shuffle that `node` avoids.
---@param node sinter.Node
---@return string[]
function shuffle_reasons.explain_avoided_shuffles(node)
  local lines, inputs = {}, node:dependencies()
  if node.operator == "broadcastJoin" then
    return { "no shuffle: every worker holds all of " .. describe_node(assert(inputs[2].parent)) }
  end
  for _, input in ipairs(SHUFFLES_UNLESS_PARTITIONED[node.operator] and inputs or {}) do
    local partitioner = input.kind == "one_to_one"
      and not node:get_adaptation()
      and input.parent:partitioner()
    if partitioner then
      local line = "no shuffle: %s already has %s"
      lines[#lines + 1] =
        line:format(describe_node(assert(input.parent)), describe_partitioner(partitioner))
    end
  end
  return lines
end

return shuffle_reasons
