local helpers = require("spec.rdd.helpers")
local shell = require("spec.support.shell")

local add = helpers.add
local compile_lambda = helpers.compile_lambda
local create_keyed_rdd = helpers.create_keyed_rdd
local assert_rejects = helpers.assert_rejects
local collect_sorted = helpers.collect_sorted
local sum_stage_metric = helpers.sum_stage_metric

describe("parallelize and range", function()
  it("slice as Spark does", function()
    local slices = { { 1 }, { 2, 3 }, { 4, 5 }, { 6, 7 } }
    assert.same(slices, sc:parallelize({ 1, 2, 3, 4, 5, 6, 7 }, 4):glom():collect())
    assert.same(slices, sc:range(1, 7, 1, 4):glom():collect())
    assert.same({ 0, 1, 0, 1 }, helpers.get_partition_sizes(sc:parallelize({ 1, 2 }, 4)))
  end)

  it("count as Lua's for does", function()
    assert.same({ 0, 0.25, 0.5 }, sc:range(0, 0.6, 0.25):collect())
    assert.same({}, sc:range(1, 5, -1):collect())
    assert.same({ 2 ^ 52, 2 ^ 52 + 1 }, sc:range(2 ^ 52, 2 ^ 52 + 1):collect())
  end)
end)

for kind, empty in pairs({
  ["no partitions"] = sc:emptyRDD(),
  ["empty partitions"] = create_keyed_rdd(0, 1, 3),
}) do
  describe("an RDD with " .. kind, function()
    local identity, nonempty = compile_lambda("... -> ..."), sc:pairs({ a = 1 })

    it("stays empty through every transformation", function()
      for name, arguments in pairs({
        map = { identity },
        flatMap = { identity },
        mapPartitions = { identity },
        pipe = { "cat" },
        reduceByKey = { add },
        aggregateByKey = { 0, add, add },
        countApproxDistinctByKey = {},
        groupByKey = {},
        groupBy = { identity },
        distinct = {},
        sortByKey = {},
        sortBy = { identity },
        filterByRange = { 1, 2 },
        partitionBy = { 2 },
        repartition = { 2 },
        coalesce = { 2 },
        sample = { true, 2 },
        union = { empty },
        zip = { empty },
        zipWithIndex = {},
        zipWithUniqueId = {},
        cartesian = { nonempty },
        join = { nonempty },
        broadcastJoin = { nonempty },
        leftOuterJoin = { nonempty },
        intersection = { nonempty },
        subtract = { nonempty },
        subtractByKey = { nonempty },
      }) do
        assert.same({}, empty[name](empty, unpack(arguments)):collect(), name)
      end
    end)

    it("is an empty side", function()
      assert.same({ { "a", 1 } }, nonempty:subtract(empty):collect())
      assert.same({ { "a", { 1 }, {} } }, nonempty:cogroup(empty):collect())
      assert.same({ { "a", nil, 1 } }, empty:fullOuterJoin(nonempty):collect())
      assert.same(
        { 0, 0 },
        { nonempty:cartesian(empty):count(), nonempty:broadcastJoin(empty):count() }
      )
    end)

    it("returns each action's empty result", function()
      assert.same(
        { 0, 0, 0, true },
        { empty:count(), empty:sum(), empty:countApproxDistinct(), empty:isEmpty() }
      )
      assert.same({ 0, 0 }, { empty:fold(0, add), empty:treeAggregate(0, add, add) })
      assert.same(
        { {}, {}, {}, {} },
        { empty:take(1), empty:top(1), empty:takeSample(true, 1), empty:lookup(1) }
      )
      assert.same({ {}, {} }, { empty:collectAsMap(), empty:countByValue() })
      assert.same({ 0 }, empty:histogram({ 0, 1 }))
      assert.is_nil(empty:toLocalIterator()())
      assert.are_not.equal(empty:mean(), empty:mean())
    end)

    it("fails the actions that need a record", function()
      for _, name in ipairs({ "reduce", "treeReduce", "min", "max", "first" }) do
        assert_rejects(name .. ": the RDD is empty", empty, name, name ~= "first" and add or nil)
      end
      assert_rejects("empty", empty, "histogram", 2)
    end)
  end)
end

describe("folds", function()
  local function append(list, item)
    list[#list + 1] = item
    return list
  end
  local function extend(list, more)
    return table.move(more, 1, #more, #list + 1, list)
  end

  it("start from zero in each partition, and once more in the driver", function()
    local numbers = sc:parallelize({ 1, 2, 3 }, 2)
    assert.same({ 36, 36 }, { numbers:fold(10, add), numbers:aggregate(10, add, add) })
  end)

  it("may mutate their copy of zero", function()
    local zero = { "zero" }
    local all = sc:parallelize({ 1, 2, 3 }, 2):aggregate(zero, append, extend)
    assert.same({ "zero", "zero", 1, "zero", 2, 3 }, all)
    assert.same({ "zero" }, zero)
  end)

  it("by key start from zero per key and map partition, and not at the merge", function()
    local input = sc:parallelize({ { "a", 1 }, { "b", 2 }, { "a", 3 }, { "a", 4 } }, 2)
    assert.same({ a = 28, b = 12 }, input:foldByKey(10, add):collectAsMap())
    assert.same(
      { a = { 0, 1, 0, 3, 4 }, b = { 0, 2 } },
      input:aggregateByKey({ 0 }, append, extend):collectAsMap()
    )
  end)

  it("as a tree keep the order, through more stages for more depth", function()
    local digits = sc:range(1, 64, 1, 64):map(tostring)
    local expected = table.concat(digits:collect())
    for depth, stages in pairs({ 1, 2, 3 }) do
      assert.equal(expected, digits:treeReduce(compile_lambda("a, b -> a .. b"), depth))
      assert.equal(stages, #sc:lastJob().stages)
    end
  end)

  it("never call the reducer for a key with one value", function()
    assert.equal(50, create_keyed_rdd(50, 50, 3):reduceByKey(error):count())
  end)

  it("skip empty partitions", function()
    local sparse = sc:parallelize({ 7 }, 30)
    assert.same(
      { 7, 7, 7, 7 },
      { sparse:reduce(error), sparse:min(), sparse:max(), (sparse:first()) }
    )
  end)
end)

describe("two inputs", function()
  it("join into the cross product of duplicate keys", function()
    local left, right =
      sc:parallelize({ { 1, "a" }, { 1, "b" } }), sc:parallelize({ { 1, "x" }, { 1, "y" } })
    local product = { { 1, "a", "x" }, { 1, "a", "y" }, { 1, "b", "x" }, { 1, "b", "y" } }
    for _, name in ipairs({ "join", "broadcastJoin", "leftOuterJoin", "fullOuterJoin" }) do
      assert.same(product, collect_sorted(left[name](left, right)))
    end
  end)

  it("subtract with the left side's duplicates, and intersect without any", function()
    local left, right = sc:parallelize({ 1, 1, 2, 2, 3 }), sc:parallelize({ 2, 2, 4 })
    assert.same({ 1, 1, 3 }, collect_sorted(left:subtract(right)))
    assert.same({ 2 }, collect_sorted(left:intersection(right)))
  end)

  it("zip only with equal partition counts and lengths", function()
    local four = sc:range(1, 4, 1, 2)
    assert_rejects("equal partition counts, but have 2 and 3", four, "zip", sc:range(1, 4, 1, 3))
    assert_rejects("zip", four:zip(sc:range(1, 5, 1, 2)), "count")
    assert_rejects("zip", four:zip(sc:range(1, 3, 1, 2)), "count")
  end)
end)

describe("partial reads", function()
  it("take tries one partition, then four times as many as it has scanned", function()
    for partition, scanned in pairs({ [1] = 1, [2] = 5, [5] = 5, [6] = 25, [26] = 100 }) do
      local one = sc:range(1, 100, 1, 100):filter(function(n)
        return n == partition
      end)
      assert.same({ partition }, one:take(1))
      assert.equal(scanned, sum_stage_metric("tasksRun"))
    end
  end)

  it("take stops early within a partition", function()
    assert.same({ 2, 4 }, sc:range(1, 1e15, 1, 1):map(compile_lambda("n -> 2 * n")):take(2))
    local endless = sc:range(1, 1, 1, 1):mapPartitions(compile_lambda("-> function() return 1 end"))
    assert.same({ 1, 1 }, endless:take(2))
  end)

  it("lookup reads one partition under any partitioner", function()
    local input = create_keyed_rdd(300, 100, 3)
    local custom = sinter.Partitioner(5, compile_lambda("key -> key % 5 + 1"))
    for _, rdd in ipairs({
      input:partitionBy(5),
      input:sortByKey(false, 5),
      input:partitionBy(custom),
    }) do
      rdd:count()
      for key = 0, 99, 11 do
        assert.same({ 1, 1, 1 }, rdd:lookup(key))
        assert.equal(1, sum_stage_metric("tasksRun"))
      end
    end
  end)

  it("filterByRange reads the partitions that can hold the keys", function()
    for _, ascending in ipairs({ true, false }) do
      local visit_count = sc:accumulator(0)
      local counted = create_keyed_rdd(1000, 1000, 2):sortByKey(ascending, 10):filter(function(_, _)
        visit_count:add(1)
        return true
      end)
      assert.equal(101, counted:filterByRange(450, 550):count())
      assert.equal(200, visit_count.value)
    end
  end)
end)

describe("statistics", function()
  it("are the population's, and exact for large, close numbers", function()
    local close = sc:parallelize({ 1e9 + 4, 1e9 + 7, 1e9 + 13, 1e9 + 16 }, 3)
    assert.same(
      { 22.5, math.sqrt(22.5), 30 },
      { close:variance(), close:stdev(), close:stats().sampleVariance }
    )
  end)

  it("count buckets from their low edge, and the last to its top", function()
    local numbers = sc:parallelize({ -1, 0, 1, 1.5, 2, 5, 6, 0 / 0 }, 3)
    assert.same({ 1, 2, 2 }, numbers:histogram({ 0, 1, 2, 5 }))
    assert.same({ { 3, 3 }, { 2 } }, { sc:parallelize({ 3, 3 }):histogram(4) })
    assert_rejects("NaN", numbers, "histogram", 2)
    assert_rejects("increasing", numbers, "histogram", { 2, 1 })
  end)

  it("estimate distinct counts within their error, at any size", function()
    for _, count in ipairs({ 1, 10, 300, 5000, 100000 }) do
      local twice = sc:range(0, 2 * count - 1, 1, 3):map(function(n)
        return "id" .. n % count
      end)
      assert.near(count, twice:countApproxDistinct(0.02), count * 0.06)
    end
  end)
end)

describe("samples", function()
  local numbers = sc:range(1, 20000, 1, 4)

  it("have about the requested size", function()
    assert.near(2000, numbers:sample(false, 0.1, 1):count(), 170)
    assert.near(50000, numbers:sample(true, 2.5, 1):count(), 900)
    local counts =
      create_keyed_rdd(20000, 2, 3):sampleByKey(false, { [0] = 0.1, 0.5 }, 1):countByKey()
    assert.near(1000, counts[0], 120)
    assert.near(5000, counts[1], 200)
  end)

  it("repeat for a seed, and differ between seeds, calls and partitions", function()
    local sample = numbers:sample(false, 0.01)
    assert.same(sample:collect(), sample:collect())
    assert.are_not.same(sample:collect(), numbers:sample(false, 0.01):collect())
    assert.same(numbers:sample(true, 0.01, -7):collect(), numbers:sample(true, 0.01, -7):collect())
    assert.are_not.same(
      numbers:sample(true, 0.01, 7):take(9),
      numbers:sample(true, 0.01, 8):take(9)
    )
    local offsets = sample:map(compile_lambda("n -> n % 5000")):glom():collect()
    assert.are_not.same(offsets[1], offsets[2])
  end)

  it("split into parts that hold each record once", function()
    local parts = numbers:repartition(3):randomSplit({ 1, 0, 3 })
    assert.near(5000, parts[1]:count(), 250)
    assert.equal(0, parts[2]:count())
    assert.same(numbers:collect(), collect_sorted(sc:union(parts)))
  end)

  it("are taken at an exact size", function()
    assert.equal(500, sc:parallelize(numbers:takeSample(false, 500)):distinct():count())
    assert.same({ 1, 2, 3 }, collect_sorted(sc:parallelize(sc:range(1, 3):takeSample(false, 9))))
    assert.same({ 5, 5, 5 }, sc:range(5, 5):takeSample(true, 3))
  end)

  it("by key need a fraction for every key", function()
    assert_rejects("no fraction", create_keyed_rdd(9, 3, 1):sampleByKey(false, { 1, 1 }), "count")
  end)
end)

describe("pipe", function()
  it("fails the task on a non-zero exit", function()
    assert_rejects("status 3", sc:range(1, 2):pipe("cat; exit 3"), "count")
  end)

  it("attributes that failure to no record, like any other iterator failure", function()
    local function get_failure_message(rdd)
      return assert_rejects("failed", rdd:map(compile_lambda("x -> x .. '!'")), "count")
    end
    local function create_failing_iterator(_)
      return coroutine.wrap(function()
        coroutine.yield("first")
        error("late")
      end)
    end
    local seven = sc:range(7, 7, 1, 1)
    assert.not_matches("record:", get_failure_message(seven:pipe("cat; exit 3")))
    assert.not_matches("record:", get_failure_message(seven:mapPartitions(create_failing_iterator)))
    assert.matches("record: 7", get_failure_message(seven:flatMap(create_failing_iterator)))
  end)

  it("streams more than a pipe holds, both ways", function()
    assert.equal(5000050000, sc:range(1, 1e5, 1, 1):pipe("cat"):map(tonumber):sum())
  end)

  it("lets the command stop reading, and stops one that never ends", function()
    assert.same({ "1" }, sc:range(1, 1e5, 1, 1):pipe("head -n 1"):collect())
    assert.same({ "y", "y" }, sc:range(1, 1, 1, 1):pipe({ "yes" }):take(2))
  end)

  it("writes values as saveAsTextFile does, and passes a list's words as they are", function()
    local record = sc:range(1, 1, 1, 1):map(compile_lambda("-> 2 ^ 53, 'a', { 1 }, false"))
    assert.same({ "9007199254740992\ta\t[1]\tfalse" }, record:pipe("cat"):collect())
    assert.same({ "$HOME; x" }, record:pipe({ "printf", "%s", "$HOME; x" }):collect())
  end)
end)

describe("checkpoints", function()
  local directory

  before_each(function()
    directory = shell.create_temporary_directory()
    sc:setCheckpointDir(directory)
  end)

  after_each(function()
    shell.remove(directory)
  end)

  local function count_checkpoints()
    return tonumber((shell.run("ls " .. shell.quote(directory) .. " | wc -l")))
  end

  it("are written at the first action, and truncate the lineage", function()
    local saved = create_keyed_rdd(100, 10, 3):reduceByKey(add):checkpoint()
    assert.same({ false, 0 }, { saved:isCheckpointed(), count_checkpoints() })
    assert.equal(100, saved:values():sum())
    assert.same(
      { true, 1, {} },
      { saved:isCheckpointed(), count_checkpoints(), saved:dependencies() }
    )
    sc:killWorker(sc:workers()[1].id)
    assert.equal(10, saved:join(saved):count())
    assert.same({ 1, 3 }, { #sc:lastJob().stages, sum_stage_metric("tasksRun") })
  end)

  it("keep a range partitioner and each record's partition", function()
    local saved = create_keyed_rdd(100, 100, 3):sortByKey(false, 12):checkpoint()
    assert.same({ 1 }, saved:lookup(42))
    assert.same(sc:range(99, 0, -1):collect(), saved:keys():collect())
  end)

  it("are retried after a failure", function()
    local marker = directory .. "/ready"
    local saved = sc:range(1, 3):filter(function()
      return assert(io.open(marker)):close()
    end)
    assert_rejects("ready", saved:checkpoint(), "count")
    shell.write(marker, "")
    assert.same({ 3, true }, { saved:count(), saved:isCheckpointed() })
  end)

  it("are removed once they are unreachable, and not before", function()
    local child = sc:range(1, 3):checkpoint():map(compile_lambda("n -> n"))
    child:count()
    local latest = sc:range(1, 3)
    for _ = 1, 12 do
      latest = latest:map(compile_lambda("n -> n + 1")):checkpoint()
      latest:count()
    end
    assert.near(3, count_checkpoints(), 1)
    assert.same({ 6, 42 }, { child:sum(), latest:sum() })
  end)

  it("that are local report the loss of their blocks", function()
    local saved = sc:range(1, 3):map(compile_lambda("n -> n")):localCheckpoint():cache()
    assert.same({ 6, "MEMORY_AND_DISK" }, { saved:sum(), saved:getStorageLevel() })
    assert_rejects("local checkpoint", saved:unpersist(), "sum")
  end)
end)
