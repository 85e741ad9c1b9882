--- Decides whether a job can observe that an adapted join gives its records in another order and
--- in other partitions.
---
--- That property is carried from the join through every step, shuffle and node that reads it. Each
--- must be proved to give the same multiset of records from any arrangement of its input. A path
--- ends at an action that ignores the arrangement, or at an aggregation that sorts its keys.
local candidates = require("sinter.plan.adaptive.candidates")
local function_summary = require("sinter.analysis.function_summary")
local lineage_steps = require("sinter.lineage.steps")
local purity = require("sinter.analysis.purity")
local reducer_properties = require("sinter.analysis.reducer_properties")
local string_set = require("sinter.util.string_set")
local serializer = require("sinter.serializer")

local order_sensitivity = {}

--- Actions whose steps are built in and commutative.
local COMMUTATIVE_ACTIONS = string_set([[
  count countByKey countByValue countApproxDistinct sum mean stats variance stdev histogram
]])

--- Actions whose driver side ignores the arrangement, provided that their steps do.
local MERGING_ACTIONS = string_set("reduce reduceByKeyLocally min max top takeOrdered")

local UNORDERED_SOURCES = string_set("join broadcastJoin cartesian")

--- The dependencies that read every partition of their parent.
local COMPLETE_DEPENDENCIES = string_set("one_to_one range coalesce cartesian all shuffle")

--- The state of rearranged records at one point of a plan:
---
--- - `rearranged`: nothing has observed the arrangement yet.
--- - `aliased`: likewise, but records may hold a table that a closure captures. A closure that
---   changes that table would carry state between records.
--- - `restored`: the arrangement is that of the unadapted plan again.
--- - `observed`: a result may depend on the arrangement.
---@alias sinter.OrderState "rearranged"|"aliased"|"restored"|"observed"

---@param state sinter.OrderState
---@return boolean
local function is_final(state)
  return state == "restored" or state == "observed"
end

---@param step table
---@param state sinter.OrderState
---@return sinter.OrderState
local function apply_step(step, state)
  local properties = lineage_steps.get_properties(step.op)
  if properties.is_per_record and not properties.calls_closure then
    return state
  elseif step.op == "sort" then
    local truncates_ties = step.limit and not step.key_is_record
    return step.has_unique_keys and "restored" or truncates_ties and "observed" or state
  elseif
    not step.f or state == "aliased" and function_summary.summarize(step.f).mutates_without_emit
  then
    return "observed"
  elseif properties.is_reduction then
    -- The map side's step, which comes first on the path, covers the merging of its own output.
    return (step.merges_partials or reducer_properties.is_commutative(step)) and state or "observed"
  elseif
    properties.calls_closure
    and not properties.has_side_effects
    and purity.is_stateless(step.f, step.op == "mapMulti")
  then
    return function_summary.summarize(step.f).stateful and "aliased" or state
  end
  return "observed"
end

---@param encoded_plan string
---@param state sinter.OrderState
---@return sinter.OrderState
local function apply_plan(encoded_plan, state)
  if is_final(state) then
    return state
  end
  local plan = serializer.inspect(encoded_plan)
  if plan.source and not UNORDERED_SOURCES[plan.source.op] then
    return "observed"
  end
  for _, step in ipairs(plan.steps) do
    state = is_final(state) and state or apply_step(step, state)
  end
  return state
end

---@param shuffle sinter.Shuffle
---@param state sinter.OrderState
---@return sinter.OrderState
local function apply_shuffle(shuffle, state)
  local partitioner = shuffle:partitioner()
  local custom_plan = partitioner and partitioner.kind == "custom" and partitioner:get_plan()
  if custom_plan and not purity.is_stateless(serializer.inspect(custom_plan).f) then
    return "observed"
  end
  state = apply_plan(shuffle:get_plan(), state)
  return state == "aliased" and "rearranged" or state -- a shuffle copies its records
end

--- The state after the per-record operators that follow a join.
---@param downstream_nodes sinter.Node[] In reverse order.
---@return sinter.OrderState
function order_sensitivity.apply_downstream_nodes(downstream_nodes)
  local state = "rearranged"
  for index = #downstream_nodes, 1, -1 do
    state = apply_plan(downstream_nodes[index]:get_plan(), state)
  end
  return state
end

--- Whether an action observes the arrangement of its node's records.
---@param request sinter.JobRequest
---@param state sinter.OrderState
---@return boolean
function order_sensitivity.is_observed_by_action(request, state)
  if request.partitions or state == "observed" then
    return true
  elseif MERGING_ACTIONS[request.action] then
    return apply_plan(request.plan, state) == "observed"
  end
  return not COMMUTATIVE_ACTIONS[request.action]
end

--- A dependency in the unadapted lineage, with the node that it belongs to.
---@class sinter.ConsumerEdge: sinter.Dependency
---@field consumer sinter.Node

--- One job's lineage, indexed from parents to children.
---@class sinter.ConsumerGraph
---@field request sinter.JobRequest
---@field edges_by_parent table<sinter.Node, sinter.ConsumerEdge[]>
---@field edges_by_shuffle table<integer, sinter.ConsumerEdge> By shuffle id.

---@param request sinter.JobRequest
---@return sinter.ConsumerGraph
function order_sensitivity.build_graph(request)
  local by_parent, by_shuffle, nodes = { [request.node] = {} }, {}, { request.node }
  for _, node in ipairs(nodes) do
    for _, edge in ipairs(node:dependencies()) do
      ---@cast edge sinter.ConsumerEdge
      edge.consumer = node
      if not by_parent[edge.parent] then
        by_parent[edge.parent], nodes[#nodes + 1] = {}, edge.parent
      end
      table.insert(by_parent[edge.parent], edge)
      if edge.shuffle then
        by_shuffle[edge.shuffle.id] = edge
      end
    end
  end
  return { request = request, edges_by_parent = by_parent, edges_by_shuffle = by_shuffle }
end

--- The state of the output of an edge's consumer.
---@param edge sinter.ConsumerEdge
---@param state sinter.OrderState The state of the output of `edge.parent`.
---@return sinter.OrderState
function order_sensitivity.apply_edge(edge, state)
  if not COMPLETE_DEPENDENCIES[edge.kind] then
    return "observed"
  end
  return apply_plan(
    edge.consumer:get_plan(),
    edge.shuffle and apply_shuffle(edge.shuffle, state) or state
  )
end

--- Whether anything from `node` to the action observes the arrangement of the node's records.
--- A persisted node does, since any later job may read its blocks.
---@param graph sinter.ConsumerGraph
---@param node sinter.Node
---@param state sinter.OrderState
---@return boolean
function order_sensitivity.is_observed(graph, node, state)
  local pending, visited = { { node, state } }, { rearranged = {}, aliased = {} }
  while #pending > 0 do
    node, state = unpack(table.remove(pending))
    if state == "observed" then
      return true
    elseif state ~= "restored" and not visited[state][node] then
      visited[state][node] = true
      local is_target = node == graph.request.node
      if
        candidates.is_persisted(node)
        or is_target and order_sensitivity.is_observed_by_action(graph.request, state)
      then
        return true
      end
      for _, edge in ipairs(graph.edges_by_parent[node]) do
        pending[#pending + 1] = { edge.consumer, order_sensitivity.apply_edge(edge, state) }
      end
    end
  end
  return false
end

return order_sensitivity
