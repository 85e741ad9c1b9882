-- The compiler reuses and buffers tables to avoid copies, which must be unobservable.
local function create_vectors(get_length)
  return sc:range(1, 500, 1, 1)
    :map(function(n)
      local vector = {}
      for i = 1, get_length(n) do
        vector[i] = n + i
      end
      return vector
    end)
    :cache()
end

local function get_fixed_length()
  return 3
end

local function get_varying_length(n)
  return n % 5 + 1
end

describe("a list of numbers that comes from a block", function()
  local stash = {}
  local function retain_list(list)
    stash[#stash + 1] = list
  end
  local retainers = {
    ["in an upvalue"] = retain_list,
    ["through a helper"] = function(list)
      retain_list(list)
    end,
    ["through assert"] = function(list)
      retain_list((assert(list)))
    end,
    ["through ipairs"] = function(list)
      retain_list((select(2, ipairs(list))))
    end,
    ["through an operator"] = function(list)
      return setmetatable({}, {
        __add = function(_, other)
          retain_list(other)
        end,
      }) + list
    end,
  }

  for case_name, f in pairs(retainers) do
    it("is not reused when it is retained " .. case_name, function()
      for _, get_length in ipairs({ get_fixed_length, get_varying_length }) do
        local firsts = create_vectors(get_length):map(function(list)
          f(list)
          return stash[1][1]
        end)
        assert.same({ [2] = 500 }, firsts:countByValue())
      end
    end)
  end

  it("has its own items and length in a closure that only reads it", function()
    local found = create_vectors(get_varying_length):map(function(list)
      local total = 0
      for _, item in ipairs(list) do
        total = total + item
      end
      return total + 1000 * #list
    end)
    local expected = {}
    for n = 1, 500 do
      local length = get_varying_length(n)
      expected[n] = length * n + length * (length + 1) / 2 + 1000 * length
    end
    assert.same(expected, found:collect())
  end)

  it("reaches later steps with a filter's changes", function()
    local changed = create_vectors(get_fixed_length):filter(function(list)
      list[1] = 0
      return true
    end)
    assert.same({ 0, 502, 503 }, changed:repartition(1):collect()[500])
  end)
end)

describe("one table that a closure fills and returns for every record", function()
  local function create_reused()
    local cell = {}
    return sc:range(1, 1000, 1, 1):map(function(n)
      cell[1] = n
      return "key", cell
    end)
  end

  it("reaches an aggregation with each record's content", function()
    local sums = create_reused():aggregateByKey(0, function(total, cell)
      return total + cell[1]
    end, math.max)
    assert.same({ key = 500500 }, sums:collectAsMap())
  end)

  it("reaches mapPartitions with each record's content", function()
    local sums = create_reused():mapPartitions(function(records)
      local total = 0
      for _, cell in records do
        total = total + cell[1]
      end
      return { total }
    end)
    assert.same({ 500500 }, sums:collect())
  end)
end)

describe("the size estimate of a buffered record", function()
  it("is not repeated for each record that references a captured table", function()
    local region = { rate = 2 }
    local counts = sc:range(1, 2000, 1, 1)
      :map(function(n)
        return { amount = n, region = region }
      end)
      :mapPartitions(function(records)
        local size_estimator = require("sinter.execution.operator.size_estimator")
        local estimate_size, call_count, total = size_estimator.estimate_size, 0, 0
        rawset(size_estimator, "estimate_size", function(value)
          call_count = call_count + 1
          return estimate_size(value)
        end)
        for record in records do
          total = total + record.amount * record.region.rate
        end
        rawset(size_estimator, "estimate_size", estimate_size)
        return { total, call_count }
      end)
    local total, call_count = unpack(counts:collect())
    assert.equal(2000 * 2001, total)
    assert.is_true(call_count > 0 and call_count < 100, call_count)
  end)

  it("counts a table once, however many references it has", function()
    local estimate_size = require("sinter.execution.operator.size_estimator").estimate_size
    local shared, cyclic = { "text" }, { 0, 0 }
    assert.equal(estimate_size({ shared, 0 }), estimate_size({ shared, shared }))
    cyclic[1], cyclic[2] = cyclic, cyclic
    assert.equal(estimate_size({ 0, 0 }), estimate_size(cyclic))
  end)

  it("ends for a tree whose nodes reference their parent", function()
    local trees = sc:range(1, 100, 1, 1):map(function(n)
      local root = {}
      for i = 1, 20 do
        root[i] = { parent = root, amount = n }
      end
      return root
    end)
    local totals = trees:mapPartitions(function(records)
      local total = 0
      for root in records do
        total = total + root[1].parent[2].amount
      end
      return { total }
    end)
    assert.same({ 5050 }, totals:collect())
  end)
end)
