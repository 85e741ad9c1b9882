--- An RDD's partitioning, name and lineage. Nothing here runs a job.
local Call = require("sinter.rdd.call")
local RDD = require("sinter.rdd") ---@class sinter.RDD
local builder = require("sinter.rdd.builder")
local partitioners = require("sinter.rdd.partitioners")

--- The number of partitions.
---
---     sc:range(1, 10, 1, 4):getNumPartitions() --> 4
---@return integer
function RDD:getNumPartitions()
  RDD._check_receiver(self, "getNumPartitions")
  return self._node.partitions
end

--- The partitioner that assigns this RDD's keys to partitions, or `nil`.
---
---     local partitioned = sc:pairs({ a = 1 }):partitionBy(3)
---     partitioned:mapValues(tostring):partitioner().numPartitions --> 3
---     partitioned:keys():partitioner() --> nil
---@return sinter.Partitioner?
function RDD:partitioner()
  RDD._check_receiver(self, "partitioner")
  local handle = self._node:partitioner()
  return handle and partitioners.from_handle(handle)
end

--- Names the RDD wherever it is shown, and returns it.
---
---     tostring(sc:range(1, 3):setName("ids")):match("ids") --> "ids"
---@param name string
---@return sinter.RDD
function RDD:setName(name)
  local call = RDD._begin_call(self, "setName")
  self._node:set_name(call:check_string(name, "the name"))
  return self
end

--- The name that `setName` gave the RDD, or `nil`.
---
---     sc:range(1, 3):setName("ids"):name() --> "ids"
---@return string?
function RDD:name()
  RDD._check_receiver(self, "name")
  return self._node:name()
end

--- A number that identifies the RDD in this run, as `toDebugString` shows it.
---
---     local numbers = sc:range(1, 3)
---     numbers:id() < numbers:map(tostring):id() --> true
---@return integer
function RDD:id()
  RDD._check_receiver(self, "id")
  return self._node.id
end

---@class sinter.RDDDependency
---@field kind "OneToOne"|"Range"|"Narrow"|"Shuffle"
---@field rdd sinter.RDD
---@field getParents? fun(self: sinter.RDDDependency, partition: integer): integer[]
---@field partitioner? sinter.Partitioner
---@field aggregator? boolean
---@field mapSideCombine? boolean
---@field keyOrdering? boolean
---@field shuffleId? integer

local NARROW_KINDS = { one_to_one = "OneToOne", range = "Range" }

---@param node sinter.Node
---@param index integer
---@param kind string
---@return table
local function describe_narrow_dependency(node, index, kind)
  local function get_parents(_, partition)
    Call.new("getParents"):check_integer(partition, "the partition", 1, node.partitions)
    local first, count = node:get_parent_partitions(index, partition - 1)
    local parents = {}
    for i = 1, count do
      parents[i] = first + i
    end
    return parents
  end
  return { kind = NARROW_KINDS[kind] or "Narrow", getParents = get_parents }
end

---@param shuffle sinter.Shuffle
---@return table
local function describe_shuffle_dependency(shuffle)
  local handle = shuffle:partitioner()
  return {
    kind = "Shuffle",
    partitioner = handle and partitioners.from_handle(handle),
    aggregator = shuffle.aggregator,
    mapSideCombine = shuffle.map_side_combine,
    keyOrdering = shuffle.key_ordering,
    shuffleId = shuffle.id,
  }
end

--- One entry per input, with its `rdd` and its `kind`: "OneToOne", "Range", "Narrow" or "Shuffle".
--- A narrow one has `:getParents(partition)`. A shuffle has `partitioner`, `aggregator`,
--- `mapSideCombine`, `keyOrdering` and `shuffleId`.
---
---     local dependency = sc:range(1, 8, 1, 4):coalesce(2):dependencies()[1]
---     dependency.kind, dependency:getParents(2) --> "Narrow", { 3, 4 }
---@return sinter.RDDDependency[]
function RDD:dependencies()
  RDD._check_receiver(self, "dependencies")
  local list = {}
  for i, dependency in ipairs(self._node:dependencies()) do
    list[i] = dependency.shuffle and describe_shuffle_dependency(dependency.shuffle)
      or describe_narrow_dependency(self._node, i, dependency.kind)
    list[i].rdd = builder.get_rdd(dependency.parent)
  end
  return list
end

--- The lineage as an indented tree in Spark's shape. Each `+-` is a shuffle, and the number in
--- brackets is a stage's partition count.
---
---     local counts = sc:range(1, 9, 1, 3):keyBy(tostring):groupByKey(2)
---     counts:toDebugString():match("%+%-%(3%) keyBy") --> "+-(3) keyBy"
---@return string
function RDD:toDebugString()
  RDD._check_receiver(self, "toDebugString")
  return require("sinter.rdd.debug_string").format_lineage(self._node)
end
