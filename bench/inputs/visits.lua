-- 3M visits to 300,000 pages with addresses of about 90 bytes. Robots, as visitor 0, make half.
local random = math.random

return function(write, scaled)
  local pages, visitors = scaled(300e3), scaled(1e6)
  write("url,visitor,millis\n")
  for _ = 1, scaled(3e6) do
    local page = math.floor(pages * random() ^ 2)
    write("https://shop.example.com/catalogue/department-%d/", page % 40)
    write("products/item-%d?campaign=spring&slot=%d,", page, page % 7)
    write("%d,%d\n", random(2) == 1 and 0 or random(visitors), random(5000))
  end
end
