local helpers = require("spec.rdd.helpers")

local add = helpers.add
local compile_lambda = helpers.compile_lambda
local create_keyed_rdd = helpers.create_keyed_rdd
local get_dependency_kinds = helpers.get_dependency_kinds
local Hash = sinter.HashPartitioner

local function create_parity_partitioner()
  return sinter.Partitioner(2, compile_lambda("key -> key % 2 + 1"))
end

describe("the default partitioner", function()
  it("hashes into the largest input's count", function()
    local joined = create_keyed_rdd(9, 3, 2):join(create_keyed_rdd(9, 3, 5))
    assert.equal(Hash(5), joined:partitioner())
    assert.equal("Shuffle Shuffle", get_dependency_kinds(joined))
  end)

  it("is that of the partitioned input with the most partitions", function()
    local few, many =
      create_keyed_rdd(9, 3, 2):partitionBy(create_parity_partitioner()),
      create_keyed_rdd(9, 3, 2):partitionBy(3)
    local grouped = few:cogroup(many, create_keyed_rdd(9, 3, 29))
    assert.equal(Hash(3), grouped:partitioner())
    assert.equal("Shuffle OneToOne Shuffle", get_dependency_kinds(grouped))
  end)

  it("is not reused if its count is only a tenth of the largest input's", function()
    local joined = create_keyed_rdd(9, 3, 2):partitionBy(3):join(create_keyed_rdd(9, 3, 30))
    assert.equal(Hash(30), joined:partitioner())
    assert.equal("Shuffle Shuffle", get_dependency_kinds(joined))
  end)

  it("is the left side's for subtractByKey", function()
    local right, parity = create_keyed_rdd(9, 3, 2):partitionBy(8), create_parity_partitioner()
    assert.equal(Hash(3), create_keyed_rdd(9, 3, 3):subtractByKey(right):partitioner())
    local rest = create_keyed_rdd(9, 3, 3):partitionBy(parity):subtractByKey(right)
    assert.equal(parity, rest:partitioner())
    assert.equal("OneToOne Shuffle", get_dependency_kinds(rest))
  end)

  it("lets every keyed operator read a co-partitioned input with no shuffle", function()
    local partitioned = create_keyed_rdd(9, 3, 2):partitionBy(4)
    for _, rdd in ipairs({
      partitioned:reduceByKey(add),
      partitioned:foldByKey(0, add, 4),
      partitioned:aggregateByKey(0, add, add),
      partitioned:combineByKey(compile_lambda("n -> n"), add, add),
      partitioned:groupByKey(),
      partitioned:distinct(),
      partitioned:countApproxDistinctByKey(),
      partitioned:repartitionAndSortWithinPartitions(4),
    }) do
      assert.equal("OneToOne", get_dependency_kinds(rdd))
      assert.equal(Hash(4), rdd:partitioner())
    end
  end)
end)

describe("a partitioner", function()
  local partitioned, identity =
    create_keyed_rdd(9, 3, 2):partitionBy(4), compile_lambda("... -> ...")

  it("is kept by operators that change no key", function()
    for _, rdd in ipairs({
      partitioned:filter(identity),
      partitioned:mapValues(identity),
      partitioned:flatMapValues(identity),
      partitioned:sample(false, 0.5),
      partitioned:sampleByKey(true, {}),
      partitioned:randomSplit({ 1, 1 })[2],
      partitioned:filterByRange(1, 2),
      partitioned:broadcastJoin(create_keyed_rdd(3, 3, 1)),
      partitioned:mapPartitions(identity, true),
      partitioned:mapPartitionsWithIndex(identity, true),
      partitioned:zipPartitions(partitioned, identity, true),
    }) do
      assert.equal(Hash(4), rdd:partitioner(), tostring(rdd))
    end
  end)

  it("is dropped by the others", function()
    for _, rdd in ipairs({
      partitioned:map(identity),
      partitioned:filterMap(identity),
      partitioned:flatMap(identity),
      partitioned:mapMulti(identity),
      partitioned:mapPartitions(identity),
      partitioned:keyBy(identity),
      partitioned:keys(),
      partitioned:values(),
      partitioned:glom(),
      partitioned:zip(partitioned),
      partitioned:zipWithIndex(),
      partitioned:coalesce(4),
      partitioned:repartition(4),
      partitioned:cartesian(partitioned),
      partitioned:sortBy(identity),
    }) do
      assert.is_nil(rdd:partitioner(), tostring(rdd))
    end
  end)

  it("equals a hash partitioner of its count, and otherwise only itself", function()
    local range, custom = sinter.RangePartitioner(2, partitioned), create_parity_partitioner()
    assert.is_true(Hash(2) == Hash(2) and Hash(2) ~= Hash(3))
    assert.is_true(range ~= Hash(2) and range ~= sinter.RangePartitioner(2, partitioned))
    assert.is_true(custom ~= Hash(2) and custom ~= create_parity_partitioner())
    assert.is_true(partitioned:partitionBy(custom):filter(identity):partitioner() == custom)
  end)

  it("makes partitionBy return the same RDD if it already has it", function()
    assert.is_true(rawequal(partitioned, partitioned:partitionBy(Hash(4))))
    assert.is_false(rawequal(partitioned, partitioned:partitionBy(5)))
  end)

  it("must return a partition that exists", function()
    local from_zero = sinter.Partitioner(2, compile_lambda("key -> key % 2"))
    helpers.assert_rejects("from 1 to 2", partitioned:partitionBy(from_zero), "count")
  end)
end)

describe("a range partitioner", function()
  local function assert_balanced(rdd, size)
    for _, actual in ipairs(helpers.get_partition_sizes(rdd)) do
      assert.near(size, actual, size / 4)
    end
  end

  it("weights its samples by partition size, in both directions", function()
    local skewed =
      sc:range(1, 400, 1, 7):union(sc:range(401, 40000, 1, 1)):keyBy(compile_lambda("n -> n"))
    assert_balanced(skewed:sortByKey(true, 4), 10000)
    assert_balanced(skewed:sortByKey(false, 4), 10000)
  end)

  it("keeps its count when bounds repeat", function()
    local sorted = create_keyed_rdd(100, 1, 3):sortByKey(true, 4)
    assert.equal(4, sorted:getNumPartitions())
    assert.same({ 100, 0, 0, 0 }, helpers.get_partition_sizes(sorted))
    assert.same(
      { 0, 0, 0 },
      helpers.get_partition_sizes(create_keyed_rdd(0, 1, 2):sortByKey(true, 3))
    )
  end)

  it("gets its bounds when only another RDD uses it", function()
    local ranges = sinter.RangePartitioner(2, create_keyed_rdd(100, 100, 3))
    assert.same(
      { 1, 1 },
      helpers.get_partition_sizes(sc:pairs({ [7] = 1, [93] = 1 }):partitionBy(ranges))
    )
  end)
end)

describe("dependencies", function()
  it("of a union are ranges, over the sum of the counts", function()
    local left, right = sc:range(1, 4, 1, 2), sc:range(1, 9, 1, 3)
    local both = left:union(right)
    assert.equal(5, both:getNumPartitions())
    assert.equal("Range Range", get_dependency_kinds(both))
    local second = both:dependencies()[2]
    assert.equal(right, second.rdd)
    assert.same(
      { {}, { 1 }, { 3 } },
      { second:getParents(2), second:getParents(3), second:getParents(5) }
    )
  end)

  it("of a union keep a partitioner that all inputs share", function()
    local left, right =
      create_keyed_rdd(6, 3, 2):partitionBy(4), create_keyed_rdd(3, 3, 1):partitionBy(4)
    local both = sc:union({ left, sc:emptyRDD(), right })
    assert.same({ 4, true }, { both:getNumPartitions(), both:partitioner() == Hash(4) })
    assert.same({ [0] = 3, 3, 3 }, both:reduceByKey(add):collectAsMap())
    assert.is_nil(left:union(right:partitionBy(3)):partitioner())
  end)

  it("of coalesce are narrow, and never grow", function()
    local numbers = sc:range(1, 10, 1, 5)
    assert.equal(5, numbers:coalesce(9):getNumPartitions())
    assert.equal("Narrow", get_dependency_kinds(numbers:coalesce(2)))
    assert.same({ 3, 4, 5 }, numbers:coalesce(2):dependencies()[1]:getParents(2))
    assert.equal("Shuffle", get_dependency_kinds(numbers:coalesce(9, true)))
  end)

  it("of cartesian are narrow on both sides", function()
    local product = sc:range(1, 4, 1, 2):cartesian(sc:range(1, 3, 1, 3))
    local left, right = unpack(product:dependencies())
    assert.same(
      { 6, "Narrow Narrow" },
      { product:getNumPartitions(), get_dependency_kinds(product) }
    )
    assert.same({ { 2 }, { 1 } }, { left:getParents(4), right:getParents(4) })
  end)

  it("of a shuffle report its aggregation and ordering", function()
    local input = create_keyed_rdd(9, 3, 2)
    local function get_shuffle_flags(rdd)
      local shuffle = rdd:dependencies()[1]
      assert.equal(input, shuffle.rdd)
      assert.equal(rdd:partitioner(), shuffle.partitioner)
      assert.is_number(shuffle.shuffleId)
      return { shuffle.aggregator, shuffle.mapSideCombine, shuffle.keyOrdering }
    end
    assert.same({ true, true, false }, get_shuffle_flags(input:reduceByKey(add)))
    assert.same({ true, false, false }, get_shuffle_flags(input:groupByKey()))
    assert.same({ false, false, true }, get_shuffle_flags(input:sortByKey()))
    assert.same({ false, false, false }, get_shuffle_flags(input:partitionBy(3)))
  end)

  it("lead straight to the input, since each call makes one RDD", function()
    local input, identity = create_keyed_rdd(9, 3, 2), compile_lambda("... -> ...")
    for _, rdd in ipairs({
      input:distinct(),
      input:sortBy(identity),
      input:groupBy(identity),
      input:repartition(3),
      input:zipWithIndex(),
      input:intersection(input),
      input:subtract(input),
      input:fullOuterJoin(input),
    }) do
      rdd:count()
      for _, dependency in ipairs(rdd:dependencies()) do
        assert.equal(input, dependency.rdd)
      end
    end
  end)
end)

describe("a lookup under a partition function", function()
  it("leaves the driver's search path and string methods alone", function()
    local output = require("spec.support.shell").run_job([[
      function string.half() return 1 end
      local function get_partition(key) return require("math").min(key:half(), 2) end
      local keyed = sc:pairs({ a = 1 }):partitionBy(sinter.Partitioner(2, get_partition))
      local function later() end
      package.path, string.half = package.path .. ";later/?.lua", later
      print(keyed:lookup("a")[1], package.path:match("later"), string.half == later)]])
    assert.equal("1\tlater\ttrue\n", output)
  end)
end)
