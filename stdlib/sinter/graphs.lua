--- Algorithms on a graph that is an RDD of edges: records of a source and a target.
local sinter = require("sinter")

local graphs = {}

local function add(a, b)
  return a + b
end

local function get_minimum(a, b)
  if sinter.compare(b, a) < 0 then
    return b
  end
  return a
end

--- Returns a record of each node and the list of its successors.
---@param edges sinter.RDD
---@return sinter.RDD
local function build_adjacency_lists(edges)
  local directed_edges = edges:mapMulti(function(emit, source, target)
    if target == nil then
      source, target = source[1], source[2]
    end
    emit(source, target)
    emit(target, false) -- also lists nodes with no outgoing edges
  end)
  return directed_edges:groupByKey():mapValues(function(neighbours)
    local targets = {}
    for _, target in ipairs(neighbours) do
      targets[#targets + 1] = target or nil
    end
    return targets
  end)
end

---@class sinter.PageRankOptions
---@field rounds? integer 20 by default.
---@field damping? number 0.85 by default.
---@field checkpointEvery? integer Checkpoint interval in iterations. Needs `sc:setCheckpointDir`.

local OPTIONS = { rounds = true, damping = true, checkpointEvery = true }

---@param options table
local function check_options(options)
  for name, value in pairs(options) do
    if not OPTIONS[name] then
      local hint = "the options are rounds, damping and checkpointEvery"
      error(("there is no option '%s'; %s"):format(tostring(name), hint), 3)
    elseif type(value) ~= "number" then
      error(("the option %s must be a number"):format(name), 3)
    end
  end
end

--- Each node and its PageRank. The ranks sum to 1: the rank of a node with no outgoing edges is
--- distributed over all nodes.
---
---     local cycle = sc:parallelize({ { "a", "b" }, { "b", "a" } })
---     require("sinter.graphs").pageRank(cycle):collectAsMap() --> { a = 0.5, b = 0.5 }
---@param edges sinter.RDD
---@param options? sinter.PageRankOptions `rounds` (20), `damping` (0.85) and `checkpointEvery`.
---@return sinter.RDD
function graphs.pageRank(edges, options)
  options = options or {}
  check_options(options)
  if edges:getNumPartitions() == 0 then
    return edges
  end
  local damping, links = options.damping or 0.85, build_adjacency_lists(edges):cache()
  local count, partitioner = links:count(), links:partitioner()
  local ranks = links:mapValues(function()
    return 1 / count
  end)
  for iteration = 1, options.rounds or 20 do
    local contributions = links:join(ranks):mapMulti(function(emit, node, targets, rank)
      emit(node, 0)
      for i = 1, #targets do
        emit(targets[i], damping * rank / #targets)
      end
    end)
    contributions = contributions:reduceByKey(add, partitioner)
    local base_rank = (1 - contributions:values():sum()) / count
    ranks = contributions:mapValues(function(rank)
      return rank + base_rank
    end)
    if options.checkpointEvery and iteration % options.checkpointEvery == 0 then
      ranks:checkpoint()
    end
  end
  return ranks
end

--- One large-star or small-star step: links neighbours of each node to the minimum of the node and
--- its neighbours.
---@param edges sinter.RDD From the greater node to the lesser.
---@param is_large_star boolean If true, relinks the greater neighbours; otherwise the lesser
--- neighbours and the node.
---@param changes sinter.Accumulator
---@return sinter.RDD
local function run_star_step(edges, is_large_star, changes)
  local directed_edges = not is_large_star and edges
    or edges:mapMulti(function(emit, greater, lesser)
      emit(greater, lesser)
      emit(lesser, greater)
    end)
  local relinked = directed_edges
    :join(directed_edges:reduceByKey(get_minimum))
    :mapMulti(function(emit, node, other, min_neighbour)
      local root = get_minimum(node, min_neighbour)
      if is_large_star and sinter.compare(other, node) < 0 then
        return
      elseif sinter.compare(other, root) == 0 then
        emit(node, root)
        return
      elseif sinter.compare(node, root) ~= 0 then
        changes:add(1)
      end
      emit(other, root)
    end)
  return relinked:distinct()
end

--- Each node, and the minimum node of its component, treating edges as undirected. It alternates
--- large-star and small-star steps, so even a long path takes few iterations.
---
---     local edges = sc:parallelize({ { 3, 2 }, { 2, 1 }, { 5, 4 } })
---     require("sinter.graphs").connectedComponents(edges):collectAsMap() --> { 1, 1, 1, 4, 4 }
---@param edges sinter.RDD
---@return sinter.RDD
function graphs.connectedComponents(edges)
  edges = edges:mapValues(function(target)
    return target
  end)
  local stars = edges:filterMap(function(a, b)
    local order = sinter.compare(a, b)
    if order < 0 then
      return b, a
    end
    return order > 0 and a, b
  end)
  repeat
    local changes = sinter.context():accumulator(0)
    stars = run_star_step(run_star_step(stars, true, changes), false, changes)
    stars:count()
  until changes.value == 0
  local self_edges = edges:mapMulti(function(emit, a, b)
    emit(a, a)
    emit(b, b)
  end)
  return stars:union(self_edges):reduceByKey(get_minimum)
end

return graphs
