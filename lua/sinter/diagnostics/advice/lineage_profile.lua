--- The input of the advice rules: a lineage graph and the metrics of the stages that computed it.
--- Joins appear in their adapted form, so that no advice repeats an optimization of the engine.
local driver = require("sinter.driver")
local history = require("sinter.driver.history")
local labels = require("sinter.diagnostics.labels")
local lineage_steps = require("sinter.lineage.steps")
local serializer = require("sinter.serializer")

--- A shuffle with its input and output RDDs in the script's lineage.
---@class sinter.Exchange
---@field input sinter.Node
---@field reader sinter.Node
---@field shuffle sinter.Shuffle

--- One execution of a stage in a job.
---@class sinter.StageRun
---@field metrics any The `stage_metrics`.
---@field job any The `job_metrics`.
---@field seconds number

---@class sinter.LineageProfile
---@field target sinter.Node
---@field worker_count integer
---@field nodes sinter.Node[] Parents first.
---@field by_id table<integer, sinter.Node>
---@field readers table<integer, sinter.Node[]> The children of each node, by node id.
---@field exchanges sinter.Exchange[]
---@field runs sinter.StageRun[] The runs of all lineages, oldest first.
---@field latest_runs table<integer, sinter.StageRun> By stage id.
local LineageProfile = {}
LineageProfile.__index = LineageProfile

--- A larger plan is mostly captured data, and too slow to deserialize for advice.
local MAX_PLAN_BYTES = 2 ^ 20

---@param node sinter.Node
function LineageProfile:add_node(node)
  table.insert(self.nodes, node)
  self.by_id[node.id] = node
  for _, input in ipairs(node:dependencies()) do
    local parent = assert(input.parent)
    self.readers[parent.id] = self.readers[parent.id] or {}
    table.insert(self.readers[parent.id], node)
    if input.shuffle then
      table.insert(self.exchanges, { input = parent, reader = node, shuffle = input.shuffle })
    end
  end
end

---@param job any
function LineageProfile:add_job(job)
  for _, metrics in history.iterate_array(job.stages, job.stage_count) do
    if metrics.succeeded_count > 0 then
      local run = { metrics = metrics, job = job, seconds = metrics.ended - metrics.started }
      table.insert(self.runs, run)
      self.latest_runs[metrics.id] = run
    end
  end
end

--- Profiles the lineage of `target`. The metrics are valid until the next job.
---@param target sinter.Node
---@return sinter.LineageProfile
function LineageProfile.new(target)
  local self = setmetatable({
    target = target.adapted_node or target,
    worker_count = driver.get_parallelism(),
    nodes = {},
    by_id = {},
    readers = {},
    exchanges = {},
    runs = {},
    latest_runs = {},
  }, LineageProfile)
  for _, ancestor in ipairs(self.target:find_ancestors()) do
    if ancestor.operator then
      self:add_node(ancestor --[[@as sinter.Node]])
    end
  end
  for _, job in history.iterate_jobs() do
    self:add_job(job)
  end
  return self
end

--- Returns the duration of the map stage of `shuffle`, or 0 if there is no recorded run.
---@param shuffle sinter.Shuffle
---@return number
function LineageProfile:get_map_stage_seconds(shuffle)
  return self.latest_runs[shuffle.id] and self.latest_runs[shuffle.id].seconds or 0
end

--- Returns the latest run of each stage of the lineage, with the node that reads its shuffle
--- output, if any. The last entry is the latest run that computed the target.
---@return { run: sinter.StageRun, reader: sinter.Node? }[]
function LineageProfile:list_stages()
  local stages = {}
  for _, exchange in ipairs(self.exchanges) do
    local run = self.latest_runs[exchange.shuffle.id]
    stages[#stages + 1] = run and { run = run, reader = exchange.reader }
  end
  for index = #self.runs, 1, -1 do
    for node in self:iterate_computed_nodes(self.runs[index]) do
      if node.id == self.target.id then
        stages[#stages + 1] = { run = self.runs[index] }
        return stages
      end
    end
  end
  return stages
end

--- Iterates over the lineage's nodes that `run` computed, each with its `operator_metrics`.
---@param run sinter.StageRun
---@return fun(): sinter.Node?, any
function LineageProfile:iterate_computed_nodes(run)
  local metrics, index = run.metrics, 0
  return function()
    while index < metrics.operator_count do
      local operator = metrics.operators[index]
      index = index + 1
      if self.by_id[operator.rdd_id] and not operator.is_cached then
        return self.by_id[operator.rdd_id], operator
      end
    end
  end
end

--- Returns a copy of the user function that `node` calls per record, or nil if there is none or the
--- plan exceeds `MAX_PLAN_BYTES`.
---@param node sinter.Node
---@return function?
function LineageProfile.get_user_function(node)
  if
    not lineage_steps.get_properties(node.operator).calls_closure
    or node.pointer.plan.bytes.size > MAX_PLAN_BYTES
  then
    return nil
  end
  local step = serializer.inspect((node:get_plan())).steps[1]
  local f = step and step.f
  return type(f) == "function" and not debug.getinfo(f, "S").source:find("^@sinter/") and f or nil
end

--- Returns true if `node` calls a function per record. A checkpointed node does not.
---@param node sinter.Node
---@return boolean
function LineageProfile.calls_function(node)
  return lineage_steps.get_properties(node.operator).calls_closure
      and node.pointer.dependency_count > 0
    or false
end

--- Returns a phrase such as "the map at job.lua:3".
---@param node sinter.Node
---@return string
function LineageProfile.describe_node(node)
  return "the " .. labels.format_node(node)
end

return LineageProfile
