-- The five best months that any store had.
local function add(a, b) return a + b end

local best = sc:csvFile(arg[1])
  :map(function(sale) return { sale.store, sale.date:sub(1, 7) }, sale.amount end)
  :reduceByKey(add)
  :sortBy(function(_, total) return total end, false)
  :take(5)

for _, month in ipairs(best) do
  print(month[1][1], month[1][2], month[2])
end
