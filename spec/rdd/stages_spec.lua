local helpers = require("spec.rdd.helpers")
local shell = require("spec.support.shell")

local add = helpers.add
local compile_lambda = helpers.compile_lambda
local create_keyed_rdd = helpers.create_keyed_rdd
local sum_stage_metric = helpers.sum_stage_metric

describe("word count", function()
  local FILES = "/usr/share/common-licenses/*"

  for _, workers in ipairs({ 1, 2, 5 }) do
    it(("agrees with tr, sort and uniq on %d workers"):format(workers), function()
      local expected = shell.run(([[export LC_ALL=C; cat %s | tr -s '[:space:]' '\n' | grep . |
        sort | uniq -c | awk '{ print $2, $1 }']]):format(FILES))
      local job = [[
        local counts = sc:textFile("%s", 7)
          :flatMap(require("sinter.text").words)
          :map(function(word) return word, 1 end)
          :reduceByKey(function(a, b) return a + b end)
        for word, count in counts:sortByKey():toLocalIterator() do
          io.write(word, " ", count, "\n")
        end]]
      assert.is_true(#expected > 10000)
      assert.equal(expected, (shell.run_job(job:format(FILES), "--workers " .. workers)))
    end)
  end
end)

describe("stages", function()
  it("take each record through map, filter and map before the next", function()
    -- Each closure has its own copy of what it captures, so they count in the worker's registry.
    local function prepend_sequence_number(...)
      local registry = debug.getregistry()
      registry.sequence_number = (registry.sequence_number or 0) + 1
      return registry.sequence_number, ...
    end
    local rows = sc:range(1, 5000, 1, 1)
      :map(prepend_sequence_number)
      :filter(prepend_sequence_number)
      :map(prepend_sequence_number)
      :collect()
    assert.equal(1, #sc:lastJob().stages)
    assert.equal(5000, #rows)
    for i, row in ipairs(rows) do
      assert.equal(row[2] + 2, row[1])
      assert.equal(rows[1][2] + 3 * (i - 1), row[2])
    end
  end)

  it("join 4 and 6 partitions into 10 with no shuffle", function()
    local both = sc:range(1, 40, 1, 4):union(sc:range(1, 60, 1, 6))
    assert.equal(100, both:count())
    assert.equal(1, #sc:lastJob().stages)
    assert.equal(10, sum_stage_metric("partitions"))
    assert.equal(0, sum_stage_metric("shuffleWriteBytes"))
  end)

  it("need no second shuffle after mapValues, but do after map", function()
    local partitioned = create_keyed_rdd(100, 10, 2):partitionBy(3)
    partitioned:mapValues(compile_lambda("n -> n")):reduceByKey(add):count()
    assert.equal(2, #sc:lastJob().stages)
    partitioned:map(compile_lambda("k, n -> k, n")):reduceByKey(add):count()
    assert.equal(3, #sc:lastJob().stages)
  end)

  it("join co-partitioned cached inputs with no shuffle bytes", function()
    local left = create_keyed_rdd(100, 100, 2):partitionBy(4):cache()
    local right = create_keyed_rdd(50, 50, 3):partitionBy(4):cache()
    assert.equal(150, left:count() + right:count())
    assert.equal(50, left:join(right):count())
    assert.equal(0, sum_stage_metric("shuffleWriteBytes"))
    assert.equal(0, sum_stage_metric("shuffleReadBytes"))
    assert.equal(4, sum_stage_metric("tasksRun"))
  end)

  it("shuffle far fewer records for reduceByKey than for groupByKey", function()
    create_keyed_rdd(10000, 10, 4):reduceByKey(add):count()
    assert.equal(40, sum_stage_metric("shuffleWriteRecords"))
    create_keyed_rdd(10000, 10, 4):groupByKey():count()
    assert.equal(10000, sum_stage_metric("shuffleWriteRecords"))
  end)

  it("skip the map stage in a second action", function()
    local counts = create_keyed_rdd(100, 10, 4):reduceByKey(add)
    counts:count()
    local first = sc:lastJob().stages[1]
    assert.same({ "ShuffleMap", false, 4 }, { first.kind, first.skipped, first.tasksRun })
    counts:collect()
    local second = sc:lastJob().stages[1]
    assert.same({ first.id, true, 0 }, { second.id, second.skipped, second.tasksRun })
  end)

  it("run as one task before coalesce(1), but not before repartition(1)", function()
    local squares = sc:range(1, 100, 1, 8):map(compile_lambda("n -> n * n"))
    squares:coalesce(1):count()
    assert.equal(1, sum_stage_metric("tasksRun"))
    squares:repartition(1):count()
    assert.equal(8, sc:lastJob().stages[1].tasksRun)
    assert.equal(1, sc:lastJob().stages[2].tasksRun)
  end)

  it("run only at an action", function()
    sc:range(1, 1):count()
    local before = sc:lastJob().id
    local numbers = create_keyed_rdd(100, 10, 4)
    local rdd =
      numbers:sortByKey():filterByRange(1, 2):zipWithIndex():sortBy(compile_lambda("k -> k"))
    rdd:partitionBy(sinter.RangePartitioner(3, numbers)):localCheckpoint():toDebugString()
    assert.equal(before, sc:lastJob().id)
  end)
end)
