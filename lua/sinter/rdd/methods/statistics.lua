--- Actions that summarise numbers. Each record must be one number.
local RDD = require("sinter.rdd") ---@class sinter.RDD
local action = require("sinter.rdd.action")
local moments = require("sinter.rdd.algorithms.moments")
local summation = require("sinter.value.summation")

local NAN = 0 / 0
local MAX_BUCKETS = 2 ^ 24

---@param call sinter.Call
---@param rdd sinter.RDD
---@return any sum
---@return integer count
local function compute_sum_and_count(call, rdd)
  ---@type sinter.Sum, integer
  local total, record_count = 0, 0
  action.for_each_record(call, rdd, { { op = "sum" } }, function(sum, count)
    total, record_count = summation.add(total, sum), record_count + count
  end)
  return summation.get_value(total), record_count
end

--- The sum of the numbers: 0 when empty. 64-bit integers are added exactly, and make the sum one
--- too. A sum that has a fraction, or is out of their range, is the nearest plain number.
---
---     sc:range(1, 100):sum() --> 5050
---     sc:parallelize({ 1LL, 0.5 }):sum() --> 1.5
---@return number
function RDD:sum()
  return (compute_sum_and_count(RDD._begin_call(self, "sum"), self))
end

--- The mean of the numbers: NaN when empty.
---
---     sc:range(1, 4):mean() --> 2.5
---@return number
function RDD:mean()
  local sum, count = compute_sum_and_count(RDD._begin_call(self, "mean"), self)
  return tonumber(sum) / count
end

---@class sinter.Stats
---@field count integer
---@field sum number
---@field mean number
---@field min number
---@field max number
---@field variance number The population variance.
---@field stdev number
---@field sampleVariance number
---@field sampleStdev number

---@param call sinter.Call
---@param rdd sinter.RDD
---@return sinter.Stats
local function compute_stats(call, rdd)
  local step = { op = "fold", zero = moments.new(), f = moments.add }
  local total = action.fold(call, rdd, { step }, moments.new(), moments.merge)
  local summary = moments.summarize(total)
  local variance = total.squares / total.count
  local sample_variance = total.count > 1 and total.squares / (total.count - 1) or NAN
  return {
    count = total.count,
    sum = summary.sum,
    mean = summary.mean,
    min = summary.min,
    max = summary.max,
    variance = variance,
    stdev = math.sqrt(variance),
    sampleVariance = sample_variance,
    sampleStdev = math.sqrt(sample_variance),
  }
end

--- In one pass: `count`, `sum`, `mean`, `min`, `max`, `variance`, `stdev`, `sampleVariance` and
--- `sampleStdev`. `sum`, `min` and `max` are 64-bit integers where a plain number would round them.
---
---     local stats = sc:parallelize({ 1, 3 }):stats()
---     stats.count, stats.mean, stats.stdev, stats.max --> 2, 2, 1, 3
---@return sinter.Stats
function RDD:stats()
  return compute_stats(RDD._begin_call(self, "stats"), self)
end

--- The population variance of the numbers.
---
---     sc:parallelize({ 1, 5 }):variance() --> 4
---@return number
function RDD:variance()
  return compute_stats(RDD._begin_call(self, "variance"), self).variance
end

--- The population standard deviation of the numbers.
---
---     sc:parallelize({ 1, 5 }):stdev() --> 2
---@return number
function RDD:stdev()
  return compute_stats(RDD._begin_call(self, "stdev"), self).stdev
end

--- The sample variance of the numbers, which divides by their count minus 1: NaN for fewer than 2.
---
---     sc:parallelize({ 1, 5 }):sampleVariance() --> 8
---@return number
function RDD:sampleVariance()
  return compute_stats(RDD._begin_call(self, "sampleVariance"), self).sampleVariance
end

--- The sample standard deviation of the numbers: NaN for fewer than 2.
---
---     sc:parallelize({ 1, 3, 5 }):sampleStdev() --> 2
---@return number
function RDD:sampleStdev()
  return compute_stats(RDD._begin_call(self, "sampleStdev"), self).sampleStdev
end

--- Converts `value` to a double, rounded so that a bucket edge at the result includes `value`.
---@param value any
---@param direction integer -1 to round down, 1 to round up.
---@return number
local function round_outward(value, direction)
  local nearest, residual = summation.round_to_double(value)
  return residual * direction > 0 and nearest + direction * math.abs(nearest) * 2 ^ -52 or nearest
end

---@param call sinter.Call
---@param rdd sinter.RDD
---@param count integer
---@return number[]
local function compute_even_edges(call, rdd, count)
  local summary = compute_stats(call, rdd)
  local low, high = round_outward(summary.min, -1), round_outward(summary.max, 1)
  if summary.count == 0 or summary.sum ~= summary.sum or high - low == math.huge then
    call:fail("the RDD is empty, or holds NaN or infinity; pass a list of the buckets' edges")
  end
  local edges = { low }
  for i = 1, low < high and count - 1 or 0 do
    edges[i + 1] = low + (high - low) * i / count
  end
  edges[#edges + 1] = high
  for i = 2, low < high and #edges or 0 do
    if edges[i] <= edges[i - 1] then
      call:fail(
        "doubles cannot represent the edges of %d buckets from %.17g to %.17g; subtract the "
          .. "minimum from each value, or use fewer buckets",
        count,
        low,
        high
      )
    end
  end
  return edges
end

---@param call sinter.Call
---@param edges any
---@return number[]
local function check_edges(call, edges)
  call:expect(type(edges) == "table", edges, "the argument", "a count or a list of edges")
  local is_increasing = #call:check_list(edges, "the edges") >= 2
  for i, edge in ipairs(edges) do
    is_increasing = is_increasing and type(edge) == "number" and (i == 1 or edge > edges[i - 1])
  end
  return call:expect(is_increasing, edges, "the edges", "two or more increasing numbers")
end

---@param call sinter.Call
---@param rdd sinter.RDD
---@param edges number[]
---@return integer[]
local function count_buckets(call, rdd, edges)
  local zeros, bucket_count = {}, #edges - 1
  for i = 1, bucket_count do
    zeros[i] = 0
  end
  local function count_number(counts, value)
    local number, residual = summation.round_to_double(value)
    local last = edges[bucket_count + 1]
    if number >= edges[1] and number <= last and not (residual > 0 and number == last) then
      local bucket, candidate_count = 1, bucket_count
      while candidate_count > 1 do
        local half = math.floor(candidate_count / 2)
        bucket = number >= edges[bucket + half] and bucket + half or bucket
        candidate_count = candidate_count - half
      end
      if residual < 0 then -- an integer was rounded up, perhaps to the bucket's low edge
        while number == edges[bucket] do
          bucket = bucket - 1
        end
      end
      if bucket > 0 then
        counts[bucket] = counts[bucket] + 1
      end
    end
    return counts
  end
  local function add(counts, ...) -- a trace cannot return from a loop through a vararg frame
    return count_number(counts, moments.check_number(...))
  end
  local function merge(counts, others)
    for i, count in ipairs(others) do
      counts[i] = counts[i] + count
    end
    return counts
  end
  return action.fold(call, rdd, { { op = "fold", zero = zeros, f = add } }, zeros, merge)
end

--- Counts the numbers in buckets. A bucket includes its low edge, and the last its high edge too.
--- Given a count, it spaces the buckets evenly from the minimum to the maximum, and returns
--- the edges and the counts. Given the edges, it returns the counts, and ignores numbers outside.
---
---     sc:range(0, 10):histogram(2) --> { 0, 5, 10 }, { 5, 6 }
---     sc:range(0, 10):histogram({ 0, 1, 4 }) --> { 1, 4 }
---@param buckets integer|number[]
---@return number[]
---@return integer[]?
function RDD:histogram(buckets)
  local call = RDD._begin_call(self, "histogram")
  if type(buckets) ~= "number" then
    return count_buckets(call, self, check_edges(call, buckets))
  end
  call:check_integer(buckets, "the bucket count", 1, MAX_BUCKETS)
  return action.run_as_job(call, function()
    local edges = compute_even_edges(call, self, buckets)
    return edges, count_buckets(call, self, edges)
  end)
end

--- Estimates the number of distinct records, of any type, with HyperLogLog and no shuffle.
---
---     math.abs(sc:range(1, 10000):countApproxDistinct(0.01) - 10000) < 300 --> true
---@param relativeError? number The standard error, as a fraction. Default: 0.05.
---@return integer
function RDD:countApproxDistinct(relativeError)
  local call = RDD._begin_call(self, "countApproxDistinct")
  local hyperloglog = require("sinter.rdd.algorithms.hyperloglog")
  local add, estimate = hyperloglog.create_functions(call, relativeError)
  local step = { op = "fold", zero = {}, f = add }
  return estimate(action.fold(call, self, { step }, {}, hyperloglog.merge))
end
