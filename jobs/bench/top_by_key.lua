-- The three largest sales of each day.
local ranks = require("sinter.ranks")

local amounts = sc:csvFile(arg[1]):map(function(sale) return sale.date, sale.amount end)

for _, day in ipairs(ranks.topByKey(amounts, 3):sortByKey():collect()) do
  print(day[1], unpack(day[2]))
end
