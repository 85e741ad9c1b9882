-- Counts each word. Prints how many differ, and the sum of their counts' squares.
local text = require("sinter.text")

local counts = sc:textFile(arg[1])
  :flatMap(text.words)
  :map(function(word) return word, 1 end)
  :reduceByKey(function(a, b) return a + b end)

local squares = counts:map(function(_, count) return 1, count * count end)
print(("%.0f %.0f"):format(squares:reduce(function(n, a, m, b) return n + m, a + b end)))
