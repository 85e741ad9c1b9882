--- Seeded random numbers that are the same in every process: the SplitMix64 generator.
local bit = require("bit")
local ffi = require("ffi")

local bxor, rshift = bit.bxor, bit.rshift

local random = {}

---@param high integer
---@param low integer
---@return any
local function uint64(high, low)
  return ffi.new("uint64_t", high) * 2 ^ 32 + low
end

local GOLDEN_GAMMA = uint64(0x9e3779b9, 0x7f4a7c15)
local MIX_MULTIPLIER_1, MIX_MULTIPLIER_2 =
  uint64(0xbf58476d, 0x1ce4e5b9), uint64(0x94d049bb, 0x133111eb)

---@param x any A `uint64_t`.
---@return any
local function mix(x)
  x = bxor(x, rshift(x, 30)) * MIX_MULTIPLIER_1
  x = bxor(x, rshift(x, 27)) * MIX_MULTIPLIER_2
  return bxor(x, rshift(x, 31))
end

--- Returns a function that draws from [0, 1). Each seed has many independent streams.
---@param seed integer
---@param stream integer
---@return fun(): number
function random.create_uniform(seed, stream)
  ---@type any
  local state = ffi.new("uint64_t[1]", mix(mix(GOLDEN_GAMMA + ffi.new("int64_t", seed)) + stream))
  return function()
    state[0] = state[0] + GOLDEN_GAMMA
    return tonumber(ffi.cast("int64_t", rshift(mix(state[0]), 11))) * 2 ^ -53
  end
end

--- Returns a function that draws a Poisson count with a given mean, by counting the arrivals of
--- one Poisson process in consecutive spans of time.
---@param seed integer
---@param stream integer
---@return fun(mean: number): integer
function random.create_poisson(seed, stream)
  local draw = random.create_uniform(seed, stream)
  local next_arrival = -math.log(1 - draw())
  return function(mean)
    local count = 0
    while next_arrival < mean do
      count, next_arrival = count + 1, next_arrival - math.log(1 - draw())
    end
    next_arrival = next_arrival - mean
    return count
  end
end

--- Draws `count` of the integers from 1 to `size`, in random order.
---@param seed integer
---@param size integer
---@param count integer
---@param with_replacement boolean
---@return integer[]
function random.sample_indexes(seed, size, count, with_replacement)
  local draw, indexes = random.create_uniform(seed, 0), {}
  local displaced = {} -- a Fisher-Yates shuffle that stores only the swapped entries
  for i = 1, with_replacement and count or math.min(count, size) do
    if with_replacement then
      indexes[i] = 1 + math.floor(draw() * size)
    else
      local chosen = i + math.floor(draw() * (size - i + 1))
      indexes[i], displaced[chosen] = displaced[chosen] or chosen, displaced[i] or i
    end
  end
  return indexes
end

return random
