-- Joins events to users twice: as they come, and after both are partitioned alike and cached.
--
--   sinter jobs/join.lua [EVENTS CSV WITH user AND amount] [USERS CSV WITH id AND region]
local data = arg[0]:gsub("[^/]*$", "data/", 1)
local function add(a, b) return a + b end

local events = sc:csvFile(arg[1] or data .. "events.csv")
  :map(function(event) return event.user, event.amount end)
local users = sc:csvFile(arg[2] or data .. "users.csv")
  :map(function(user) return user.id, user.region end)

local function report(title, joined)
  local matches, shuffled = joined:count(), 0
  for _, stage in ipairs(sc:lastJob().stages) do
    shuffled = shuffled + stage.shuffleWriteRecords
  end
  print(("%s: %d matches, %d records shuffled"):format(title, matches, shuffled))
end

report("as they come", events:join(users))

local by_user = sinter.HashPartitioner(4)
events, users = events:partitionBy(by_user):cache(), users:partitionBy(by_user):cache()
events:count() -- each is shuffled once, here, and never again
users:count()
report("partitioned alike", events:join(users))

events
  :join(users)
  :map(function(_, amount, region) return region, amount end)
  :reduceByKey(add)
  :sortByKey()
  :show()
