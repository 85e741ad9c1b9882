--- Exact quantiles, and the top records of each key.
local sinter = require("sinter")

local ranks = {}

---@param probabilities number[]
local function check_probabilities(probabilities)
  local is_valid = type(probabilities) == "table" and #probabilities > 0
  for _, probability in ipairs(is_valid and probabilities or {}) do
    is_valid = is_valid and type(probability) == "number" and probability >= 0 and probability <= 1
  end
  if not is_valid then
    error("the quantiles must be a list of numbers from 0 to 1, such as { 0.5, 0.99 }", 3)
  end
end

---@param value any
---@return number
local function check_number(value)
  if type(value) ~= "number" or value ~= value then
    local found = type(value) == "number" and "NaN" or "a " .. type(value)
    error(("quantiles need numbers, but got %s; convert or filter it first"):format(found), 0)
  end
  return value
end

--- Returns the ranks below and above a quantile of `count` numbers, and the upper rank's weight.
---@param probability number
---@param count integer
---@return integer, integer, number
local function get_bounding_ranks(probability, count)
  local position = 1 + probability * (count - 1)
  return math.floor(position), math.ceil(position), position % 1
end

---@param by_rank table<integer, number>
---@param count integer
---@param probabilities number[]
---@return number[]
local function interpolate(by_rank, count, probabilities)
  local found = {}
  for i, probability in ipairs(probabilities) do
    local lower, upper, weight = get_bounding_ranks(probability, count)
    local low, high = by_rank[lower], by_rank[upper]
    found[i] = low == high and low or low + weight * (high - low)
  end
  return found
end

--- The quantiles of an RDD of numbers, by linear interpolation between ranks. It sorts the RDD, so
--- it works at any size.
---
---     require("sinter.ranks").quantiles(sc:range(1, 5), { 0.5, 0.875 }) --> { 3, 4.5 }
---@param numbers sinter.RDD
---@param probabilities number[]
---@return number[]
function ranks.quantiles(numbers, probabilities)
  check_probabilities(probabilities)
  local sorted = numbers:sortBy(check_number)
  local count, required_ranks = sorted:count(), {}
  if count == 0 then
    error("an empty RDD has no quantiles; check isEmpty() first", 2)
  end
  for _, probability in ipairs(probabilities) do
    local lower, upper = get_bounding_ranks(probability, count)
    required_ranks[lower], required_ranks[upper] = true, true
  end
  local selected = sorted:zipWithIndex():filterMap(function(number, rank)
    return (required_ranks[rank] or rank == count or rank == count + 1) and rank, number
  end)
  local by_rank = selected:collectAsMap()
  if by_rank[count] == nil or by_rank[count + 1] ~= nil then
    error(
      "the RDD produced different records when recomputed; make it deterministic, or checkpoint it",
      2
    )
  end
  return interpolate(by_rank, count, probabilities)
end

--- Each key, and the list of its numbers' quantiles. One key's numbers must fit in memory.
---
---     local times = sc:parallelize({ { "a", 1 }, { "a", 3 } })
---     require("sinter.ranks").quantilesByKey(times, { 0.5 }):collect() --> { { "a", { 2 } } }
---@param keyed_numbers sinter.RDD
---@param probabilities number[]
---@param partitioner? sinter.Partitioner|integer
---@return sinter.RDD
function ranks.quantilesByKey(keyed_numbers, probabilities, partitioner)
  check_probabilities(probabilities)
  local groups = keyed_numbers:mapValues(check_number):groupByKey(partitioner)
  return groups:mapValues(function(numbers)
    table.sort(numbers)
    return interpolate(numbers, #numbers, probabilities)
  end)
end

--- Inserts `item` into `top` if `score` is among the `count` greatest.
---@param top { scores: any[], items: any[] }
---@param score any
---@param item any
---@param count integer
---@return table top
local function insert_top_item(top, score, item, count)
  local scores, items = top.scores, top.items
  if type(scores[count]) ~= "nil" and sinter.compare(score, scores[count]) <= 0 then
    return top
  end
  local position = math.min(#scores + 1, count)
  while position > 1 and sinter.compare(score, scores[position - 1]) > 0 do
    scores[position], items[position] = scores[position - 1], items[position - 1]
    position = position - 1
  end
  scores[position], items[position] = score, item
  return top
end

local function pack_values(first, ...)
  if select("#", ...) == 0 then
    return first
  end
  return { first, ... }
end

--- Each key, and a list of its `count` greatest values, greatest first. Only those are shuffled.
--- `f` takes a record's values and returns what to compare; ties keep their order.
---
---     local scores = sc:parallelize({ { "a", 1 }, { "a", 3 }, { "a", 2 } })
---     require("sinter.ranks").topByKey(scores, 2):collect() --> { { "a", { 3, 2 } } }
---@param keyed sinter.RDD
---@param count integer
---@param f? fun(...): any
---@param partitioner? sinter.Partitioner|integer
---@return sinter.RDD
function ranks.topByKey(keyed, count, f, partitioner)
  if type(count) ~= "number" or count < 1 or count % 1 ~= 0 then
    error("the count must be a positive integer", 2)
  end
  local get_score = f or pack_values
  local function add(top, ...)
    return insert_top_item(top, pack_values(get_score(...)), pack_values(...), count)
  end
  local function merge(top, other)
    for i, score in ipairs(other.scores) do
      insert_top_item(top, score, other.items[i], count)
    end
    return top
  end
  local empty = { scores = {}, items = {} }
  return keyed:aggregateByKey(empty, add, merge, partitioner):mapValues(function(top)
    return top.items
  end)
end

return ranks
