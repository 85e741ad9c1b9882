-- Arithmetic on a range, with no shuffle.
local sum = sc:range(1, tonumber(arg[1]))
  :map(function(x) return x * 3 + 1 end)
  :filter(function(x) return x % 7 ~= 0 end)
  :map(function(x) return x % 1000 end)
  :sum()

print(("%.0f"):format(sum))
