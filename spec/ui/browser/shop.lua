-- A run with something for every part of the UI: a cache, a skipped stage, skew, a spill, a retry,
-- a lost worker, a failed job and advice. Run it with --workers 2 --memory 64M.
local function add(a, b)
  return a + b
end

local orders = sc:range(1, 1.2e6, 1, 12):map(function(id)
  local customer = id % 3 == 0 and 1 or id * 7919 % 400000
  return customer, id * 31 % 997 / 10
end)
local customers = sc:range(0, 399999, 1, 4):map(function(id)
  return id, "region " .. id % 12
end)
customers = customers:partitionBy(8):setName("customers"):cache()
customers:count()

local spending = orders:groupByKey(8):mapValues(function(amounts)
  local total = 0
  for _, amount in ipairs(amounts) do
    total = total + amount
  end
  return total
end)
spending:count()

local by_region = spending:join(customers):map(function(_, total, region)
  local task = sinter.task()
  assert(task.partition ~= 3 or task.attempt > 1, "the rates service timed out")
  return region, total
end)
by_region:reduceByKey(add, 2):collect()

orders:sortByKey(true, 1):first()

sc:killWorker(2)
spending:values():max()

pcall(function()
  customers:mapValues(string.rep):setName("</script><img src=x>"):collect()
end)
