-- 10M sales in 1,000 stores, of amounts up to 500.
local random = math.random

return function(write, scaled)
  write("store,sku,amount,date\n")
  for _ = 1, scaled(10e6) do
    write("store%d,sku%d,%d.%02d,", random(1000), random(99999), random(0, 499), random(0, 99))
    write("2026-%02d-%02d\n", random(12), random(28))
  end
end
