-- A worker caches the operators of small partitions for reuse, which must be unobservable.
local PARTITIONS = 24

--- Three numbers in each partition, so that every worker gets several small ones.
local function create_numbers()
  return sc:range(1, 3 * PARTITIONS, 1, PARTITIONS)
end

local function add(a, b)
  return a + b
end

describe("a small partition that follows another", function()
  it("gets fresh captured values", function()
    local calls, seen = 0, { count = 0 }
    local function count_call()
      seen.count = seen.count + 1
      return seen.count
    end
    local counters = {
      function()
        calls = calls + 1
        return calls
      end,
      count_call,
      function()
        return (count_call())
      end,
    }
    for _, counter in ipairs(counters) do
      assert.equal((1 + 2 + 3) * PARTITIONS, create_numbers():map(counter):sum())
    end
  end)

  it("resets its aggregates", function()
    for _ = 1, 2 do
      assert.equal(72, create_numbers():count())
      assert.equal(2628, create_numbers():sum())
      assert.equal(2628, create_numbers():reduce(add))
      assert.equal(2628 + 10 * (PARTITIONS + 1), create_numbers():fold(10, add))
    end
  end)

  it("sees the values that its own job captured", function()
    for factor = 1, 60 do
      local sums = create_numbers()
        :map(function(n)
          return n % 2, n * factor
        end)
        :reduceByKey(add, 2)
      assert.same({ [0] = 1332 * factor, 1296 * factor }, sums:collectAsMap())
    end
  end)

  it("may have records of another width", function()
    local function add_all(a, b, c, d)
      if c then
        return a + c, b + d
      end
      return a + b
    end
    for round = 1, 4 do
      local is_wide = round % 2 == 0
      local records = create_numbers():map(function(n)
        if is_wide then
          return "key", n, 1
        end
        return "key", n
      end)
      local expected = is_wide and { "key", 2628, 72 } or { "key", 2628 }
      assert.same({ expected }, records:reduceByKey(add_all, 1):collect())
    end
  end)

  it("may fill one table for every record, although the previous partition did not", function()
    local function add_cell(total, cell)
      return total + cell[1]
    end
    local function compute_total(reuses)
      local reused = {}
      local records = sc:range(1, 20 * PARTITIONS, 1, PARTITIONS):mapPartitions(function(next_n)
        return function()
          local n = next_n()
          if n then
            local value = reuses and reused or {}
            value[1] = n
            return "key", value
          end
        end
      end)
      for _ = 1, 30 do -- enough filters to need a second generated function, which is cached
        records = records:filter(function()
          return true
        end)
      end
      return records:aggregateByKey(0, add_cell, add, 1):values():sum()
    end
    for round = 1, 4 do
      assert.equal(115440, compute_total(round % 2 == 0))
    end
  end)

  it("keeps no state from a failed partition", function()
    local function sum_keys(bad)
      local keyed = create_numbers():map(function(n)
        return n % 5, n == bad and {} or n
      end)
      return keyed:reduceByKey(add, 3):values():sum()
    end
    assert.equal(2628, sum_keys(0))
    assert.has_error(function()
      sum_keys(41)
    end)
    assert.equal(2628, sum_keys(0))
  end)
end)
