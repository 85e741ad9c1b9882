-- The median visit of each visitor, of whom one makes half the visits. Prints how many visitors
-- there are, and their medians' mean.
local medians = sc:csvFile(arg[1])
  :map(function(visit) return visit.visitor, visit.millis end)
  :groupByKey()
  :mapValues(function(times)
    table.sort(times)
    return (times[math.floor((#times + 1) / 2)] + times[math.ceil((#times + 1) / 2)]) / 2
  end)

local stats = medians:values():stats()
print(stats.count, stats.mean)
