-- 15M words in lines of 1 to 20, by Zipf's law over 50,000. One in five has a capital.
local VOCABULARY = 50000
local random = math.random

return function(write, scaled)
  local plain, capitalised = {}, {}
  for rank = 1, VOCABULARY do
    local word = ""
    for _ = 1, random(2, 14) do
      word = word .. string.char(random(97, 122))
    end
    plain[rank], capitalised[rank] = word, word:sub(1, 1):upper() .. word:sub(2)
  end
  local log_size = math.log(VOCABULARY + 1)
  for _ = 1, scaled(1.43e6) do
    for left = random(20), 1, -1 do
      local words = random(5) == 1 and capitalised or plain
      write("%s%s", words[math.floor(math.exp(random() * log_size))], left > 1 and " " or "\n")
    end
  end
end
