-- Counts orders by their customers' initials. The function that gsub gets is made on each call,
-- which LuaJIT does not compile.
local counts = sc:csvFile(arg[1])
  :map(function(order)
    local initials = order.customer:gsub("(%l)%S*%s*", function(letter) return letter:upper() end)
    return initials, order.quantity
  end)
  :reduceByKey(function(a, b) return a + b end)

for _, initials in ipairs(counts:sortByKey():collect()) do
  print(initials[1], initials[2])
end
