--- Actions that return a Lua table by key. A key that a table cannot look up is an error.
local RDD = require("sinter.rdd") ---@class sinter.RDD
local action = require("sinter.rdd.action")
local format = require("sinter.value.format")
local records = require("sinter.value.records")
local summation = require("sinter.value.summation")

local C = require("sinter.util.core").C

local MAX_ARRAY_LENGTH = 2 ^ 26
local MAX_SLOTS_PER_KEY = 12
local ARRAY_GROWTH_FACTOR = 1.0625

--- Marks a total that is a `sinter.Record` rather than a single value.
local RECORD_METATABLE = {}

--- Converts `key` to a Lua table key, or fails: Lua compares tables and 64-bit integers by
--- identity, and rejects NaN.
---@param call sinter.Call
---@param key any
---@return any
local function to_table_key(call, key)
  local is_integer = summation.is_integer(key)
  if
    is_integer and math.abs(tonumber(key) --[[@as number]]) < 2 ^ 53
  then
    return tonumber(key)
  elseif type(key) == "table" or is_integer or key ~= key then
    call:fail(
      "a Lua table could not look up the key %s; make the key a string or a number, or use "
        .. "reduceByKey and collect",
      format.describe(key)
    )
  end
  return key
end

--- Returns the maximum key in `batch`, or infinity if any key is not a valid array index.
---@param batch any
---@return number
local function find_max_index(batch)
  local keys, max_index = batch.columns[0], 0
  if keys.type ~= C.COLUMN_NUMBERS then
    return math.huge
  end
  for row = 0, batch.count - 1 do
    local key = keys.numbers[row]
    if not (key >= 0 and key <= MAX_ARRAY_LENGTH and key % 1 == 0) then
      return math.huge
    end
    max_index = math.max(max_index, key)
  end
  return max_index
end

--- Returns a table from each key in the output of `steps` to the last result of `update` for it.
---
--- Lua keeps integer keys in the hash part until they fill half an array, which is slow once the
--- table exceeds the CPU cache. So sparse ids move to an array once it needs fewer than
--- `MAX_SLOTS_PER_KEY` slots per key.
---@param call sinter.Call
---@param rdd sinter.RDD
---@param steps table[]
---@param update fun(old: any, key: any, ...): any
---@return table
local function collect_map(call, rdd, steps, update)
  local map, key_count, max_index, array_length = {}, 0, 0, 0
  local function store_record(key, ...)
    key = to_table_key(call, key)
    local old = map[key]
    key_count = key_count + (type(old) == "nil" and 1 or 0)
    map[key] = update(old, key, ...)
  end
  action.run(call, rdd, steps, function(_, batch)
    max_index = math.max(max_index, find_max_index(batch))
    if
      max_index > 2 * math.max(key_count, array_length)
      and max_index < MAX_SLOTS_PER_KEY * key_count
    then
      local old_map = map
      array_length = math.ceil(max_index * ARRAY_GROWTH_FACTOR)
      map = require("table.new")(array_length, 0)
      for key, value in pairs(old_map) do
        map[key] = value
      end
    end
    records.for_each(batch, store_record)
  end)
  return map
end

--- A table from each key to its value, or to the list of its values if a record has several. Of
--- records with the same key, the last wins.
---
---     sc:parallelize({ { "a", 1 }, { "b", 2 } }):collectAsMap() --> { a = 1, b = 2 }
---@return table
function RDD:collectAsMap()
  local call = RDD._begin_call(self, "collectAsMap")
  return collect_map(call, self, { { op = "pair" } }, function(_, key, ...)
    return action.to_non_nil_item(call, key, ...)
  end)
end

--- Like `reduceByKey` and then `collectAsMap`, but the driver merges, so nothing is shuffled.
---
---     local sales = sc:parallelize({ { "a", 1 }, { "b", 2 }, { "a", 3 } })
---     sales:reduceByKeyLocally(function(a, b) return a + b end) --> { a = 4, b = 2 }
---@param f fun(...): ...
---@return table
function RDD:reduceByKeyLocally(f)
  local call = RDD._begin_call(self, "reduceByKeyLocally")
  f = call:check_function(f)
  local steps = { { op = "reduceByKey", f = f, partial = true } }
  local has_records = false
  local map = collect_map(call, self, steps, function(total, _, ...)
    local is_record, value = getmetatable(total) == RECORD_METATABLE, ...
    if select("#", ...) == 1 and type(value) ~= "nil" and not is_record then
      if type(total) == "nil" then
        return value
      end
      return action.merge_values(call, f, total, value)
    elseif type(total) ~= "nil" and not is_record then
      total = action.pack_record(total)
    end
    has_records = true
    return setmetatable(action.merge_records(call, f, total, ...), RECORD_METATABLE)
  end)
  for key, total in pairs(has_records and map or {}) do
    if getmetatable(total) == RECORD_METATABLE then
      map[key] = action.to_non_nil_item(call, key, records.unpack_values(total, total.n))
    end
  end
  return map
end

local function return_one(...) -- luacheck: ignore 212
  return 1
end

local function add(a, b)
  return a + b
end

---@param call sinter.Call
---@param rdd sinter.RDD
---@param key_step table
---@return table<any, integer>
local function count_keys(call, rdd, key_step)
  local count_step = { op = "mapValues", f = return_one }
  local steps = { key_step, count_step, { op = "reduceByKey", f = add, partial = true } }
  return collect_map(call, rdd, steps, function(total, _, count)
    return (total or 0) + count
  end)
end

--- A table from each key to its number of records.
---
---     sc:parallelize({ { "a", 1 }, { "b", 2 }, { "a", 3 } }):countByKey() --> { a = 2, b = 1 }
---@return table<any, integer>
function RDD:countByKey()
  return count_keys(RDD._begin_call(self, "countByKey"), self, { op = "pair" })
end

--- A table from each distinct record to its number of occurrences.
---
---     sc:parallelize({ "a", "b", "a" }):countByValue() --> { a = 2, b = 1 }
---@return table<any, integer>
function RDD:countByValue()
  return count_keys(RDD._begin_call(self, "countByValue"), self, { op = "asKey" })
end
