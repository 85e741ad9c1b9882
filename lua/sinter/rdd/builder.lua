--- Creates RDDs and their dependencies. Each `create_` function adds exactly one lineage node.
local RDD = require("sinter.rdd")
local handle = require("sinter.util.handle")
local lineage = require("sinter.lineage")
local plan_encoder = require("sinter.rdd.plan_encoder")

local builder = {}

--- A dependency for `sinter.lineage`, or the description of a shuffle that is not yet created.
---@class sinter.NodeInput: sinter.Dependency
---@field map_side? table[] The steps that run before the shuffle.
---@field fields? sinter.ShuffleFields

---@class sinter.NodeSpec
---@field [integer] sinter.NodeInput
---@field source? table A source, as described in docs/architecture.md.
---@field steps? table[]
---@field partitioner? sinter.Partitioner
---@field partitions? integer Default: the partitioner's count.
---@field bytes? number The estimated size of the source.
---@field blocks? sinter.SharedBlock[] The blocks that the source reads.
---@field pending? "plan" A deferred job completes the plan: see `sinter.rdd.deferred_jobs`.

--- Returns the unique RDD handle of `node`.
---@param node sinter.Node
---@return sinter.RDD
function builder.get_rdd(node)
  ---@cast node table
  node.rdd = node.rdd or handle.new({ _node = node }, RDD)
  return node.rdd
end

---@param call sinter.Call
---@param spec sinter.NodeSpec
---@return sinter.RDD
function builder.create_rdd(call, spec)
  local plan, blocks = plan_encoder.encode(call, { source = spec.source, steps = spec.steps or {} })
  for _, block in ipairs(spec.blocks or {}) do
    blocks[#blocks + 1] = block
  end
  local pins = call.pins
  for _, input in ipairs(spec) do
    local parent_pins = input.parent and input.parent.pins
    pins = pins and parent_pins and { pins, parent_pins } or pins or parent_pins
    local fields = input.fields
    if fields then
      fields.plan, fields.blocks = plan_encoder.encode_steps(call, input.map_side)
      input.shuffle = lineage.create_shuffle(fields)
    end
  end
  local node = lineage.create_node({
    operator = call.name,
    call_site = call.call_site,
    partitions = spec.partitions or spec.partitioner.numPartitions,
    partitioner = spec.partitioner and spec.partitioner._handle,
    plan = plan,
    blocks = blocks,
    dependencies = spec --[[@as sinter.Dependency[] ]],
    size_hint = spec.bytes,
    pending = spec.pending,
  })
  node.pins = pins
  return builder.get_rdd(node)
end

--- Creates an RDD with no inputs.
builder.create_source = builder.create_rdd

---@param rdd sinter.RDD
---@return sinter.NodeInput
function builder.depend_one_to_one(rdd)
  return { kind = "one_to_one", parent = rdd._node }
end

--- Returns a dependency in which every partition reads all of `rdd`.
---@param rdd sinter.RDD
---@return sinter.NodeInput
function builder.depend_on_all(rdd)
  return { kind = "all", parent = rdd._node }
end

---@class sinter.ShuffleOptions
---@field aggregator? boolean
---@field mapSideCombine? boolean
---@field keyOrdering? boolean

---@param rdd sinter.RDD
---@param target sinter.Partitioner|integer A partition count means round-robin.
---@param map_side table[]
---@param options? sinter.ShuffleOptions
---@return sinter.NodeInput
function builder.depend_on_shuffle(rdd, target, map_side, options)
  local is_count = type(target) == "number"
  options = options or {}
  return {
    kind = "shuffle",
    map_side = map_side,
    fields = {
      source = rdd._node,
      partitioner = not is_count and target._handle or nil,
      reducers = is_count and target --[[@as integer]] or nil,
      aggregator = options.aggregator,
      map_side_combine = options.mapSideCombine,
      key_ordering = options.keyOrdering,
    },
  }
end

--- Returns a dependency that partitions `rdd` by key: a shuffle, unless it has `partitioner`
--- already.
---@param rdd sinter.RDD
---@param partitioner sinter.Partitioner
---@param options? sinter.ShuffleOptions
---@return sinter.NodeInput
function builder.depend_by_key(rdd, partitioner, options)
  if partitioner._handle:equals(rdd._node:partitioner()) then
    return builder.depend_one_to_one(rdd)
  end
  return builder.depend_on_shuffle(rdd, partitioner, { { op = "pair" } }, options)
end

---@param call sinter.Call
---@param rdd sinter.RDD
---@param steps table[]
---@param keeps_partitioner? boolean
---@return sinter.RDD
function builder.create_narrow(call, rdd, steps, keeps_partitioner)
  return builder.create_rdd(call, {
    builder.depend_one_to_one(rdd),
    steps = steps,
    partitions = rdd._node.partitions,
    partitioner = keeps_partitioner and rdd:partitioner() or nil,
  })
end

--- Creates an RDD whose partition i reads partition i of each input through `source`.
---@param call sinter.Call
---@param inputs sinter.RDD[]
---@param source table
---@param keeps_partitioner? any Unchecked. True keeps the partitioner of `inputs[1]`.
---@return sinter.RDD
function builder.create_aligned(call, inputs, source, keeps_partitioner)
  local spec = { source = source, partitions = inputs[1]._node.partitions }
  if call:check_boolean(keeps_partitioner, "preservesPartitioning", false) then
    spec.partitioner = inputs[1]:partitioner()
  end
  for i, input in ipairs(inputs) do
    if input._node.partitions ~= spec.partitions then
      local message = "the inputs need equal partition counts, but have %d and %d; "
        .. "to match records by position, join them on zipWithIndex"
      call:fail(message, spec.partitions, input._node.partitions)
    end
    spec[i] = builder.depend_one_to_one(input)
  end
  return builder.create_rdd(call, spec)
end

jit.off(true, true) -- runs once per RDD, too rarely to benefit from compilation

return builder
