local workspace = require("spec.datasource.workspace")

local RECORD_COUNT = 150000
local INT64_ONE = require("ffi").new("int64_t", 1)

local function add(a, b)
  return a + b
end

--- Returns a join that is large enough to adapt, with `get_value(n)` as each record's value.
local function create_join(get_value)
  local events = sc:range(1, RECORD_COUNT, 1, 4):map(function(n)
    return n % 100, n
  end)
  local users = sc:range(0, 99, 1, 2):map(function(id)
    return id, id
  end)
  return events:join(users):map(function(key, n)
    return key % 3, get_value(n)
  end)
end

local function insert_nan(n)
  return n % 1000 == 0 and 0 / 0 or n
end

local function insert_int64(n)
  return n == 75000 and INT64_ONE or 0.5
end

describe("a reducer whose values include a NaN or a 64-bit integer", function()
  it("gives the result of an unadapted join", function()
    for get_value, reduce in pairs({ [insert_nan] = math.max, [insert_int64] = add }) do
      local cached = create_join(get_value):cache() -- a persisted join is not adapted
      local expected = cached:reduceByKey(reduce):collectAsMap()[0]
      local actual = create_join(get_value):reduceByKey(reduce):collectAsMap()[0]
      assert.equal(tostring(expected), tostring(actual))
      cached:unpersist()
    end
  end)

  it("fails in `reduce` after an adapted join", function()
    local values = create_join(insert_int64):values()
    workspace.assert_raises("both 64-bit integers and fractions", values.reduce, values, add)
  end)

  local function sum_by_key(get_value)
    local records = sc:range(0, 199999, 1, 1):map(function(n)
      return n % 100000, get_value(n)
    end)
    return records:reduceByKey(add):values()
  end

  it("does not bypass the map side's aggregation", function()
    local sums = sum_by_key(function(n)
      return n < 100000 and INT64_ONE or 0.5
    end)
    assert.equal(100000, tonumber(sums:sum()))
    assert.equal(100000, sc:lastJob().stages[1].shuffleWriteRecords)
  end)

  it("fails if they come after keys were passed on", function()
    local sums = sum_by_key(function(n)
      return n < 150000 and 0.5 or INT64_ONE
    end)
    workspace.assert_raises("both 64-bit integers and fractions", sums.count, sums)
  end)
end)

describe("a shuffle join's order", function()
  it("depends on the record counts of its sides, and not on their stored bytes", function()
    local function list_pairs(padding)
      local left = sc:parallelize({ { 1, "a" .. padding }, { 1, "b" .. padding } }, 1):unpack()
      local right = sc:parallelize({ { 1, "x" }, { 1, "y" }, { 1, "z" } }, 1):unpack()
      local names = left:join(right, 1):map(function(_, first, second)
        return first:sub(1, 1) .. second
      end)
      return names:collect()
    end
    assert.same(list_pairs(""), list_pairs(("0123456789"):rep(100)))
  end)
end)
