--- Values as the contract defines them, in plain Lua that shares nothing with the engine. Random
--- pipelines use these in their closures, and the model uses them to compare keys.
local ffi = require("ffi")
local null = require("sinter").null

local values = {}

function values.int64(number)
  return ffi.new("int64_t", number)
end

--- As `type`, but "cdata" is only a 64-bit integer.
local function get_type(value)
  return rawequal(value, null) and "null" or type(value)
end

--- Text that is equal exactly for values that are one key.
function values.to_text(value)
  local kind = get_type(value)
  if kind == "string" then
    return '"' .. value .. '"'
  elseif kind == "cdata" and values.int64(tonumber(value)) ~= value then -- no double equals it
    return tostring(value)
  elseif kind == "number" or kind == "cdata" then
    local number = tonumber(value)
    return number == 0 and "0" or number ~= number and "nan" or ("%.17g"):format(number)
  elseif kind ~= "table" then
    return tostring(value)
  end
  local entries = {}
  for key, item in pairs(value) do
    entries[#entries + 1] = key .. "=" .. values.to_text(item)
  end
  table.sort(entries)
  return "{" .. table.concat(entries, ",") .. "}"
end

--- A whole number under 1009 that depends on all of a value.
function values.digest(value)
  local is_number = type(value) == "number" or get_type(value) == "cdata"
  if is_number and value % 1 == 0 then
    return tonumber(value % 1009)
  end
  local text, digest = values.to_text(value), 0
  for i = 1, #text do
    digest = (digest * 31 + text:byte(i)) % 1009
  end
  return digest
end

--- Returns a digest of `list` that does not depend on its order.
function values.digest_all(list)
  local digest = 0
  for _, item in ipairs(list) do
    digest = digest + values.digest(item)
  end
  return digest % 1009
end

local RANKS = { null = 1, boolean = 2, number = 3, cdata = 3, string = 4, table = 5 }

local function compare_scalars(a, b)
  return a < b and -1 or a > b and 1 or 0
end

--- Negative, zero or positive. Tables must be lists.
function values.compare(a, b)
  local rank, other_rank = RANKS[get_type(a)], RANKS[get_type(b)]
  if rank ~= other_rank or rawequal(a, null) then
    return rank - other_rank
  elseif type(a) == "boolean" then
    return compare_scalars(a and 1 or 0, b and 1 or 0)
  elseif type(a) == "string" or type(a) == "cdata" and type(b) == "cdata" then
    return compare_scalars(a, b)
  elseif type(a) ~= "table" then
    a, b = tonumber(a), tonumber(b)
    return (a ~= a or b ~= b) and compare_scalars(a ~= a and 1 or 0, b ~= b and 1 or 0)
      or compare_scalars(a, b)
  end
  for i = 1, math.min(#a, #b) do
    local difference = values.compare(a[i], b[i])
    if difference ~= 0 then
      return difference
    end
  end
  return #a - #b
end

--- A value of any type that is sortable, chosen by a whole number.
function values.mixed(n)
  local kind = n % 11
  if kind <= 1 then
    return kind == 0 and n % 5 or values.int64(n % 5)
  elseif kind <= 3 then
    return kind == 2 and tostring(n % 5) or ("long\0"):rep(n % 7)
  elseif kind <= 5 then
    return kind == 4 and n % 2 == 0 or kind == 5 and null
  elseif kind <= 7 then
    return kind == 6 and { n % 3, "x", { n % 2 } } or values.upto(n % 4)
  end
  return kind == 8 and -(n % 2) or kind == 9 and 0 / 0 or n / 4
end

--- Whether a join accepts `key`, which must not be or contain null.
function values.is_join_key(key, _)
  for _, item in pairs(type(key) == "table" and key or {}) do
    if not values.is_join_key(item) then
      return false
    end
  end
  return not rawequal(key, null)
end

function values.upto(count)
  local list = {}
  for i = 1, count do
    list[i] = i
  end
  return list
end

--- The numbers from 1 to `count`, each followed by up to `padding` spaces.
function values.long_lines(count, padding)
  local lines = {}
  for i = 1, count do
    lines[i] = i .. (" "):rep(padding - i % 5)
  end
  return lines
end

--- An iterator over `count` records of two values.
function values.squares(count)
  local i = 0
  return function()
    i = i + 1
    if i <= count then
      return i, i * i
    end
  end
end

--- `count` results of `f`, for whole numbers that a seed picks.
function values.generate(count, seed, f)
  local list = {}
  for i = 1, count do
    seed = seed * 16807 % 2147483647
    list[i] = f(seed % 1000)
  end
  return list
end

return values
