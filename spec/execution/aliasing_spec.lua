-- Tables are shared and changed as they are in plain Lua, however the generated code represents
-- them.
local COUNT = 600

local function add(a, b)
  return a + b
end

local function create_orders()
  return sc:range(1, COUNT, 1, 1)
    :map(function(id)
      return { id = id, user = { name = "ann", tags = { "b", "a" } } }
    end)
    :cache()
end

--- Returns the result of `read` for each record, called inside `mapPartitions`.
local function pull_records(rdd, read)
  return rdd
    :mapPartitions(function(records)
      local seen = {}
      for record in records do
        seen[#seen + 1] = read(record)
      end
      return { seen }
    end)
    :first()
end

describe("a table that a record holds twice", function()
  local cases = {
    ["beside its owner"] = function(order)
      return order.user, order
    end,
    ["after a test"] = function(order)
      return order.user or {}, order
    end,
    ["beside a new owner"] = function(order)
      return order.user, { user = order.user }
    end,
  }
  local function rename(user, order)
    user.name = "bob"
    return order.user.name
  end

  for case_name, f in pairs(cases) do
    it("is one table " .. case_name, function()
      assert.same({ bob = COUNT }, create_orders():map(f):map(rename):countByValue())
    end)
  end

  it("is one table as a key", function()
    local keyed = create_orders():keyBy(function(order)
      return order.user
    end)
    assert.same({ bob = COUNT }, keyed:map(rename):countByValue())
  end)

  it("is one table as two values", function()
    local ids = create_orders()
      :map(function(order)
        return order, order
      end)
      :map(function(read, changed)
        changed.id = 0
        return read.id
      end)
    assert.equal(0, ids:sum())
  end)
end)

describe("a table that changes after it was emitted", function()
  local function get_count(state)
    return state.count
  end

  it("keeps its emitted value, if it is one of many running totals", function()
    local states = {}
    local running = sc:range(0, COUNT - 1, 1, 1):map(function(n)
      local state = states[n % 100] or { count = 0 }
      states[n % 100], state.count = state, state.count + 1
      return state
    end)
    assert.equal(2, pull_records(running, get_count)[101])
  end)

  it("keeps its emitted value, inside a new table", function()
    local state = { count = 0 }
    local wrapped = sc:range(1, COUNT, 1, 1):map(function()
      state.count = state.count + 1
      return "key", { state }
    end)
    local sums = wrapped:aggregateByKey(0, function(total, wrapper)
      return total + wrapper[1].count
    end, add)
    assert.same({ key = COUNT * (COUNT + 1) / 2 }, sums:collectAsMap())
  end)

  it("keeps its emitted value, if it is the closure's own record", function()
    local cleared = create_orders():mapMulti(function(emit, order)
      emit("key", order)
      order.id = 0
    end)
    local sums = cleared:aggregateByKey(0, function(total, order)
      return total + order.id
    end, add)
    assert.same({ key = COUNT * (COUNT + 1) / 2 }, sums:collectAsMap())
  end)

  it("keeps its emitted value, if it is emitted again", function()
    local twice = sc:range(1, COUNT, 1, 1):mapMulti(function(emit, n)
      local state = { count = 1 }
      emit(state)
      if n == COUNT then
        state.count = 2
        emit(state)
      end
    end)
    assert.same({ 1, 2 }, { unpack(pull_records(twice, get_count), COUNT) })
  end)

  it("keeps its emitted value, if a function in a table or an iterator changes it", function()
    local states, counter = {}, {}
    function counter.step(key)
      states[key] = states[key] or { count = 0 }
      states[key].count = states[key].count + 1
      return states[key]
    end
    local numbers = sc:range(0, 99, 1, 1)
    local mapped = numbers:map(function(n)
      return counter.step(n % 50)
    end)
    local iterated = numbers:mapPartitions(function(records)
      return function()
        local n = records()
        if n then
          local state = states[n % 50] or { count = 0 }
          states[n % 50], state.count = state, state.count + 1
          return state
        end
      end
    end)
    for _, rdd in ipairs({ mapped, iterated }) do
      assert.same({ 1, 2 }, { unpack(pull_records(rdd, get_count), 50, 51) })
    end
  end)
end)

describe("a table mutation that bytecode analysis cannot detect", function()
  local numbers = sc:range(0, COUNT - 1, 1, 1)

  local function create_counter()
    local states = {}
    return function(n)
      local state = states[n % 100] or { count = 0 }
      states[n % 100], state.count = state, state.count + 1
      return state
    end
  end

  local function increment(state)
    state.count = state.count + 1
    return state
  end

  local function create_blank_states()
    local states = {}
    for n = 0, 99 do
      states[n] = { count = 0 }
    end
    return states
  end

  local function create_repeated_states()
    local states, list = create_blank_states(), {}
    for n = 0, COUNT - 1 do
      list[n + 1] = states[n % 100]
    end
    return list
  end

  local step, states = create_counter(), create_blank_states()
  local proxy = setmetatable({}, {
    __index = function(_, n)
      return step(n)
    end,
  })
  local one = sc:range(1, 1, 1, 1)
  local cases = {
    ["in a coroutine"] = numbers:mapPartitions(function(records)
      return coroutine.wrap(function()
        for n in records do
          coroutine.yield(step(n))
        end
      end)
    end),
    ["in a metamethod"] = numbers:map(function(n)
      return proxy[n]
    end),
    ["under pcall"] = numbers:map(function(n)
      return (select(2, pcall(step, n)))
    end),
    ["in an iterator's helper"] = numbers:mapPartitions(function(records)
      local helpers = { step = create_counter() }
      return function()
        local n = records()
        return n and helpers.step(n)
      end
    end),
    ["in a closure that does not compile"] = numbers:map(function(n)
      local function run()
        return step(n)
      end
      return run()
    end),
    ["in an inner function that emits it"] = one:mapMulti(function(emit)
      local own = {}
      local function emit_state(n)
        own[n % 100] = own[n % 100] or { count = 0 }
        own[n % 100].count = own[n % 100].count + 1
        emit(own[n % 100])
      end
      for n = 0, 599 do
        emit_state(n)
      end
    end),
    ["in a later closure"] = numbers
      :map(function(n)
        return states[n % 100]
      end)
      :map(increment),
    ["after a list held it twice"] = one:flatMap(create_repeated_states):map(increment),
    ["after a walk met it twice"] = one
      :flatMap(function()
        return ipairs(create_repeated_states())
      end)
      :values()
      :map(increment),
  }

  for case_name, rdd in pairs(cases) do
    it("keeps its emitted value " .. case_name, function()
      local counts = pull_records(rdd, function(state)
        return state.count
      end)
      local total = rdd
        :keyBy(function()
          return "key"
        end)
        :aggregateByKey(0, function(sum, state)
          return sum + state.count
        end, add)
      local least = rdd:reduce(function(a, b)
        return a.count <= b.count and a or b
      end)
      assert.same({ 1, 1 }, { least.count, rdd:glom():first()[1].count })
      assert.same({ 1, 2, 6 }, { counts[100], counts[101], counts[COUNT] })
      assert.same({ key = 100 * (1 + 2 + 3 + 4 + 5 + 6) }, total:collectAsMap())
    end)
  end
end)

describe("a table that reaches a closure which does not compile", function()
  it("shows its change to the upstream closures", function()
    local state = { count = 0 }
    local counted = sc:range(1, COUNT, 1, 1)
      :map(function()
        return state
      end)
      :filter(function(shared)
        return shared.count < 100
      end)
      :map(function(shared)
        local function increment()
          shared.count = shared.count + 1
        end
        increment()
        return 1
      end)
    assert.equal(100, counted:count())
  end)

  it("keeps its position among buffered records", function()
    local box = {}
    local mixed = sc:range(1, COUNT, 1, 1):map(function(n)
      local function choose_record()
        box[1] = n
        return n % 7 == 0 and box or n
      end
      return choose_record()
    end)
    local numbers = mixed:map(function(value)
      return type(value) == "table" and value[1] or value
    end)
    assert.same(sc:range(1, COUNT):collect(), numbers:collect())
  end)
end)

describe("a table that a later closure changes", function()
  it("is one key for all the values of flatMapValues", function()
    local counts = sc:range(1, COUNT, 1, 1)
      :map(function(n)
        return { count = 0 }, n
      end)
      :flatMapValues(function()
        return { 1, 2, 3 }
      end)
      :map(function(key)
        key.count = key.count + 1
        return key.count
      end)
    assert.equal(6 * COUNT, counts:sum())
  end)
end)

describe("a table within a record", function()
  local nested = sc:range(1, COUNT, 1, 1)
    :map(function(id)
      return { user = { id = id, tags = { "b", "a" } } }
    end)
    :cache()

  it("is not shared between records, even for a closure that does not compile", function()
    local ids = nested:map(function(order)
      local function identity(value)
        return value
      end
      return identity(order.user.id)
    end)
    assert.equal(COUNT * (COUNT + 1) / 2, ids:sum())
  end)

  it("shows a change that is made between two reads of it", function()
    local firsts = nested
      :mapMulti(function(emit, order)
        emit(order.user.tags)
        emit({ order.user.tags[1] })
      end)
      :map(function(tags)
        local first = tags[1]
        table.sort(tags)
        return first
      end)
    assert.same({ a = COUNT, b = COUNT }, firsts:countByValue())
  end)
end)

describe("a field that a closure assigns", function()
  it("reaches an aggregation, beside the others", function()
    local taxed = create_orders():map(function(order)
      order.tax, order.user = order.id * 2, nil
      return order.id % 2, order
    end)
    local sums = taxed:aggregateByKey(0, function(sum, order)
      return sum + order.tax - order.id + (order.user and 1 or 0)
    end, add)
    local latest = taxed:reduceByKey(function(_, order)
      return order
    end)
    assert.same({ [0] = 300 * 301, 300 * 300 }, sums:collectAsMap())
    assert.same({ id = COUNT, tax = 2 * COUNT }, latest:collectAsMap()[0])
  end)
end)

describe("a table that several keys get", function()
  it("becomes a separate accumulator for each key", function()
    local totals = sc:range(1, COUNT, 1, 1)
      :mapMulti(function(emit, n)
        local stats = { count = 1 }
        emit("all", stats)
        emit(n % 2, stats)
      end)
      :reduceByKey(function(a, b)
        a.count = a.count + b.count
        return a
      end)
    local half = { count = COUNT / 2 }
    assert.same({ all = { count = COUNT }, [0] = half, half }, totals:collectAsMap())
  end)

  it("is copied for each key at any size, and keeps its internal aliases", function()
    local totals = sc:range(1, 10, 1, 1)
      :mapMulti(function(emit, n)
        local bins = {}
        for i = 1, 5000 do
          bins[i] = 1
        end
        local histogram = { bins = bins, same_bins = bins }
        emit("all", histogram)
        emit(n % 2, histogram)
      end)
      :reduceByKey(function(a, b)
        a.bins[5000] = a.bins[5000] + b.bins[5000]
        return a
      end)
      :mapValues(function(histogram)
        return histogram.same_bins[5000]
      end)
    assert.same({ all = 10, [0] = 5, 5 }, totals:collectAsMap())
  end)
end)

describe("a method with the name of a string method", function()
  it("may change its argument", function()
    local function new_shifter()
      return {
        sub = function(_, tags)
          tags[1] = "c"
        end,
      }
    end
    local changed = create_orders():filter(function(order)
      new_shifter():sub(order.user.tags)
      return true
    end)
    assert.same({ "c", "a" }, changed:collect()[COUNT].user.tags)
  end)
end)
