-- One user makes most events, so one partition of a join gets most records. Salting spreads them.
--
--   sinter jobs/salting.lua [EVENTS CSV WITH user AND amount] [USERS CSV WITH id AND region]
local salting = require("sinter.salting")

local data = arg[0]:gsub("[^/]*$", "data/", 1)

local events = sc:csvFile(arg[1] or data .. "events.csv", { partitions = 8 })
  :map(function(event) return event.user, event.amount end)
local users = sc:csvFile(arg[2] or data .. "users.csv")
  :map(function(user) return user.id, user.region end)

local function count(records)
  local seen = 0
  for _ in records do
    seen = seen + 1
  end
  return { seen }
end

local function report(title, joined)
  local sizes = joined:mapPartitions(count):stats()
  print(("%s: %d records, at most %d in a partition"):format(title, sizes.sum, sizes.max))
end

report("plain", events:join(users))
report("salted", salting.join(events, users, 32))
