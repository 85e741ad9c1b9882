-- Ten iterations of PageRank. Prints how many pages have a rank, their total and the highest.
local links = sc:csvFile(arg[1])
  :map(function(edge) return edge.source, edge.target end)
  :groupByKey()
  :cache()

local function share_rank(emit, _, targets, rank)
  local share = rank / #targets
  for i = 1, #targets do
    emit(targets[i], share)
  end
end

local ranks = links:mapValues(function() return 1 end)
for _ = 1, 10 do
  ranks = links
    :join(ranks)
    :mapMulti(share_rank)
    :reduceByKey(function(a, b) return a + b end, links:partitioner())
    :mapValues(function(sum) return 0.15 + 0.85 * sum end)
end

local stats = ranks:values():stats()
print(stats.count, stats.sum, stats.max)
