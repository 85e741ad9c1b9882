local shell = require("spec.support.shell")

describe("the steps of one stage", function()
  local function create_class()
    local Money = {}
    Money.__index = Money
    function Money.__eq(a, b)
      return a.cents == b.cents
    end
    function Money.new(cents)
      return setmetatable({ cents = cents % 2 }, Money)
    end
    return Money
  end

  it("share a class", function()
    local Money = create_class()
    local ZERO = Money.new(0)
    local function is_zero(money)
      return money == ZERO
    end
    local amounts = sc:range(1, 12, 1, 3):map(Money.new)
    assert.equal(6, amounts:filter(is_zero):count())
    assert.equal(6, amounts:coalesce(1):filter(is_zero):count())
    assert.equal(12, amounts:union(amounts):filter(is_zero):count())
  end)

  it("share a sentinel with the action, the map side and the partitioner", function()
    local MISSING = {}
    local marked = sc:range(1, 6, 1, 2):map(function(n)
      return n % 2 == 0 and MISSING or n
    end)
    local function count_missing(count, value)
      return count + (value == MISSING and 1 or 0)
    end
    local function add(a, b)
      return a + b
    end
    assert.equal(3, marked:aggregate(0, count_missing, add))
    local keyed = marked:map(function(value)
      return "key", value
    end)
    assert.same({ key = 3 }, keyed:aggregateByKey(0, count_missing, add):collectAsMap())
  end)

  it("share a function", function()
    local function marker() end
    local markers = sc:range(1, 2):map(function()
      return { marker }
    end)
    local matches = markers:filter(function(list)
      return list[1] == marker
    end)
    assert.equal(2, matches:count())
  end)

  it("do not share a table that changed between their calls, at any depth", function()
    local config, SENTINEL = { inner = { rate = 1 } }, {}
    local first = sc:range(1, 1):map(function()
      return config.inner.rate, config, SENTINEL
    end)
    config.inner.rate = 2
    local second = first:map(function(rate, first_config, sentinel)
      return rate, config.inner.rate, first_config == config, sentinel == SENTINEL
    end)
    assert.same({ 1, 2, false, true }, { second:first() })
  end)

  it("do not share equal tables or variables that are distinct in the driver", function()
    local function create_counter()
      local count, counts = 0, { 0 }
      return function(total)
        count, counts[1] = count + 1, counts[1] + 1
        return total + count + counts[1]
      end
    end
    local first = sc:parallelize({ 0, 0 }, 1):map(create_counter())
    collectgarbage()
    assert.same({ 4, 8 }, first:map(create_counter()):collect())
  end)

  it("share a variable that one assigns and another reads, for one partition", function()
    local is_started = false
    local first = sc:range(1, 4, 1, 2):map(function(n)
      is_started = is_started or n == 1
      return n
    end)
    collectgarbage()
    local second = first:map(function()
      return is_started
    end)
    assert.same({ true, true, false, false }, second:collect())
    is_started = 0
    local third = first:map(function()
      return is_started
    end)
    assert.same({ 0, 0, 0, 0 }, third:collect())
  end)

  it("share a global likewise", function()
    local job = [[
      local first = sc:range(1, 4, 1, 2):map(function(n) first_seen = first_seen or n return n end)
      print(table.concat(first:map(function() return first_seen end):collect(), " "))]]
    assert.equal("1 1 3 3\n", (shell.run_job(job)))
  end)

  it("see each record's assignment to a global, and each record's seed", function()
    local job = [[
      local function assign(n)
        latest = (function() return n end)()
        math.randomseed(n)
        return n
      end
      local assigned, expected = sc:range(1, 5000, 1, 1):map(assign), 0
      for n = 1, 5000 do
        math.randomseed(n)
        expected = expected + math.random(100)
      end
      print(assigned:filter(function(n) return latest == n end):count())
      print(assigned:map(function() return math.random(100) end):sum() == expected)]]
    assert.equal("5000\ntrue\n", shell.strip_advice((shell.run_job(job))))
  end)

  it("compute an RDD afresh each time that they read it", function()
    local count = 0
    local numbered = sc:range(1, 2, 1, 1):map(function()
      count = count + 1
      return count
    end)
    assert.same({ { 1, 1 }, { 2, 2 } }, numbered:zip(numbered):collect())
  end)

  it("share nothing across a cache, whether or not it is filled", function()
    local counts = { 0 }
    local function count()
      counts[1] = counts[1] + 1
      return counts[1]
    end
    local numbered = sc:range(1, 2, 1, 1):map(count):cache():map(count)
    assert.same({ { 1, 2 }, { 1, 2 } }, { numbered:collect(), numbered:collect() })
  end)
end)

describe("math.randomseed", function()
  local function draw()
    return math.random()
  end

  local function collect_draws(seed)
    math.randomseed(seed)
    return sc:range(1, 4, 1, 2):map(draw):collect()
  end

  it("in the driver selects the streams of later calls", function()
    assert.same(collect_draws(1), collect_draws(1))
    assert.not_same(collect_draws(1), collect_draws(2))
    assert.not_same(collect_draws(0.25), collect_draws(0.5))
    local earlier = sc:range(1, 4):map(draw)
    local expected = earlier:collect()
    math.randomseed(3)
    assert.same(expected, earlier:collect())
  end)

  it("is not needed for each action's closure to get a new stream", function()
    local numbers = sc:range(1, 1)
    local function aggregate()
      return numbers:aggregate(0, draw, math.max)
    end
    assert.not_equal(aggregate(), aggregate())
  end)

  it("in a task gives plain Lua's numbers, to the end of the partition", function()
    math.randomseed(42)
    local expected = { math.random(1000000), math.random(1000000) }
    local seeded = sc:range(1, 4, 1, 2):map(function(n)
      if n == 1 then
        math.randomseed(42)
      end
      return n
    end)
    local drawn = seeded:map(function()
      return math.random(1000000)
    end)
    local actual = drawn:coalesce(1):collect()
    assert.same(expected, { actual[1], actual[2] })
    assert.same(drawn:collect(), actual)
    assert.not_same({ math.random(1000000), math.random(1000000) }, { actual[3], actual[4] })
  end)

  it("in a module's loader does not seed the partition that loads it", function()
    local job = [[
      package.preload.seeder = loadstring("math.randomseed(os.clock()) return math.random()")
      local drawn = sc:range(1, 1):map(function() return require("seeder") and math.random() end)
      print(drawn:first() == drawn:first())]]
    assert.equal("true\n", (shell.run_job(job, "--workers 1")))
  end)
end)
