-- PageRank. The links are partitioned once and cached, so each iteration shuffles only the shares
-- of rank. A checkpoint every few iterations keeps the lineage, and so any recovery, short.
--
--   sinter jobs/pagerank.lua [CSV WITH source AND target] [ITERATIONS] [DIRECTORY FOR CHECKPOINTS]
local path = arg[1] or arg[0]:gsub("[^/]*$", "data/links.csv", 1)
local rounds = tonumber(arg[2] or 10)
local directory = arg[3]
if directory then
  sc:setCheckpointDir(directory)
end

local links = sc:csvFile(path)
  :map(function(link) return link.source, link.target end)
  :groupByKey()
  :cache()

local function share(emit, page, targets, rank)
  emit(page, 0) -- a page that nothing links to keeps a rank too
  for i = 1, #targets do
    emit(targets[i], rank / #targets)
  end
end

local ranks = links:mapValues(function() return 1 end)
for round = 1, rounds do
  ranks = links
    :join(ranks)
    :mapMulti(share)
    :reduceByKey(function(a, b) return a + b end, links:partitioner())
    :mapValues(function(received) return 0.15 + 0.85 * received end)
  if round % 5 == 0 then
    ranks = directory and ranks:checkpoint() or ranks:localCheckpoint()
  end
end

ranks:sortBy(function(_, rank) return rank end, false):show(5)
