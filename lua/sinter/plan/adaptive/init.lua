--- Changes how joins run once their sizes are known, where that is proved to change no result.
---
--- The lineage that the user built stays as it is. A stage gets adapted copies of its nodes from
--- the join onward. A shuffle keeps its adapted source, so recovery replays the same decisions,
--- until a later job could observe the order of its records.
local broadcast_join = require("sinter.plan.adaptive.broadcast_join")
local candidates = require("sinter.plan.adaptive.candidates")
local core = require("sinter.util.core")
local driver = require("sinter.driver")
local dry_run = require("sinter.driver.dry_run")
local lineage = require("sinter.lineage")
local order_sensitivity = require("sinter.plan.adaptive.order_sensitivity")
local reducer_properties = require("sinter.analysis.reducer_properties")
local skew_join = require("sinter.plan.adaptive.skew_join")

local C = core.C

local adaptive = {}

--- Each join costs a few walks of the whole lineage, so a job adapts at most this many joins.
local MAX_ADAPTED_JOINS = 64

--- The ids of the adapted shuffles whose consumer does not restore the order of its records.
---@type table<integer, true>
local rearranged_shuffles = {}

--- The `lineage.next_timestamp()` at which an adaptation was last reverted, if any has been.
local last_reverted_at

--- By shuffle id, the `lineage.next_timestamp()` at which it was adapted.
---@type table<integer, any>
local adapted_at = {}

--- The kinds of number that reducers have reported in the current run: `nan`, `int64`, `fraction`.
---@type table<string, true>
local operand_kinds = {}

--- The current request, if its last stage has rearranged records. They reach only the action's own
--- reducer, unless they come from a shuffle.
---@type { request?: sinter.JobRequest, has_shuffle?: boolean }
local rearranged = setmetatable({}, { __mode = "v" })

local REARRANGED_OPERANDS = "%s: %s: the values include %s, so the result depends on their order, "
  .. "which adapting a join has changed; filter out NaN and convert the values to one type, or set "
  .. "SINTER_DISABLE=adaptive"

driver.set_report_handler("reducer operands", function(payload, rdd_id)
  local request = rearranged.request
  for kind in (request and rdd_id and not rearranged.has_shuffle and "" or payload):gmatch("%S+") do
    operand_kinds[kind] = true
  end
  local hazard = request
    and reducer_properties.describe_hazard(
      operand_kinds.nan,
      operand_kinds.int64,
      operand_kinds.fraction
    )
  if request and hazard then
    rearranged.request = nil
    error(REARRANGED_OPERANDS:format(request.call_site, request.action, hazard), 0)
  end
end)

--- The planning state of one job.
---@class sinter.Planner
---@field request sinter.JobRequest
---@field graph? sinter.ConsumerGraph Built on first use.
---@field remaining_join_count integer
---@field reader_counts table<integer, integer> The number of stages that read each shuffle, by its
--- id.
local Planner = {}
Planner.__index = Planner

--- Runs each `shuffle` in `dependencies`, and the shuffles that each `parent` needs.
---@param dependencies { shuffle: sinter.Shuffle?, parent: sinter.Node? }[]
function Planner:run_shuffles(dependencies)
  local request, inputs = self.request, {}
  for index, input in ipairs(dependencies) do
    inputs[index] = { kind = input.shuffle and "shuffle" or "all" }
    inputs[index].shuffle, inputs[index].parent = input.shuffle, input.parent
  end
  driver.run({
    node = lineage.create_node({
      operator = "",
      call_site = "",
      partitions = 1,
      dependencies = inputs,
    }),
    shuffles_only = true,
    plan = "",
    action = request.action,
    call_site = request.call_site,
  })
end

---@param node sinter.Node
---@param parent sinter.Node
---@return sinter.Node
local function copy_with_parent(node, parent)
  local plan, blocks = node:get_plan()
  local copy = lineage.create_node({
    id = node.id,
    operator = node.operator,
    call_site = node.call_site,
    partitions = parent.partitions,
    plan = plan,
    blocks = blocks,
    dependencies = { { kind = "one_to_one", parent = parent } },
  })
  if node:name() then
    copy:set_name(node:name() --[[@as string]])
  end
  return copy
end

--- Returns a node that computes the records of `last_node` faster, in different partitions, or nil.
---@param last_node sinter.Node
---@return sinter.Node?
function Planner:adapt_node(last_node)
  local join, downstream_nodes = candidates.find_adaptable_join(last_node)
  if
    not join
    or self.remaining_join_count == 0
    or order_sensitivity.apply_downstream_nodes(downstream_nodes) == "observed"
  then
    return nil
  end
  self.remaining_join_count = self.remaining_join_count - 1
  local node = broadcast_join.convert_join(self, join)
    or skew_join.split_skewed_partitions(self, join)
  for index = node and #downstream_nodes or 0, 1, -1 do
    node = copy_with_parent(downstream_nodes[index], node --[[@as sinter.Node]])
  end
  return node
end

---@return sinter.ConsumerGraph
function Planner:get_graph()
  self.graph = self.graph or order_sensitivity.build_graph(self.request)
  return self.graph
end

---@param planner sinter.Planner
---@param shuffle sinter.Shuffle
local function adapt_map_stage(planner, shuffle)
  local source = shuffle:get_source()
  local join, downstream_nodes = candidates.find_adaptable_join(source)
  if shuffle.pointer.stored ~= nil or not join or planner.remaining_join_count == 0 then
    return
  end
  local graph = planner:get_graph()
  local edge = graph.edges_by_shuffle[shuffle.id]
  local state =
    order_sensitivity.apply_edge(edge, order_sensitivity.apply_downstream_nodes(downstream_nodes))
  local adapted_node = not order_sensitivity.is_observed(graph, edge.consumer, state)
    and planner:adapt_node(source)
  if adapted_node then
    C.shuffle_set_source(shuffle.pointer, adapted_node.pointer)
    adapted_at[shuffle.id] = lineage.next_timestamp()
    rearranged_shuffles[shuffle.id] = state ~= "restored" or nil
  end
end

--- Restores the original source of a shuffle. The timestamp in `changed_at` makes the scheduler
--- drop every block that was computed from it.
---@param edge sinter.ConsumerEdge
local function revert_shuffle(edge)
  local shuffle = assert(edge.shuffle)
  C.shuffle_set_source(shuffle.pointer, edge.parent.pointer)
  last_reverted_at = lineage.next_timestamp()
  shuffle.pointer.changed_at = last_reverted_at
  adapted_at[shuffle.id], rearranged_shuffles[shuffle.id] = nil, nil
end

--- Whether a node that was adapted at `timestamp` reads a shuffle that has been reverted since. Its
--- slices name map tasks that the shuffle no longer has.
---@param adapted_node sinter.Node
---@param timestamp any
---@return boolean
local function is_outdated(adapted_node, timestamp)
  return last_reverted_at ~= nil
    and timestamp < last_reverted_at
    and adapted_node:has_changed_since(timestamp)
end

--- Reverts each earlier adaptation that this job could observe, and each adaptation that depends on
--- a reverted one.
---@param graph sinter.ConsumerGraph
local function revert_adaptations(graph)
  for id, edge in pairs(graph.edges_by_shuffle) do
    local state = rearranged_shuffles[id] and order_sensitivity.apply_edge(edge, "rearranged")
    if state and order_sensitivity.is_observed(graph, edge.consumer, state) then
      revert_shuffle(edge)
    end
  end
  for id, edge in pairs(graph.edges_by_shuffle) do
    if adapted_at[id] and is_outdated(edge.shuffle:get_source(), adapted_at[id]) then
      revert_shuffle(edge)
    end
  end
end

--- Runs the job's pending aggregations, if it reads an adapted shuffle. If a reducer then met a NaN
--- or a 64-bit integer, for which its proof does not hold, reverts every adaptation that the job
--- reads.
---@param planner sinter.Planner
---@param stages { shuffle: sinter.Shuffle? }[]
---@return boolean is_rearranged Whether the job still reads a rearranged shuffle.
local function verify_reducers(planner, stages)
  local adapted_edges, pending, is_rearranged = {}, {}, false
  for id, edge in pairs(next(adapted_at) and planner:get_graph().edges_by_shuffle or {}) do
    adapted_edges[#adapted_edges + 1] = adapted_at[id] and edge or nil
    is_rearranged = is_rearranged or rearranged_shuffles[id] == true
  end
  for _, stage in ipairs(adapted_edges[1] and stages or {}) do
    local shuffle = stage.shuffle
    pending[#pending + 1] = shuffle and shuffle.pointer.map_side_combine and { shuffle = shuffle }
      or nil
  end
  if pending[1] then
    planner:run_shuffles(pending)
  end
  local has_hazard = operand_kinds.nan or operand_kinds.int64
  operand_kinds = {}
  if not (has_hazard and adapted_edges[1]) then
    return is_rearranged
  end
  for _, edge in ipairs(adapted_edges) do
    revert_shuffle(edge)
  end
  planner.request.node.adapted_node = nil
  return false
end

---@param request sinter.JobRequest
---@return boolean
local function can_adapt_result_stage(request)
  local join, downstream_nodes = candidates.find_adaptable_join(request.node)
  return join ~= nil
    and not order_sensitivity.is_observed_by_action(
      request,
      order_sensitivity.apply_downstream_nodes(downstream_nodes)
    )
end

--- Runs the shuffles whose sizes it needs, and returns the node on which to run `request`. An
--- adapted node is also stored in `request.node.adapted_node`, for the next action and for
--- `explain`.
---@param request sinter.JobRequest
---@return sinter.Node
function adaptive.plan_request(request)
  local target = request.node
  rearranged.request, operand_kinds = nil, {}
  local planner = setmetatable(
    { request = request, remaining_join_count = MAX_ADAPTED_JOINS, reader_counts = {} },
    Planner
  )
  if last_reverted_at or next(rearranged_shuffles) then
    revert_adaptations(planner:get_graph())
  end
  local can_adapt_result = can_adapt_result_stage(request)
  if
    target.adapted_node
    and (not can_adapt_result or is_outdated(target.adapted_node, target.adapted_at))
  then
    target.adapted_node = nil
  end

  local stages = dry_run.list_needed_stages(target.adapted_node or target, request.partitions)
  for _, stage in ipairs(stages) do
    planner.reader_counts[stage.id] = stage.reader_count
  end
  for _, stage in ipairs(stages) do
    if stage.shuffle then
      adapt_map_stage(planner, stage.shuffle)
    elseif can_adapt_result and not target.adapted_node then
      target.adapted_node, target.adapted_at = planner:adapt_node(target), lineage.next_timestamp()
    end
  end
  local is_rearranged = verify_reducers(planner, stages)
  rearranged.has_shuffle = is_rearranged
  rearranged.request = (is_rearranged or target.adapted_node) and request or nil
  return target.adapted_node or target
end

return adaptive
