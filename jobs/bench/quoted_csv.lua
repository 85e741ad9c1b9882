-- The value of the urgent orders that were shipped to each city.
local function is_urgent(order) return order.note ~= nil and order.note:find("urgent", 1, true) end

local cities = sc:csvFile(arg[1])
  :filter(function(order) return order.status == "shipped" and is_urgent(order) end)
  :map(function(order) return order.city, order.quantity * order.price end)
  :reduceByKey(function(a, b) return a + b end)

for _, city in ipairs(cities:sortByKey():collect()) do
  print(city[1], city[2])
end
