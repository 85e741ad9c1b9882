-- 1,000 expenses, at any scale.
local random = math.random

return function(write)
  write("team,month,cost\n")
  for _ = 1, 1000 do
    write("team%d,2026-%02d,%d.%02d\n", random(12), random(12), random(0, 499), random(0, 99))
  end
end
