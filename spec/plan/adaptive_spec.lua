local driver = require("sinter.driver")

local ROW_COUNT = 200000

local function add(a, b)
  return a + b
end

--- Keys from 0 to 999.
local function create_large()
  return sc:range(1, ROW_COUNT, 1, 4):map(function(i)
    return i % 1000, i
  end)
end

--- Keys from 500 to 1199, some of them twice.
local function create_small()
  return sc:range(0, 799, 1, 2):map(function(i)
    return 500 + i % 700, i
  end)
end

--- Most records have key 7.
local function create_skewed()
  return sc:range(1, 2 * ROW_COUNT, 1, 6):map(function(i)
    return i % 10 < 8 and 7 or i, i * 1.5
  end)
end

--- Too much input to be run first, and few records.
local function create_sparse()
  return sc:range(1, 2 * ROW_COUNT, 1, 3):filterMap(function(i)
    return i % 100 < 9 and i, i
  end)
end

--- Sums that depend on every record, and not on their order.
local function compute_digest(joined)
  return joined
    :map(function(key, a, b, c)
      return key % 7, (3 * (a or -1) + 5 * (b or -2) + 7 * (c or 0) + key) % 1009 + 1
    end)
    :reduceByKey(add, 3)
end

local function get_adaptations()
  local lines = {}
  for _, stage in ipairs(sc:lastJob().stages) do
    lines[#lines + 1] = stage.adaptations
  end
  return table.concat(lines, "\n")
end

--- Checks the join that `make` builds against a cached copy, which is never adapted.
--- Returns the adaptations of the uncached join.
local function check_adapted_join(make)
  local expected = compute_digest(make():cache()):collectAsMap()
  assert.equal("", get_adaptations())
  assert.same(expected, compute_digest(make()):collectAsMap())
  return get_adaptations()
end

describe("adaptive execution", function()
  local parallelism = driver.get_parallelism

  setup(function()
    sc:workers()
    driver.get_parallelism = function()
      return 4
    end
  end)

  teardown(function()
    driver.get_parallelism = parallelism
  end)

  for method, replicable_sides in pairs({
    join = { left = true, right = true },
    leftOuterJoin = { right = true },
    rightOuterJoin = { left = true },
    subtractByKey = { right = true },
    fullOuterJoin = {},
  }) do
    for _, side in ipairs({ "left", "right" }) do
      local function join(lesser, greater)
        local left, right = greater(), lesser()
        if side == "left" then
          left, right = right, left
        end
        return left[method](left, right, 4)
      end

      it(("gives the same %s with a small %s side"):format(method, side), function()
        local description = check_adapted_join(function()
          return join(create_small, create_large)
        end)
        assert.equal(
          replicable_sides[side] and side,
          description:match("the (%a+) side proved small")
        )
      end)

      it(
        ("gives the same %s when the side opposite the %s is skewed"):format(method, side),
        function()
          local description = check_adapted_join(function()
            return join(create_sparse, function()
              return create_skewed():coalesce(3)
            end)
          end)
          assert.equal(replicable_sides[side] or false, description ~= "")
        end
      )
    end
  end

  it("never shuffles the large side, and reports it", function()
    local joined = create_large():join(create_small())
    assert.equal(ROW_COUNT / 1000 * 600, joined:count())
    local stages = sc:lastJob().stages
    assert.equal(2, #stages)
    assert.equal(800, stages[1].shuffleWriteRecords)
    assert.matches("adapted: the right side proved small", joined:explain())
    assert.equal("Shuffle", joined:dependencies()[1].kind)
  end)

  it("splits a skewed partition", function()
    local description = check_adapted_join(function()
      return create_sparse():union(create_sparse()):join(create_skewed(), 4)
    end)
    assert.matches("1 partition proved skewed", description)
  end)

  it("broadcasts through a chain of joins", function()
    local description = check_adapted_join(function()
      return create_large():join(create_small()):join(create_small())
    end)
    assert.equal(2, select(2, description:gsub("proved small", "")))
  end)

  it("replays its decision after a loss", function()
    local totals = compute_digest(create_large():join(create_small()))
    local expected = totals:collect()
    for _, worker in ipairs(sc:workers()) do
      sc:killWorker(worker.id)
    end
    assert.same(expected, totals:collect())
    assert.matches("proved small", get_adaptations())
  end)

  it("shuffles a join that is used again, and keeps its partitions", function()
    local joined = create_large():join(create_small(), 3)
    joined:count()
    assert.equal(3, #joined:keys():glom():map(table.getn):collect())
    assert.equal("", get_adaptations())
  end)

  it("leaves a join alone if the script could see its partitions", function()
    local seen = sc:accumulator(0)
    local random, met, count = math.random, {}, 0
    local counter = { value = 0 }
    function counter.advance()
      counter.value = counter.value + 1
      return counter.value
    end
    for _, observe in ipairs({
      function(key)
        local is_new = not met[key]
        met[key] = true
        return is_new
      end,
      function()
        count = count + 1
        return count <= 10
      end,
      function()
        return counter.advance() <= 10
      end,
      function()
        return pcall(function()
          count = count + 1
        end)
      end,
      function()
        seen:add(1)
        return true
      end,
      function()
        return math.random() < 0.5
      end,
      function()
        return random() < 0.5
      end,
      function()
        return sinter.task().partition == 1
      end,
    }) do
      create_large():join(create_small()):filter(observe):count()
      assert.equal("", get_adaptations())
    end
    create_large():join(create_small()):glom():count()
    assert.equal("", get_adaptations())
    create_large():join(create_small()):keys():fold(1, add)
    assert.equal("", get_adaptations())
  end)

  it("leaves a join alone if a closure of its shuffle or action could see them", function()
    local count = 0
    local function count_calls(a)
      count = count + 1
      return math.max(a, count)
    end
    local function create_ids()
      return create_large():join(create_small()):map(function(key, a)
        return key, a
      end)
    end
    for _, rdd in ipairs({
      create_ids():groupBy(count_calls),
      create_ids():aggregateByKey(0, count_calls, add),
      create_ids():combineByKey(count_calls, add, add),
      create_ids():reduceByKey(function(a, b)
        return math.random() < 0.5 and a or b
      end),
    }) do
      rdd:count()
      assert.equal("", get_adaptations())
    end
    create_ids():keys():reduce(count_calls)
    assert.equal("", get_adaptations())
    create_ids():keys():reduce(add)
    assert.not_equal("", get_adaptations())
  end)

  it("adapts before a fold by key only if its zero changes nothing", function()
    for zero, is_adapted in pairs({ [0] = true, [1] = false }) do
      create_large()
        :join(create_small())
        :map(function(key, a)
          return key, a
        end)
        :foldByKey(zero, add)
        :count()
      assert.equal(is_adapted, get_adaptations() ~= "")
    end
  end)

  --- Records of a key from 0 to 6 and a number, from a join that could be broadcast.
  local function create_pairs(is_cached)
    local joined = create_large():join(create_small(), 3)
    return (is_cached and joined:cache() or joined):map(function(key, a)
      return key % 7, a
    end)
  end

  local function get_key(key, _)
    return key
  end

  local function mix(a, b)
    return (a * 31 + b) % 1000003
  end

  for name, case in pairs({
    ["the keys of a sum"] = {
      is_adapted = true,
      run = function(rdd)
        return rdd:reduceByKey(add, 1):zipWithIndex():collect()
      end,
    },
    ["table keys"] = {
      is_adapted = true,
      run = function(rdd)
        local by_table = rdd:map(function(key, a)
          return { id = key }, a
        end)
        return by_table:reduceByKey(math.max, 1):collect()
      end,
    },
    ["a sum of emitted records"] = {
      is_adapted = true,
      run = function(rdd)
        local halves = rdd:mapMulti(function(emit, _, a)
          emit(math.floor(a / 2))
        end)
        return halves:repartition(2):sum()
      end,
    },
    ["a count of distinct records"] = {
      is_adapted = true,
      run = function(rdd)
        return rdd:keys():distinct():count()
      end,
    },
    ["the greatest records"] = {
      is_adapted = true,
      run = function(rdd)
        return rdd:top(3)
      end,
    },
    ["ties in top"] = {
      run = function(rdd)
        return rdd:top(3, get_key)
      end,
    },
    ["ties in a sort"] = {
      run = function(rdd)
        return rdd:sortByKey():take(3)
      end,
    },
    ["the order of distinct records"] = {
      run = function(rdd)
        return rdd:keys():distinct(1):collect()
      end,
    },
    ["the order in a group"] = {
      run = function(rdd)
        return rdd
          :groupByKey()
          :values()
          :map(function(list)
            return list[100]
          end)
          :sum()
      end,
    },
    ["a seeded sample"] = {
      run = function(rdd)
        return rdd:partitionBy(2):sample(false, 0.01, 7):values():sum()
      end,
    },
    ["indexes"] = {
      run = function(rdd)
        return rdd:repartition(2):zipWithIndex():take(3)
      end,
    },
    ["a non-associative reducer after two shuffles"] = {
      run = function(rdd)
        return rdd:repartition(2):reduceByKey(mix):values():sum()
      end,
    },
    ["a non-commutative reducer"] = {
      run = function(rdd)
        return rdd:reduceByKeyLocally(get_key)
      end,
    },
    ["a create function"] = {
      run = function(rdd)
        return rdd:combineByKey(math.sqrt, add, add):values():sum()
      end,
    },
    ["random numbers in mapMulti"] = {
      run = function(rdd)
        return rdd
          :mapMulti(function(emit)
            math.randomseed(1)
            emit(math.random(9))
          end)
          :sum()
      end,
    },
    ["a captured table that a later step changes"] = {
      run = function(rdd)
        local shared = { count = 0 }
        return rdd
          :map(function()
            return shared
          end)
          :map(function(state)
            state.count = state.count + 1
            return state.count
          end)
          :sum()
      end,
    },
    ["an accumulator with a custom merge"] = {
      run = function(rdd)
        local total = sc:accumulator(0, mix)
        rdd:foreach(function(_, a)
          total:add(a)
        end)
        return total.value
      end,
    },
  }) do
    it(("does not change %s"):format(name), function()
      local first_job = #sc:jobs() > 0 and sc:lastJob().id or 0
      local actual, is_adapted = case.run(create_pairs()), false
      for _, job in ipairs(sc:jobs()) do
        for _, stage in ipairs(job.id > first_job and job.stages or {}) do
          is_adapted = is_adapted or (stage.adaptations or ""):find("proved small") ~= nil
        end
      end
      assert.same(case.run(create_pairs(true)), actual)
      assert.equal(case.is_adapted or false, is_adapted)
    end)
  end

  it("reverts an adapted shuffle, and those after it, for a job that observes order", function()
    local expected = create_pairs(true):repartition(2):partitionBy(3):take(50)
    local first = create_pairs():repartition(2)
    local second = first:partitionBy(3)
    second:count()
    assert.matches("proved small", get_adaptations())
    first:first()
    assert.same(expected, second:take(50))
  end)

  it("plans a join again once a shuffle that it broadcasts has been reverted", function()
    local few = create_large():join(create_small(), 7):filterMap(function(key, a)
      return a % 997 == 0 and key, a
    end)
    local many = create_large():union(create_large()):union(create_large())
    local joined = many:join(few, 5)
    local expected = joined:count()
    assert.equal(2, select(2, get_adaptations():gsub("proved small", "")))
    joined:filter(get_key):first()
    assert.equal(expected, joined:count())
  end)

  it("still rejects keys that cannot match", function()
    local names = create_small():map(function(key, value)
      return tostring(key), value
    end)
    assert.error_matches(function()
      create_large():join(names):count()
    end, "string")
  end)
end)

describe("a map side", function()
  local function sum_by_key(key_count)
    local sums = sc:range(1, 200000, 1, 1)
      :map(function(n)
        return n % key_count, n
      end)
      :reduceByKey(function(a, b)
        return a + b
      end)
    assert.equal(200000 * 200001 / 2, sums:values():sum())
    return sums, sc:lastJob().stages[1]
  end

  it("stops combining when that reduces nothing, and reports it", function()
    local sums, stage = sum_by_key(150000)
    assert.equal(200000, stage.shuffleWriteRecords)
    assert.matches("combining stopped", stage.adaptations)
    assert.matches("adapted: nearly every key was new", sums:explain())
  end)

  it("keeps combining when that reduces the records", function()
    local _, stage = sum_by_key(1000)
    assert.same({ 1000 }, { stage.shuffleWriteRecords, stage.adaptations })
  end)
end)
