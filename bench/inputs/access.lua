-- 1.5M lines of a web server's log. One in a thousand is something else.
local random = math.random

local METHODS = { "GET", "GET", "GET", "POST" }
local STATUSES = { 200, 200, 200, 200, 200, 301, 404, 500 }

return function(write, scaled)
  for _ = 1, scaled(1.5e6) do
    if random(1000) == 1 then
      write("worker %d restarted\n", random(16))
    else
      write("10.%d.%d.%d - - ", random(0, 3), random(0, 255), random(0, 255))
      write("[%02d/Mar/2026:%02d:%02d:", random(28), random(0, 23), random(0, 59))
      write('%02d +0000] "%s ', random(0, 59), METHODS[random(#METHODS)])
      write('/section%d/page%d.html HTTP/1.1" ', random(20), random(500))
      write('%d %d "-" "Mozilla/5.0 (X11; Linux)"\n', STATUSES[random(#STATUSES)], random(50e3))
    end
  end
end
