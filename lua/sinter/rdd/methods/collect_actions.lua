--- Actions that bring records to the driver.
local C = require("sinter.util.core").C
local RDD = require("sinter.rdd") ---@class sinter.RDD
local action = require("sinter.rdd.action")
local builder = require("sinter.rdd.builder")
local partitioners = require("sinter.rdd.partitioners")

--- Lists all the records, in partition order. A record of several values becomes a list.
---
---     sc:range(1, 3):collect() --> { 1, 2, 3 }
---     sc:pairs({ a = 1 }):collect() --> { { "a", 1 } }
---@return any[]
function RDD:collect()
  return action.collect(RDD._begin_call(self, "collect"), self, {})
end

--- The number of records.
---
---     sc:range(1, 100):count() --> 100
---@return integer
function RDD:count()
  local _, total = action.compute_offsets(RDD._begin_call(self, "count"), self)
  return total
end

--- Lists the first `count` records, and reads little more than those.
---
---     sc:range(1, 1e15):take(3) --> { 1, 2, 3 }
---@param count integer
---@return any[]
function RDD:take(count)
  local call = RDD._begin_call(self, "take")
  return action.to_list(action.take_records(call, self, call:check_integer(count, "the count", 0)))
end

--- The values of the first record. Fails if the RDD is empty.
---
---     sc:pairs({ a = 1, b = 2 }):first() --> "a", 1
---@return any ...
function RDD:first()
  local call = RDD._begin_call(self, "first")
  return action.unpack_record(call, action.take_records(call, self, 1)[1])
end

--- Whether there are no records.
---
---     sc:range(1, 0):isEmpty() --> true
---@return boolean
function RDD:isEmpty()
  local call = RDD._begin_call(self, "isEmpty")
  local function to_marker(...) -- luacheck: ignore 212
    return true
  end
  local markers = builder.create_narrow(call, self, { { op = "map", f = to_marker } })
  return #action.take_records(call, markers, 1) == 0
end

--- An iterator over the records' values. It runs one job per partition, and holds one partition at
--- a time in memory.
---
---     local total = 0
---     for _, n in sc:pairs({ a = 1, b = 2 }):toLocalIterator() do total = total + n end
---     total --> 3
---@return fun(): ...
function RDD:toLocalIterator()
  local call = RDD._begin_call(self, "toLocalIterator")
  local buffered, buffered_count, position, partition = {}, 0, 0, 0
  local function fetch_partition()
    local fetched, count = {}, 0
    action.for_each_record(call, self, {}, function(...)
      count = count + 1
      fetched[count] = action.pack_record(...)
    end, { partition })
    return fetched, count
  end
  return function()
    while position == buffered_count do
      if partition == self:getNumPartitions() then
        return nil
      end
      buffered, buffered_count = fetch_partition()
      position, partition = 0, partition + 1
    end
    position = position + 1
    return action.unpack_record(call, buffered[position])
  end
end

--- Lists the values of the records with this key. With a partitioner, it reads one partition.
---
---     sc:parallelize({ { "a", 1 }, { "b", 2 }, { "a", 3 } }):lookup("a") --> { 1, 3 }
---@param key any
---@return any[]
function RDD:lookup(key)
  local call, keys = RDD._begin_call(self, "lookup"), require("sinter.value.keys")
  key = call:check_value(key, "the key")
  local function has_key(other, _)
    return keys.compare(other, key) == 0
  end
  local steps, values = { { op = "pair" }, { op = "filter", f = has_key } }, {}
  action.run_as_job(call, function()
    action.prepare(self)
    local partitioner = self:getNumPartitions() > 0 and self:partitioner()
    local partition = partitioner and partitioners.find_partition(partitioner, key)
    action.for_each_record(call, self, steps, function(_, ...)
      values[#values + 1] = action.to_non_nil_item(call, key, ...)
    end, partition and { partition } or nil)
  end)
  return values
end

--- Prints the first records as a table that fits the terminal.
---
---     sc:pairs({ apples = 3, pears = 12 }):show()
---@param count? integer Default: 20.
function RDD:show(count)
  local call = RDD._begin_call(self, "show")
  count = count == nil and 20 or call:check_integer(count, "the count", 0)
  local records = action.take_records(call, self, count + 1)
  local has_more = table.remove(records, count + 1) ~= nil
  local width = C.terminal_get_width(1)
  io.stdout:write(
    require("sinter.rdd.table_renderer").render_records(
      records,
      has_more,
      width > 0 and width or nil
    )
  )
end

--- Calls `f` for each record, in the workers. To return a result to the driver, use an accumulator.
---
---     local total = sc:accumulator(0)
---     sc:range(1, 4):foreach(function(n) total:add(n) end)
---     total.value --> 10
---@param f fun(...)
function RDD:foreach(f)
  local call = RDD._begin_call(self, "foreach")
  action.collect(call, self, { { op = "foreach", f = call:check_function(f) } })
end

--- Calls `f` once per partition, in the workers, with an iterator over its records.
---
---     local partitions = sc:accumulator(0)
---     sc:range(1, 9, 1, 3):foreachPartition(function() partitions:add(1) end)
---     partitions.value --> 3
---@param f fun(records: fun(): ...)
function RDD:foreachPartition(f)
  local call = RDD._begin_call(self, "foreachPartition")
  f = call:check_function(f)
  local function visit_partition(records)
    local find_change = require("sinter.serializer").watch_mutations(f)
    f(records)
    require("sinter.execution.codegen.record_errors").check_unchanged(find_change())
    return {}
  end
  local source = { op = "iterate", f = visit_partition, reader = f, has_side_effects = true }
  action.collect(call, builder.create_aligned(call, { self }, source), {})
end
