--- Transformations that move records between partitions without changing them.
local Context = require("sinter.rdd.context") ---@class sinter.Context
local RDD = require("sinter.rdd") ---@class sinter.RDD
local builder = require("sinter.rdd.builder")
local partitioners = require("sinter.rdd.partitioners")

--- Puts each record in its key's partition. Returns the same RDD if it has that partitioner.
--- Cache the result, and later joins and reductions on it need no shuffle.
---
---     local partitioned = sc:pairs({ a = 1, b = 2 }):partitionBy(4)
---     partitioned:partitioner() == sinter.HashPartitioner(4) --> true
---@param partitioner sinter.Partitioner|integer
---@return sinter.RDD
function RDD:partitionBy(partitioner)
  local call = RDD._begin_call(self, "partitionBy")
  partitioner = partitioners.check(call, partitioner)
  if partitioner == self:partitioner() then
    return self
  end
  return builder.create_rdd(
    call,
    { builder.depend_by_key(self, partitioner), partitioner = partitioner }
  )
end

---@param call sinter.Call
---@param rdd sinter.RDD
---@param count integer
---@return sinter.RDD
local function shuffle_round_robin(call, rdd, count)
  return builder.create_rdd(call, { builder.depend_on_shuffle(rdd, count, {}), partitions = count })
end

--- Distributes the records evenly over `partitions` partitions, with a shuffle.
---
---     sc:range(1, 100, 1, 2):repartition(5):getNumPartitions() --> 5
---@param partitions integer
---@return sinter.RDD
function RDD:repartition(partitions)
  local call = RDD._begin_call(self, "repartition")
  return shuffle_round_robin(call, self, call:check_partition_count(partitions))
end

--- Merges adjacent partitions into at most `partitions`, with no shuffle. The preceding operators
--- of the stage then also run in that many tasks. With `shuffle`, it is `repartition`.
---
---     sc:range(1, 4, 1, 4):coalesce(2):glom():collect() --> { { 1, 2 }, { 3, 4 } }
---@param partitions integer
---@param shuffle? boolean
---@return sinter.RDD
function RDD:coalesce(partitions, shuffle)
  local call = RDD._begin_call(self, "coalesce")
  call:check_partition_count(partitions)
  if call:check_boolean(shuffle, "shuffle", false) then
    return shuffle_round_robin(call, self, partitions)
  end
  return builder.create_rdd(call, {
    { kind = "coalesce", parent = self._node },
    partitions = math.min(partitions, self:getNumPartitions()),
  })
end

--- Returns the partitioner shared by all inputs that have partitions, or nil.
---@param inputs sinter.RDD[]
---@return sinter.Partitioner?
local function find_common_partitioner(inputs)
  local common
  for _, input in ipairs(inputs) do
    if input:getNumPartitions() > 0 then
      local partitioner = input:partitioner()
      if not partitioner or partitioner ~= (common or partitioner) then
        return nil
      end
      common = partitioner
    end
  end
  return common
end

---@param call sinter.Call
---@param inputs sinter.RDD[]
---@return sinter.RDD
local function create_union(call, inputs)
  local spec, offset = { partitioner = find_common_partitioner(inputs) }, 0
  for i, input in ipairs(inputs) do
    local count = input:getNumPartitions()
    spec[i] = spec.partitioner and count > 0 and builder.depend_one_to_one(input)
      or { kind = "range", parent = input._node, offset = offset }
    offset = offset + count
  end
  spec.partitions = not spec.partitioner and offset or nil
  return builder.create_rdd(call, spec)
end

--- The records of both RDDs, duplicates included, with no shuffle. The result has the partitions of
--- both or, if they share a partitioner, keeps that partitioner.
---
---     sc:range(1, 2):union(sc:range(2, 3)):collect() --> { 1, 2, 2, 3 }
---@param other sinter.RDD
---@param ... sinter.RDD
---@return sinter.RDD
function RDD:union(other, ...)
  local call, inputs = RDD._begin_call(self, "union"), { self, other, ... }
  for i = 2, 2 + select("#", ...) do
    call:check_rdd(inputs[i])
  end
  return create_union(call, inputs)
end

--- The union of a list of RDDs.
---
---     sc:union({ sc:range(1, 2), sc:range(5, 6) }):collect() --> { 1, 2, 5, 6 }
---@param rdds sinter.RDD[]
---@return sinter.RDD
function Context:union(rdds)
  local call = Context._begin_call(self, "union")
  for _, rdd in ipairs(call:check_list(rdds, "the argument")) do
    call:check_rdd(rdd, "each item")
  end
  return create_union(call, rdds)
end
