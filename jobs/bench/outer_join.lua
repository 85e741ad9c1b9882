-- In each region: how many users never spent over 90, and what the others spent in that way.
local users = sc:csvFile(arg[2]):map(function(user) return user.id, user.region end)
local purchases = sc:csvFile(arg[1])
  :filter(function(event) return event.amount > 90 end)
  :map(function(event) return event.user, event.amount end)

local regions = users
  :leftOuterJoin(purchases)
  :map(function(_, region, amount) return region, amount and 0 or 1, amount or 0 end)
  :reduceByKey(function(idle, spent, more_idle, more) return idle + more_idle, spent + more end)

for _, region in ipairs(regions:sortByKey():collect()) do
  print(unpack(region))
end
