-- Each store's takings from sales of over 100.
local totals = sc:csvFile(arg[1])
  :filter(function(sale) return sale.amount > 100 end)
  :map(function(sale) return sale.store, sale.amount end)
  :reduceByKey(function(a, b) return a + b end)
  :collect()

table.sort(totals, function(a, b) return a[1] < b[1] end)
for _, total in ipairs(totals) do
  print(total[1], total[2])
end
