-- Small tables are accumulated as their fields, until a table with other keys arrives.
local shell = require("spec.support.shell")

local RECORDS, KEYS = 9000, 3000

local function add_counts(total, other)
  for key, count in pairs(other) do
    total[key] = (total[key] or 0) + count
  end
  return total
end

--- Each case has a function that creates a table from a number, and one that merges two tables.
local CASES = {
  ["a new list each time"] = {
    function(n)
      return { n, 1 }
    end,
    function(a, b)
      return { a[1] + b[1], a[2] + b[2] }
    end,
  },
  ["fields that are changed in place"] = {
    function(n)
      return { sum = n, last = "n" .. n }
    end,
    function(a, b)
      a.sum, a.last = a.sum + b.sum, b.last
      return a
    end,
  },
  ["a field that only a merge adds"] = {
    function(n)
      return { sum = n }
    end,
    function(a, b)
      a.sum, a.merged = a.sum + b.sum, true
      return a
    end,
  },
  ["a field that is sometimes nil"] = {
    function(n)
      return { sum = n, late = n > 4000 and n or nil }
    end,
    function(a, b)
      return { sum = a.sum + b.sum, late = a.late or b.late }
    end,
  },
  ["a list inside"] = {
    function(n)
      return { count = 1, all = { n } }
    end,
    function(a, b)
      table.move(b.all, 1, #b.all, #a.all + 1, a.all)
      return { count = a.count + b.count, all = a.all }
    end,
  },
  ["either of the two"] = {
    function(n)
      return { rank = n * 7 % 11, id = n }
    end,
    function(a, b)
      return b.rank > a.rank and b or a
    end,
  },
  ["keys that are not constant"] = {
    function(n)
      return { [n < 2500 and "early" or "late"] = n }
    end,
    add_counts,
  },
}

local function create_numbers(partitions)
  return sc:range(1, RECORDS, 1, partitions):map(function(n)
    return n % KEYS, n
  end)
end

local function compute_expected(create, merge)
  local totals = {}
  for n = 1, RECORDS do
    local key = n % KEYS
    totals[key] = totals[key] and merge(totals[key], create(n)) or create(n)
  end
  return totals
end

describe("a table as an accumulator", function()
  for name, case in pairs(CASES) do
    it("may have " .. name, function()
      local create, merge = unpack(case)
      local expected, made = compute_expected(create, merge), create_numbers(2):mapValues(create)
      local function add(total, n)
        return merge(total, create(n))
      end
      assert.same(expected, made:reduceByKey(merge, 2):collectAsMap())
      assert.same(expected, made:partitionBy(1):reduceByKey(merge):collectAsMap())
      assert.same(expected, create_numbers(1):combineByKey(create, add, merge):collectAsMap())
    end)
  end

  it("starts from a deep copy of its zero", function()
    local function add(total, n)
      total.seen[#total.seen + 1], total.span[2] = n, total.span[2] + 1
      return total
    end
    local totals = create_numbers(1):aggregateByKey({ seen = {}, span = { 0, 0 } }, add, error)
    assert.same({ { seen = { 7, 3007, 6007 }, span = { 0, 3 } } }, totals:lookup(7))
  end)

  it("is the same when it is flushed early, or spilled", function()
    local output = shell.run_job(
      [[
      local function add(total, n) return { count = total.count + 1, sum = total.sum + n } end
      local function merge(a, b) a.count, a.sum = a.count + b.count, a.sum + b.sum return a end
      local numbers = sc:range(1, 3e5, 1, 1):map(function(n) return n % 1e5, n end)
      for _, rdd in ipairs({ numbers, numbers:partitionBy(1) }) do
        local totals = rdd:aggregateByKey({ count = 0, sum = 0 }, add, merge):values()
        print(totals:map(function(total) return total.count == 3 and total.sum or 0 end):sum())
        print(table.remove(sc:lastJob().stages).spilledBytes > 0)
      end]],
      "--workers 1 --memory 16M"
    )
    assert.equal(("45000150000\ntrue\n"):rep(2), shell.strip_advice(output))
  end)
end)
