--- Range partitioners. The partition count is fixed at creation; a deferred job samples the bounds.
local Call = require("sinter.rdd.call")
local action = require("sinter.rdd.action")
local builder = require("sinter.rdd.builder")
local deferred_jobs = require("sinter.rdd.deferred_jobs")
local keys = require("sinter.value.keys")
local lineage = require("sinter.lineage")
local partitioners = require("sinter.rdd.partitioners")
local serializer = require("sinter.serializer")

local range_partitioner = {}

local SAMPLES_PER_RANGE = 200
local MIN_SAMPLES, MAX_SAMPLES = 1500, 500000

---@param call sinter.Call
---@param count integer
---@param rdd sinter.RDD
---@param key_step table The step that makes the key each record's first value.
---@param descending boolean
---@return sinter.Partitioner
function range_partitioner.create(call, count, rdd, key_step, descending)
  local plan = serializer.encode({ bounds = {}, descending = descending })
  local fields = { kind = "range", count = count, plan = plan }
  local input_partition_count = rdd._node.partitions
  if count > 1 and input_partition_count > 0 then
    local sample_count = math.min(math.max(count * SAMPLES_PER_RANGE, MIN_SAMPLES), MAX_SAMPLES)
    local sample = { op = "sampleKeys", count = math.ceil(sample_count / input_partition_count) }
    fields.sampled = builder.create_narrow(call, rdd, { key_step, sample })._node
  end
  return partitioners.from_handle(lineage.create_partitioner(fields))
end

--- Returns the keys that divide the sorted `samples` into `count` ranges of equal weight.
---@param samples { key: any, weight: number }[]
---@param count integer
---@return any[]
local function compute_bounds(samples, count)
  local total_weight, cumulative_weight, bounds = 0, 0, {}
  for _, sample in ipairs(samples) do
    total_weight = total_weight + sample.weight
  end
  for _, sample in ipairs(samples) do
    cumulative_weight = cumulative_weight + sample.weight
    while #bounds < count - 1 and cumulative_weight >= total_weight * (#bounds + 1) / count do
      bounds[#bounds + 1] = sample.key
    end
  end
  return bounds
end

---@param handle sinter.PartitionerHandle
local function resolve_bounds(handle)
  local sampled, samples = assert(handle:get_sampled_node()), {}
  local plan = serializer.decode_in_driver((handle:get_plan()))
  local call = Call.new(sampled.operator, sampled.call_site)
  action.for_each_record(call, builder.get_rdd(sampled), {}, function(key, weight)
    samples[#samples + 1] = { key = key, weight = weight, order = keys.normalize(key) }
  end)
  table.sort(samples, function(a, b)
    return plan.descending and a.order > b.order or not plan.descending and a.order < b.order
  end)
  plan.bounds = compute_bounds(samples, handle.count)
  handle:set_plan((serializer.encode(plan)))
end

deferred_jobs.register("partitioner", resolve_bounds)

return range_partitioner
