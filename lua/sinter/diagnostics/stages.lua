--- Lists the stages of an action on a node, with the details that `explain` and `toDot` show.
local dry_run = require("sinter.driver.dry_run")
local engine = require("sinter.driver.engine")

local C = require("sinter.util.core").C

---@class sinter.InspectedStage: sinter.DryRunStage
---@field nodes sinter.Node[] The pipelined nodes, parents first.
---@field reader sinter.Node? The node that reads the stage's shuffle output.
---@field shuffle_input sinter.Node? The shuffle's input in the script's lineage; `node` may be its
--- adapted replacement.
---@field skipped "stored"|"not needed"|nil
---@field metrics any? The `stage_metrics` of the latest run, valid until the next job.

--- Sets each stage's `metrics` from the latest job that ran the stage.
---@param by_id table<integer, sinter.InspectedStage>
local function attach_metrics(by_id)
  local history = engine.scheduler and C.scheduler_history(engine.scheduler)
  for job_index = 0, history and tonumber(history.count) - 1 or -1 do
    local job = history.jobs[job_index]
    for index = 0, tonumber(job.stage_count) - 1 do
      local metrics = job.stages[index]
      if metrics.succeeded_count > 0 and by_id[metrics.id] then
        by_id[metrics.id].metrics = metrics
      end
    end
  end
end

--- Returns the stages, parents first. A join that the latest action adapted appears in its adapted
--- form.
---@param target sinter.Node
---@return sinter.InspectedStage[]
return function(target)
  local stages = dry_run.list_all_stages(target.adapted_node or target)
  ---@cast stages sinter.InspectedStage[]
  local by_id = {}
  for _, stage in ipairs(stages) do
    by_id[stage.id], stage.nodes = stage, stage.node:find_narrow_ancestors()
    if stage.shuffle and #stage.partitions == 0 then
      stage.skipped = C.shuffle_is_complete(stage.shuffle.pointer) and "stored" or "not needed"
    end
    for _, node in ipairs(stage.nodes) do
      for _, input in ipairs(node:dependencies()) do
        if input.shuffle then
          local writer = by_id[input.shuffle.id]
          writer.reader, writer.shuffle_input = node, input.parent
        end
      end
    end
  end
  attach_metrics(by_id)
  return stages
end
