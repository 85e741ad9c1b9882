-- Sorts lines by their first 10 bytes, and saves them.
sc:textFile(arg[1])
  :keyBy(function(line) return line:sub(1, 10) end)
  :sortByKey()
  :values()
  :saveAsTextFile(arg[2])
