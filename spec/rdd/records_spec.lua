local ffi = require("ffi")
local helpers = require("spec.rdd.helpers")

local add = helpers.add
local compile_lambda = helpers.compile_lambda
local assert_rejects = helpers.assert_rejects
local collect_sorted = helpers.collect_sorted

local function create_single_record(source)
  return sc:range(1, 1, 1, 1):map(compile_lambda("-> " .. source))
end

describe("a record", function()
  it("holds 16 values through a shuffle and a cache", function()
    local wide =
      create_single_record("unpack({ 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 'last' })")
    assert.same(
      { 16, "last" },
      wide
        :partitionBy(2)
        :cache()
        :map(compile_lambda("... -> select('#', ...), (select(16, ...))"))
        :collect()[1]
    )
  end)

  it("counts a nil at its end", function()
    assert.equal(
      2,
      create_single_record("'a', nil")
        :repartition(2)
        :map(compile_lambda("... -> select('#', ...)"))
        :first()
    )
    assert.equal(2, select("#", create_single_record("'a', nil"):first()))
  end)

  it("passes mapValues all its values, and a reducer those of two", function()
    local triples = sc:range(1, 4):map(compile_lambda("n -> 'k', n, 1"))
    local totals = triples:reduceByKey(compile_lambda("sum1, n1, sum2, n2 -> sum1 + sum2, n1 + n2"))
    assert.same({ "k", 2.5 }, { totals:mapValues(compile_lambda("sum, n -> sum / n")):first() })
    assert.same(
      { "k", 14 },
      { triples:aggregateByKey(0, compile_lambda("a, x, y -> a + x + y"), add):first() }
    )
    assert.same(
      { 10, 4 },
      { triples:values():reduce(compile_lambda("a, b, c, d -> a + c, b + d")) }
    )
  end)

  it("that is a two-item list is a pair to keyed operators, which unpack it", function()
    local lists = sc:parallelize({ { "a", 1 }, { "a", 2 } })
    assert.same({ "a", 3 }, { lists:reduceByKey(add):first() })
    assert.same({ "a", 1 }, { lists:partitionBy(1):first() })
    assert.same({ "a", 1 }, { lists:sortByKey():first() })
    assert.same({ { "a", 1 } }, { lists:first() })
  end)

  it("is collected as itself or as a list", function()
    local mixed = create_single_record("1"):union(create_single_record("'a', 1")):coalesce(1)
    assert.same({ 1, { "a", 1 } }, mixed:collect())
    assert.same({ 1, { "a", 1 } }, mixed:take(2))
    assert.same({ 1, { "a", 1 } }, mixed:glom():first())
    assert.same({ 1, { "a", 1 } }, mixed:groupBy(compile_lambda("... -> 0")):values():first())
  end)

  it("is compared in that form by distinct, subtract and intersection", function()
    local unpacked, listed = create_single_record("'a', 1"), create_single_record("{ 'a', 1 }")
    assert.equal(1, unpacked:union(listed):distinct():count())
    assert.equal(0, unpacked:subtract(listed):count())
    assert.same({ "a", 1 }, { unpacked:intersection(listed):first() })
  end)

  it("of a join is the key, the left values and the right values", function()
    assert.same(
      { "k", 1, 2, 3, 4 },
      { create_single_record("'k', 1, 2"):join(create_single_record("'k', 3, 4")):first() }
    )
    assert.same({ "k", { { 1, 2 } }, { 3 }, {} }, {
      create_single_record("'k', 1, 2")
        :cogroup(create_single_record("'k', 3"), sc:emptyRDD())
        :first(),
    })
    assert_rejects(
      "pair",
      create_single_record("'k', 1"):leftOuterJoin(create_single_record("'j', 3, 4")),
      "count"
    )
  end)

  it("may be false, except from filterMap", function()
    local flags = sc:parallelize({ false, true, false }, 1)
    assert.same(
      { false, true, false },
      flags:mapPartitions(compile_lambda("r -> r")):flatMap(compile_lambda("b -> { b }")):collect()
    )
    assert.same({ [false] = 2, [true] = 1 }, flags:countByValue())
    assert.same({ false, false }, { flags:first(), flags:min() })
    assert.same({ false, true }, collect_sorted(flags:intersection(flags)))
    assert.same({ false }, create_single_record("1, false"):lookup(1))
    assert.same({ true }, flags:filterMap(compile_lambda("b -> b")):collect())
  end)

  it("keeps every kind of value", function()
    local big = ffi.new("int64_t", 2 ^ 62) + 1
    local values =
      { 0.1, -1 / 0, "\0\255", "", true, sinter.null, { a = { { 1 }, {} }, [2.5] = false } }
    assert.same(values, sc:parallelize(values, 1):repartition(1):cache():collect())
    assert.is_true(sc:parallelize({ big }):repartition(2):first() == big)
  end)
end)

describe("keys", function()
  it("compare by content", function()
    local ab, ba = { a = 1 }, { b = 2 }
    ab.b, ba.a = 2, 1
    local keys = { ab, ba, 0, -1 / math.huge, 0 / 0, -(0 / 0), 1, ffi.new("int64_t", 1), "1" }
    local counts = sc:parallelize(keys, 9):map(compile_lambda("key -> key, 1")):reduceByKey(add, 7)
    assert.same({ 1, 2, 2, 2, 2 }, collect_sorted(counts:values()))
  end)

  it("sort as null, false, true, numbers, strings and lists", function()
    local keys = {
      sinter.null,
      false,
      true,
      -1 / 0,
      2,
      10,
      0 / 0,
      "",
      "10",
      "2",
      "é",
      {},
      { 1 },
      { 1, 0 },
      { "a" },
    }
    local input = sc:parallelize(keys, 3):zipWithIndex():repartition(4)
    assert.same(sc:range(1, #keys):collect(), input:sortByKey():values():collect())
    assert.same(sc:range(#keys, 1, -1):collect(), input:sortByKey(false):values():collect())
  end)

  it("keep input order in sorts and groups", function()
    local input = sc:range(1, 9000, 1, 5):keyBy(compile_lambda("n -> n % 2"))
    local odds, evens = sc:range(1, 9000, 2), sc:range(2, 9000, 2)
    assert.same(odds:union(evens):collect(), input:sortByKey(false):values():collect())
    assert.same({ [0] = evens:collect(), odds:collect() }, input:groupByKey():collectAsMap())
    assert.same({ { 1, 1 }, { 1, 3 } }, input:top(2, compile_lambda("key, _ -> key")))
  end)

  it("from several results of a key function compare as a list", function()
    local numbers, key = sc:range(1, 6), compile_lambda("n -> n % 2, -n")
    assert.same({ 6, 4, 2, 5, 3, 1 }, numbers:sortBy(key):collect())
    assert.same({ { 6, 4 }, { 1, 3 } }, { numbers:takeOrdered(2, key), numbers:top(2, key) })
    assert.same({ 6, 1 }, { numbers:min(key), numbers:max(key) })
  end)
end)

describe("indexing", function()
  it("starts at 1", function()
    local letters = sc:parallelize({ "a", "b", "c" }, 2)
    assert.same({ 1, 2, 3 }, letters:zipWithIndex():values():collect())
    assert.same(
      { 1, 2 },
      letters:mapPartitionsWithIndex(compile_lambda("index, _ -> { index }")):collect()
    )
    assert.same(
      { 1, 2 },
      letters:mapPartitionsWithIndex(compile_lambda("index, _ -> { index }")):coalesce(1):collect()
    )
    assert.same(
      { 3, 0 },
      helpers.get_partition_sizes(
        letters:keyBy(type):partitionBy(sinter.Partitioner(2, compile_lambda("_ -> 1")))
      )
    )
  end)
end)

describe("an invalid record raises an error that shows the record:", function()
  local counts = create_single_record("'word', 7")

  it("a nil first value", function()
    assert_rejects(
      { "map", "nil", "filterMap", '"word", 7' },
      counts:map(compile_lambda("_, _ -> ")),
      "count"
    )
    assert_rejects({ "nil", '"word", 7' }, counts:map(compile_lambda("_, _ -> nil")), "collect")
    assert_rejects({ "nothing", '"word", 7' }, counts:keyBy(compile_lambda("_, _ -> ")), "collect")
    assert_rejects({ "nil", '"word"' }, create_single_record("'word', nil"):values(), "collect")
  end)

  it("a nil that a group or a map would lose", function()
    local absent = create_single_record("'word', nil")
    assert_rejects({ "nil", '"word"' }, absent:groupByKey(), "collect")
    assert_rejects({ "nil", '"word"' }, absent:cogroup(counts), "collect")
    assert_rejects({ "nil", '"word"' }, absent, "collectAsMap")
    assert_rejects({ "nil", '"word"' }, absent, "lookup", "word")
  end)

  it("a reducer with too few or too many results", function()
    local twice = counts:union(counts)
    assert_rejects({ "reduceByKey", "values", "7" }, twice:join(counts):reduceByKey(add), "count")
    assert_rejects(
      { "reduceByKey", "values", "7" },
      twice:reduceByKey(compile_lambda("a, b -> a, b")),
      "count"
    )
    assert_rejects(
      { "reduce", "values", '"word", 7' },
      twice,
      "reduce",
      compile_lambda("a, _ -> a")
    )
    assert_rejects(
      { "reduce", "values", '"word", 7' },
      twice:coalesce(1),
      "reduce",
      compile_lambda("a, _ -> a")
    )
    assert_rejects({ "fold" }, twice:values(), "fold", 0, compile_lambda("_, _ -> "))
  end)

  it("a single value that is not a pair", function()
    local triple = create_single_record("{ 'a', 1, 2 }")
    for _, rdd in ipairs({
      triple:reduceByKey(add),
      triple:keys(),
      triple:sortByKey(),
      triple:join(counts),
      triple:broadcastJoin(counts),
    }) do
      assert_rejects({ '{ "a", 1, 2 }', "unpack" }, rdd, "count")
    end
    assert_rejects('"word"', create_single_record("'word'"):groupByKey(), "count")
  end)

  it("several values where one is expected", function()
    assert_rejects({ '"word", 7', "values" }, counts, "sum")
    assert_rejects({ '"word", 7', "values" }, counts, "stats")
    assert_rejects(
      { '"word", 7', "values" },
      counts:filter(compile_lambda("p -> p[2] == 1")),
      "count"
    )
  end)

  it("a function that ends in gsub", function()
    assert_rejects(
      { "gsub", '"word"' },
      create_single_record("'word'"):map(compile_lambda("s -> s:gsub('o', '0')")),
      "collect"
    )
    assert.equal(
      "w0rd",
      create_single_record("'word'"):map(compile_lambda("s -> (s:gsub('o', '0'))")):first()
    )
  end)

  it("a map where a list is expected", function()
    assert_rejects({ '"a"', "sc:pairs" }, sc, "parallelize", { a = 1 })
    assert_rejects("the key 3", sc, "parallelize", { 1, nil, 3 })
    assert_rejects(
      { "list", '"word", 7' },
      counts:flatMap(compile_lambda("_, n -> { a = n }")),
      "count"
    )
    assert_rejects({ "list" }, counts:mapPartitions(compile_lambda("_ -> { a = 1 }")), "count")
    assert_rejects({ "list", "a = 1" }, create_single_record("{ a = 1 }"):unpack(), "count")
  end)

  it("a join of number keys with string keys", function()
    local numbers, strings = sc:pairs({ "a", "b" }), sc:pairs({ ["1"] = "x", ["2"] = "y" })
    assert_rejects({ "number", "string" }, numbers:join(strings, 1), "count")
    assert_rejects({ "number", "string" }, numbers:broadcastJoin(strings), "count")
    assert_rejects(
      { "number", "string" },
      create_single_record("1, 'a'"):join(create_single_record("'1', 'x'"), 64),
      "count"
    )
  end)

  it("a key that a Lua table cannot look up", function()
    assert_rejects("{ 1 }", create_single_record("{ 1 }, 2"), "collectAsMap")
    assert_rejects("nan", create_single_record("0 / 0, 2"), "countByKey")
    assert_rejects('{ "word", 7 }', counts, "countByValue")
    assert_rejects("{ 1 }", create_single_record("{ 1 }, 2"), "reduceByKeyLocally", add)
  end)

  it("a metatable that would be lost", function()
    local object = create_single_record("setmetatable({ 5 }, {})")
    assert.equal(5, object:map(compile_lambda("t -> t[1]")):sum())
    assert_rejects({ "metatable", "{ 5 }" }, object, "collect")
    assert_rejects({ "metatable", "{ 5 }" }, object:repartition(2), "count")
    assert_rejects({ "metatable", "{ 5 }" }, object:cache(), "count")
  end)
end)
