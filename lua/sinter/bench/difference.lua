--- Compares variant results, with a tolerance for floating-point summation order.
local describe = require("sinter.value.format").describe

local difference = {}

local RELATIVE_TOLERANCE = 1e-9

--- Integers below 2^53 must be exactly equal, since they are likely to be counts.
---@param a number
---@param b number
---@return boolean
local function are_close(a, b)
  local magnitude = math.max(math.abs(a), math.abs(b))
  if magnitude == math.huge or (a % 1 == 0 and b % 1 == 0 and magnitude < 2 ^ 53) then
    return a == b
  end
  return math.abs(a - b) <= RELATIVE_TOLERANCE * magnitude or (a ~= a and b ~= b)
end

---@param a any
---@param b any
---@param path string
---@return string?
local function find_difference(a, b, path)
  if a == b or (type(a) == "number" and type(b) == "number" and are_close(a, b)) then
    return nil
  elseif type(a) ~= "table" or type(b) ~= "table" then
    return ("%s is %s against %s"):format(path, describe(a), describe(b))
  end
  for key, value in pairs(a) do
    local other = rawget(b, key)
    local found = value ~= other
      and find_difference(value, other, ("%s[%s]"):format(path, describe(key)))
    if found then
      return found
    end
  end
  for key, value in pairs(b) do
    if rawget(a, key) == nil then
      return find_difference(nil, value, ("%s[%s]"):format(path, describe(key)))
    end
  end
end

--- Describes one difference between `a` and `b`, or returns nil if they match.
---@param a any
---@param b any
---@return string?
function difference.describe_difference(a, b)
  return find_difference(a, b, "result")
end

return difference
