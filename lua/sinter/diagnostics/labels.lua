--- Labels for stages, nodes and cache state, shared by the diagnostics.
local units = require("sinter.util.units")

local C = require("sinter.util.core").C

local labels = {}

local SKIP_REASONS = {
  stored = "skipped: its output is stored",
  ["not needed"] = "skipped: what follows it is cached or stored",
}

--- Returns a label such as "Stage 3: ShuffleMap, 4 partitions".
---@param stage sinter.InspectedStage
---@return string
function labels.format_stage(stage)
  local kind, partition_count = stage.shuffle and "ShuffleMap" or "Result", stage.node.partitions
  local label = ("Stage %d: %s, %s"):format(
    stage.id,
    kind,
    units.format_count(partition_count, "partition")
  )
  if stage.skipped then
    return label .. ", " .. SKIP_REASONS[stage.skipped]
  end
  return #stage.partitions < partition_count and ("%s, %d to run"):format(label, #stage.partitions)
    or label
end

--- Returns a label such as `map "clicks" at job.lua:3`.
---@param node sinter.Node
---@return string
function labels.format_node(node)
  local name = node:name()
  return ("%s%s at %s"):format(node.operator, name and (' "%s"'):format(name) or "", node.call_site)
end

--- Describes how many partitions of `node` are cached. Returns nil if `node` is not persisted.
---@param node sinter.Node
---@return string?
function labels.format_storage(node)
  if node:get_level() == "NONE" then
    return nil
  end
  local cached_count = C.rdd_cached_count(node.pointer)
  if cached_count == node.partitions then
    return "cached, so nothing before it runs"
  end
  return cached_count == 0 and "to be cached"
    or ("cached: %d of %d"):format(cached_count, node.partitions)
end

return labels
