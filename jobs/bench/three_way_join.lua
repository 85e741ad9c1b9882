-- The amount of all events in each country, with whole rows joined as they were read.
local events = sc:csvFile(arg[1]):keyBy(function(event) return event.user end)
local users = sc:csvFile(arg[2]):keyBy(function(user) return user.id end)
local regions = sc:csvFile(arg[3]):keyBy(function(region) return region.name end)

local countries = events
  :join(users)
  :map(function(_, event, user) return user.region, event.amount end)
  :join(regions)
  :map(function(_, amount, region) return region.country, amount end)
  :reduceByKey(function(a, b) return a + b end)

for _, country in ipairs(countries:sortByKey():collect()) do
  print(country[1], country[2])
end
