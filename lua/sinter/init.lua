--- The `sinter` module, which scripts also have as a global. Tasks use it too, so it loads the
--- driver's modules only on demand.
---@class sinter
local sinter = {}

--- JSON's null: a value that a list or a field can hold, unlike `nil`. It is truthy, and `==` finds
--- it equal to `nil`; `rawequal` tells the two apart.
---
---     sc:parallelize({ 1, sinter.null }):count() --> 2
sinter.null = require("sinter.value.null")

local context, keys_module

--- Caches the module, because the JIT cannot compile `require` and callers run in user loops.
local function load_keys_module()
  keys_module = keys_module or require("sinter.value.keys")
  return keys_module
end

--- The context, which scripts also have as the global `sc`.
---
---     require("sinter").context() == sc --> true
---@return sinter.Context
function sinter.context()
  context = context or require("sinter.util.handle").new({}, require("sinter.rdd.context"))
  return context
end

---@param name string
---@return sinter.Call
local function begin_call(name)
  return require("sinter.rdd.call").new(name)
end

--- Partitions keys by their hash. Wherever a partitioner is accepted, a count means this one.
---
---     sinter.HashPartitioner(4) == sinter.HashPartitioner(4) --> true
---@param partitions integer
---@return sinter.Partitioner
function sinter.HashPartitioner(partitions)
  local count = begin_call("HashPartitioner"):check_partition_count(partitions)
  return require("sinter.rdd.partitioners").create_hash(count)
end

--- Partitions keys into sorted ranges with about equal numbers of the records of `rdd`. It samples
--- `rdd` at the first action that needs the ranges.
---
---     local squares = sc:pairs({ 1, 4, 9, 16 })
---     local halves = squares:partitionBy(sinter.RangePartitioner(2, squares))
---     halves:values():glom():collect() --> { { 1, 4 }, { 9, 16 } }
---@param partitions integer
---@param rdd sinter.RDD
---@param ascending? boolean Default: true.
---@return sinter.Partitioner
function sinter.RangePartitioner(partitions, rdd, ascending)
  local call = begin_call("RangePartitioner")
  call:check_partition_count(partitions)
  call:check_rdd(rdd, "the second argument")
  local descending = not call:check_boolean(ascending, "ascending", true)
  return require("sinter.rdd.range_partitioner").create(
    call,
    partitions,
    rdd,
    { op = "pair" },
    descending
  )
end

--- Assigns each key to the partition that `f` returns for it, from 1 to `partitions`.
---
---     local by_parity = sinter.Partitioner(2, function(key) return key % 2 + 1 end)
---     local partitioned = sc:pairs({ "a", "b", "c" }):partitionBy(by_parity)
---     partitioned:values():glom():collect() --> { { "b" }, { "a", "c" } }
---@param partitions integer
---@param f fun(key: any): integer
---@return sinter.Partitioner
function sinter.Partitioner(partitions, f)
  local call = begin_call("Partitioner")
  local count = call:check_partition_count(partitions)
  return require("sinter.rdd.partitioners").create_custom(
    call,
    count,
    call:check_function(f, "the second argument")
  )
end

--- A key's hash: a whole number from 0 to 2^32 - 1 that depends only on its content.
---
---     sinter.hash({ 1, "a" }) == sinter.hash({ 1LL, "a" }) --> true
---@param key any
---@return integer
function sinter.hash(key)
  return load_keys_module().hash(key)
end

--- Negative if `a` sorts before `b`, positive if after, and zero if they are equal keys.
---
---     sinter.compare({ 1, "a" }, { 1, "b" }) < 0 --> true
---@param a any
---@param b any
---@return integer
function sinter.compare(a, b)
  return load_keys_module().compare(a, b)
end

--- In a task, its `stage`, `partition` and `attempt`. The last two count from 1. Elsewhere, `nil`.
---
---     local function get_partition() return sinter.task().partition end
---     sc:range(1, 2, 1, 2):map(get_partition):collect() --> { 1, 2 }
---@return { stage: integer, partition: integer, attempt: integer }?
function sinter.task()
  local task_context = require("sinter.execution.task.context")
  return task_context.partition
    and {
      stage = task_context.stage,
      partition = task_context.partition + 1,
      attempt = task_context.attempt,
    }
end

return setmetatable(sinter, {
  __index = function(_, name)
    local suggestions = require("sinter.util.suggestions")
    local suggestion = type(name) == "string"
      and suggestions.find_nearest(name, suggestions.get_sorted_names(sinter))
    if suggestion then
      local call_site = require("sinter.util.call_site").get()
      error(("%s: sinter has no '%s'; did you mean '%s'?"):format(call_site, name, suggestion), 0)
    end
  end,
})
