local helpers = require("spec.rdd.helpers")
local shell = require("spec.support.shell")

local add = helpers.add
local compile_lambda = helpers.compile_lambda
local assert_rejects = helpers.assert_rejects

describe("a closure", function()
  it("is serialised with the upvalues it had when the transformation was called", function()
    local factor, offsets = 2, { 1 }
    local function scale(n)
      return n * factor + offsets[1]
    end
    local mapped, by_scale = sc:range(1, 3):map(scale), sc:range(1, 3):sortBy(scale, true, 2)
    factor, offsets[1] = -1, 100
    assert.same({ 3, 5, 7 }, mapped:collect())
    assert.same({ 1, 2, 3 }, by_scale:collect())
  end)

  it("is serialised with its globals", function()
    local job = [[
      rate = 3
      local scaled = sc:range(1, 2):map(function(n) return n * rate end)
      rate = 0
      print(scaled:sum())]]
    assert.equal("9\n", (shell.run_job(job)))
  end)

  it("keeps shared and recursive upvalues, and metatables", function()
    local calls, defaults = 0, setmetatable({}, { __index = compile_lambda("_, key -> key") })
    local function factorial(n)
      calls = calls + 1
      return n == 0 and 1 or n * factorial(n - 1)
    end
    local described = sc:range(4, 4):map(function(n)
      local result = factorial(n)
      return result, calls, defaults.missing
    end)
    assert.same({ 24, 5, "missing" }, { described:first() })
  end)

  it("uses builtins and modules, C modules too", function()
    local lfs, bit = require("lfs"), require("bit")
    local probed = sc:range(6, 6):map(function(n)
      return bit.band(n, 3),
        lfs.attributes("/", "mode"),
        require("sinter.text").split("a,b", ",")[1]
    end)
    assert.same({ 2, "directory", "a" }, { probed:first() })
    assert.same({ 2 }, sc:range(4, 4):map(math.sqrt):collect())
  end)

  it("includes a module that only the driver has, and a reassigned field", function()
    local job = [[
      package.preload.rates = loadstring("return { vat = 1, of = function(n) return n * 10 end }")
      local rates = require("rates")
      rates.vat = 2
      print(sc:range(1, 1):map(function(n) return rates.of(n) + rates.vat end):first())]]
    assert.equal("12\n", (shell.run_job(job)))
  end)

  it("is rejected at the call, naming an unserialisable upvalue", function()
    local numbers = sc:range(1, 2)
    for _, bad_upvalue in ipairs({ assert(io.tmpfile()), coroutine.create(print), sc, numbers }) do
      assert_rejects({ "helpers.lua:", "map", "bad_upvalue" }, numbers, "map", function()
        return bad_upvalue
      end)
    end
  end)

  it("changes its captured values for one partition", function()
    local seen = 0
    local counted = sc:range(1, 6, 1, 3):map(function()
      seen = seen + 1
      return seen
    end)
    assert.same({ 1, 2, 1, 2, 1, 2 }, counted:collect())
    assert.same({ 1, 2, 1, 2, 1, 2 }, counted:coalesce(1):collect())
    assert.equal(0, seen)
  end)

  it("may not change them in foreach", function()
    local sum, found = 0, {}
    assert_rejects({ "sum", "accumulator" }, sc:range(1, 3), "foreach", function(n)
      sum = sum + n
    end)
    assert_rejects({ "found", "accumulator" }, sc:range(1, 3), "foreachPartition", function(records)
      found[#found + 1] = records()
    end)
  end)

  it("prints whole lines on the driver's terminal", function()
    local job = 'sc:range(1, 400, 1, 4):foreach(function(n) print(("x"):rep(999), n) end)'
    local output, count = shell.run_job(job):gsub(("x"):rep(999) .. "\t%d+\n", "")
    assert.same({ "", 400 }, { output, count })
  end)
end)

describe("mutating a record", function()
  local function increment(box)
    box.n = box.n + 1
    return box.n
  end

  it("does not affect a cached partition and the parallelized list", function()
    local list = { { n = 0 } }
    local boxes = sc:parallelize(list):cache()
    list[1].n = 50
    assert.same(
      { 1, 1, 50 },
      { boxes:map(increment):first(), boxes:map(increment):first(), list[1].n }
    )
  end)

  it("does not affect the other rows of a join, a product and a sample", function()
    local box, thrice =
      sc:pairs({ k = { n = 0 } }), sc:range(1, 3):map(compile_lambda("n -> 'k', n"))
    local function increment_first_table(...)
      for _, value in ipairs({ ... }) do
        if type(value) == "table" then
          return increment(value)
        end
      end
    end
    for _, rdd in ipairs({
      box:join(thrice),
      thrice:join(box),
      box:broadcastJoin(thrice),
      thrice:broadcastJoin(box),
      box:cartesian(thrice:coalesce(1)),
      thrice:cartesian(box),
      box:sample(true, 9, 1),
    }) do
      assert.same({ 1 }, rdd:map(increment_first_table):distinct():collect(), tostring(rdd))
    end
  end)

  it("does not affect the zero value", function()
    local function count(box)
      increment(box)
      return box
    end
    local boxes = helpers.create_keyed_rdd(4, 2, 1):aggregateByKey({ n = 0 }, count, error)
    assert.same({ [0] = { n = 2 }, { n = 2 } }, boxes:collectAsMap())
  end)
end)

describe("math.random", function()
  local function create_random_rdd()
    return sc:range(1, 4, 1, 4):map(compile_lambda("_ -> math.random()"))
  end

  it("differs between partitions and between RDDs", function()
    assert.equal(8, create_random_rdd():union(create_random_rdd()):distinct():count())
  end)

  it("repeats on a recomputation, whatever else is in the stage", function()
    local rdd = create_random_rdd()
    local first = rdd:collect()
    assert.same(first, rdd:filter(compile_lambda("_ -> math.random()")):coalesce(1):collect())
    assert.same(first, rdd:zip(create_random_rdd()):keys():collect())
  end)

  it("repeats on a retry", function()
    local rdd = create_random_rdd()
    local flaky = rdd:filter(compile_lambda("_ -> assert(require('sinter').task().attempt > 1)"))
    assert.same(rdd:collect(), flaky:collect())
  end)
end)

describe("an error in a task", function()
  it("names the line, the operator, the record and the input, and no engine frame", function()
    local output, status = shell.run_job([[
      local file = io.open("in.txt", "w"); file:write("1\n2\nthree\n"); file:close()
      local function double(line)
        return tonumber(line) * 2
      end
      sc:textFile("in.txt"):map(function(line) return (double(line)) end):sum()]])
    assert.equal(1, status)
    for _, substring in ipairs({ "job.lua:3", "map failed", '"three"', "in.txt, line 3" }) do
      assert.matches(substring, output, 1, true)
    end
    assert.not_matches("sinter/", output, 1, true)
  end)

  it("is caught by pcall, after which the context works", function()
    assert_rejects(
      "broken",
      sc:range(1, 9):map(compile_lambda("_ -> error('broken')")):repartition(2),
      "count"
    )
    assert.equal(45, sc:range(1, 9):reduce(add))
  end)
end)

describe("a job", function()
  it("gives the same bytes on every run, with or without retries", function()
    local job = [[
      local flaky = %s
      local sums = sc:range(1, 20000, 1, 6)
        :map(function(n)
          assert(not flaky or n %% 7000 > 0 or sinter.task().attempt > 1)
          return { n %% 50, "k" }, math.random()
        end)
        :sample(false, 0.5):repartition(5):reduceByKey(function(a, b) return a + b end)
      for key, sum, index in sums:zipWithIndex():toLocalIterator() do
        print(key[1], ("%%a"):format(sum), index)
      end]]
    local first, status = shell.run_job(job:format(false))
    assert.equal(0, status)
    assert.equal(first, (shell.run_job(job:format(false))))
    assert.equal(first, (shell.run_job(job:format(true))))
  end)
end)
