--- Adds doubles and 64-bit integers with no wrap-around and no truncation.
---
--- A sum is a plain number until it meets an integer. From then on it is a table, which keeps the
--- integers' exact total apart from the doubles'. Either form can be packed, and added to another.
local ffi = require("ffi")

local summation = {}

--- Stands for `high * LIMB_BASE + low + float`.
---@class sinter.WideSum
---@field high integer
---@field low integer From 0 to `LIMB_BASE - 1`.
---@field float number The sum of the doubles.
---@field is_unsigned boolean Some addend was a `uint64_t`.

---@alias sinter.Sum number|sinter.WideSum

--- Leaves `high` exact for 2^37 addends of the greatest magnitude.
local LIMB_BASE = 2 ^ 48
local INT64_HIGH_LIMIT, UINT64_HIGH_LIMIT = 2 ^ 63 / LIMB_BASE, 2 ^ 64 / LIMB_BASE

---@type any, any
local int64, uint64 = ffi.typeof("int64_t"), ffi.typeof("uint64_t")
local LOW_MASK = int64(LIMB_BASE - 1)

---@param value any
---@return boolean
function summation.is_integer(value)
  return type(value) == "cdata" and (ffi.istype(int64, value) or ffi.istype(uint64, value))
end

---@param integer any An `int64_t` or a `uint64_t`.
---@return number high, number low
local function split_limbs(integer)
  local high = ffi.istype(uint64, integer) and bit.rshift(integer, 48) or bit.arshift(integer, 48)
  local low = bit.band(integer, LOW_MASK)
  return assert(tonumber(high)), assert(tonumber(low))
end

---@param high integer
---@param low integer Any whole number.
---@return integer high, integer low
local function propagate_carry(high, low)
  local carry = math.floor(low / LIMB_BASE)
  return high + carry, low - carry * LIMB_BASE
end

--- The nearest double to `value`, and the exact amount by which `value` exceeds it.
---@param value any A number or a 64-bit integer.
---@return number nearest, number residual
function summation.round_to_double(value)
  if type(value) == "number" then
    return value, 0
  end
  local high, low = split_limbs(value)
  local nearest = high * LIMB_BASE + low
  return nearest, (high * LIMB_BASE - nearest) + low
end

--- Returns `sum + addend`. It may change `sum`, and never changes or keeps `addend`.
---@param sum sinter.Sum
---@param addend any A number, a 64-bit integer or a `sinter.Sum`.
---@return sinter.Sum
function summation.add(sum, addend)
  if type(sum) == "number" then
    if type(addend) == "number" then
      return sum + addend
    end
    sum = { high = 0, low = 0, float = sum, is_unsigned = false }
  end
  if type(addend) == "number" then
    sum.float = sum.float + addend
  elseif type(addend) == "table" then
    sum.high, sum.low = propagate_carry(sum.high + addend.high, sum.low + addend.low)
    sum.float, sum.is_unsigned = sum.float + addend.float, sum.is_unsigned or addend.is_unsigned
  else
    local high, low = split_limbs(addend)
    sum.high, sum.low = propagate_carry(sum.high + high, sum.low + low)
    sum.is_unsigned = sum.is_unsigned or ffi.istype(uint64, addend)
  end
  return sum
end

--- The value of a sum. With a 64-bit integer among the addends, it is one too if it is whole and in
--- range: unsigned if an addend was and it is not negative. Otherwise it is rounded to a double.
---@param sum sinter.Sum
---@return any
function summation.get_value(sum)
  if type(sum) == "number" then
    return sum
  elseif sum.float - sum.float ~= 0 then -- infinity or NaN
    return sum.float
  end
  local whole, fraction = math.modf(sum.float)
  local whole_high, whole_low = propagate_carry(0, whole)
  local high, low = propagate_carry(sum.high + whole_high, sum.low + whole_low)
  if fraction == 0 and sum.is_unsigned and high >= 0 and high < UINT64_HIGH_LIMIT then
    return bit.lshift(uint64(high), 48) + low
  elseif fraction == 0 and high >= -INT64_HIGH_LIMIT and high < INT64_HIGH_LIMIT then
    return bit.lshift(int64(high), 48) + low
  end
  return (high * LIMB_BASE + low) + fraction
end

return summation
