-- Sums generated pairs by key, where each key comes only a few times. Prints how many there are.
local pair_count, key_count = tonumber(arg[1]), tonumber(arg[2])

local sums = sc:range(1, pair_count)
  :map(function(i) return i * 1000003 % key_count, 1 end)
  :reduceByKey(function(a, b) return a + b end)

print(sums:count())
