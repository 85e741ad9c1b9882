--- Runs the jobs that defining an RDD defers to the first action. A module that marks a node or a
--- partitioner as pending first registers the function that resolves it.
local Call = require("sinter.rdd.call")
local builder = require("sinter.rdd.builder")

local deferred_jobs = {}

--- By `kind`: see `deferred_jobs.register`.
---@type table<string, function>
local resolvers = {}

--- Sets the function that resolves pending items of one `kind`:
---
--- - an operator's name: `resolve(call, rdd)` completes the plan of a node with that operator;
--- - "checkpoint": `resolve(rdd)` writes a requested checkpoint;
--- - "partitioner": `resolve(handle)` computes the bounds of a range partitioner.
---@param kind string
---@param resolve function
function deferred_jobs.register(kind, resolve)
  resolvers[kind] = resolve
end

---@param node sinter.Node
local function resolve_node(node)
  local call, rdd = Call.new(node.operator, node.call_site), builder.get_rdd(node)
  if node:is_pending("plan") then
    resolvers[node.operator](call, rdd)
    node:set_pending("plan", false)
  end
  if node:is_pending("checkpoint") then
    resolvers.checkpoint(rdd)
  end
end

--- `pending` lists parents first, so the jobs that this runs have no pending input themselves.
---@param pending (sinter.Node|sinter.PartitionerHandle)[]
function deferred_jobs.run(pending)
  for _, item in ipairs(pending) do
    if item.operator then
      resolve_node(item --[[@as sinter.Node]])
    else
      resolvers.partitioner(item)
    end
  end
end

return deferred_jobs
