-- sinter bench jobs/compare/joins.lua [ROWS]
--
-- A join shuffles each side that is not already partitioned by its key. A broadcast join shuffles
-- neither, and sends all of the small side to each worker.
local rows = tonumber(arg[1]) or 5e6

local function cached(rdd)
  rdd:cache():count()
  return rdd
end

local function total(joined)
  return joined:map(function(_, amount, rate) return amount * rate end):sum()
end

return {
  name = "join events to users",
  grid = { users = { 1000, math.ceil(rows / 10) } },
  setup = function(parameters)
    local events = sc:range(1, rows):map(function(i) return i * 7919 % parameters.users, i % 50 end)
    local users = sc:range(0, parameters.users - 1):map(function(id) return id, id % 5 end)
    local partitioner = sinter.HashPartitioner(events:getNumPartitions())
    return {
      events = cached(events),
      users = cached(users),
      split_events = cached(events:partitionBy(partitioner)),
      split_users = cached(users:partitionBy(partitioner)),
    }
  end,
  variants = {
    {
      name = "shuffle",
      run = function(input) return total(input.events:join(input.users)) end,
    },
    {
      name = "pre-partitioned",
      run = function(input) return total(input.split_events:join(input.split_users)) end,
    },
    {
      name = "broadcast",
      run = function(input) return total(input.events:broadcastJoin(input.users)) end,
    },
  },
}
