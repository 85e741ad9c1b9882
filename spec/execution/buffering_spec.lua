-- Buffering must be unobservable: results equal those of record-at-a-time execution.
local shell = require("spec.support.shell")

local COUNT = 3000

local function add(a, b)
  return a + b
end

local function create_numbers()
  return sc:range(1, COUNT, 1, 1)
end

local function collect_all(records)
  local list = {}
  for record in records do
    list[#list + 1] = record
  end
  return list
end

local function get_count(state)
  return state.count
end

describe("a reused table", function()
  local function create_reused(extra_field)
    local state = { nested = {}, extra = extra_field }
    return create_numbers():map(function(n)
      state.count, state.nested[1] = n, n
      return state
    end)
  end
  local SUM = COUNT * (COUNT + 1) / 2

  it("is copied for mapPartitions, at every depth", function()
    local kept = create_reused():mapPartitions(collect_all)
    assert.equal(SUM, kept:map(get_count):sum())
    local nested = kept:map(function(state)
      return state.nested[1]
    end)
    assert.equal(SUM, nested:sum())
  end)

  it("is copied for both inputs of zipPartitions", function()
    local pairs_sum = create_reused():zipPartitions(create_reused(), function(left, right)
      local lefts, rights, sum = collect_all(left), collect_all(right), 0
      for i = 1, COUNT do
        sum = sum + lefts[i].count + rights[i].count
      end
      return { sum }
    end)
    assert.equal(2 * SUM, pairs_sum:first())
  end)

  it("is copied although it holds an object, which keeps its identity", function()
    local reused = create_reused(setmetatable({}, {}))
    local summary = reused:glom():map(function(list)
      return list[1].count, list[1].extra == list[COUNT].extra
    end)
    assert.same({ 1, true }, { summary:first() })
    local keyed = reused:keyBy(function()
      return "key"
    end)
    local first = keyed:aggregateByKey({}, function(total, state)
      total.first = total.first or state
      total.count = total.first.count
      if state.count == COUNT then
        total.first = nil
      end
      return total
    end, add)
    assert.same({ key = { count = 1 } }, first:collectAsMap())
  end)

  it("is copied when a reducer returns it", function()
    local result = {}
    local totals = create_numbers()
      :map(function(n)
        return n % 3, { count = n % 3 }
      end)
      :reduceByKey(function(a, b)
        result.count = a.count + b.count
        return result
      end)
    assert.same({ [0] = 0, COUNT / 3, 2 * COUNT / 3 }, totals:mapValues(get_count):collectAsMap())
  end)

  it("is copied for an accumulator's merge function", function()
    local samples = sc:accumulator({}, function(total, added)
      return table.move(added, 1, #added, #total + 1, total)
    end)
    sc:range(1, 1, 1, 1):foreach(function()
      local state = {}
      for count = 1, 2 do
        state.count = count
        samples:add({ state })
      end
    end)
    assert.same({ { count = 1 }, { count = 2 } }, samples.value)
  end)

  it("is copied for a closure that uses other parts of the same object", function()
    local parser = { state = {} }
    function parser:parse(n)
      self.state.count = n
      return self.state
    end
    function parser:get_name()
      return "parser"
    end
    local lists = create_numbers()
      :map(function(n)
        return parser:parse(n)
      end)
      :glom()
    local first_counts = lists:map(function(list)
      return parser:get_name(), list[1].count
    end)
    assert.same({ "parser", 1 }, { first_counts:first() })
  end)

  it("is copied where its producer cannot yield", function()
    local state = {}
    local emitted = sc:parallelize({ "123" }, 1):mapMulti(function(emit, digits)
      digits:gsub(".", function(digit)
        state.count = tonumber(digit)
        emit(state)
      end)
    end)
    assert.same({ 1, 2, 3 }, emitted:mapPartitions(collect_all):map(get_count):collect())
  end)

  it("shows its producer the changes that mapPartitions makes", function()
    local quota = { offered = 0, remaining = 700 }
    local offers = create_numbers():filterMap(function()
      quota.offered = quota.offered + 1
      return quota.remaining > 0 and quota
    end)
    local last_offer = offers:mapPartitions(function(records)
      local offered
      for shared in records do
        shared.remaining, offered = shared.remaining - 1, shared.offered
      end
      return { offered }
    end)
    assert.equal(700, last_offer:first())
  end)

  it("may be FFI data or a function", function()
    local new_cdata, cell, latest = require("ffi").new, nil, nil
    local function read_latest()
      return latest
    end
    local values = create_numbers():map(function(n)
      cell = cell or new_cdata("double[1]")
      cell[0], latest = n, n
      return cell, read_latest
    end)
    local sum = values:mapPartitions(function(records)
      local total = 0
      for array, read in records do
        total = total + array[0] + read()
      end
      return { total }
    end)
    assert.equal(2 * SUM, sum:first())
  end)
end)

describe("a table that several records share", function()
  local function create_shared()
    return sc:range(1, 1, 1, 1):flatMap(function()
      local shared, list = { count = 0 }, {}
      for i = 1, COUNT do
        list[i] = shared
      end
      return list
    end)
  end

  for _, name in ipairs({ "sub", "find", "format", "len", "upper" }) do
    it(("is changed in order by a method named %s"):format(name), function()
      local function increment(self)
        self.count = self.count + 1
      end
      local call = assert(loadstring(("local state = ... state:%s() return state"):format(name)))
      local with_method = sc:range(1, 1, 1, 1):flatMap(function()
        local shared = { count = 0, [name] = increment }
        return { shared, shared, shared }
      end)
      local counts = with_method:map(call):mapPartitions(collect_all):map(get_count)
      assert.same({ 1, 2, 3 }, counts:collect())
    end)
  end

  it("is one table for a fold that changes it, as in plain Lua", function()
    local total = create_shared():aggregate(0, function(sum, state)
      state.count = state.count + 1
      return sum + state.count
    end, add)
    assert.equal(COUNT * (COUNT + 1) / 2, total)
  end)

  it("shows earlier closures a change that is made after mapPartitions", function()
    local taken = create_shared()
      :filter(function(state)
        return state.count < 500
      end)
      :mapPartitions(function(records)
        return records
      end)
      :map(function(state)
        state.count = state.count + 1
        return 1
      end)
    assert.equal(500, taken:count())
  end)
end)

describe("a record that is never needed", function()
  local function fail_after_ten(n)
    assert(n <= 10, "not needed")
    return n
  end
  local function pass_through(records)
    return records
  end
  local failing = create_numbers():map(fail_after_ten)
  local buffered = {
    ["an iterator"] = failing:mapPartitions(pass_through),
    ["two iterators"] = failing:mapPartitions(pass_through):mapPartitions(pass_through),
    ["a closure that does not compile"] = failing:map(function(n)
      return (function()
        return n
      end)()
    end),
    ["a splitter"] = sc:parallelize({ "1 2 3 4 5", "6 7 8 9 10", "x" }, 1)
      :filter(function(line)
        return assert(#line > 1, "not needed")
      end)
      :flatMap(require("sinter.text").words)
      :map(function(word)
        return tonumber(word)
      end),
    ["zip"] = create_numbers():zip(failing):values(),
    ["a broadcast join"] = failing
      :keyBy(function()
        return "key"
      end)
      :broadcastJoin(sc:pairs({ key = true }))
      :map(function(_, n)
        return n
      end),
  }

  for name, rdd in pairs(buffered) do
    it("raises no error in front of " .. name, function()
      assert.same({ 1, 2, 3, 4, 5, 6, 7, 8, 9, 10 }, rdd:take(10))
      assert.error_matches(function()
        rdd:take(11)
      end, "not needed")
    end)
  end

  it("raises no error in a partition that take scans ahead", function()
    local sparse = sc:range(1, 40, 1, 40):map(fail_after_ten):filter(function(n)
      return n >= 9
    end)
    assert.same({ 9, 10 }, sparse:take(2))
    assert.error_matches(function()
      sparse:take(3)
    end, "not needed")
  end)

  it("raises none of the engine's errors either", function()
    local nil_records = create_numbers():map(function(n)
      return n <= 2 and n or nil
    end)
    local function take_two(records)
      return { records(), (records()) }
    end
    assert.same({ 1, 2 }, nil_records:mapPartitions(take_two):collect())
    assert.error_matches(function()
      nil_records:mapPartitions(collect_all):count()
    end, "map failed: the function returned nil")
  end)

  it("fails the task if the reader asks for it under pcall", function()
    local swallowing = failing:mapPartitions(function(records)
      pcall(collect_all, records)
      return {}
    end)
    assert.error_matches(function()
      swallowing:count()
    end, "not needed")
  end)

  it("adds nothing to an accumulator if a loop over the iterator may exit", function()
    local readers = {
      function(records)
        for n in records do
          if n == 7 then
            break
          end
        end
      end,
      function(records)
        for n in records do
          if n == 7 then
            return
          end
        end
      end,
      function(records)
        local all_records, count = records, 0
        records = function()
          count = count + 1
          return count <= 7 and all_records() or nil
        end
        for n in records do
          assert(n <= 7)
        end
      end,
    }
    for _, read in ipairs(readers) do
      local seen = sc:accumulator(0)
      create_numbers()
        :filter(function()
          seen:add(1)
          return true
        end)
        :foreachPartition(read)
      assert.equal(7, seen.value)
    end
  end)

  it("adds nothing to an accumulator", function()
    for _, wrap in ipairs({ pass_through, collect_all }) do
      local seen = sc:accumulator(0)
      local counted = create_numbers():map(function(n)
        seen:add(1)
        return n
      end)
      counted:mapPartitions(wrap):take(7)
      assert.equal(wrap == pass_through and 7 or COUNT, seen.value)
    end
  end)
end)

describe("a closure that calls a stock library", function()
  it("is analysed as stateless in a task", function()
    local output = shell.run_job([[
      local function format_list(list)
        return table.concat(list), string.rep("-", math.floor(#list)), bit.band(#list, 1)
      end
      print(sc:range(1, 1):map(function()
        return require("sinter.analysis.function_summary").summarize(format_list).stateful
      end):first())
    ]])
    assert.equal("false\n", output)
  end)
end)

describe("a function of two parameters on records that are one list", function()
  local lists = sc:parallelize({ { "north", 1 }, { "south", 2 } })

  it("is an error in each operator", function()
    local function is_north(store, _)
      return store == "north"
    end
    local jobs = {
      lists:filter(is_north),
      lists:map(is_north),
      lists:keyBy(is_north),
      lists:filter(function(_, amount)
        return amount and amount > 1
      end),
      lists:map(function(store, amount)
        return store, amount or 0
      end),
      lists:mapPartitionsWithIndex(function(_, records)
        local stores = {}
        for store, _ in records do
          stores[#stores + 1] = store
        end
        return stores
      end),
      lists:keyBy(table.concat):mapValues(is_north),
      lists:flatMap(function(store, amount)
        return { store, amount }
      end),
      lists:mapMulti(function(emit, store, _)
        emit(store)
      end),
    }
    for _, rdd in ipairs(jobs) do
      assert.error_matches(function()
        rdd:count()
      end, "takes 2 values, but the record is one list of 2.*unpack%(%)")
    end
  end)

  it("runs if the second parameter is optional", function()
    local concat = table.concat -- busted extends `table`, which makes it a captured table
    local function join(list, separator)
      return table.concat(list, separator or "-")
    end
    local function join_by_helper(list, separator)
      return (join(list, separator))
    end
    local function join_unless_nil(list, separator)
      return table.concat(list, separator ~= nil and separator or "-")
    end
    assert.same(
      { "north1", "south2" },
      lists
        :map(function(list, separator)
          return concat(list, separator)
        end)
        :collect()
    )
    for _, f in ipairs({ join, join_by_helper, join_unless_nil }) do
      assert.same({ "north-1", "south-2" }, lists:map(f):collect())
    end
  end)
end)
