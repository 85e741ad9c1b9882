-- How many stores were open on each day.
local open_stores = sc:csvFile(arg[1])
  :map(function(sale) return sale.date, sale.store end)
  :distinct()
  :countByKey()

for _, day in ipairs(sc:pairs(open_stores):collect()) do
  print(day[1], day[2])
end
