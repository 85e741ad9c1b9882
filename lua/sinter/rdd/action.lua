--- Runs the jobs of actions, and converts their results. Partition indexes start at 0 here.
local core = require("sinter.util.core")
local driver = require("sinter.driver")
local join_key_check = require("sinter.rdd.join_key_check")
local lineage = require("sinter.lineage")
local plan_encoder = require("sinter.rdd.plan_encoder")
local records = require("sinter.value.records")

local action = {}

--- Runs the deferred jobs of `rdd` and its ancestors.
---@param rdd sinter.RDD
function action.prepare(rdd)
  local pending = rdd._node:find_pending()
  if #pending > 0 then
    require("sinter.rdd.deferred_jobs").run(pending)
  end
end

--- Calls `f` and returns its results. All of its runs form one job in `sc:jobs()`.
---@param call sinter.Call
---@param f function
---@param ... any
---@return any ...
function action.run_as_job(call, f, ...)
  return driver.run_as_job(call.name, call.call_site, f, ...)
end

--- Fails if `rdd` was recomputed with different records since the first run of `call`. The
--- scheduler guarantees consistency only within one run, and an action such as `toLocalIterator` or
--- `takeSample` combines several runs.
---@param call sinter.Call
---@param rdd sinter.RDD
local function check_unchanged(call, rdd)
  if not call.first_read_time then
    call.first_read_time = lineage.next_timestamp()
  elseif rdd._node:has_changed_since(call.first_read_time) then
    call:fail(
      "the RDD gave different records when it was computed again after a loss, and some of its "
        .. "first records had been used; make its functions repeatable (no clock, no order from "
        .. "pairs), or checkpoint the RDD"
    )
  end
end

--- Runs `steps` on each partition, and passes the output batches to `on_result` in partition order.
---@param call sinter.Call
---@param rdd sinter.RDD
---@param steps table[]
---@param on_result fun(partition: integer, batch: any)
---@param partitions? integer[] Default: all.
function action.run(call, rdd, steps, on_result, partitions)
  local plan, blocks = plan_encoder.encode_steps(call, steps)
  action.run_as_job(call, function()
    action.prepare(rdd)
    local request = {
      node = rdd._node,
      partitions = partitions,
      plan = plan,
      blocks = blocks,
      action = call.name,
      call_site = call.call_site,
      on_result = on_result,
    }
    driver.run(request)
    join_key_check.check(request.node)
    check_unchanged(call, rdd)
  end)
end

--- Returns the output records of `steps`, each converted as by `action.to_list_item`.
---@param call sinter.Call
---@param rdd sinter.RDD
---@param steps table[]
---@param partitions? integer[]
---@return any[]
function action.collect(call, rdd, steps, partitions)
  local list = {}
  action.run(call, rdd, steps, function(_, batch)
    records.append_to_list(batch, list)
  end, partitions)
  return list
end

--- Calls `on_record` with the values of each output record of `steps`.
---@param call sinter.Call
---@param rdd sinter.RDD
---@param steps table[]
---@param on_record fun(...)
---@param partitions? integer[]
function action.for_each_record(call, rdd, steps, on_record, partitions)
  action.run(call, rdd, steps, function(_, batch)
    records.for_each(batch, on_record)
  end, partitions)
end

--- A record in the driver. `n` is its width, because it may end in nils.
---@alias sinter.Record { n: integer, [integer]: any }

---@param ... any
---@return sinter.Record
function action.pack_record(...)
  local width, first, second = select("#", ...), ...
  if width <= 2 then -- the JIT cannot compile `{ ... }`
    return { first, second, n = width }
  end
  return { n = width, ... }
end

--- Converts a record to a list item: its only value, or a list of its values.
---@param ... any
---@return any
function action.to_list_item(...)
  local width, first, second = select("#", ...), ...
  if width == 1 then
    return first
  end
  return width == 2 and { first, second } or { ... }
end

---@param record_list sinter.Record[]
---@return any[]
function action.to_list(record_list)
  local list = {}
  for i, record in ipairs(record_list) do
    list[i] = action.to_list_item(records.unpack_values(record, record.n))
  end
  return list
end

--- Returns the values of an action's result record. Fails if `record` is nil, as for an empty RDD.
---@param call sinter.Call
---@param record? sinter.Record
---@return any ...
function action.unpack_record(call, record)
  if not record then
    return call:fail("the RDD is empty; check isEmpty() first")
  end
  return records.unpack_values(record, record.n)
end

--- Converts the values after `key` to a list item. Fails on nil, which a Lua table cannot store.
---@param call sinter.Call
---@param key any
---@param ... any
---@return any
function action.to_non_nil_item(call, key, ...)
  local value = action.to_list_item(...)
  if type(value) == "nil" then
    local message = "the record %s, nil would be lost; use false or sinter.null for a missing value"
    call:fail(message, require("sinter.value.format").describe(key))
  end
  return value
end

--- Raises the error for a user's reducer that returned `merged` for `first` and `second`.
---@param call sinter.Call
---@param first sinter.Record
---@param second sinter.Record
---@param merged sinter.Record
local function raise_merge_error(call, first, second, merged)
  local format = require("sinter.value.format")
  call:fail(
    "the function must return as many values as each record has, but for (%s) and (%s) it "
      .. "returned (%s)",
    format.record(records.unpack_values(first, first.n)),
    format.record(records.unpack_values(second, second.n)),
    format.record(records.unpack_values(merged, merged.n))
  )
end

--- Merges the record `...` into `total` with the user's reducer `f`. Returns the record itself if
--- `total` is nil.
---@param call sinter.Call
---@param f function
---@param total? sinter.Record
---@param ... any
---@return sinter.Record
function action.merge_records(call, f, total, ...)
  local record = action.pack_record(...)
  if not total then
    return record
  end
  local width = total.n
  for i = 1, record.n do
    total[width + i] = record[i]
  end
  local merged = action.pack_record(f(records.unpack_values(total, width + record.n)))
  if
    merged.n ~= width
    or record.n ~= width
    or type(merged[1]) == "nil" and type(record[1]) ~= "nil"
  then
    raise_merge_error(call, total, record, merged)
  end
  return merged
end

---@param call sinter.Call
---@param total any
---@param value any
---@param ... any The reducer's results for `total` and `value`.
---@return any
local function check_single_result(call, total, value, ...)
  if select("#", ...) ~= 1 or type((...)) == "nil" then
    raise_merge_error(
      call,
      action.pack_record(total),
      action.pack_record(value),
      action.pack_record(...)
    )
  end
  return (...)
end

--- Like `action.merge_records` for two single non-nil values, but allocates no table.
---@param call sinter.Call
---@param f function
---@param total any
---@param value any
---@return any
function action.merge_values(call, f, total, value)
  return check_single_result(call, total, value, f(total, value))
end

--- Merges the single output value of each partition into `zero`, which `merge` may mutate.
---@param call sinter.Call
---@param rdd sinter.RDD
---@param steps table[]
---@param zero any
---@param merge fun(a: any, b: any): any
---@return any
function action.fold(call, rdd, steps, zero, merge)
  local total = action.pack_record(zero)
  action.for_each_record(call, rdd, steps, function(accumulator)
    total = action.merge_records(call, merge, total, accumulator)
  end)
  return total[1]
end

--- Returns the number of records before each partition, and the total.
---@param call sinter.Call
---@param rdd sinter.RDD
---@return integer[] offsets
---@return integer total
function action.compute_offsets(call, rdd)
  local offsets, total = {}, 0
  action.for_each_record(call, rdd, { { op = "count" } }, function(count)
    offsets[#offsets + 1], total = total, total + count
  end)
  return offsets, total
end

--- Maximum partitions in a run of `take`, as a multiple of the partitions already scanned.
local TAKE_SCALE_UP_FACTOR = 4

--- Scans one partition, then the estimated number needed for `count` records, and so on.
---@param call sinter.Call
---@param rdd sinter.RDD
---@param count integer
---@return sinter.Record[]
local function scan_partitions(call, rdd, count)
  local taken, scanned_count, max_scan_count = {}, 0, math.huge
  while #taken < count and scanned_count < rdd._node.partitions do
    local missing_count, partitions = count - #taken, {}
    local estimated_count = #taken > 0 and math.ceil(1.5 * missing_count * scanned_count / #taken)
      or math.huge
    local scan_count = math.max(1, math.min(estimated_count, scanned_count * TAKE_SCALE_UP_FACTOR))
    for i = 1, math.min(scan_count, max_scan_count, rdd._node.partitions - scanned_count) do
      partitions[i] = scanned_count + i - 1
    end
    local steps, found = { { op = "limit", count = missing_count } }, {}
    local succeeded, error_value = pcall(action.for_each_record, call, rdd, steps, function(...)
      found[#found + 1] = #found < missing_count and action.pack_record(...) or nil
    end, partitions)
    if succeeded then
      table.move(found, 1, #found, #taken + 1, taken)
      scanned_count = scanned_count + #partitions
    elseif #partitions > 1 and core.get_error_kind(error_value) == core.C.ERROR_INPUT then
      max_scan_count = 1 -- the failed record may lie beyond those that are needed
    else
      error(error_value, 0)
    end
  end
  return taken
end

--- Returns the first `count` records of `rdd`.
---@param call sinter.Call
---@param rdd sinter.RDD
---@param count integer
---@return sinter.Record[]
function action.take_records(call, rdd, count)
  return action.run_as_job(call, scan_partitions, call, rdd, count)
end

return action
