-- wordcount.lua with nothing but stock Lua.
local counts = sc:textFile(arg[1])
  :flatMap(function(line) return line:gmatch("%S+") end)
  :map(function(word) return word, 1 end)
  :reduceByKey(function(a, b) return a + b end)

local squares = counts:map(function(_, count) return 1, count * count end)
print(("%.0f %.0f"):format(squares:reduce(function(n, a, m, b) return n + m, a + b end)))
