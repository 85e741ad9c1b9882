-- The most frequent words of some text.
--
--   sinter jobs/wordcount.lua [FILES, DIRECTORIES OR GLOBS]
local text = require("sinter.text")

local paths = arg[1] and { unpack(arg) } or arg[0]:gsub("[^/]*$", "data/kiln.txt", 1)

local counts = sc:textFile(paths)
  :flatMap(function(line) return text.words(line:lower()) end)
  :map(function(word) return word, 1 end)
  :reduceByKey(function(a, b) return a + b end)

counts:sortBy(function(word, count) return -count, word end):show(10)
