-- The takings of each store with tax, written as in PySpark: every record is one list.
local totals = sc:csvFile(arg[1])
  :map(function(sale) return { sale.store, sale.amount } end)
  :filter(function(pair) return pair[2] > 20 end)
  :map(function(pair) return { pair[1], pair[2] * 1.2 } end)
  :reduceByKey(function(a, b) return a + b end)

for _, total in ipairs(totals:sortByKey():collect()) do
  print(total[1], total[2])
end
