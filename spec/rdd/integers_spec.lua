local ffi = require("ffi")
local ranks = require("sinter.ranks")

local int64, uint64 = ffi.typeof("int64_t"), ffi.typeof("uint64_t")
local MIN_INT64, MAX_UINT64 = int64(-2 ^ 63), uint64(0) - 1
local MAX_INT64, TIMESTAMP = -(MIN_INT64 + 1), int64(1.7e18)

--- Compares type and value: `==` alone would convert between doubles and 64-bit integers.
local function assert_identical(expected, actual)
  local function format_exactly(value)
    return type(value) == "number" and ("%.17g"):format(value) or tostring(value)
  end
  assert.equal(format_exactly(expected), format_exactly(actual))
end

describe("a sum of 64-bit integers", function()
  local cases = {
    { "is exact", { TIMESTAMP, int64(1), 2 }, TIMESTAMP + 3 },
    { "passes the maximum and returns", { MAX_INT64, MAX_INT64, -MAX_INT64 }, MAX_INT64 },
    { "reaches the minimum", { MIN_INT64 + 1, -1 }, MIN_INT64 },
    { "overflows to a double", { MAX_INT64, int64(1) }, 2 ^ 63 },
    { "underflows to a double", { MIN_INT64, MIN_INT64, MIN_INT64 }, -3 * 2 ^ 63 },
    { "stays unsigned", { MAX_UINT64 - 5, int64(7), -2 }, MAX_UINT64 },
    { "overflows when unsigned", { MAX_UINT64, MAX_UINT64, 2 }, 2 ^ 65 },
    { "goes below zero when unsigned", { uint64(1), int64(-3) }, int64(-2) },
    { "keeps a fraction", { 0.25, int64(1), int64(2), -0.5 }, 2.75 },
    { "keeps a fraction beside a cancelled total", { TIMESTAMP + 1, 0.5, -TIMESTAMP }, 1.5 },
    { "joins fractions into a whole", { 0.5, TIMESTAMP, 0.5 }, TIMESTAMP + 1 },
    { "takes a double beyond their range", { int64(1), 1e30 }, 1e30 },
    { "takes infinity", { int64(1), -math.huge }, -math.huge },
  }
  for _, case in ipairs(cases) do
    local name, addends, expected = case[1], case[2], case[3]
    it(name .. ", in any partitioning and in an accumulator", function()
      for partition_count = 1, #addends do
        local numbers, total = sc:parallelize(addends, partition_count), sc:accumulator(0)
        assert_identical(expected, numbers:sum())
        assert_identical(tonumber(expected) / #addends, numbers:mean())
        numbers:foreach(function(addend)
          total:add(addend)
        end)
        assert_identical(expected, total.value)
      end
      local total = sc:accumulator(addends[1])
      for i = 2, #addends do
        total:add(addends[i])
      end
      assert_identical(expected, total.value)
    end)
  end

  it("is exact in a compiled loop", function()
    local alternating = sc:range(1, 20000, 1, 3):map(function(n)
      return n <= 10000 and MAX_INT64 - n or -MAX_INT64
    end)
    assert_identical(int64(-50005000), alternating:sum())
    assert_identical(-50005000, alternating:stats().sum)
  end)
end)

describe("statistics of 64-bit integers", function()
  it("keep the low bits", function()
    for partition_count = 1, 4 do
      local values = { 1.7e18, TIMESTAMP + 6, TIMESTAMP - 1, uint64(TIMESTAMP + 3) }
      local stats = sc:parallelize(values, partition_count):stats()
      assert.near(7.5, stats.variance, 1e-12)
      assert_identical(TIMESTAMP - 1, stats.min)
      assert_identical(TIMESTAMP + 6, stats.max)
      assert_identical(uint64(TIMESTAMP * 4 + 8), stats.sum)
      assert_identical(1.7e18, stats.mean)
    end
  end)

  it("mix with fractions, and are plain numbers where those are exact", function()
    for partition_count = 1, 3 do
      local stats = sc:parallelize({ -0.5, uint64(0), int64(2) }, partition_count):stats()
      assert.same({ 1.5, 0.5, -0.5, 2 }, { stats.sum, stats.mean, stats.min, stats.max })
      assert.equal("number", type(stats.max))
      assert.near(3.5 / 3, stats.variance, 1e-12)
    end
  end)

  it("order signed, unsigned and plain numbers by value", function()
    local numbers = sc:parallelize({ MAX_UINT64, int64(-1), -0.5, MAX_INT64 }, 2)
    assert_identical(int64(-1), numbers:min())
    assert_identical(MAX_UINT64, numbers:max())
    assert_identical(MAX_UINT64, numbers:stats().max)
  end)

  it("fail a histogram whose edges would repeat as doubles", function()
    local numbers = sc:parallelize({ TIMESTAMP, TIMESTAMP + 90 })
    local succeeded, error_value = pcall(numbers.histogram, numbers, 2)
    assert.is_false(succeeded)
    assert.truthy(tostring(error_value):find("doubles cannot represent the edges", 1, true))
  end)

  it("put an integer beside a bucket's edge on the right side of it", function()
    local numbers = sc:parallelize({ TIMESTAMP - 1, TIMESTAMP, TIMESTAMP + 1 })
    assert.same({ 1, 2 }, numbers:histogram({ 0, 1.7e18, 2e18 }))
    assert.same({ 2 }, numbers:histogram({ 0, 1.7e18 }))
    assert.same({ 2 }, numbers:histogram({ 1.7e18, 2e18 }))
    assert.same({ 1, 2 }, (select(2, numbers:histogram(2))))
  end)

  it("are an error in quantiles, which interpolate", function()
    local numbers = sc:parallelize({ TIMESTAMP, 1 })
    local _, message = pcall(ranks.quantiles, numbers, { 0.5 })
    assert.matches("quantiles need numbers", message)
  end)
end)
