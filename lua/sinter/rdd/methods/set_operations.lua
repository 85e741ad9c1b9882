--- Transformations that compare whole records.
local RDD = require("sinter.rdd") ---@class sinter.RDD
local builder = require("sinter.rdd.builder")
local partitioners = require("sinter.rdd.partitioners")

local function keep_first(first, _)
  return first
end

local AS_KEY, FROM_KEY = { op = "asKey" }, { op = "fromKey" }
local DEDUPLICATE = { op = "reduceByKey", f = keep_first, is_commutative = true }
local PARTIAL_DEDUPLICATE =
  { op = "reduceByKey", f = keep_first, is_commutative = true, partial = true }

---@param rdd sinter.RDD
---@param partitioner sinter.Partitioner
---@return sinter.NodeInput
local function shuffle_as_set(rdd, partitioner)
  local options = { aggregator = true, mapSideCombine = true }
  return builder.depend_on_shuffle(rdd, partitioner, { AS_KEY, PARTIAL_DEDUPLICATE }, options)
end

--- Removes duplicate records. An RDD with a partitioner needs no shuffle, and keeps the
--- partitioner.
---
---     sc:parallelize({ 1, 2, 1 }):distinct():count() --> 2
---@param partitioner? sinter.Partitioner|integer
---@return sinter.RDD
function RDD:distinct(partitioner)
  local call, count = RDD._begin_call(self, "distinct"), self:getNumPartitions()
  local current_partitioner = self:partitioner()
  if
    current_partitioner
    and (partitioner == nil or partitioner == count or partitioner == current_partitioner)
  then
    return builder.create_narrow(call, self, { AS_KEY, DEDUPLICATE, FROM_KEY }, true)
  end
  partitioner = partitioners.check_or_hash(call, partitioner, count)
  return builder.create_rdd(call, {
    shuffle_as_set(self, partitioner),
    steps = { DEDUPLICATE, FROM_KEY },
    partitions = partitioner.numPartitions,
  })
end

local function is_on_both_sides(_, left, right)
  return #left > 0 and #right > 0
end

local function get_first_left_value(left, _)
  return left[1]
end

--- The distinct records that both RDDs have.
---
---     sc:parallelize({ 1, 2, 2 }):intersection(sc:parallelize({ 2, 3 })):collect() --> { 2 }
---@param other sinter.RDD
---@param partitioner? sinter.Partitioner|integer
---@return sinter.RDD
function RDD:intersection(other, partitioner)
  local call = RDD._begin_call(self, "intersection")
  local count = math.max(self:getNumPartitions(), call:check_rdd(other):getNumPartitions())
  partitioner = partitioners.check_or_hash(call, partitioner, count)
  return builder.create_rdd(call, {
    shuffle_as_set(self, partitioner),
    shuffle_as_set(other, partitioner),
    source = { op = "cogroup" },
    steps = {
      { op = "filter", f = is_on_both_sides },
      { op = "mapValues", f = get_first_left_value },
      FROM_KEY,
    },
    partitions = partitioner.numPartitions,
  })
end

--- Keeps the records that `other` does not have, duplicates included.
---
---     sc:parallelize({ 1, 1, 2 }):subtract(sc:parallelize({ 2 })):collect() --> { 1, 1 }
---@param other sinter.RDD
---@param partitioner? sinter.Partitioner|integer
---@return sinter.RDD
function RDD:subtract(other, partitioner)
  local call = RDD._begin_call(self, "subtract")
  partitioner = partitioners.check_or_hash(call, partitioner, self:getNumPartitions())
  return builder.create_rdd(call, {
    builder.depend_on_shuffle(self, partitioner, { AS_KEY }),
    shuffle_as_set(call:check_rdd(other), partitioner),
    source = { op = "join", kind = "anti", allows_null_keys = true },
    steps = { FROM_KEY },
    partitions = partitioner.numPartitions,
  })
end
