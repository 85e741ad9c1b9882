--- Transformations that pair records with other records or with indexes.
local RDD = require("sinter.rdd") ---@class sinter.RDD
local action = require("sinter.rdd.action")
local builder = require("sinter.rdd.builder")
local deferred_jobs = require("sinter.rdd.deferred_jobs")
local plan_encoder = require("sinter.rdd.plan_encoder")

--- Pairs the records of two RDDs by position. They need equal partition counts, and equal record
--- counts in each partition.
---
---     sc:range(1, 2, 1, 2):zip(sc:parallelize({ "a", "b" }, 2)):first() --> 1, "a"
---@param other sinter.RDD
---@return sinter.RDD
function RDD:zip(other)
  local call = RDD._begin_call(self, "zip")
  return builder.create_aligned(call, { self, call:check_rdd(other) }, { op = "zip" })
end

--- Like `mapPartitions`, with one iterator per input. Takes one or more RDDs with this one's
--- partition count, then the function, then an optional `preservesPartitioning`.
---
---     local function heads(left, right) return { left() + right() } end
---     sc:range(1, 4, 1, 2):zipPartitions(sc:range(10, 40, 10, 2), heads):collect() --> { 11, 33 }
---@param other sinter.RDD
---@param ... sinter.RDD|function|boolean
---@return sinter.RDD
function RDD:zipPartitions(other, ...)
  local call = RDD._begin_call(self, "zipPartitions")
  local inputs, f, preservesPartitioning = call:split_leading_rdds(self, call:check_rdd(other), ...)
  local source = { op = "iterate", f = call:check_function(f, "the argument after the RDDs") }
  return builder.create_aligned(call, inputs, source, preservesPartitioning)
end

--- Pairs every record of this RDD with every record of `other`, with no shuffle.
---
---     sc:range(1, 2):cartesian(sc:parallelize({ "a" })):collect() --> { { 1, "a" }, { 2, "a" } }
---@param other sinter.RDD
---@return sinter.RDD
function RDD:cartesian(other)
  local call = RDD._begin_call(self, "cartesian")
  local right_count = call:check_rdd(other):getNumPartitions()
  local count = self:getNumPartitions() * right_count
  return builder.create_rdd(call, {
    { kind = "cartesian", parent = self._node, stride = right_count },
    { kind = "cartesian", parent = other._node, stride = 1 },
    source = { op = "cartesian" },
    partitions = count > 0 and call:check_partition_count(count) or 0,
  })
end

--- Appends each record's index, from 1. The first action makes an extra pass to count the records
--- of each partition.
---
---     sc:parallelize({ "a", "b" }):zipWithIndex():collect() --> { { "a", 1 }, { "b", 2 } }
---@return sinter.RDD
function RDD:zipWithIndex()
  return builder.create_rdd(RDD._begin_call(self, "zipWithIndex"), {
    builder.depend_one_to_one(self),
    steps = { { op = "index" } },
    partitions = self:getNumPartitions(),
    pending = self:getNumPartitions() > 1 and "plan" or nil,
  })
end

--- Counts the records before each partition, and stores those offsets in the plan of `rdd`.
---@param call sinter.Call
---@param rdd sinter.RDD
local function resolve_offsets(call, rdd)
  local offsets, total =
    action.compute_offsets(call, builder.get_rdd(rdd._node:dependencies()[1].parent))
  table.insert(offsets, total)
  rdd._node:set_plan(plan_encoder.encode(call, { steps = { { op = "index", offsets = offsets } } }))
end

deferred_jobs.register("zipWithIndex", resolve_offsets)

--- Appends a unique id to each record, with no extra pass. Of n partitions, partition k gets the
--- ids k, k + n, k + 2n and so on.
---
---     sc:range(1, 4, 1, 2):zipWithUniqueId():values():collect() --> { 1, 3, 2, 4 }
---@return sinter.RDD
function RDD:zipWithUniqueId()
  local call = RDD._begin_call(self, "zipWithUniqueId")
  local stride = self:getNumPartitions()
  local function create_id_generator(partition)
    local id = partition + 1 - stride
    return function()
      id = id + stride
      return id
    end
  end
  return builder.create_narrow(call, self, { { op = "append", make = create_id_generator } })
end
