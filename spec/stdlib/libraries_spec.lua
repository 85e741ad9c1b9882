require("sinter.assertions")
local graphs = require("sinter.graphs")
local ranks = require("sinter.ranks")
local salting = require("sinter.salting")

local function add(a, b)
  return a + b
end

local function create_skewed_rdd()
  return sc:range(1, 3000, 1, 3):map(function(n)
    return n % 2 == 0 and "hot" or n % 7, n
  end)
end

describe("sinter.ranks", function()
  it("interpolates quantiles across partitions", function()
    local actual = ranks.quantiles(sc:range(1000, 0, -1, 4), { 0, 0.25, 0.9375, 1 })
    assert.same({ 0, 250, 937.5, 1000 }, actual)
  end)

  it("gives each key's quantiles", function()
    assert.same(
      { 2, 1501, 3000 },
      ranks.quantilesByKey(create_skewed_rdd(), { 0, 0.5, 1 }):lookup("hot")[1]
    )
  end)

  it("rejects quantiles of non-numbers", function()
    local _, error_value = pcall(ranks.quantiles, sc:parallelize({ "1", "9", "10" }), { 0.5 })
    assert.matches("need numbers, but got a string", tostring(error_value))
    local by_key = ranks.quantilesByKey(sc:pairs({ a = 0 / 0 }), { 0.5 })
    assert.matches("need numbers, but got NaN", tostring(select(2, pcall(by_key.count, by_key))))
  end)

  it("keeps each key's top records, with ties in input order", function()
    local scored = sc:range(1, 100, 1, 4):map(function(n)
      return "key", n, n % 10
    end)
    local top = ranks.topByKey(scored, 3, function(_, score)
      return score
    end)
    assert.has_records({ { "key", { { 9, 9 }, { 19, 9 }, { 29, 9 } } } }, top)
  end)
end)

describe("sinter.salting", function()
  it("gives the results of the plain operators", function()
    local sums, names =
      create_skewed_rdd():reduceByKey(add), sc:parallelize({ { "hot", "x" }, { 3, "y" } })
    assert.has_records(sums:collect(), salting.reduceByKey(create_skewed_rdd(), add))
    assert.has_records(sums:collect(), salting.aggregateByKey(create_skewed_rdd(), 0, add, add, 3))
    assert.has_records(
      create_skewed_rdd():join(names):collect(),
      salting.join(create_skewed_rdd(), names)
    )
  end)

  it("rejects a join of number keys with string keys", function()
    local joined = salting.join(sc:pairs({ "a" }), sc:pairs({ ["1"] = "b" }))
    local _, error_value = pcall(joined.collect, joined)
    assert.matches("no key can match: the left keys all start with numbers", tostring(error_value))
  end)
end)

describe("sinter.graphs", function()
  it("finds the PageRank of a graph with a dangling node", function()
    local edges = sc:parallelize({ { "a", "b" } })
    local actual = graphs.pageRank(edges, { rounds = 40 }):collectAsMap()
    assert.near(20 / 57, actual.a, 1e-9)
    assert.near(37 / 57, actual.b, 1e-9)
  end)

  it("ranks no nodes of an empty graph, and rejects an unknown option", function()
    assert.same({}, graphs.pageRank(sc:emptyRDD()):collect())
    local _, error_value = pcall(graphs.pageRank, sc:emptyRDD(), { iterations = 3 })
    assert.matches("no option 'iterations'; the options are rounds", error_value)
  end)

  it("finds the same components as union-find, on random graphs", function()
    math.randomseed(3)
    for _ = 1, 5 do
      local edges, parent, expected = {}, {}, {}
      local function find_root(node)
        return parent[node] and find_root(parent[node]) or node
      end
      for i = 1, 150 do
        edges[i] = { math.random(250), math.random(250) }
        local a, b = find_root(edges[i][1]), find_root(edges[i][2])
        parent[math.max(a, b)] = a ~= b and math.min(a, b) or nil
      end
      for _, edge in ipairs(edges) do
        expected[edge[1]], expected[edge[2]] = find_root(edge[1]), find_root(edge[2])
      end
      assert.same(expected, graphs.connectedComponents(sc:parallelize(edges, 3)):collectAsMap())
    end
  end)

  it("takes few iterations on a long path", function()
    local path = sc:range(1, 2000):map(function(n)
      return n, n + 1
    end)
    path:count()
    local before = sc:lastJob().id
    assert.equal(1, graphs.connectedComponents(path):values():max())
    assert.is_true(sc:lastJob().id - before < 20)
  end)
end)

describe("sinter.assertions", function()
  it("fails, showing the actual value, when an RDD differs", function()
    local counts = create_skewed_rdd():reduceByKey(add, 2)
    assert.has_partitioner(sinter.HashPartitioner(2), counts)
    assert.has_partitions(2, counts)
    assert.has_shuffles(1, counts:join(counts))
    assert.is_not.has_records({ 1, 2 }, sc:parallelize({ 2, 1, 1 }))
    assert.error_matches(function()
      assert.has_shuffles(0, counts)
    end, "shuffles to be.*0.*but found.*1")
  end)
end)
