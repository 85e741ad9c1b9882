-- Counts events by the hour and the user's cohort. Prints the five busiest.
local function bucket(event)
  return { hour = math.floor(event.time / 3600) % 24, cohort = event.user % 100 }
end

local counts = sc:csvFile(arg[1])
  :map(function(event) return bucket(event), 1 end)
  :reduceByKey(function(a, b) return a + b end)

local busiest = counts:top(5, function(key, count) return count, key.hour, key.cohort end)
for _, entry in ipairs(busiest) do
  print(entry[1].hour, entry[1].cohort, entry[2])
end
