local helpers = require("spec.rdd.helpers")
local shell = require("spec.support.shell")

local add = helpers.add
local assert_rejects = helpers.assert_rejects

describe("an invalid call", function()
  local numbers = sc:range(1, 3)

  it("is reported at the user's line", function()
    local output, status = shell.run_job("local numbers = sc:range(1, 3)\nnumbers:take('2')\n")
    local expected = 'sinter: job.lua:2: take: the count must be a whole number, but is "2"\n'
    assert.same({ expected, 1 }, { output, status })
  end)

  it("with a misspelt name suggests the nearest one", function()
    assert_rejects("no method 'reduceBykey'; did you mean 'reduceByKey'?", numbers, "reduceBykey")
    assert_rejects("did you mean 'flatMap'?", numbers, "flat_map")
    assert_rejects("did you mean 'filter'?", numbers, "fitler")
    assert_rejects("use filter", numbers, "where")
    assert_rejects("did you mean 'parallelize'?", sc, "parallelise")
    assert_rejects("did you mean 'HashPartitioner'?", sinter, "hashPartitioner")
    assert_rejects("did you mean 'DISK_ONLY'?", numbers, "persist", "disk_only")
    assert_rejects("did you mean 'encoding'?", sc, "textFile", "README.md", { encodng = "latin1" })
  end)

  it("with an extra argument is not ignored", function()
    assert_rejects("count: it takes no arguments, but got 1", numbers, "count", add)
    assert_rejects("map: it takes 1 argument, but got 2", numbers, "map", add, 4)
    assert.equal(3, numbers:count(nil))
  end)

  it("from within a task is rejected", function()
    assert_rejects("only in the driver", numbers, "foreach", function()
      require("sinter").context():range(1, 2):count()
    end)
  end)

  it("on an accumulator lists its members", function()
    assert_rejects("it has .value and :add(x)", sc:accumulator(0), "get")
    assert_rejects("adds numbers, but got a string", sc:accumulator(0), "add", "1")
  end)

  it("with a dot says to use a colon", function()
    assert_rejects("as in rdd:map(...)", { map = numbers.map }, "map")
    assert_rejects("as in sc:range(...)", { range = sc.range }, "range")
  end)

  it("with a wrong argument names the expected type or range", function()
    assert_rejects("must be a function, but is nil", numbers, "map")
    assert_rejects("must be an RDD, but is { 1 }", numbers, "join", { 1 })
    assert_rejects("must be a list, but is an RDD", sc, "union", numbers)
    assert_rejects("a partitioner or a count, but is a function", numbers, "groupByKey", add)
    assert_rejects("at least 1, but is 0", numbers, "repartition", 0)
    assert_rejects("true or false, but is 0.1", numbers, "sample", 0.1)
    assert_rejects("at most 1, but is 10", numbers, "sample", false, 10)
    assert_rejects('true or false, but is "desc"', numbers, "sortByKey", "desc")
    assert_rejects("the zero value must be a value, but is a function", numbers, "fold", add)
    assert_rejects("the step", sc, "range", 1, 2, 0)
    assert_rejects("a finite number", sc, "range", 1, math.huge)
  end)
end)
