--- Spreads a hot key's work over several tasks, by pairing the key with a random salt.
local salting = {}

local DEFAULT_SALTS = 8

---@param salts? integer
---@return integer
local function check_salts(salts)
  if salts ~= nil and (type(salts) ~= "number" or salts < 1 or salts % 1 ~= 0) then
    error("the number of salts must be a positive integer", 3)
  end
  return salts or DEFAULT_SALTS
end

local function identity(...)
  return ...
end

--- Unpacks records that are two-item lists into a key and a value, as keyed operators do.
---@param keyed sinter.RDD
---@return sinter.RDD
local function unpack_pairs(keyed)
  return keyed:mapValues(identity)
end

---@param keyed sinter.RDD
---@param salts integer
---@return sinter.RDD
local function add_salt(keyed, salts)
  return unpack_pairs(keyed):map(function(key, ...)
    return { key, math.random(salts) }, ...
  end)
end

local function remove_salt(salted_key, ...)
  return salted_key[1], ...
end

--- As `reduceByKey`, in two phases. It helps when merging is costly; `f` must be commutative.
---
---     local ones = sc:range(1, 100):map(function() return "hot", 1 end)
---     local function add(a, b) return a + b end
---     require("sinter.salting").reduceByKey(ones, add):collect() --> { { "hot", 100 } }
---@param keyed sinter.RDD
---@param f function
---@param salts? integer The number of salts per key. 8 by default.
---@return sinter.RDD
function salting.reduceByKey(keyed, f, salts)
  return add_salt(keyed, check_salts(salts)):reduceByKey(f):map(remove_salt):reduceByKey(f)
end

--- As `aggregateByKey`, in two phases. Each salt of a key starts from its own copy of `zero`.
---
---     local ones = sc:range(1, 100):map(function(n) return "hot", n end)
---     local function count(n) return n + 1 end
---     local function add(a, b) return a + b end
---     require("sinter.salting").aggregateByKey(ones, 0, count, add):first() --> "hot", 100
---@param keyed sinter.RDD
---@param zero any
---@param add fun(accumulator: any, ...): any
---@param merge fun(a: any, b: any): any
---@param salts? integer
---@return sinter.RDD
function salting.aggregateByKey(keyed, zero, add, merge, salts)
  local partial = add_salt(keyed, check_salts(salts)):aggregateByKey(zero, add, merge)
  return partial:map(remove_salt):reduceByKey(merge)
end

--- As `skewed:join(other)`. Each record of `other` is copied once for every salt.
---
---     local clicks = sc:range(1, 50):map(function(n) return "hot", n end)
---     local names = sc:parallelize({ { "hot", "Front page" } })
---     require("sinter.salting").join(clicks, names):count() --> 50
---@param skewed sinter.RDD
---@param other sinter.RDD
---@param salts? integer
---@return sinter.RDD
function salting.join(skewed, other, salts)
  local count = check_salts(salts)
  local copies = unpack_pairs(other):mapMulti(function(emit, key, ...)
    for salt = 1, count do
      emit({ key, salt }, ...)
    end
  end)
  return add_salt(skewed, count):join(copies):map(remove_salt)
end

return salting
