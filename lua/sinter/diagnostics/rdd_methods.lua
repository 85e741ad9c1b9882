--- The RDD methods that describe how an RDD would be computed. They run no job.
local RDD = require("sinter.rdd") ---@class sinter.RDD
local driver = require("sinter.driver")
local dry_run = require("sinter.driver.dry_run")

--- The stages that an action would run or skip, what each pipelines, and why each shuffle is there
--- or was avoided. Stages that have run also show their records, bytes and time.
---
---     local counts = sc:range(1, 9, 1, 3):keyBy(tostring):groupByKey()
---     counts:explain():match("needs equal %a+") --> "needs equal keys"
---@return string
function RDD:explain()
  RDD._check_receiver(self, "explain")
  return require("sinter.diagnostics.explain")(self._node)
end

--- The stages as a Graphviz graph, for `dot -Tsvg`.
---
---     sc:range(1, 9):toDot():match("^%a+") --> "digraph"
---@return string
function RDD:toDot()
  RDD._check_receiver(self, "toDot")
  return require("sinter.diagnostics.dot")(self._node)
end

---@class sinter.RecoveryStage
---@field id integer
---@field kind "ShuffleMap"|"Result"
---@field partitions integer[]
---@field seconds number

---@class sinter.RecoveryPlan
---@field tasks integer
---@field seconds number The earlier duration of those tasks, where it was recorded.
---@field stages sinter.RecoveryStage[] Parents first.

---@param call sinter.Call
---@param node sinter.Node
---@param loss any
---@return sinter.DryRunStage[]
local function list_recovery_stages(call, node, loss)
  loss = call:check_options(loss, { worker = "number", partition = "number" })
  if (loss.worker == nil) == (loss.partition == nil) then
    call:fail("name one loss, as in recoveryPlan{ worker = 1 } or recoveryPlan{ partition = 1 }")
  elseif loss.worker then
    local id = call:check_integer(loss.worker, "the worker", 1, driver.get_parallelism())
    return dry_run.list_needed_stages(node.adapted_node or node, nil, { worker = id - 1 })
  end
  local partition = call:check_integer(loss.partition, "the partition", 1, node.partitions)
  return dry_run.list_needed_stages(node, { partition - 1 }, { target = true })
end

--- What would have to run again for this RDD after losing a worker, or one of its partitions.
---
---     local squares = sc:range(1, 8, 1, 4):map(function(n) return n * n end):cache()
---     squares:count() --> 8
---     squares:recoveryPlan({ partition = 3 }).stages[1].partitions --> { 3 }
---@param loss { worker: integer?, partition: integer? }
---@return sinter.RecoveryPlan
function RDD:recoveryPlan(loss)
  local plan = { tasks = 0, seconds = 0, stages = {} }
  local call = RDD._begin_call(self, "recoveryPlan")
  for index, stage in ipairs(list_recovery_stages(call, self._node, loss)) do
    local partitions = {}
    for position, partition in ipairs(stage.partitions) do
      partitions[position] = partition + 1
    end
    plan.stages[index] = {
      id = stage.id,
      kind = stage.shuffle and "ShuffleMap" or "Result",
      partitions = partitions,
      seconds = stage.seconds,
    }
    plan.tasks, plan.seconds = plan.tasks + #partitions, plan.seconds + stage.seconds
  end
  return plan
end
