--- Lists the stages that the scheduler would run, without running them. Partition and worker
--- indexes are 0-based.
local core = require("sinter.util.core")
local ffi = require("ffi")
local lineage = require("sinter.lineage")

local C = core.C

local dry_run = {}

---@class sinter.DryRunStage
---@field id integer
---@field node sinter.Node The last node that the stage computes.
---@field shuffle sinter.Shuffle? The stage's output. Nil for the result stage.
---@field partitions integer[] The partitions that would run.
---@field reader_count integer The number of stages that would wait for this stage.
---@field seconds number The time that `partitions` took in an earlier run, or 0.

---@param node sinter.Node
---@param partitions? integer[]
---@param loss? { worker: integer?, target: boolean? }
---@return any
local function create_dry_run(node, partitions, loss)
  local kind = loss and (loss.worker and C.LOSS_WORKER or C.LOSS_TARGET) or C.LOSS_NONE
  local count = partitions and #partitions or 0
  local array = partitions and ffi.new("uint32_t[?]", count)
  for index, partition in ipairs(partitions or {}) do
    array[index - 1] = partition
  end
  local c_dry_run = C.dry_run_create(node.pointer, array, count, kind, loss and loss.worker or 0)
  return ffi.gc(c_dry_run, C.dry_run_destroy)
end

---@param stage any A `dry_run_stage`.
---@return sinter.DryRunStage
local function convert_stage(stage)
  local partitions = {}
  for index = 1, stage.partition_count do
    partitions[index] = stage.partitions[index - 1]
  end
  return {
    id = stage.id,
    node = lineage.wrap_node(stage.root),
    shuffle = lineage.wrap_shuffle(stage.output),
    partitions = partitions,
    reader_count = stage.reader_count,
    seconds = stage.seconds,
  }
end

---@param c_dry_run any
---@param includes_skipped boolean
---@return sinter.DryRunStage[]
local function list_stages(c_dry_run, includes_skipped)
  local stages = {}
  for index = 0, tonumber(c_dry_run.count) - 1 do
    if includes_skipped or c_dry_run.stages[index].partition_count > 0 then
      stages[#stages + 1] = convert_stage(c_dry_run.stages[index])
    end
  end
  C.dry_run_destroy(ffi.gc(c_dry_run, nil)) -- Now, because it retains the lineage and its blocks.
  return stages
end

--- Returns every stage of an action on `node`, parents first.
---@param node sinter.Node
---@return sinter.DryRunStage[]
function dry_run.list_all_stages(node)
  return list_stages(create_dry_run(node), true)
end

--- Returns the stages that would run, parents first, optionally after a simulated `loss`.
---@param node sinter.Node
---@param partitions? integer[] Default: all.
---@param loss? { worker: integer?, target: boolean? } The blocks of `worker`, or else `partitions`
--- of `node`.
---@return sinter.DryRunStage[]
function dry_run.list_needed_stages(node, partitions, loss)
  return list_stages(create_dry_run(node, partitions, loss), false)
end

return dry_run
