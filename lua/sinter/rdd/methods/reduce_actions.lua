--- Actions that merge records into one result. The driver merges partitions in their order.
local RDD = require("sinter.rdd") ---@class sinter.RDD
local action = require("sinter.rdd.action")
local builder = require("sinter.rdd.builder")
local digit_check = require("sinter.execution.digit_check")
local partitioners = require("sinter.rdd.partitioners")

--- Reduces each partition with `step`, then groups of adjacent partitions with `merge`, with one
--- shuffle per inner level of a tree of depth `depth`.
---@param call sinter.Call
---@param rdd sinter.RDD
---@param step table
---@param merge function
---@param depth any
---@return sinter.RDD
local function build_merge_tree(call, rdd, step, merge, depth)
  depth = depth == nil and 2 or call:check_integer(depth, "the depth", 1)
  local count = rdd:getNumPartitions()
  local fan_in = math.max(2, math.ceil(count ^ (1 / depth)))
  local function create_parent_selector(partition)
    return function(...) -- luacheck: ignore 212
      return math.floor(partition / fan_in) + 1
    end
  end
  local function identity(parent)
    return parent
  end
  rdd = builder.create_narrow(call, rdd, { step })
  while count > fan_in + math.ceil(count / fan_in) do
    count = math.ceil(count / fan_in)
    local parent_partitioner = partitioners.create_custom(call, count, identity)
    rdd = builder.create_rdd(call, {
      builder.depend_on_shuffle(
        rdd,
        parent_partitioner,
        { { op = "tag", make = create_parent_selector } }
      ),
      steps = { { op = "untag" }, { op = "reduce", f = merge } },
      partitions = count,
    })
  end
  return rdd
end

---@param call sinter.Call
---@param rdd sinter.RDD
---@param steps table[]
---@param f function
---@return any ...
local function reduce_in_driver(call, rdd, steps, f)
  local total
  action.for_each_record(call, rdd, steps, function(...)
    total = action.merge_records(call, f, total, ...)
  end)
  return action.unpack_record(call, total)
end

--- Merges all records with `f`, which gets one record's values and then the other's. An error when
--- empty.
---
---     sc:range(1, 4):reduce(function(a, b) return a * b end) --> 24
---@param f fun(...): ...
---@return any ...
function RDD:reduce(f)
  local call = RDD._begin_call(self, "reduce")
  f = call:check_function(f)
  return reduce_in_driver(call, self, { { op = "reduce", f = f } }, f)
end

--- Like `reduce_in_driver`, but the workers merge the results of many partitions before the driver
--- does.
---
---     sc:range(1, 100, 1, 16):treeReduce(function(a, b) return a + b end) --> 5050
---@param f fun(...): ...
---@param depth? integer Default: 2.
---@return any ...
function RDD:treeReduce(f, depth)
  local call = RDD._begin_call(self, "treeReduce")
  f = call:check_function(f, "the first argument")
  return reduce_in_driver(
    call,
    build_merge_tree(call, self, { op = "reduce", f = f }, f, depth),
    {},
    f
  )
end

--- Like `reduce_in_driver`, from a copy of `zero` in each partition and one more in the driver.
---
---     sc:range(1, 4):fold(0, function(a, b) return a + b end) --> 10
---@param zero any
---@param f fun(accumulator: any, ...): any
---@return any
function RDD:fold(zero, f)
  local call = RDD._begin_call(self, "fold")
  zero, f = call:check_value(zero, "the zero value"), call:check_function(f, "the second argument")
  return action.fold(call, self, { { op = "fold", zero = zero, f = f, merges = true } }, zero, f)
end

---@param call sinter.Call
---@return table step
---@return function merge
local function check_aggregation(call, zero, add, merge)
  zero, add =
    call:check_value(zero, "the zero value"), call:check_function(add, "the second argument")
  local step = { op = "fold", zero = zero, f = add, merges = add == merge }
  return step, call:check_function(merge, "the third argument")
end

--- Folds each partition into a copy of `zero` with `add`, and merges the results into one more copy
--- with `merge`. Both may mutate and return their first argument.
---
---     local function add(length, word) return length + #word end
---     sc:parallelize({ "one", "three" }):aggregate(0, add, function(a, b) return a + b end) --> 8
---@param zero any
---@param add fun(accumulator: any, ...): any
---@param merge fun(a: any, b: any): any
---@return any
function RDD:aggregate(zero, add, merge)
  local call = RDD._begin_call(self, "aggregate")
  local step, checked_merge = check_aggregation(call, zero, add, merge)
  return action.fold(call, self, { step }, step.zero, digit_check.guard_merge(checked_merge))
end

--- Like `aggregate`, but the workers merge the results of many partitions before the driver does.
---
---     local function add(a, b) return a + b end
---     sc:range(1, 100, 1, 16):treeAggregate(0, add, add) --> 5050
---@param zero any
---@param add fun(accumulator: any, ...): any
---@param merge fun(a: any, b: any): any
---@param depth? integer Default: 2.
---@return any
function RDD:treeAggregate(zero, add, merge, depth)
  local call = RDD._begin_call(self, "treeAggregate")
  local step, checked_merge = check_aggregation(call, zero, add, merge)
  return action.fold(
    call,
    build_merge_tree(call, self, step, checked_merge, depth),
    {},
    step.zero,
    digit_check.guard_merge(checked_merge)
  )
end
