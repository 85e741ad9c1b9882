-- 40M words in lines of 10, by Zipf's law over 200,000 words of 3 to 10 letters.
local VOCABULARY = 200000

local function new_vocabulary()
  local words, seen = {}, {}
  while #words < VOCABULARY do
    local word = ""
    for _ = 1, math.random(3, 10) do
      word = word .. string.char(math.random(97, 122))
    end
    if not seen[word] then
      seen[word] = true
      table.insert(words, word)
    end
  end
  return words
end

return function(write, scaled)
  local words = new_vocabulary()
  local log_size = math.log(VOCABULARY + 1)
  for count = 1, scaled(4e6) * 10 do
    -- A rank whose logarithm is uniform has a chance of about 1 / rank.
    local word = words[math.floor(math.exp(math.random() * log_size))]
    write("%s%s", word, count % 10 == 0 and "\n" or " ")
  end
end
