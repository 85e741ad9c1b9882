local helpers = require("spec.rdd.helpers")
local shell = require("spec.support.shell")
local table_renderer = require("sinter.rdd.table_renderer")

local compile_lambda = helpers.compile_lambda

local function join_lines(lines)
  return table.concat(lines, "\n") .. "\n"
end

describe("toDebugString", function()
  it("has Spark's shape, with each operator's line", function()
    local output = shell.run_job([[
      local left = sc:range(1, 9, 1, 3):keyBy(tostring):groupByKey(12):setName("groups")
      local right = sc:pairs({}, 2):cache()
      print(left:join(right, 4):values():toDebugString())]])
    assert.equal(
      join_lines({
        "(4) values[6] at job.lua:3",
        " |  join[5] at job.lua:3 [HashPartitioner(4)]",
        ' +-(12) groupByKey[3] "groups" at job.lua:1 [HashPartitioner(12)]',
        " |  +-(3) keyBy[2] at job.lua:1",
        " |     |  range[1] at job.lua:1",
        " +-(2) pairs[4] at job.lua:2 [cached MEMORY_ONLY]",
      }),
      output
    )
  end)

  it("is linear in diamonds and in deep shuffles", function()
    local rdd = helpers.create_keyed_rdd(1, 1, 1)
    for _ = 1, 500 do
      rdd = rdd:zip(rdd):repartition(1)
    end
    assert.is_true(#rdd:toDebugString() < 1500 * 250)
  end)
end)

describe("a lineage 100,000 operators deep", function()
  it("runs and prints", function()
    local rdd, increment = sc:range(1, 2, 1, 1), compile_lambda("n -> n + 1")
    for _ = 1, 1e5 do
      rdd = rdd:map(increment)
    end
    assert.same({ 100001, 100002 }, rdd:collect())
    assert.equal(1e5, select(2, rdd:toDebugString():gsub("\n", "")))
  end)
end)

describe("an RDD as text", function()
  it("is one line", function()
    local rdd = sc:pairs({}, 1):setName("a\nb")
    assert.matches('^RDD pairs%[%d+%] "a\\nb" at .*:%d+: 1 partition, not cached$', tostring(rdd))
    assert.matches(
      ": 2 partitions, HashPartitioner%(2%), cached MEMORY_ONLY$",
      tostring(rdd:partitionBy(2):cache())
    )
  end)
end)

describe("show", function()
  it("prints the first records, with numbers right-aligned", function()
    assert.equal(
      join_lines({
        "┌────────┬───────┐",
        "│ key    │ value │",
        "├────────┼───────┤",
        "│ apples │     3 │",
        "│ figs   │  12.5 │",
        "└────────┴───────┘",
        "first 2 records",
      }),
      (shell.run_job("sc:pairs({ apples = 3, figs = 12.5, pears = 1 }):show(2)"))
    )
    assert.equal("0 records\n", (shell.run_job("sc:emptyRDD():show()")))
  end)

  it("gives each field a column, measures wide characters and escapes the unprintable", function()
    local records =
      { { n = 1, { name = "東京", tags = { 1 } } }, { n = 1, { name = "\27[m\255é" } } }
    assert.equal(
      join_lines({
        "┌─────────────┬───────┐",
        "│ name        │ tags  │",
        "├─────────────┼───────┤",
        "│ 東京        │ { 1 } │",
        "│ \\027[m\\255é │       │",
        "└─────────────┴───────┘",
        "2 records",
      }),
      table_renderer.render_records(records, false)
    )
  end)

  it("truncates the widest cells, and then drops the last columns, to fit", function()
    assert.equal(
      join_lines({
        "┌─────┬────────────┐",
        "│ key │ value 1    │",
        "├─────┼────────────┤",
        "│   1 │ 東京東京…  │",
        "└─────┴────────────┘",
        "1 record, 2 of 3 columns",
      }),
      table_renderer.render_records({ { n = 3, 1, ("東京"):rep(9), "left out" } }, false, 20)
    )
  end)
end)
