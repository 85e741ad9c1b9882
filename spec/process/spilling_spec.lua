local shell = require("spec.support.shell")

--- `assert_records(rdd, expected)` compares a list of records with the RDD's, in order.
--- `fold_in_lua` is the model: one accumulator for each key.
local PRELUDE = [[
  local function assert_records(rdd, expected)
    local index = 0
    for key, value in rdd:toLocalIterator() do
      index = index + 1
      assert(key == expected[index][1] and value == expected[index][2], "record " .. index)
    end
    assert(index == #expected)
  end
  local function fold_in_lua(count, make_record, create, add)
    local records, by_key = {}, {}
    for n = 1, count do
      local key, value = make_record(n)
      if by_key[key] then
        by_key[key][2] = add(by_key[key][2], value)
      else
        by_key[key] = { key, create(value) }
        records[#records + 1] = by_key[key]
      end
    end
    return records
  end
  local function print_spilled(rdd)
    rdd:count()
    local bytes = 0
    for _, stage in ipairs(sc:lastJob().stages) do bytes = bytes + stage.spilledBytes end
    print(bytes > 0)
  end
  local function make_record(n) return n * 7919 % 150001 + 0.5, n % 1000 end
  local function mix(a, b) return (a * 31 + b) % 1000003 end
  local function identity(x) return x end
  local function add(a, b) return a + b end
  local records = sc:range(1, 400000, 1, 1):map(make_record)
]]

--- Runs on workers whose kernels may each hold 4 MB.
---@param source string
---@return string output
local function run(source)
  return shell.strip_advice((shell.run_job(PRELUDE .. source, "--workers 4 --memory 64M")))
end

describe("an aggregation that exceeds its budget", function()
  it("calls a non-associative reducer as plain Lua does, on either side of a shuffle", function()
    local output = run([[
      local expected = fold_in_lua(400000, make_record, identity, mix)
      for _, input in ipairs({ records, records:partitionBy(1) }) do
        local reduced = input:reduceByKey(mix)
        print_spilled(reduced)
        assert_records(reduced, expected)
      end]])
    assert.equal("true\ntrue\n", output)
  end)

  it("applies a zero or a create function once for each key and map partition", function()
    local output = run([[
      local function create(x) return 10 + x end
      local expected = fold_in_lua(400000, make_record, create, add)
      local combined = records:combineByKey(create, add, error)
      for _, folded in ipairs({ records:foldByKey(10, add), combined }) do
        print_spilled(folded)
        assert_records(folded, expected)
      end]])
    assert.equal("true\ntrue\n", output)
  end)

  it("gives an associative reducer's keys in order of first appearance", function()
    local output = run([[
      local sums = records:reduceByKey(add)
      print_spilled(sums)
      assert_records(sums, fold_in_lua(400000, make_record, identity, add))]])
    assert.equal("true\n", output)
  end)

  it("evicts accumulators that outgrow the heap, and resumes their folds", function()
    local output = run([[
      local padding = ("."):rep(1000)
      local function make(n) return n % 500, n end
      local function append(list, n) list[#list + 1] = n .. padding return list end
      local function digest(list)
        local total = 0
        for _, item in ipairs(list) do total = mix(total, tonumber(item:match("%d*"))) end
        return total
      end
      local lists = sc:range(1, 40000, 1, 1):map(make):aggregateByKey({ "7" }, append, error)
      print_spilled(lists)
      local expected = fold_in_lua(40000, make, function(n) return mix(7, n) end, mix)
      assert_records(lists:mapValues(digest), expected)]])
    assert.equal("true\n", output)
  end)

  it("does not evict accumulators that reach one table twice", function()
    local output = run([[
      local padding = ("."):rep(1000)
      local function create() local list = {} return { list = list, alias = list } end
      local function append(state, n) table.insert(state.alias, n .. padding) return state end
      local states = sc:range(1, 6100, 1, 1):map(function(n) return n % 100, n end)
        :partitionBy(1):combineByKey(create, append, error)
      print(states:map(function(_, state) return #state.list end):sum())]])
    assert.equal("6000\n", output)
  end)

  it("fails if the reducer's results depend on the order of calls across keys", function()
    local output = run([[
      local call_count = 0
      for _, f in ipairs({
        function() call_count = call_count + 1 return call_count end,
        function() return math.random() end,
      }) do
        local reduced = records:reduceByKey(f)
        print(select(2, pcall(reduced.count, reduced)))
      end]])
    assert.matches(
      "reduceByKey failed: the function changes the captured variable 'call_count'",
      output
    )
    assert.matches("reduceByKey failed: the function calls math.random, .*raise %-%-memory", output)
  end)
end)

describe("the order of records", function()
  local SOURCE = [[
    local padding = ("."):rep(1000)
    local function create_side(count, key_count, hot_percent)
      return sc:range(1, count, 1, 2):map(function(n)
        return n % 100 < hot_percent and -1 or n * 7919 % key_count, n .. padding
      end)
    end
    local small, large = create_side(6000, 4001, 0), create_side(12000, 8009, 0)
    local hot = create_side(6000, 4001, 90)
    local few = sc:parallelize({ { -1, "1" }, { -2, "2" }, { -1, "3" }, { 5, "4" } })
    local ragged = small:map(function(key, text)
      if key % 2 == 0 then return key, text, key end
      return key, text
    end)
    local function add_record(total, ...)
      for index = 1, select("#", ...) do
        local value = select(index, ...)
        value = type(value) == "table" and value[#value] or value
        total = mix(total, tonumber(tostring(value):match("^%d+")) or 0)
      end
      return total
    end
    for _, rdd in ipairs({
      small:join(large, 1), large:join(ragged, 1), large:leftOuterJoin(small, 1),
      large:rightOuterJoin(small, 1), small:fullOuterJoin(large, 1), small:subtractByKey(large, 1),
      large:subtractByKey(sc:range(1, 3e5):keyBy(math.sqrt), 1),
      few:partitionBy(1):fullOuterJoin(hot, 1), large:groupByKey(1), small:cogroup(large, 1),
      large:values():distinct(1),
    }) do
      local digest, bytes = rdd:aggregate(0, add_record, add), 0
      for _, stage in ipairs(sc:lastJob().stages) do bytes = bytes + stage.spilledBytes end
      print(digest, bytes > 0 and "spilled" or "held")
    end]]

  it("is the same whether or not a join, a grouping or a distinct spills", function()
    local expected =
      shell.strip_advice((shell.run_job(PRELUDE .. SOURCE, "--workers 2 --memory 2G")))
    local spilled_output, case_count = expected:gsub("held", "spilled")
    assert.equal(11, case_count)
    assert.equal(spilled_output, run(SOURCE))
  end)
end)

describe("a fold whose functions keep state", function()
  it("calls them in the order of the records", function()
    local call_count = 0
    local function append_call(calls)
      call_count = call_count + 1
      return calls .. call_count
    end
    local letters =
      sc:parallelize({ { "a", 0 }, { "a", 0 }, { "b", 0 }, { "a", 0 }, { "c", 0 } }, 1)
    local expected = { { "a", "124" }, { "b", "3" }, { "c", "5" } }
    assert.same(expected, letters:aggregateByKey("", append_call, error):collect())
  end)
end)

describe("an operator that spills into a sum", function()
  it("skips the sort of its output, unless a step between them keeps state", function()
    local output = run([[
      local function measure_sum(rdd)
        local total, bytes = rdd:sum(), 0
        for _, stage in ipairs(sc:lastJob().stages) do bytes = bytes + stage.spilledBytes end
        return total, bytes
      end
      local call_count = 0
      local function get_key(key) return key end
      local function count_and_get_key(key) call_count = call_count + 1 return key end
      local reduced = records:reduceByKey(mix, 1)
      for _, rdd in ipairs({ reduced, records:groupByKey(1), records:join(records, 1) }) do
        rdd:count() -- runs the map stages
        local expected, sorted_bytes = measure_sum(rdd:map(count_and_get_key))
        local actual, bytes = measure_sum(rdd:map(get_key))
        print(actual == expected, bytes > 0, bytes < sorted_bytes)
      end
    ]])
    assert.equal(("true\ttrue\ttrue\n"):rep(3), output)
  end)
end)
