-- The ten most frequent words, whatever their case.
local text = require("sinter.text")

local counts = sc:textFile(arg[1])
  :flatMap(function(line) return text.words(line:lower()) end)
  :map(function(word) return word, 1 end)
  :reduceByKey(function(a, b) return a + b end)

for _, word in ipairs(counts:takeOrdered(10, function(word, count) return -count, word end)) do
  print(word[1], word[2])
end
