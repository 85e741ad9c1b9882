-- Large sales, summed by store.
--
--   sinter jobs/sales.lua [CSV FILES WITH store AND amount]
local paths = arg[1] and { unpack(arg) } or arg[0]:gsub("[^/]*$", "data/sales.csv", 1)

local totals = sc:csvFile(paths)
  :filter(function(sale) return sale.amount and sale.amount > 100 end)
  :map(function(sale) return sale.store, sale.amount end)
  :reduceByKey(function(a, b) return a + b end)

totals:sortBy(function(_, total) return total end, false):show(10)
