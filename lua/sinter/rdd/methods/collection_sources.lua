--- RDDs created from values in the driver.
local Context = require("sinter.rdd.context") ---@class sinter.Context
local builder = require("sinter.rdd.builder")
local driver = require("sinter.driver")
local records = require("sinter.value.records")
local settings = require("sinter.driver.settings")

local RECORDS_PER_PARTITION = 2 ^ 20
local MAX_PARTITIONS_PER_WORKER = 32
local SIZE_SAMPLE_COUNT = 16

--- Returns `requested`, or else the value of `--partitions`, or else a multiple of the worker
--- count. The default leaves no partition empty, unless there are no records.
---@param call sinter.Call
---@param requested any
---@param record_count integer
---@return integer
local function choose_partition_count(call, requested, record_count)
  if requested ~= nil or settings.partitions then
    return call:check_partition_count(requested == nil and settings.partitions or requested)
  end
  local worker_count = driver.get_parallelism()
  if record_count > 0 and record_count < worker_count then
    return record_count
  end
  local partitions_per_worker = math.ceil(record_count / RECORDS_PER_PARTITION / worker_count)
  return worker_count * math.max(1, math.min(partitions_per_worker, MAX_PARTITIONS_PER_WORKER))
end

---@param length integer
---@param get_record fun(i: integer): ...
---@return number
local function estimate_bytes(length, get_record)
  local packing = require("sinter.value.packing")
  local sample_count, bytes = math.min(length, SIZE_SAMPLE_COUNT), 0
  for i = 1, sample_count do
    bytes = bytes
      + tonumber(
        packing.pack_to_scratch({ get_record(math.floor(i * length / sample_count)) }).size
      )
  end
  return sample_count > 0 and bytes * length / sample_count or 0
end

--- Writes the records to a block immediately, so that later mutations do not affect the RDD.
---@param call sinter.Call
---@param length integer
---@param get_record fun(i: integer): ...
---@param partitions any
---@return sinter.RDD
local function distribute_records(call, length, get_record, partitions)
  local count = choose_partition_count(call, partitions, length)
  local block = call:run_protected(driver.write_block, count, function(kernel)
    for slice = 0, count - 1 do
      local writer = records.create_writer(kernel, slice)
      for i = math.floor(slice * length / count) + 1, math.floor((slice + 1) * length / count) do
        writer.add(get_record(i))
      end
      writer.finish()
    end
  end)
  return builder.create_source(call, {
    source = { op = "block", id = block.id },
    blocks = { block },
    partitions = count,
    bytes = estimate_bytes(length, get_record),
  })
end

--- Makes a record of each item of a list.
---
---     sc:parallelize({ 1, 2, 3 }, 2):glom():collect() --> { { 1 }, { 2, 3 } }
---@param list any[]
---@param partitions? integer
---@return sinter.RDD
function Context:parallelize(list, partitions)
  local call = Context._begin_call(self, "parallelize")
  call:check_list(list, "the first argument", "sc:pairs makes records from a map")
  return distribute_records(call, #list, function(i)
    return list[i]
  end, partitions)
end

--- Makes a record of each key and value of a table, in key order.
---
---     sc:pairs({ b = 2, a = 1 }):collect() --> { { "a", 1 }, { "b", 2 } }
---@param map table
---@param partitions? integer
---@return sinter.RDD
function Context:pairs(map, partitions)
  local call = Context._begin_call(self, "pairs")
  local keys = call:run_protected(
    require("sinter.value.encoding").get_sorted_keys,
    call:check_table(map, "the first argument")
  )
  return distribute_records(call, #keys, function(i)
    return keys[i], map[keys[i]]
  end, partitions)
end

--- The numbers from `first` to `last`, both included. Number i, from 0, is `first + i * step`, and
--- there are `floor((last - first) / step) + 1` of them. So a fractional step accumulates no
--- rounding error, as it does in Lua's `for`, but the final number may be just past `last` or a
--- step short of it. For an exact count, scale a range of whole numbers with `map`.
---
---     sc:range(10, 1, -3):collect() --> { 10, 7, 4, 1 }
---     sc:range(0, 1, 0.1):max(), sc:range(0, 0.3, 0.1):max() --> 1, 0.2
---@param first number
---@param last number
---@param step? number Default: 1.
---@param partitions? integer
---@return sinter.RDD
function Context:range(first, last, step, partitions)
  local call = Context._begin_call(self, "range")
  first, last =
    call:check_number(first, "the first number"), call:check_number(last, "the last number")
  step = step == nil and 1 or call:check_number(step, "the step")
  call:expect(step ~= 0, step, "the step", "above or below 0")
  local count = math.max(0, math.floor((last - first) / step) + 1)
  call:check_integer(count, "the length of the range", 0, 2 ^ 53)
  return builder.create_source(call, {
    source = { op = "range", first = first, step = step, count = count },
    partitions = choose_partition_count(call, partitions, count),
    bytes = 8 * count,
  })
end

--- An RDD with no partitions.
---
---     sc:emptyRDD():getNumPartitions() --> 0
---@return sinter.RDD
function Context:emptyRDD()
  return builder.create_source(Context._begin_call(self, "emptyRDD"), { partitions = 0 })
end

--- The default partition count of a small source. One with fewer records has a partition for each.
---
---     sc:range(1, 1):getNumPartitions() --> 1
---     sc:range(1, 9999):getNumPartitions() == sc:defaultParallelism() --> true
---@return integer
function Context:defaultParallelism()
  return choose_partition_count(Context._begin_call(self, "defaultParallelism"), nil, 0)
end
