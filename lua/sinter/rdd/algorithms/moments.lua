--- The count, mean, variance, minimum and maximum of numbers. Uses a running mean (Welford's
--- algorithm), so the variance of large, close numbers stays accurate.
local summation = require("sinter.value.summation")

local moments = {}

---@class sinter.Moments
---@field count integer
---@field sum number Covers only the doubles, as do `min` and `max`.
---@field origin number The double nearest to the first 64-bit integer, or 0 if there is none.
---@field mean number Relative to `origin`, which keeps the integers' low bits.
---@field squares number The sum of squared deviations from the mean.
---@field min number
---@field max number
---@field integers? { sum: sinter.Sum, min: any, max: any } Covers the 64-bit integers.

---@return sinter.Moments
function moments.new()
  local huge = math.huge
  return { count = 0, sum = 0, origin = 0, mean = 0, squares = 0, min = huge, max = -huge }
end

--- Returns the record `...` if it is one number or 64-bit integer, and otherwise raises an error.
---@param ... any
---@return any
function moments.check_number(...)
  local value = ...
  if select("#", ...) > 1 then
    error("each record must be one number, but this has several values; use values() or map", 0)
  elseif type(value) ~= "number" and not summation.is_integer(value) then
    error(("each record must be a number, but this is a %s; map it to one"):format(type(value)), 0)
  end
  return value
end

--- Exact for any mix of doubles and 64-bit integers, unlike `<`, which converts one to the other.
---@param a any
---@param b any
---@return boolean
local function is_less(a, b)
  local a_nearest, a_residual = summation.round_to_double(a)
  local b_nearest, b_residual = summation.round_to_double(b)
  return a_nearest < b_nearest or a_nearest == b_nearest and a_residual < b_residual
end

---@param total sinter.Moments
---@param origin number
---@param sum any
---@param min any
---@param max any
local function include_integers(total, origin, sum, min, max)
  local integers = total.integers
  if not integers then
    integers = { sum = 0, min = min, max = max }
    total.integers, total.origin = integers, origin
    total.mean = total.count > 0 and total.mean - origin or 0
  end
  integers.sum = summation.add(integers.sum, sum)
  integers.min = is_less(min, integers.min) and min or integers.min
  integers.max = is_less(integers.max, max) and max or integers.max
end

---@param total sinter.Moments
---@param ... any A record.
---@return sinter.Moments total
function moments.add(total, ...)
  local value = moments.check_number(...)
  local offset
  if type(value) == "number" then
    offset, total.sum = value - total.origin, total.sum + value
    total.min, total.max = math.min(total.min, value), math.max(total.max, value)
  else
    local nearest, residual = summation.round_to_double(value)
    include_integers(total, nearest, value, value, value)
    offset = (nearest - total.origin) + residual
  end
  local deviation = offset - total.mean
  total.count = total.count + 1
  total.mean = total.mean + deviation / total.count
  total.squares = total.squares + deviation * (offset - total.mean)
  return total
end

---@param total sinter.Moments Mutated.
---@param other sinter.Moments
---@return sinter.Moments
function moments.merge(total, other)
  if total.count == 0 or other.count == 0 then
    return total.count == 0 and other or total
  end
  local integers = other.integers
  if integers then
    include_integers(total, other.origin, integers.sum, integers.min, integers.max)
  end
  local count = total.count + other.count
  local deviation = (other.mean + (other.origin - total.origin)) - total.mean
  total.mean = total.mean + deviation * other.count / count
  total.squares = total.squares + other.squares + deviation ^ 2 * total.count * other.count / count
  total.count, total.sum = count, total.sum + other.sum
  total.min, total.max = math.min(total.min, other.min), math.max(total.max, other.max)
  return total
end

---@param value any
---@return any value As a double, unless that would round it.
local function narrow_to_double(value)
  local nearest, residual = summation.round_to_double(value)
  return residual == 0 and nearest or value
end

--- `sum`, `min` and `max` are 64-bit integers only where a double would round them.
---@param total sinter.Moments
---@return { sum: any, mean: number, min: any, max: any }
function moments.summarize(total)
  local integers = total.integers
  if not integers then
    local mean = total.count > 0 and total.mean or 0 / 0
    return { sum = total.sum, mean = mean, min = total.min, max = total.max }
  end
  local sum = summation.get_value(summation.add(total.sum, integers.sum))
  return {
    sum = narrow_to_double(sum),
    mean = tonumber(sum) / total.count,
    min = narrow_to_double(is_less(integers.min, total.min) and integers.min or total.min),
    max = narrow_to_double(is_less(total.max, integers.max) and integers.max or total.max),
  }
end

return moments
