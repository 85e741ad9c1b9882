local shell = require("spec.support.shell")

local function add(a, b)
  return a + b
end

local function rekey(key, value)
  return (key + value) % 11, value
end

local function create_pairs(partitions)
  return sc:range(1, 20, 1, partitions):map(function(i)
    return i % 7, i
  end)
end

-- stylua: ignore
local OPERATORS = {
  function(a) return a:map(rekey) end,
  function(a) return a:reduceByKey(add) end,
  function(a) return a:reduceByKey(add, math.random(4)) end,
  function(a) return a:repartition(math.random(4)) end,
  function(a) return a:coalesce(2) end,
  function(a) return a:mapValues(math.abs):cache() end,
  function(a, b) return a:union(b):coalesce(6) end,
  function(a, b) return a:cogroup(b):mapValues(table.getn) end,
  function(a, b) return a:subtractByKey(b) end,
}

--- RDDs that share their ancestors, some of which have been computed.
local function create_random_graph(seed)
  math.randomseed(seed)
  local rdds = { create_pairs(4), create_pairs(3) }
  for _ = 1, math.random(3, 8) do
    local operator = OPERATORS[math.random(#OPERATORS)]
    rdds[#rdds + 1] = operator(rdds[math.random(#rdds - 1, #rdds)], rdds[math.random(#rdds)])
  end
  rdds[math.random(#rdds)]:take(math.random(0, 30))
  return rdds[#rdds]
end

--- The number of tasks in each stage, by id, as `explain` predicts it.
local function get_predicted_task_counts(rdd)
  local tasks = {}
  for id, total, rest in rdd:explain():gmatch("Stage (%d+): %a+, (%d+) partitions?([^\n]*)") do
    tasks[tonumber(id)] = rest:find("skipped") and 0
      or tonumber(rest:match("(%d+) to run") or total)
  end
  return tasks
end

local function get_actual_task_counts()
  local tasks = {}
  for _, stage in ipairs(sc:lastJob().stages) do
    tasks[stage.id] = stage.tasksRun
  end
  return tasks
end

describe("explain", function()
  it("matches the stages that then run, on random graphs", function()
    for seed = 1, 40 do
      local rdd = create_random_graph(seed)
      local expected = get_predicted_task_counts(rdd)
      rdd:collect()
      assert.same(expected, get_actual_task_counts(), "seed " .. seed)
    end
  end)

  it("runs no job", function()
    sc:emptyRDD():count()
    local before = sc:lastJob().id
    assert.matches("first sample the keys for sortByKey", create_pairs(2):sortByKey():explain())
    assert.equal(before, sc:lastJob().id)
  end)

  it("says why each shuffle is there or is not", function()
    local partitioned = create_pairs(2):partitionBy(3)
    assert.matches("assigns each key to a partition, and its input has no", partitioned:explain())
    assert.matches(
      "no shuffle: partitionBy at %S+ already has HashPartitioner%(3%)",
      partitioned:groupByKey():explain()
    )
    assert.matches(
      "map at %S+ dropped HashPartitioner%(3%)",
      partitioned:map(rekey):filter(rekey):groupByKey():explain()
    )
    assert.matches("another partitioner, HashPartitioner%(3%)", partitioned:groupByKey(2):explain())
  end)

  it("adds metrics after a run", function()
    local groups = create_pairs(2):groupByKey()
    assert.not_matches("last run", groups:explain())
    groups:count()
    assert.matches("last run: 2 tasks in [^\n]+ shuffled 20 records", groups:explain())
  end)
end)

describe("recoveryPlan", function()
  it("matches what reruns after killWorker, on random graphs", function()
    local reruns = 0
    for seed = 1, 15 do
      local rdd = create_random_graph(seed)
      rdd:collect()
      local worker = sc:workers()[math.random(#sc:workers())].id
      local plan = rdd:recoveryPlan({ worker = worker })
      sc:killWorker(worker)
      rdd:collect()

      local expected, actual = {}, {}
      for _, stage in ipairs(plan.stages) do
        expected[stage.id] = stage.kind == "ShuffleMap" and #stage.partitions or nil
      end
      for _, stage in ipairs(sc:lastJob().stages) do
        actual[stage.id] = stage.kind == "ShuffleMap" and not stage.skipped and stage.tasksRun
          or nil
      end
      assert.same(expected, actual, "seed " .. seed)
      reruns = reruns + plan.tasks
    end
    assert.is_true(reruns > 0)
  end)

  it("names the cached partitions that a worker holds", function()
    local cached, lost = create_pairs(6):cache(), {}
    cached:count()
    for _, worker in ipairs(sc:workers()) do
      local stage = cached:recoveryPlan({ worker = worker.id }).stages[1]
      for _, partition in ipairs(stage and stage.partitions or {}) do
        lost[#lost + 1] = partition
      end
    end
    table.sort(lost)
    assert.same({ 1, 2, 3, 4, 5, 6 }, lost)
  end)

  it("rebuilds a lost partition from the shuffle output that is left", function()
    local totals = create_pairs(4):reduceByKey(add):cache()
    assert.equal(5, totals:recoveryPlan({ partition = 2 }).tasks)
    totals:count()
    local plan = totals:recoveryPlan({ partition = 2 })
    assert.same({ 2 }, plan.stages[1].partitions)
    assert.equal(1, plan.tasks)
    assert.is_true(plan.seconds > 0)
    assert.matches("cached, so nothing before it runs", totals:explain())
  end)

  it("rejects an invalid loss", function()
    for message, loss in pairs({
      ["name one loss"] = {},
      ["the partition"] = { partition = 3 },
      ["the worker"] = { worker = 0 },
    }) do
      assert.error_matches(function()
        create_pairs(2):recoveryPlan(loss)
      end, message)
    end
  end)
end)

describe("toDot", function()
  it("is valid Graphviz, in which names stay text", function()
    local directory = shell.create_temporary_directory()
    finally(function()
      shell.remove(directory)
    end)
    local named = create_pairs(2):setName('a"]; \\N &lt; <b>\n\255'):cache()
    shell.write(directory .. "/graph.dot", named:join(named:groupByKey()):toDot())
    local svg, status = shell.run("dot -Tsvg " .. shell.quote(directory .. "/graph.dot"))
    assert.equal(0, status, svg)
    assert.not_matches("Warning", svg)
    assert.matches("a&quot;]; \\N &amp;lt; &lt;b&gt;", svg, 1, true)
    assert.equal(3, select(2, svg:gsub('class="cluster"', "")))
  end)
end)
