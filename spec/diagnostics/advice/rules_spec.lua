local shell = require("spec.support.shell")

local PRELUDE = table.concat({
  "local function add(a, b) return a + b end",
  "local function make_pairs(count, keys, partitions)",
  "return sc:range(1, count, 1, partitions or 4):map(function(n) return n % keys, n end) end",
  "local function print_advice(rdd) for _, found in ipairs(rdd:advice()) do",
  "print(found.code, found.at, found.message) end end",
}, " ")

--- Runs `source` after `PRELUDE`, on the same line, and returns the output of `print_advice`.
local function run_advice_script(source, options)
  local output, status = shell.run_job(PRELUDE .. " " .. source, "--workers 2 " .. (options or ""))
  assert.equal(0, status, output)
  return (output:gsub("sinter: [^\n]*advice: [^\n]*\n", ""))
end

--- In each script, `<<slow||rewritten>>` marks what the advice changes.
local CASES = {
  {
    code = "lost-partitioner",
    line = 2,
    pattern = "the map at job.lua:2 keeps each key .* the join at job.lua:3 shuffles 100 records "
      .. "%(.*B%) again; use mapValues",
    [[local hashed = make_pairs(100, 10):partitionBy(4)
      local less = hashed:<<map(function(k, v) return k,||mapValues(function(v) return>> -v end)
      local joined = less:join(sc:pairs({ "a" }):partitionBy(4))
      joined:collect() print_advice(joined)]],
  },
  {
    code = "broadcast-candidate",
    line = 3,
    pattern = 'shuffles 20,000 records .*broadcastJoin%(small, "left"%)',
    [[local events = make_pairs(20000, 100)
      local names = sc:range(0, 99):map(function(id) return id * 2, "user" end)
      local joined = <<events:leftOuterJoin(names)||events:broadcastJoin(names, "left")>>
      joined:collect() print_advice(joined)]],
  },
  {
    code = "broadcast-candidate",
    line = 3,
    pattern = 'shuffles 20,000 records .*broadcastJoin%(small, "left"%), which puts',
    [[local events = make_pairs(20000, 100)
      local names = sc:range(0, 99):map(function(id) return id * 2, "user" end)
      local joined = <<names:rightOuterJoin(events)||events:broadcastJoin(names, "left")>>
      joined:collect() print_advice(joined)]],
  },
  {
    code = "broadcast-candidate",
    line = 3,
    pattern = 'shuffles 20,000 records .*broadcastJoin%(small, "anti"%)',
    [[local events = make_pairs(20000, 100)
      local names = sc:range(0, 99):map(function(id) return id * 2, "user" end)
      local joined = <<events:subtractByKey(names)||events:broadcastJoin(names, "anti")>>
      joined:collect() print_advice(joined)]],
  },
  {
    code = "group-then-reduce",
    line = 2,
    pattern = "shuffles 1,000 records .* only folds each group; use reduceByKey",
    [[local function sum(list) local t = 0 for _, v in ipairs(list) do t = t + v end return t end
      local totals = make_pairs(1000, 10):<<groupByKey():mapValues(sum)||reduceByKey(add)>>
      totals:collect() print_advice(totals)]],
  },
  {
    code = "coalesce-starves-stage",
    line = 2,
    pattern = "makes the map at job.lua:1 run in 1 task instead of 4.*use repartition%(1%)",
    [[local numbers = make_pairs(100, 10)
      print_advice(numbers:<<coalesce||repartition>>(1))]],
  },
  {
    code = "repeated-shuffle",
    line = 1,
    pattern = "shuffled 3 times.*partitionBy%(4%):cache%(%)",
    [[local facts = make_pairs(100, 10)<<||:partitionBy(4):cache()>>
      local joined
      for _ = 1, 3 do joined = facts:join(make_pairs(10, 10)) joined:collect() end
      print_advice(joined)]],
  },
  {
    code = "repeated-shuffle",
    line = 2,
    pattern = "only for the groupByKey at job.lua:3 to shuffle them again; remove it",
    [[print_advice(make_pairs(100, 10)
      <<:repartition(8)||>>
      :groupByKey(8))]],
  },
  {
    code = "recomputed",
    line = 2,
    pattern = "the filter at job.lua:2 was computed 2 times; cache%(%)",
    [[local numbers = make_pairs(100, 10)
      local some = numbers:filter(function(key) return key > 2 end)<<||:cache()>>
      local totals = some:reduceByKey(add)
      some:count() totals:count() print_advice(totals)]],
  },
  {
    code = "recomputed",
    line = 1,
    pattern = "the cache holds only %d+ of its 16 partitions; use persist",
    options = "--memory 16M",
    [[local roots = sc:range(1, 2e6, 1, 16):map(math.sqrt):<<cache()||persist("MEMORY_AND_DISK")>>
      roots:sum() roots:sum() print_advice(roots)]],
  },
  {
    code = "broadcast-candidate",
    line = 3,
    pattern = "shuffles 20,000 records .* only 100 records "
      .. ".* the map at job.lua:2; .*broadcastJoin",
    [[local events = make_pairs(20000, 100)
      local names = sc:range(0, 99):map(function(id) return id, "user" end)
      local joined = events:<<join||broadcastJoin>>(names)
      joined:collect() print_advice(joined)]],
  },
  {
    code = "skew",
    line = 2,
    pattern = "partition %d of the groupByKey .* got 4%d,%d+ records, 9%d%% of all.*reduceByKey",
    [[local hot = sc:range(1, 50000, 1, 4):map(function(n) return n % 10 > 0 and 0 or n, 1 end)
      local gathered = hot:<<groupByKey()||reduceByKey(add)>>
      gathered:count() print_advice(gathered)]],
  },
  {
    code = "spill",
    line = 2,
    pattern = "spilled .*B to disk.*give the sortByKey at job.lua:2 more than its 2 partitions",
    options = "--memory 32M",
    [[local shuffled = sc:range(1, 1.5e6, 1, 16):map(function(n) return n * 7919 % 1500007, n end)
      local sorted = shuffled:sortByKey(true, <<2||32>>)
      sorted:foreach(function() end) print_advice(sorted)]],
  },
  {
    code = "partition-size",
    line = 1,
    pattern = "has 500 partitions of about 2 records each.*use about 8",
    [[local numbers = sc:range(1, 1000, 1, <<500||8>>)
      numbers:count() print_advice(numbers)]],
  },
  {
    code = "partition-size",
    line = 1,
    pattern = "has 1 partition for 2,000,000 records and 2 workers.*give it at least 2",
    [[local numbers = sc:range(1, 2e6, 1, <<1||2>>)
      numbers:sum() print_advice(numbers)]],
  },
  {
    code = "long-lineage",
    line = 3,
    pattern = "is 151 operators deep.*checkpoint%(%)",
    [[local numbers = sc:range(1, 10) sc:setCheckpointDir(".")
      for round = 1, 150 do
        numbers = numbers:map(math.abs)
        <<||if round % 40 == 0 then numbers:checkpoint() end>>
      end
      print_advice(numbers)]],
  },
  {
    code = "not-compiled",
    line = 2,
    pattern = "creates a function on each call; define the inner function once",
    [[local function on(n, f) return f(n) end local rdd = sc:range(1, 9)
      print_advice(rdd:map(function(n) return on(n, <<function(x) return x end||math.abs>>) end))]],
  },
}

describe("advice", function()
  for _, case in ipairs(CASES) do
    it(("gives %s: %s"):format(case.code, case.pattern), function()
      local output = run_advice_script((case[1]:gsub("<<(.-)||.->>", "%1")), case.options)
      local code, at, message = output:match("^(%S+)\t(%S+)\t([^\n]*)\n$")
      assert.same({ case.code, "job.lua:" .. case.line }, { code, at }, output)
      assert.matches(case.pattern, message)
    end)

    it(("gives no %s after the rewrite"):format(case.code), function()
      assert.equal("", run_advice_script((case[1]:gsub("<<.-||(.-)>>", "%1")), case.options))
    end)
  end
end)

describe("advice is not given for", function()
  local function create_keyed_rdd()
    return sc:range(1, 100, 1, 4):map(function(n)
      return n % 10, n
    end)
  end

  local function add(a, b)
    return a + b
  end

  it("a map that changes the key", function()
    local partitioned = create_keyed_rdd():partitionBy(4)
    local swapped = partitioned:map(function(key, value)
      return value, key
    end)
    assert.same({}, swapped:reduceByKey(add):advice())
  end)

  it("a dropped partitioner that the next operator would not have used", function()
    local same = create_keyed_rdd():partitionBy(4):map(function(key, value)
      return key, value
    end)
    assert.equal("lost-partitioner", same:reduceByKey(add):advice()[1].code)
    assert.same({}, same:reduceByKey(add, 16):advice())
    assert.same({}, same:sortByKey():advice())
  end)

  it("the sampling before a sort, and a take of the first records", function()
    local numbers = create_keyed_rdd()
    numbers:take(1000)
    numbers:sortByKey():collect()
    assert.same({}, numbers:advice())
  end)

  it("recomputation after a worker loss", function()
    local cached = create_keyed_rdd():cache()
    local totals = cached:reduceByKey(add)
    totals:count()
    sc:killWorker(1)
    totals:count()
    assert.same({}, totals:advice())
  end)

  it("a coalesce of a cached or shuffled RDD", function()
    assert.same({}, create_keyed_rdd():cache():coalesce(1):advice())
    assert.same({}, create_keyed_rdd():reduceByKey(add):coalesce(1):advice())
  end)

  it("a join that the engine broadcast itself", function()
    local large = sc:range(1, 300000, 1, 8):keyBy(function(n)
      return n % 10
    end)
    local joined = large:join(sc:pairs({ "a", "b" }))
    joined:count()
    assert.matches("adapted", joined:explain())
    assert.same({}, joined:advice())
  end)

  it("functions that use broadcasts and accumulators", function()
    local shared, seen = sc:broadcast({ 1 }), sc:accumulator(0)
    local mapped = sc:range(1, 9):map(function(n)
      seen:add(1)
      return n + shared.value[1]
    end)
    assert.same({}, mapped:advice())
    assert.equal(0, seen.value)
  end)
end)

describe("advice analysis", function()
  it("does not change the driver's modules or search path", function()
    local output = run_advice_script([[
      os.execute("echo 'return { twice = function(n) return 2 * n end }' >helper.lua")
      local helper = require("helper")
      function string.shout() return "old" end
      local mapped = sc:range(1, 3):map(function(n) return ("x"):shout(), helper.twice(n) end)
      function string.shout() return "new" end
      package.path = "changed"
      print_advice(mapped) print(("x"):shout(), package.path)]])
    assert.equal("new\tchanged\n", output)
  end)
end)

describe("a fold", function()
  local folds = require("sinter.analysis.list_folds")

  local function is_fold(body)
    local helper =
      "local function sum(l) local t = 0 for i = 1, #l do t = t + l[i] end return t end"
    return folds(assert(loadstring(("%s return function(l) %s end"):format(helper, body)))(), 1)
  end

  for _, body in ipairs({
    "return #l",
    "return sum(l) / #l",
    "return math.max(unpack(l))",
    "local t = 0 for _, v in ipairs(l) do t = t + v.amount end return t, #l",
    "local m = l[1] for i = 2, #l do if l[i] > m then m = l[i] end end return m",
    "local m = 0 for _, v in pairs(l) do m = math.max(m, v) end return { most = m }",
  }) do
    it("is: " .. body, function()
      assert.is_true(is_fold(body))
    end)
  end

  for _, body in ipairs({
    "return 1",
    "return l",
    "return #l, l",
    "return { l, #l }",
    "return unpack(l)",
    "return l[#l]",
    "return table.concat(l)",
    "table.sort(l) return l[1] + #l",
    "local g = 0 for i = 2, #l do g = g + l[i] - l[i - 1] end return g",
    "local g, p = 0, 0 for _, v in ipairs(l) do g = g + v * p p = v end return g",
    "local seen = {} for _, v in ipairs(l) do seen[v] = true end return seen",
    "local out = {} for _, v in ipairs(l) do table.insert(out, v) end return out",
    "local n = 0 for _, a in ipairs(l) do for _, b in ipairs(l) do n = n + a * b end end return n",
  }) do
    it("is not: " .. body, function()
      assert.is_false(is_fold(body))
    end)
  end
end)
