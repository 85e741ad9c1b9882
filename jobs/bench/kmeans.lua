-- Ten iterations of k-means on points of 8 numbers, starting from the first ten. Prints the
-- centres.
local CENTRES, DIMENSIONS = 10, 8

local points = sc:csvFile(arg[1])
  :map(function(p) return { p.x1, p.x2, p.x3, p.x4, p.x5, p.x6, p.x7, p.x8 } end)
  :cache()

local function nearest(centres, point)
  local best, least = 1, math.huge
  for index = 1, #centres do
    local centre, distance = centres[index], 0
    for i = 1, DIMENSIONS do
      distance = distance + (point[i] - centre[i]) ^ 2
    end
    if distance < least then
      best, least = index, distance
    end
  end
  return best
end

-- A total holds the sum of each coordinate, and then the number of points.
local function add_point(total, point)
  for i = 1, DIMENSIONS do
    total[i] = total[i] + point[i]
  end
  total[DIMENSIONS + 1] = total[DIMENSIONS + 1] + 1
  return total
end

local function add_totals(total, other)
  for i = 1, DIMENSIONS + 1 do
    total[i] = total[i] + other[i]
  end
  return total
end

local centres = points:take(CENTRES)
for _ = 1, 10 do
  local shared = sc:broadcast(centres)
  local totals = points
    :keyBy(function(point) return nearest(shared.value, point) end)
    :aggregateByKey({ 0, 0, 0, 0, 0, 0, 0, 0, 0 }, add_point, add_totals)
    :collectAsMap()
  for index, total in pairs(totals) do
    for i = 1, DIMENSIONS do
      centres[index][i] = total[i] / total[DIMENSIONS + 1]
    end
  end
end

for _, centre in ipairs(centres) do
  print(unpack(centre))
end
