-- 2M points of 8 numbers, around 10 centres.
local CENTRES, DIMENSIONS = 10, 8

return function(write, scaled)
  local coordinates = {}
  for index = 1, CENTRES * DIMENSIONS do
    coordinates[index] = 20 + 60 * math.random()
  end
  write("x1,x2,x3,x4,x5,x6,x7,x8\n")
  for _ = 1, scaled(2e6) do
    local centre = math.random(0, CENTRES - 1) * DIMENSIONS
    for i = 1, DIMENSIONS do
      local offset = 20 * (math.random() - math.random())
      write("%.4f%s", coordinates[centre + i] + offset, i == DIMENSIONS and "\n" or ",")
    end
  end
end
