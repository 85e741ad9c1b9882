-- sales.lua with nothing but stock Lua.
local totals = sc:textFile(arg[1])
  :map(function(line)
    local store, amount = line:match("^([^,]*),[^,]*,([^,]*)")
    return store, tonumber(amount)
  end)
  :filter(function(_, amount) return amount and amount > 100 end)
  :reduceByKey(function(a, b) return a + b end)
  :collect()

table.sort(totals, function(a, b) return a[1] < b[1] end)
for _, total in ipairs(totals) do
  print(total[1], total[2])
end
