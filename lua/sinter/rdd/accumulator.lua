--- Accumulators. A task reports one total for each partition of each RDD that adds, and the driver
--- counts each partition once. The total of a partition that a later step stopped early is
--- provisional: a report with greater `progress` replaces it.
local Call = require("sinter.rdd.call")
local call_site = require("sinter.util.call_site")
local digit_check = require("sinter.execution.digit_check")
local handle = require("sinter.util.handle")
local packing = require("sinter.value.packing")
local snapshot = require("sinter.value.snapshot")
local summation = require("sinter.value.summation")

local accumulator = {}

--- Without a merge function, totals are of the type `sinter.Sum`.
---@class sinter.Accumulator
---@field value any `_total` merged with `_partials`.
---@field _id integer
---@field _zero any The initial total of each partition.
---@field _merge fun(total: any, addend: any): any
---@field _guarded_merge fun(total: any, addend: any): any `_merge` with the 14-digit check.
---@field _total any The total of the driver's additions and of the complete partitions.
---@field _partials { total: any }[] Totals of incomplete partitions; `total` is nil if replaced.
---@field _cache { value: any } Caches `value` until the next update.
local Accumulator = { __type_name = "an accumulator", __hint = "use its .value" }

--- By id. Weak, because the total of an unreachable accumulator can never be read.
---@type table<integer, sinter.Accumulator>
local live_accumulators = setmetatable({}, { __mode = "v" })
local last_id = 0

---@param merge function
---@param addend any
local function check_addend(merge, addend)
  if type(addend) == "nil" then
    error(call_site.get() .. ": an accumulator needs a value to add, as in total:add(1)", 0)
  elseif
    merge == summation.add
    and type(addend) ~= "number"
    and not summation.is_integer(addend)
  then
    error(
      ("%s: this accumulator adds numbers, but got a %s"):format(call_site.get(), type(addend)),
      0
    )
  end
end

---@param self sinter.Accumulator
---@param total any
---@param addend any
---@return any total
local function merge_checked(self, total, addend)
  total = self._guarded_merge(total, addend)
  if type(total) == "nil" then
    Call.new("accumulator"):fail("the merge function must return the new total, but returned nil")
  end
  return total
end

---@param self sinter.Accumulator
---@param addend any
local function add_to_total(self, addend)
  self._total, self._cache.value = merge_checked(self, self._total, addend), nil
end

--- Merges `_total` and `_partials`. Passes copies, because the merge function may mutate or retain
--- its arguments.
---@param self sinter.Accumulator
---@return any
local function compute_value(self)
  local total, remaining = self._total, {}
  for _, partial in ipairs(self._partials) do
    if type(partial.total) ~= "nil" then
      total = remaining[1] and total or packing.copy(total)
      total = merge_checked(self, total, packing.copy(partial.total))
      remaining[#remaining + 1] = partial
    end
  end
  self._partials = remaining
  return self._merge == summation.add and summation.get_value(total) or total
end

function Accumulator.__index(self, name)
  if name == "value" then
    if type(self._cache.value) == "nil" then
      self._cache.value = compute_value(self)
    end
    return self._cache.value
  elseif Accumulator[name] or type(name) == "string" and name:find("^_") then
    return Accumulator[name]
  end
  Call.new("accumulator"):fail("there is no field '%s'; it has .value and :add(x)", tostring(name))
end

--- Assigning `value` restarts the total from it.
function Accumulator.__newindex(self, name, value)
  if name ~= "value" then
    rawset(self, name, value)
    return
  end
  check_addend(self._merge, value)
  self._total = self._merge == summation.add and summation.add(0, value) or value
  self._partials, self._cache = {}, {}
end

---@param addend any
function Accumulator:add(addend)
  check_addend(self._merge, addend)
  add_to_total(self, addend)
end

function Accumulator:__serialize()
  local merge = self._merge ~= summation.add and self._merge or nil
  return accumulator.create_task_proxy, { self._id, self._zero, merge }
end

function Accumulator:__tostring()
  return ("accumulator(%s)"):format(require("sinter.value.format").describe(self.value))
end

--- The report that was counted for one partition.
---@class sinter.CountedPartition
---@field progress number See `receive_report`.
---@field [integer] { total: any } By accumulator id, its entry in `_partials`.

--- By RDD id and partition. The updates of an action's own function are counted in every run.
---@type table<integer, table<integer, sinter.CountedPartition>>
local counted_partitions

---@type sinter.CountedPartition
local COMPLETE = { progress = math.huge }

--- Drops the provisional totals of a partition's earlier report.
---@param previous sinter.CountedPartition
local function retract_partials(previous)
  for id, partial in pairs(previous) do
    local target = live_accumulators[id]
    if target then
      partial.total, target._cache.value = nil, nil
    end
  end
end

---@param payload string A packed list of `{ id, total }`.
---@param rdd_id integer?
---@param partition integer
---@param progress number The addition count; infinite if the partition is complete.
local function receive_report(payload, rdd_id, partition, progress)
  local entry = progress < math.huge and { progress = progress } or COMPLETE
  if rdd_id then
    counted_partitions[rdd_id] = counted_partitions[rdd_id] or {}
    local previous = counted_partitions[rdd_id][partition]
    if previous and previous.progress >= progress then
      return
    elseif previous then
      retract_partials(previous)
    end
    counted_partitions[rdd_id][partition] = entry
  end
  for _, update in ipairs(packing.unpack(payload)) do
    local id, total = update[1], update[2]
    local target = live_accumulators[id]
    if target and entry == COMPLETE then
      add_to_total(target, total)
    elseif target then
      entry[id], target._cache.value = { total = total }, nil
      table.insert(target._partials, entry[id])
    end
  end
end

---@param zero any
---@param merge? fun(total: any, addend: any): any
---@return sinter.Accumulator
function accumulator.new(zero, merge)
  -- Not created at load time: workers load this module too, and never sweep node metadata.
  counted_partitions = counted_partitions or require("sinter.driver.node_metadata").new()
  require("sinter.driver").set_report_handler("accumulators", receive_report)
  last_id = last_id + 1
  local instance = handle.new({ _id = last_id, _merge = merge or summation.add }, Accumulator)
  instance._guarded_merge = merge and digit_check.guard_merge(merge) or summation.add
  instance._zero = 0 -- only the driver's sum starts from `zero`
  if merge then
    instance._zero = packing.copy(zero)
  end
  instance.value, live_accumulators[last_id] = zero, instance
  return instance
end

local TaskProxy = {
  __type_name = Accumulator.__type_name,
  __hint = "a task can only :add(x) to it",
  __task_handle = "accumulator",
  __index = function(_, name)
    error(("a task can only :add(x) to an accumulator; read '%s' in the driver"):format(name), 2)
  end,
  __newindex = function()
    error("a task can only :add(x) to an accumulator", 2)
  end,
}

---@param serialized { [1]: integer, [2]: any, [3]: function? }
---@return userdata
function accumulator.create_task_proxy(serialized)
  local task_context = require("sinter.execution.task.context")
  local id, zero, merge = serialized[1], serialized[2], serialized[3] or summation.add
  local guarded_merge = serialized[3] and digit_check.guard_merge(merge) or merge
  local function add_in_task(_, addend)
    check_addend(merge, addend)
    task_context.accumulate(id, zero, guarded_merge, snapshot.copy(addend)) -- `merge` may retain it
  end
  return handle.new({ add = add_in_task }, TaskProxy)
end

return accumulator
