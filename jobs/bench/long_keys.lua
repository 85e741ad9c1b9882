-- The ten pages on which most time was spent.
local pages = sc:csvFile(arg[1])
  :map(function(visit) return visit.url, visit.millis end)
  :reduceByKey(function(a, b) return a + b end)

for _, page in ipairs(pages:top(10, function(url, millis) return millis, url end)) do
  print(page[1], page[2])
end
