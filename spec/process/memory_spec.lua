local shell = require("spec.support.shell")

--- Runs on one worker, whose kernels may each hold 4 MB, with a cache of 8 MB.
---@param source string
---@return string output
---@return integer status
local function run(source)
  local output, status = shell.run_job(source, "--workers 1 --memory 16M")
  return shell.strip_advice(output), status
end

describe("with little memory", function()
  it("a join streams the larger side of a hot key, whichever that is", function()
    local output = run(
      [[
      local padding = ("."):rep(200)
      local hot = sc:range(1, 1e5, 1, 2):map(function(x) return "hot", padding .. x end)
      local few = sc:parallelize({ { "hot", 1 }, { "hot", 2 }, { "cold", 3 } })
      local partitioned = hot:partitionBy(2)
      print(hot:join(few):count(), few:leftOuterJoin(hot):count(), few:join(partitioned):count())]]
    )
    assert.matches("200000\t200001\t200000\n", output)
  end)

  it("keys that take two levels of spills are all merged", function()
    local output = run([[
      local twice = sc:range(1, 6e6, 1, 1):map(function(x) return x % 3e6, 1 end)
      local counts = twice:reduceByKey(function(a, b) return a + b end):values()
      print(counts:sum(), counts:distinct():first())]])
    assert.equal("6000000\t2\n", output)
  end)

  it("large values that a closure makes do not pile up in batches", function()
    local output = run([[
      local padding = ("."):rep(1e5)
      for _, wrap in ipairs({ tostring, function(text) return { text } end }) do
        local large = sc:range(1, 300, 1, 1):map(function(x) return x, (wrap(padding .. x)) end)
        local pulled = large:mapPartitions(function(records) return records end)
        print(large:reduceByKey(error):count(), pulled:count())
      end]])
    assert.equal(("300\t300\n"):rep(2), output)
  end)

  it("garbage does not exhaust a heap that is two thirds live", function()
    local output = run([[
      print(sc:range(1, 1):map(function()
        local kept = {}
        for i = 1, 2e5 do kept[i % 9000] = ("."):rep(1000) .. i end
        return #kept
      end):first())]])
    assert.equal("8999\n", output)
  end)

  it("a group that cannot fit is named, with the operators to use", function()
    local output, status =
      run([[sc:range(1, 1e6):groupBy(function(x) return x % 99 == 0 and x or "hot" end):count()]])
    assert.matches('job.lua:1: groupBy failed: .*key "hot" .*reduceByKey or aggregateByKey', output)
    assert.equal(1, status)
  end)

  it("an accumulator that cannot fit is an error, and the next job runs", function()
    local output = run([[
      local function keep(list, x) list[#list + 1] = ("."):rep(999) .. x return list end
      local lists = sc:range(1, 1e5, 1, 1):keyBy(type):aggregateByKey({}, keep, keep)
      print(pcall(lists.count, lists))
      print(sc:range(1, 5):count())]])
    assert.matches("^false\t.*16 MB share of memory.*\n5\n", output)
  end)

  for level, reruns in pairs({ MEMORY_ONLY = 4, MEMORY_AND_DISK = 0, DISK_ONLY = 0 }) do
    it(
      ("12 MB cached at %s recompute %d partitions when read again"):format(level, reruns),
      function()
        local output = run(([[
        local padding = ("."):rep(1000)
        local rdd = sc:range(1, 12000, 1, 12):map(function(x)
          if x %% 1000 == 0 then print("computed") end
          return padding .. x
        end):persist(%q)
        print(rdd:count())
        print(rdd:count())]]):format(level))
        local _, recomputed = assert(output:match("12000\n(.*)12000\n")):gsub("computed\n", "")
        assert.equal(reruns, recomputed)
      end
    )
  end

  it("a newer cache evicts an older one, which is recomputed", function()
    local output = run([[
      local padding = ("."):rep(1000)
      local function cached(name)
        return sc:range(1, 6000, 1, 1):map(function(x)
          if x == 1 then print(name) end
          return padding .. x
        end):cache()
      end
      local old, new = cached("old"), cached("new")
      print(old:count() + old:count() + new:count() + new:count() + old:count())]])
    assert.matches("^old\nnew\nold\n30000\n", output)
  end)
end)
