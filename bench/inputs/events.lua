-- 10M events of 1M users, in no order, over one day.
local random = math.random

return function(write, scaled)
  local users = scaled(1e6)
  write("user,time,amount\n")
  for _ = 1, scaled(10e6) do
    write(
      "%d,%d,%d.%02d\n",
      random(users),
      1767225600 + random(86400),
      random(0, 99),
      random(0, 99)
    )
  end
end
