-- Spending by region. The small table of users goes to every worker, so events are not shuffled.
--
--   sinter jobs/broadcast_join.lua [EVENTS CSV WITH user AND amount] [USERS CSV WITH id AND region]
local data = arg[0]:gsub("[^/]*$", "data/", 1)

local events = sc:csvFile(arg[1] or data .. "events.csv")
  :map(function(event) return event.user, event.amount end)
local users = sc:csvFile(arg[2] or data .. "users.csv")
  :map(function(user) return user.id, user.region end)

events
  :broadcastJoin(users)
  :map(function(_, amount, region) return region, amount end)
  :reduceByKey(function(a, b) return a + b end)
  :sortByKey()
  :show()
