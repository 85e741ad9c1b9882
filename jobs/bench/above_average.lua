-- In each month, the sales that were over one and a half times their store's mean.
local sales = sc:csvFile(arg[1])

local means = sc:broadcast(
  sales
    :map(function(sale) return sale.store, sale.amount, 1 end)
    :reduceByKey(function(sum, n, other_sum, m) return sum + other_sum, n + m end)
    :mapValues(function(sum, n) return sum / n end)
    :collectAsMap()
)

local months = sales
  :filter(function(sale) return sale.amount > 1.5 * means.value[sale.store] end)
  :map(function(sale) return tonumber(sale.date:sub(6, 7)) end)
  :countByValue()

for month = 1, 12 do
  print(month, months[month] or 0)
end
