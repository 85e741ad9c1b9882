--- Random samples. The same seed and input give the same sample. With no seed, each call gets its
--- own, and a rerun of the script gets the same ones.
local RDD = require("sinter.rdd") ---@class sinter.RDD
local action = require("sinter.rdd.action")
local builder = require("sinter.rdd.builder")
local packing = require("sinter.value.packing")
local random = require("sinter.util.random")

local last_default_seed = 2 ^ 40

---@param call sinter.Call
---@param seed any
---@return integer
local function choose_seed(call, seed)
  if seed ~= nil then
    return call:check_integer(seed, "the seed", -2 ^ 53, 2 ^ 53)
  end
  last_default_seed = last_default_seed + 1
  return last_default_seed
end

local function copy_values(value, ...)
  if select("#", ...) == 0 then
    return packing.copy(value)
  end
  return packing.copy(value), copy_values(...)
end

--- Returns a step that emits each record `get_fraction(key)` times on average.
---@param with_replacement boolean
---@param seed integer
---@param get_fraction fun(key: any): number
---@return table
local function create_sampling_step(with_replacement, seed, get_fraction)
  local function create_filter(partition)
    -- The closure analysis can resolve a separate local, and so tell if the record is read.
    local draw, get_key_fraction = random.create_uniform(seed, partition), get_fraction
    return function(key)
      return draw() < get_key_fraction(key)
    end
  end
  local function create_repeater(partition)
    local draw = random.create_poisson(seed, partition)
    return function(emit, ...)
      local count = draw(get_fraction((...)))
      for _ = 2, count do
        emit(copy_values(...))
      end
      if count > 0 then
        emit(...)
      end
    end
  end
  return with_replacement and { op = "mapMulti", make = create_repeater }
    or { op = "filter", make = create_filter }
end

--- Keeps each record with the probability `fraction` or, with replacement, that many times on
--- average. Keeps the partitioner.
---
---     local tenth = sc:range(1, 10000):sample(false, 0.1, 42)
---     math.abs(tenth:count() - 1000) < 150 --> true
---@param withReplacement boolean
---@param fraction number
---@param seed? integer
---@return sinter.RDD
function RDD:sample(withReplacement, fraction, seed)
  local call = RDD._begin_call(self, "sample")
  call:check_boolean(withReplacement, "withReplacement, the first argument,")
  call:check_number(fraction, "the fraction", 0, not withReplacement and 1 or nil)
  local step = create_sampling_step(withReplacement, choose_seed(call, seed), function()
    return fraction
  end)
  return builder.create_narrow(call, self, { step }, true)
end

--- Like `sample`, with a fraction for each key. A key with no fraction is an error.
---
---     local sales = sc:parallelize({ { "a", 1 }, { "b", 2 } })
---     sales:sampleByKey(false, { a = 1, b = 0 }):collect() --> { { "a", 1 } }
---@param withReplacement boolean
---@param fractions table<any, number>
---@param seed? integer
---@return sinter.RDD
function RDD:sampleByKey(withReplacement, fractions, seed)
  local call, keys = RDD._begin_call(self, "sampleByKey"), require("sinter.value.keys")
  call:check_boolean(withReplacement, "withReplacement, the first argument,")
  local by_canonical_key = {}
  for key, fraction in pairs(call:check_table(fractions, "the fractions")) do
    call:check_number(fraction, "each fraction", 0, not withReplacement and 1 or nil)
    by_canonical_key[keys.normalize(key)] = fraction
  end
  local step = create_sampling_step(withReplacement, choose_seed(call, seed), function(key)
    return fractions[key]
      or by_canonical_key[keys.normalize(key)]
      or error("this record's key has no fraction; give every key one, 0 to leave it out", 0)
  end)
  return builder.create_narrow(call, self, { { op = "pair" }, step }, true)
end

--- Splits the records at random into one RDD per weight. Each record goes to exactly one.
---
---     local parts = sc:range(1, 1000):randomSplit({ 8, 2 }, 42)
---     parts[1]:count() + parts[2]:count() --> 1000
---@param weights number[]
---@param seed? integer
---@return sinter.RDD[]
function RDD:randomSplit(weights, seed)
  local call, cumulative_weights = RDD._begin_call(self, "randomSplit"), { [0] = 0 }
  for i, weight in ipairs(call:check_list(weights, "the weights")) do
    cumulative_weights[i] = cumulative_weights[i - 1] + call:check_number(weight, "each weight", 0)
  end
  call:expect(
    cumulative_weights[#cumulative_weights] > 0,
    cumulative_weights[#cumulative_weights],
    "the sum of the weights",
    "above 0"
  )
  seed = choose_seed(call, seed)
  local splits = {}
  for i = 1, #weights do
    local low, high =
      cumulative_weights[i - 1] / cumulative_weights[#cumulative_weights],
      cumulative_weights[i] / cumulative_weights[#cumulative_weights]
    local function create_filter(partition)
      local draw = random.create_uniform(seed, partition)
      return function(...) -- luacheck: ignore 212
        local position = draw()
        return position >= low and position < high
      end
    end
    splits[i] = builder.create_narrow(call, self, { { op = "filter", make = create_filter } }, true)
  end
  return splits
end

--- Counts the records, draws random positions, and fetches the records at those positions.
---@param call sinter.Call
---@param rdd sinter.RDD
---@param with_replacement boolean
---@param count integer
---@param seed integer
---@return any[]
local function take_sample(call, rdd, with_replacement, count, seed)
  local offsets, record_count = action.compute_offsets(call, rdd)
  local positions = record_count > 0
      and random.sample_indexes(seed, record_count, count, with_replacement)
    or {}
  local is_drawn = {}
  for _, position in ipairs(positions) do
    is_drawn[position] = true
  end
  local function create_selector(partition)
    local position = offsets[partition + 1]
    return function(...)
      position = position + 1
      if is_drawn[position] then
        return position, ...
      end
    end
  end
  local records_by_position, sample = {}, {}
  action.for_each_record(
    call,
    rdd,
    { { op = "filterMap", make = create_selector } },
    function(position, ...)
      records_by_position[position] = action.to_list_item(...)
    end
  )
  for i, position in ipairs(positions) do
    if type(records_by_position[position]) == "nil" then
      call:fail("the RDD gave fewer records the second time; make it repeatable, or checkpoint it")
    end
    sample[i] = packing.copy(records_by_position[position])
  end
  return sample
end

--- Lists exactly `count` random records in random order or, without replacement, all if there are
--- fewer. Reads the RDD twice.
---
---     #sc:range(1, 1000):takeSample(false, 5) --> 5
---@param withReplacement boolean
---@param count integer
---@param seed? integer
---@return any[]
function RDD:takeSample(withReplacement, count, seed)
  local call = RDD._begin_call(self, "takeSample")
  call:check_boolean(withReplacement, "withReplacement, the first argument,")
  call:check_integer(count, "the count", 0)
  return action.run_as_job(
    call,
    take_sample,
    call,
    self,
    withReplacement,
    count,
    choose_seed(call, seed)
  )
end
