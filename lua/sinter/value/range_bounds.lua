--- Passes the bounds of a range partitioner to the C range partition function.
local core = require("sinter.util.core")
local encoding = require("sinter.value.encoding")
local ffi = require("ffi")

local C = core.C

local range_bounds = {}

---@alias sinter.RangePlan { bounds: any[], descending: boolean }

--- Calls `consume` with a one-column batch of `keys`, which is valid only during the call.
---@param keys any[]
---@param count integer
---@param consume fun(batch: any): any
---@return any
local function borrow_key_batch(keys, count, consume)
  ---@type any, any, any
  local bytes, slices, batch =
    ffi.gc(ffi.new("byte_buffer"), C.byte_buffer_free), ffi.new("slice[?]", count), ffi.new("batch")
  for i = 0, count - 1 do
    local start = bytes.size
    encoding.append_value(bytes, keys[i + 1])
    slices[i].size = bytes.size - start
  end
  for i = 0, count - 1 do
    slices[i].data = i == 0 and bytes.data or slices[i - 1].data + slices[i - 1].size
  end
  batch.count, batch.width = count, 1
  batch.columns[0].type, batch.columns[0].slices = C.COLUMN_PACKED, slices
  local result = consume(batch)
  C.byte_buffer_free(ffi.gc(bytes, nil))
  return result
end

---@param plan sinter.RangePlan
---@return any partition_function The caller owns it.
function range_bounds.create_partition_function(plan)
  return borrow_key_batch(plan.bounds, #plan.bounds, function(batch)
    return C.partition_function_create_range(batch.columns, batch.count, plan.descending or false)
  end)
end

--- Returns the partition of `key`, counted from 0.
---@param plan sinter.RangePlan
---@param key any
---@return integer
function range_bounds.find_partition(plan, key)
  return borrow_key_batch({ key }, 1, function(batch)
    ---@type any, any
    local partitioning, bucket =
      range_bounds.create_partition_function(plan), ffi.new("uint32_t[1]")
    local ok = C.partition_function_assign_buckets(partitioning, batch, #plan.bounds + 1, bucket)
    C.partition_function_destroy(partitioning)
    core.check(ok)
    return bucket[0]
  end)
end

jit.off(true, true) -- it runs once a task at most, which never repays a trace

return range_bounds
