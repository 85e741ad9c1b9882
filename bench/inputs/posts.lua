-- 800,000 posts as nested JSON, one a line.
local random = math.random

local TEXTS = {
  "Nothing much to report today",
  'She said \\"wait\\" and so we waited\\nfor an hour',
  "Caf\\u00e9 by the river, then the long way home through the park",
}

return function(write, scaled)
  for id = 1, scaled(800e3) do
    local user = random(50e3)
    write('{"id":%d,"lang":"l%d","user":{"id":%d,"name":"user%d",', id, random(30), user, user)
    write('"verified":%s,', user % 3 == 0)
    write('"address":{"city":"city%d","country":"country%d"}},', user % 900, user % 60)
    write('"text":"%s","tags":[', TEXTS[random(#TEXTS)])
    for i = 1, random(0, 5) do
      write('%s"tag%d"', i > 1 and "," or "", 5000 * random() ^ 3)
    end
    write('],"metrics":{"likes":%d,"shares":%d},', random(0, 999), random(0, 99))
    write('"reply_to":%s,"score":%.4f}\n', random(4) == 1 and random(id) or "null", random())
  end
end
