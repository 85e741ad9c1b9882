-- How many edges lead to a node with more edges coming in than their source has.
local function add(a, b) return a + b end

local edges = sc:csvFile(arg[1]):map(function(edge) return edge.source, edge.target end):cache()
local degrees = edges:map(function(_, target) return target, 1 end):reduceByKey(add)

local upward = edges
  :leftOuterJoin(degrees)
  :map(function(_, target, source_degree) return target, source_degree or 0 end)
  :join(degrees)
  :filter(function(_, source_degree, target_degree) return target_degree > source_degree end)

print(upward:count())
