-- Two ways to get one partition. coalesce(1) joins the stage above it, so all the work before it
-- runs in one task. repartition(1) puts a shuffle between them, and that work stays parallel.
--
--   sinter jobs/coalesce_trap.lua [HOW MANY NUMBERS]
local function is_prime(n)
  for divisor = 2, math.sqrt(n) do
    if n % divisor == 0 then
      return false
    end
  end
  return true
end

local primes = sc:range(2, tonumber(arg[1] or 20000), 1, 8):filter(is_prime)

local function report(title, rdd)
  local count = rdd:count()
  print(
    ("%s: %d primes; tasks that searched: %d"):format(
      title,
      count,
      sc:lastJob().stages[1].partitions
    )
  )
end

report("coalesce(1)", primes:coalesce(1))
report("repartition(1)", primes:repartition(1))
