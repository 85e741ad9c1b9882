-- How many different addresses made a POST request on each day.
local visitors = sc:textFile(arg[1])
  :filter(function(line) return line:find('"POST ', 1, true) end)
  :map(function(line) return line:match("%[(%d+/%a+/%d+)"), line:match("^%S+") end)
  :distinct()
  :mapValues(function() return 1 end)
  :reduceByKey(function(a, b) return a + b end)

for _, day in ipairs(visitors:sortByKey():collect()) do
  print(day[1], day[2])
end
