-- The amount of all events in each user's region.
local events = sc:csvFile(arg[1]):map(function(event) return event.user, event.amount end)
local users = sc:csvFile(arg[2]):map(function(user) return user.id, user.region end)

local totals = events
  :join(users)
  :map(function(_, amount, region) return region, amount end)
  :reduceByKey(function(a, b) return a + b end)
  :collect()

table.sort(totals, function(a, b) return a[1] < b[1] end)
for _, total in ipairs(totals) do
  print(total[1], total[2])
end
