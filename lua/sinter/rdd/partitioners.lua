--- The public partitioner objects, and the choice of a partitioner for a keyed operator.
local C = require("sinter.util.core").C
local lineage = require("sinter.lineage")
local new_handle = require("sinter.util.handle").new
local plan_encoder = require("sinter.rdd.plan_encoder")
local range_bounds = require("sinter.value.range_bounds")
local serializer = require("sinter.serializer")

local partitioners = {}

--- Decides which partition holds each key. Hash partitioners are equal when their counts are; a
--- range or custom one equals only itself.
---@class sinter.Partitioner
---@field numPartitions integer
---@field _handle sinter.PartitionerHandle
---@field _pins? table See `serializer.encode`.
local Partitioner = { __type_name = "a partitioner", __hint = "use its .numPartitions" }

local CONSTRUCTOR_NAMES =
  { hash = "HashPartitioner", range = "RangePartitioner", custom = "Partitioner" }

function Partitioner:__tostring()
  return ("%s(%d)"):format(CONSTRUCTOR_NAMES[self._handle.kind], self.numPartitions)
end

function Partitioner:__eq(other)
  return self._handle:equals(other._handle)
end

--- A partitioner that a closure captures is serialised as only its `numPartitions`.
function Partitioner:__serialize()
  return require("sinter.value.packing").copy, { numPartitions = self.numPartitions }
end

--- Returns the unique public partitioner of `handle`.
---@param handle sinter.PartitionerHandle
---@return sinter.Partitioner
function partitioners.from_handle(handle)
  ---@cast handle table
  handle.public = handle.public
    or new_handle({ numPartitions = handle.count, _handle = handle }, Partitioner)
  return handle.public
end

---@param count integer
---@return sinter.Partitioner
function partitioners.create_hash(count)
  return partitioners.from_handle(lineage.create_partitioner({ kind = "hash", count = count }))
end

---@param call sinter.Call
---@param count integer
---@param f fun(key: any): integer
---@return sinter.Partitioner
function partitioners.create_custom(call, count, f)
  local plan, blocks =
    plan_encoder.encode(call, { f = f, name = call.name, call_site = call.call_site })
  local fields = { kind = "custom", count = count, plan = plan, blocks = blocks }
  local partitioner = partitioners.from_handle(lineage.create_partitioner(fields))
  partitioner._pins = call.pins
  return partitioner
end

--- Accepts a partitioner, or a partition count, which means a hash partitioner.
---@param call sinter.Call
---@param requested any
---@return sinter.Partitioner
function partitioners.check(call, requested)
  if type(requested) == "number" then
    return partitioners.create_hash(call:check_partition_count(requested))
  end
  local is_partitioner = getmetatable(requested) == Partitioner
  call:expect(is_partitioner, requested, "the last argument", "a partitioner or a count")
  call:check_partition_count(requested.numPartitions) -- it is 0 for an RDD with no partitions
  return requested
end

--- Returns `requested` or, if it is nil, the default partitioner of `inputs` by Spark's rule.
---@param call sinter.Call
---@param requested any
---@param inputs sinter.RDD[]
---@return sinter.Partitioner
function partitioners.choose(call, requested, inputs)
  if requested ~= nil then
    return partitioners.check(call, requested)
  end
  local nodes = {}
  for i, input in ipairs(inputs) do
    nodes[i] = input._node
  end
  return partitioners.from_handle(lineage.choose_default_partitioner(nodes))
end

---@param call sinter.Call
---@param requested any
---@param count integer
---@return sinter.Partitioner
function partitioners.check_or_hash(call, requested, count)
  return requested ~= nil and partitioners.check(call, requested) or partitioners.create_hash(count)
end

--- Returns the 0-based index of the partition for `key`. Returns nil if the driver cannot compute
--- it, as for a partition function that works only in a task or uses a module.
---@param partitioner sinter.Partitioner A range partitioner must have its bounds.
---@param key any
---@return integer?
function partitioners.find_partition(partitioner, key)
  local handle = partitioner._handle
  if handle.kind == "hash" then
    local packed = require("sinter.value.packing").pack_to_scratch(key)
    return C.key_hash_to_partition(packed.data, handle.count)
  end
  local plan = serializer.decode_in_driver((handle:get_plan()))
  if not plan then
    return nil
  elseif handle.kind == "range" then
    return range_bounds.find_partition(plan, key)
  end
  local succeeded, number = pcall(plan.f, key)
  local is_valid = succeeded and type(number) == "number" and number % 1 == 0
  return is_valid and number >= 1 and number <= handle.count and number - 1 or nil
end

return partitioners
