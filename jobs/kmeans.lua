-- k-means on points in a plane. The points are cached, and each iteration broadcasts the centres.
--
--   sinter jobs/kmeans.lua [CSV WITH x AND y] [CLUSTERS] [ITERATIONS]
local path = arg[1] or arg[0]:gsub("[^/]*$", "data/points.csv", 1)
local clusters, rounds = tonumber(arg[2] or 3), tonumber(arg[3] or 10)

local points = sc:csvFile(path):map(function(point) return point.x, point.y end):cache()
local centres = points:take(clusters)

local function nearest(candidates, x, y)
  local best, least = 1, math.huge
  for i, centre in ipairs(candidates) do
    local distance = (centre[1] - x) ^ 2 + (centre[2] - y) ^ 2
    if distance < least then
      best, least = i, distance
    end
  end
  return best
end

for _ = 1, rounds do
  local shared = sc:broadcast(centres)
  local means = points
    :map(function(x, y) return nearest(shared.value, x, y), x, y, 1 end)
    :reduceByKey(function(x1, y1, n1, x2, y2, n2) return x1 + x2, y1 + y2, n1 + n2 end)
    :mapValues(function(x, y, n) return x / n, y / n end)
  for cluster, mean in pairs(means:collectAsMap()) do
    centres[cluster] = mean
  end
end

for cluster, centre in ipairs(centres) do
  print(("cluster %d: %.2f, %.2f"):format(cluster, centre[1], centre[2]))
end
