--- Transformations and actions that sort records. Every sort is stable. The order is null, false,
--- true, numbers, strings by byte, then lists item by item.
local RDD = require("sinter.rdd") ---@class sinter.RDD
local action = require("sinter.rdd.action")
local builder = require("sinter.rdd.builder")
local deferred_jobs = require("sinter.rdd.deferred_jobs")
local keys = require("sinter.value.keys")
local partitioners = require("sinter.rdd.partitioners")
local range_partitioner = require("sinter.rdd.range_partitioner")
local serializer = require("sinter.serializer")

--- Describes a node that range-partitions by the key from `key_step`, and sorts each partition.
---@param call sinter.Call
---@param rdd sinter.RDD
---@param key_step table
---@param ascending any
---@param count any
---@return sinter.NodeSpec
local function create_sort_spec(call, rdd, key_step, ascending, count)
  local descending = not call:check_boolean(ascending, "ascending", true)
  count = count == nil and math.max(1, rdd:getNumPartitions()) or call:check_partition_count(count)
  local partitioner = range_partitioner.create(call, count, rdd, key_step, descending)
  return {
    builder.depend_on_shuffle(rdd, partitioner, { key_step }, { keyOrdering = true }),
    steps = { { op = "sort", descending = descending } },
    partitions = count,
    partitioner = partitioner,
  }
end

--- Sorts by key, across partitions. The result has a range partitioner.
---
---     sc:parallelize({ { "b", 1 }, { "a", 2 } }):sortByKey():keys():collect() --> { "a", "b" }
---@param ascending? boolean Default: true.
---@param partitions? integer Default: as many as this RDD has.
---@return sinter.RDD
function RDD:sortByKey(ascending, partitions)
  local call = RDD._begin_call(self, "sortByKey")
  return builder.create_rdd(
    call,
    create_sort_spec(call, self, { op = "pair" }, ascending, partitions)
  )
end

--- Sorts by what `f` returns for each record. Several results compare as a list, and a nil
--- result is null, which sorts first.
---
---     local words = sc:parallelize({ "fig", "melon", "pear" })
---     words:sortBy(function(w) return #w end, false):collect() --> { "melon", "pear", "fig" }
---@param f fun(...): ...
---@param ascending? boolean Default: true.
---@param partitions? integer Default: as many as this RDD has.
---@return sinter.RDD
function RDD:sortBy(f, ascending, partitions)
  local call = RDD._begin_call(self, "sortBy")
  local spec =
    create_sort_spec(call, self, { op = "tag", f = call:check_function(f) }, ascending, partitions)
  spec.steps[2], spec.partitioner = { op = "untag" }, nil
  return builder.create_rdd(call, spec)
end

--- Partitions by key, and sorts each partition by key.
---
---     local letters = sc:parallelize({ { "b", 1 }, { "a", 2 } })
---     letters:repartitionAndSortWithinPartitions(1):keys():collect() --> { "a", "b" }
---@param partitioner sinter.Partitioner|integer
---@return sinter.RDD
function RDD:repartitionAndSortWithinPartitions(partitioner)
  local call = RDD._begin_call(self, "repartitionAndSortWithinPartitions")
  partitioner = partitioners.check(call, partitioner)
  return builder.create_rdd(call, {
    builder.depend_by_key(self, partitioner, { keyOrdering = true }),
    steps = { { op = "pair" }, { op = "sort", descending = false } },
    partitioner = partitioner,
  })
end

--- Keeps the records with keys from `lower` to `upper`, both included, and keeps the partitioner.
--- Under a range partitioner, it reads only the partitions that can hold those keys.
---
---     local sorted = sc:pairs({ "a", "b", "c", "d" }):sortByKey()
---     sorted:filterByRange(2, 3):values():collect() --> { "b", "c" }
---@param lower any
---@param upper any
---@return sinter.RDD
function RDD:filterByRange(lower, upper)
  local call, partitioner = RDD._begin_call(self, "filterByRange"), self:partitioner()
  lower, upper = call:check_value(lower, "the lower key"), call:check_value(upper, "the upper key")
  local function is_in_range(key, _)
    return keys.compare(key, lower) >= 0 and keys.compare(key, upper) <= 0
  end
  return builder.create_rdd(call, {
    builder.depend_one_to_one(self),
    steps = { { op = "pair", lower = lower, upper = upper }, { op = "filter", f = is_in_range } },
    partitions = self:getNumPartitions(),
    partitioner = partitioner,
    pending = partitioner and partitioner._handle.kind == "range" and "plan" or nil,
  })
end

--- Limits a `filterByRange` to the partitions that overlap its range, once the bounds are known.
---@param _ sinter.Call
---@param rdd sinter.RDD
local function prune_partitions(_, rdd)
  local node, partitioner = rdd._node, assert(rdd:partitioner())
  local range = serializer.decode_in_driver((node:get_plan())).steps[1]
  local lower_partition = assert(partitioners.find_partition(partitioner, range.lower))
  local upper_partition = assert(partitioners.find_partition(partitioner, range.upper))
  local window = node:dependencies()[1]
  window.kind, window.offset, window.stride =
    "window",
    math.min(lower_partition, upper_partition),
    math.abs(upper_partition - lower_partition) + 1
  node:set_dependencies({ window })
end

deferred_jobs.register("filterByRange", prune_partitions)

local function identity(...)
  return ...
end

--- Returns the first `count` records in sort order. Each partition sends at most `count`.
---@param call sinter.Call
---@param rdd sinter.RDD
---@param count integer
---@param f any
---@param descending boolean
---@return sinter.Record[]
local function collect_top_k(call, rdd, count, f, descending)
  local tag =
    { op = "tag", f = f == nil and identity or call:check_function(f, "the key function") }
  local candidates, received_count = {}, 0
  local function truncate_candidates()
    table.sort(candidates, function(a, b)
      if a.order == b.order then
        return a.sequence_number < b.sequence_number
      end
      return (a.order < b.order) ~= descending
    end)
    for i = #candidates, count + 1, -1 do
      candidates[i] = nil
    end
  end
  local function add_candidate(key, ...)
    received_count = received_count + 1
    candidates[#candidates + 1] =
      { n = select("#", ...), order = keys.normalize(key), sequence_number = received_count, ... }
    if #candidates > 4 * count then
      truncate_candidates()
    end
  end
  if count > 0 then
    action.for_each_record(
      call,
      rdd,
      { tag, { op = "sort", descending = descending, limit = count, key_is_record = f == nil } },
      add_candidate
    )
  end
  truncate_candidates()
  return candidates
end

--- Lists the `count` smallest records, smallest first: by what `f` returns, if it is given.
---
---     sc:parallelize({ 5, 1, 3 }):takeOrdered(2) --> { 1, 3 }
---@param count integer
---@param f? fun(...): ...
---@return any[]
function RDD:takeOrdered(count, f)
  local call = RDD._begin_call(self, "takeOrdered")
  return action.to_list(
    collect_top_k(call, self, call:check_integer(count, "the count", 0), f, false)
  )
end

--- Lists the `count` largest records, largest first: by what `f` returns, if it is given.
---
---     sc:pairs({ a = 1, b = 9, c = 5 }):top(1, function(_, n) return n end) --> { { "b", 9 } }
---@param count integer
---@param f? fun(...): ...
---@return any[]
function RDD:top(count, f)
  local call = RDD._begin_call(self, "top")
  return action.to_list(
    collect_top_k(call, self, call:check_integer(count, "the count", 0), f, true)
  )
end

--- The values of the smallest record: by what `f` returns, if it is given. Fails if the RDD is
--- empty.
---
---     sc:parallelize({ 5, 1, 3 }):min() --> 1
---@param f? fun(...): ...
---@return any ...
function RDD:min(f)
  local call = RDD._begin_call(self, "min")
  return action.unpack_record(call, collect_top_k(call, self, 1, f, false)[1])
end

--- The values of the largest record: by what `f` returns, if it is given. Fails if the RDD is
--- empty.
---
---     sc:pairs({ a = 9, b = 1 }):max(function(_, n) return n end) --> "a", 9
---@param f? fun(...): ...
---@return any ...
function RDD:max(f)
  local call = RDD._begin_call(self, "max")
  return action.unpack_record(call, collect_top_k(call, self, 1, f, true)[1])
end
