-- Many jobs of two stages each, on 100 numbers.
local numbers = {}
for i = 1, 100 do
  numbers[i] = i
end

local total = 0
for job = 1, tonumber(arg[1]) do
  local sums = sc:parallelize(numbers, 4)
    :map(function(x) return x % 10, x * job end)
    :reduceByKey(function(a, b) return a + b end)
  total = total + sums:values():sum()
end
print(total)
