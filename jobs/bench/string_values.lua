-- Finds the day on which each product was first sold, and counts the products of each such day.
local first_sold = sc:csvFile(arg[1])
  :map(function(sale) return sale.sku, sale.date end)
  :reduceByKey(function(a, b) return a < b and a or b end)

local launches = first_sold:values():countByValue()
for _, day in ipairs(sc:pairs(launches):collect()) do
  print(day[1], day[2])
end
