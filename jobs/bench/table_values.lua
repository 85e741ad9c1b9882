-- Each store's number of sales, mean sale and largest sale.
local stores = sc:csvFile(arg[1])
  :map(function(sale) return sale.store, { count = 1, sum = sale.amount, max = sale.amount } end)
  :reduceByKey(function(a, b)
    local max = math.max(a.max, b.max)
    return { count = a.count + b.count, sum = a.sum + b.sum, max = max }
  end)

for _, store in ipairs(stores:sortByKey():collect()) do
  local metrics = store[2]
  print(store[1], metrics.count, metrics.sum / metrics.count, metrics.max)
end
