-- 800,000 orders in 24 columns. Quoted cells hold commas, quotes and line ends.
local random = math.random

local NAMES = { "ada", "bo", "carmen", "dmitri", "eun-ji", "farid", "grace", "hiro" }
local STATUSES = { "shipped", "shipped", "open", "returned" }
local NOTES = {
  "",
  "leave at the door",
  '"urgent, call first"',
  '"the 24"" model, in ""slate"""',
  '"gift wrap\nand a card, urgent"',
}

local function one_of(list)
  return list[random(#list)]
end

return function(write, scaled)
  write("id,customer,street,city,status,quantity,price,note")
  for extra = 1, 8 do
    write(",code%d,measure%d", extra, extra)
  end
  for id = 1, scaled(800e3) do
    write('\n%d,"%s%d, %s",', id, one_of(NAMES), random(2000), one_of(NAMES))
    write('"%d High Street, Flat %d",', random(300), random(20))
    local city = random(500)
    write('"City%d, State%d",%s,', city, city % 50, one_of(STATUSES))
    write("%d,%d.%02d,%s", random(9), random(200), random(0, 99), one_of(NOTES))
    for _ = 1, 8 do
      write(',"c%d",%.3f', random(9999), 1000 * random())
    end
  end
  write("\n")
end
