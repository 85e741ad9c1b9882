--- HyperLogLog: estimates the number of distinct values in bounded memory.
---
--- A sketch is a plain, sparse table from register index to rank, so it is serialised like any
--- record and is small for a key with few values. The estimator is that of Otmar Ertl,
--- "New cardinality estimation algorithms for HyperLogLog sketches", which needs no bias tables.
local bit = require("bit")
local packing = require("sinter.value.packing")

local C = require("sinter.util.core").C

local hyperloglog = {}

local MIN_PRECISION = 4
local RANK_BITS = 40 -- with up to 24 bits of precision, this uses all of a hash

--- Returns the function that adds a record to a sketch of 2^precision registers.
---@param precision integer
---@return fun(sketch: table, ...): table
local function create_adder(precision)
  return function(sketch, ...)
    local hash = C.key_hash64(packing.pack_to_scratch(select("#", ...) > 1 and { ... } or ...).data)
    local register = tonumber(bit.rshift(hash, 64 - precision)) + 1
    local rank_bits = tonumber(bit.rshift(bit.lshift(hash, 64 - RANK_BITS), 64 - RANK_BITS))
    local rank = RANK_BITS - math.floor(math.log(rank_bits + 0.5, 2)) -- its leading zeros, plus one
    if rank > (sketch[register] or 0) then
      sketch[register] = rank
    end
    return sketch
  end
end

---@param sketch table
---@param other table
---@return table sketch
function hyperloglog.merge(sketch, other)
  for register, rank in pairs(other) do
    sketch[register] = math.max(sketch[register] or 0, rank)
  end
  return sketch
end

--- The correction term for empty registers. `fraction` is the fraction that is empty, below 1.
---@param fraction number
---@return number
local function compute_sigma(fraction)
  local sum, weight = fraction, 1
  repeat
    local previous_sum = sum
    fraction = fraction * fraction
    sum, weight = sum + fraction * weight, weight * 2
  until sum == previous_sum
  return sum
end

---@param sketch table
---@param register_count integer The number of registers.
---@return integer
local function estimate_cardinality(sketch, register_count)
  local rank_counts, empty_count = {}, register_count
  for _, rank in pairs(sketch) do
    rank_counts[rank], empty_count = (rank_counts[rank] or 0) + 1, empty_count - 1
  end
  if empty_count == register_count then
    return 0
  end
  local sum = register_count * compute_sigma(empty_count / register_count)
  for rank = 1, RANK_BITS + 1 do
    sum = sum + (rank_counts[rank] or 0) * 2 ^ -rank
  end
  return math.floor(register_count * register_count / (2 * math.log(2) * sum) + 0.5)
end

--- Validates `relative_error`, and returns the sketch functions for it. An empty sketch is `{}`.
---@param call sinter.Call
---@param relative_error any
---@return fun(sketch: table, ...): table add
---@return fun(sketch: table): integer estimate
function hyperloglog.create_functions(call, relative_error)
  relative_error = call:check_number(relative_error or 0.05, "the relative error", 0.0003, 1)
  local precision = math.max(MIN_PRECISION, math.ceil(2 * math.log(1.054 / relative_error, 2)))
  return create_adder(precision),
    function(sketch)
      return estimate_cardinality(sketch, 2 ^ precision)
    end
end

return hyperloglog
