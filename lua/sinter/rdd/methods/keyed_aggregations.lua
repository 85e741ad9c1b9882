--- Transformations that group or aggregate records by key.
local RDD = require("sinter.rdd") ---@class sinter.RDD
local builder = require("sinter.rdd.builder")
local candidates = require("sinter.plan.adaptive.candidates")
local partitioners = require("sinter.rdd.partitioners")

--- Aggregates in one pass if `rdd` already has the partitioner. Otherwise aggregates on the map
--- side, and merges the accumulators after the shuffle.
---@param call sinter.Call
---@param rdd sinter.RDD
---@param partitioner any
---@param step table A `reduceByKey` or `foldByKey` step.
---@param final_step? table A step for the merged accumulators.
---@return sinter.RDD
local function combine_by_key(call, rdd, partitioner, step, final_step)
  partitioner = partitioners.choose(call, partitioner, { rdd })
  if partitioner == rdd:partitioner() then
    return builder.create_narrow(call, rdd, { step, final_step }, true)
  end
  step.partial = true
  local steps = { { op = "reduceByKey", f = step.merge or step.f, merges_partials = true } }
  if
    candidates.find_shuffled_join(rdd._node)
    and require("sinter.analysis.reducer_properties").is_commutative(step)
  then
    -- Sorted keys come in the same order whether or not the join is adapted.
    steps[2] = { op = "sort", descending = false, has_unique_keys = true }
  end
  steps[#steps + 1] = final_step
  return builder.create_rdd(call, {
    builder.depend_on_shuffle(
      rdd,
      partitioner,
      { step },
      { aggregator = true, mapSideCombine = true }
    ),
    steps = steps,
    partitioner = partitioner,
  })
end

--- Merges the values of each key with `f`, which gets one record's values and then the other's.
--- It combines before the shuffle, so prefer it to `groupByKey`.
---
---     local sales = sc:parallelize({ { "a", 1 }, { "b", 2 }, { "a", 3 } })
---     sales:reduceByKey(function(a, b) return a + b end):collectAsMap() --> { a = 4, b = 2 }
---@param f fun(...): ...
---@param partitioner? sinter.Partitioner|integer
---@return sinter.RDD
function RDD:reduceByKey(f, partitioner)
  local call = RDD._begin_call(self, "reduceByKey")
  return combine_by_key(call, self, partitioner, { op = "reduceByKey", f = call:check_function(f) })
end

--- Like `reduceByKey`, but each key starts from a copy of `zero` in each partition of the input.
---
---     local sales = sc:parallelize({ { "a", 1 }, { "a", 3 } })
---     sales:foldByKey(0, function(a, b) return a + b end):collectAsMap() --> { a = 4 }
---@param zero any
---@param f fun(accumulator: any, ...): any
---@param partitioner? sinter.Partitioner|integer
---@return sinter.RDD
function RDD:foldByKey(zero, f, partitioner)
  local call = RDD._begin_call(self, "foldByKey")
  zero, f = call:check_value(zero, "the zero value"), call:check_function(f, "the second argument")
  return combine_by_key(
    call,
    self,
    partitioner,
    { op = "foldByKey", zero = zero, f = f, merge = f }
  )
end

--- Folds each key's values into a copy of `zero` with `add`, and merges the accumulators of
--- different partitions with `merge`. Both may mutate and return their first argument.
---
---     local function add(length, word) return length + #word end
---     local function merge(a, b) return a + b end
---     local words = sc:parallelize({ { "a", "one" }, { "a", "three" } })
---     words:aggregateByKey(0, add, merge):collectAsMap() --> { a = 8 }
---@param zero any
---@param add fun(accumulator: any, ...): any
---@param merge fun(a: any, b: any): any
---@param partitioner? sinter.Partitioner|integer
---@return sinter.RDD
function RDD:aggregateByKey(zero, add, merge, partitioner)
  local call = RDD._begin_call(self, "aggregateByKey")
  return combine_by_key(call, self, partitioner, {
    op = "foldByKey",
    zero = call:check_value(zero, "the zero value"),
    f = call:check_function(add, "the second argument"),
    merge = call:check_function(merge, "the third argument"),
  })
end

--- Like `aggregateByKey`, but `create` builds the accumulator from a key's first values.
---
---     local function create(n) return { low = n, high = n } end
---     local function merge(a, b)
---       return { low = math.min(a.low, b.low), high = math.max(a.high, b.high) }
---     end
---     local function add(span, n) return merge(span, create(n)) end
---     local readings = sc:parallelize({ { "a", 5 }, { "a", 2 } })
---     readings:combineByKey(create, add, merge):first() --> "a", { low = 2, high = 5 }
---@param create fun(...): any
---@param add fun(accumulator: any, ...): any
---@param merge fun(a: any, b: any): any
---@param partitioner? sinter.Partitioner|integer
---@return sinter.RDD
function RDD:combineByKey(create, add, merge, partitioner)
  local call = RDD._begin_call(self, "combineByKey")
  return combine_by_key(call, self, partitioner, {
    op = "foldByKey",
    create = call:check_function(create, "the first argument"),
    f = call:check_function(add, "the second argument"),
    merge = call:check_function(merge, "the third argument"),
  })
end

--- Returns each key with the list of its values, in input order. Every value crosses the shuffle.
---
---     local sales = sc:parallelize({ { "a", 1 }, { "b", 2 }, { "a", 3 } })
---     sales:groupByKey():collectAsMap() --> { a = { 1, 3 }, b = { 2 } }
---@param partitioner? sinter.Partitioner|integer
---@return sinter.RDD
function RDD:groupByKey(partitioner)
  local call = RDD._begin_call(self, "groupByKey")
  partitioner = partitioners.choose(call, partitioner, { self })
  return builder.create_rdd(call, {
    builder.depend_by_key(self, partitioner, { aggregator = true }),
    source = { op = "cogroup" },
    partitioner = partitioner,
  })
end

--- Groups the records by the result of `f`: returns each result with the list of its records.
--- The key for a nil result is `sinter.null`.
---
---     local parity = sc:range(1, 4):groupBy(function(n) return n % 2 == 0 end)
---     parity:collectAsMap() --> { [true] = { 2, 4 }, [false] = { 1, 3 } }
---@param f fun(...): ...
---@param partitioner? sinter.Partitioner|integer
---@return sinter.RDD
function RDD:groupBy(f, partitioner)
  local call = RDD._begin_call(self, "groupBy")
  local tag = { op = "tag", f = call:check_function(f) }
  partitioner = partitioners.choose(call, partitioner, { self })
  return builder.create_rdd(call, {
    builder.depend_on_shuffle(self, partitioner, { tag }, { aggregator = true }),
    source = { op = "cogroup" },
    partitioner = partitioner,
  })
end

--- Estimates how many distinct values each key has, as `countApproxDistinct` does.
---
---     local visits = sc:parallelize({ { "a", "x" }, { "a", "y" }, { "a", "x" } })
---     visits:countApproxDistinctByKey():collectAsMap() --> { a = 2 }
---@param relativeError? number The standard error, as a fraction. Default: 0.05.
---@param partitioner? sinter.Partitioner|integer
---@return sinter.RDD
function RDD:countApproxDistinctByKey(relativeError, partitioner)
  local call = RDD._begin_call(self, "countApproxDistinctByKey")
  local hyperloglog = require("sinter.rdd.algorithms.hyperloglog")
  local add, estimate = hyperloglog.create_functions(call, relativeError)
  local step =
    { op = "foldByKey", zero = {}, f = add, merge = hyperloglog.merge, is_commutative = true }
  return combine_by_key(call, self, partitioner, step, { op = "mapValues", f = estimate })
end
