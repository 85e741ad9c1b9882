local helpers = require("spec.rdd.helpers")
local shell = require("spec.support.shell")

local compile_lambda = helpers.compile_lambda
local assert_rejects = helpers.assert_rejects

describe("an accumulator", function()
  local function count_visits(rdd)
    local seen = sc:accumulator(0)
    return seen, rdd:filter(function()
      seen:add(1)
      return true
    end)
  end

  it("counts a partition once, however often it is computed", function()
    local seen, numbers = count_visits(sc:range(1, 100, 1, 4))
    numbers:cartesian(sc:range(1, 3, 1, 3)):count()
    numbers:zipWithIndex():sortByKey():count()
    assert.equal(100, seen.value)
  end)

  it("counts once in a sort's key function, which the sampling calls too", function()
    local seen = sc:accumulator(0)
    local sorted = sc:range(1, 100, 1, 4):sortBy(function(n)
      seen:add(1)
      return -n
    end)
    assert.same({ 100, 100 }, { sorted:count(), seen.value })
  end)

  it("counts once across retries and lost workers", function()
    local seen, numbers = count_visits(sc:range(1, 100, 1, 4))
    local flaky = numbers:filter(
      compile_lambda("n -> assert(n % 25 > 0 or require('sinter').task().attempt > 1)")
    )
    local shuffled = flaky:repartition(3)
    shuffled:count()
    for _, worker in ipairs(sc:workers()) do
      sc:killWorker(worker.id)
    end
    assert.same({ 100, 100 }, { shuffled:count(), seen.value })
  end)

  it("counts a partition as far as it has been computed", function()
    local seen, numbers = count_visits(sc:range(1, 100, 1, 2))
    for _, counts in ipairs({ { 1, 1 }, { 7, 7 }, { 3, 7 }, { 60, 60 }, { 55, 60 } }) do
      numbers:take(counts[1])
      assert.equal(counts[2], seen.value)
    end
    numbers:count()
    numbers:first()
    assert.equal(100, seen.value)
  end)

  it("counts the furthest of the computations in one job", function()
    local seen, numbers = count_visits(sc:range(1, 10000, 1, 2))
    local heads = numbers:mapPartitions(function(next_record)
      return { next_record() }
    end)
    heads:count()
    assert.is_true(seen.value >= 2 and seen.value < 10000)
    heads:union(numbers):union(heads):count()
    assert.equal(10000, seen.value)

    local fresh_seen, fresh = count_visits(sc:range(1, 10000, 1, 2))
    fresh:mapPartitions(compile_lambda("next_record -> { next_record() }")):union(fresh):count()
    assert.equal(10000, fresh_seen.value)
  end)

  it("counts both sides of a zip that stops early", function()
    local left_seen, left = count_visits(sc:range(1, 10000, 1, 1))
    local right_seen, right = count_visits(sc:range(1, 10000, 1, 1))
    left:zip(right):take(5)
    assert.equal(5, left_seen.value)
    assert.is_true(right_seen.value >= 5)
    left:zip(right):count()
    assert.same({ 10000, 10000 }, { left_seen.value, right_seen.value })
  end)

  it("replaces a partial total under a merge function that changes its argument", function()
    local visited = sc:accumulator({}, function(list, items)
      return table.move(items, 1, #items, #list + 1, list)
    end)
    local numbers = sc:range(1, 4, 1, 1):map(function(n)
      visited:add({ n })
      return n
    end)
    numbers:take(2)
    assert.same({ 1, 2 }, visited.value)
    numbers:count()
    assert.same({ 1, 2, 3, 4 }, visited.value)
  end)

  it("restarts from a value that the driver assigns", function()
    local seen, numbers = count_visits(sc:range(1, 10, 1, 1))
    numbers:first()
    seen.value = 100
    seen:add(1)
    assert.equal(101, seen.value)
  end)

  it("counts each foreach again, on top of its initial value", function()
    local total, numbers = sc:accumulator(100), sc:range(1, 4, 1, 3)
    for _ = 1, 2 do
      numbers:foreach(function(n)
        total:add(n)
      end)
    end
    total:add(0.5)
    assert.equal(120.5, total.value)
  end)

  it("merges in partition order, and may change its total in place", function()
    local found = sc:accumulator(
      {},
      compile_lambda("list, more -> table.move(more, 1, #more, #list + 1, list)")
    )
    sc:range(1, 50, 1, 10):foreach(function(n)
      found:add({ n })
    end)
    assert.same(sc:range(1, 50):collect(), found.value)
  end)

  it("cannot be read in a task", function()
    local total = sc:accumulator(0)
    assert_rejects("in the driver", sc:range(1, 1), "foreach", function()
      return total.value
    end)
    assert_rejects("must be a number", sc, "accumulator", {})
  end)
end)

describe("a broadcast", function()
  it("is decoded once per worker, as it was when it was made", function()
    local names = { "one" }
    local shared = sc:broadcast(names)
    names[1] = "changed"
    local seen = sc:range(1, 40, 1, 40):map(function()
      return shared.value[1], tostring(shared.value)
    end)
    assert.same({ one = 40 }, seen:countByKey())
    assert.is_true(seen:distinct():count() <= #sc:workers())
  end)

  it("outlives its handle and unpersist while an RDD uses it", function()
    local function create_reader_rdd(shared)
      return sc:range(1, 1):map(function()
        return shared.value
      end)
    end
    local shared = sc:broadcast(false)
    local before, orphan = create_reader_rdd(shared), create_reader_rdd(sc:broadcast("kept"))
    shared:unpersist()
    collectgarbage()
    assert.same(
      { false, false, "kept" },
      { before:first(), create_reader_rdd(shared):first(), orphan:first() }
    )
  end)

  it("carries lists and maps of any size, and values of every kind", function()
    local list, map = {}, { [true] = false, [0.5] = { "half" } }
    for i = 1, 5000 do
      list[i], map["key" .. i] = i % 3 == 0 and { i } or i % 3 == 1 and i or "item" .. i, i
    end
    for _, value in ipairs({ list, map, {}, { "list", 2 }, { [2] = "gap" }, "map", 7, false }) do
      local shared = sc:broadcast(value)
      local copies = sc:range(1, 1, 1, 1):map(function()
        return { shared.value }
      end)
      assert.same({ { value } }, copies:collect())
    end
  end)

  it("works in an action's function and in a partition function", function()
    local partition_by_key = sc:broadcast({ a = 2, b = 1 })
    local partitioned = sc:pairs({ a = 1, b = 2 }):partitionBy(sinter.Partitioner(2, function(key)
      return partition_by_key.value[key]
    end))
    assert.same({ 1 }, partitioned:lookup("a"))
    assert.equal("b", (partitioned:min(function(key, _)
      return partition_by_key.value[key]
    end)))
  end)

  it("points to .value when it is indexed itself", function()
    local shared = sc:broadcast({ a = 1 })
    assert_rejects(".value", sc:range(1, 1), "foreach", function()
      return shared.a
    end)
  end)
end)

describe("a persisted RDD", function()
  for _, level in ipairs({ "MEMORY_ONLY", "MEMORY_AND_DISK", "DISK_ONLY", "MEMORY_ONLY_SER" }) do
    it("at " .. level .. " is computed once, until it is unpersisted", function()
      local stamped =
        sc:range(1, 4, 1, 2):map(compile_lambda("_ -> tostring({}) .. os.clock()")):persist(level)
      local first = stamped:collect()
      assert.same(first, stamped:collect())
      assert.are_not.same(first, stamped:unpersist():collect())
    end)
  end

  it("keeps its level", function()
    assert_rejects(
      "already stored as MEMORY_ONLY",
      sc:range(1, 2):cache():cache(),
      "persist",
      "DISK_ONLY"
    )
  end)
end)

describe("a long iterative job", function()
  it("leaves no more files and Lua values late than early", function()
    local output = shell.run_job(
      [[
      jit.off() -- traces count as part of the heap
      sc:setCheckpointDir("checkpoints")
      local ranks = sc:pairs({ 1, 2, 3 }, 2)
      -- The first advice check allocates memory permanently, in whichever round the job becomes
      -- slow. So its modules are loaded here, and round 49 runs a check.
      require("sinter.analysis.function_summary")
      require("sinter.diagnostics.advice")
      require("sinter.diagnostics.error_format")
      require("sinter.diagnostics.labels")
      for round = 1, 600 do
        local step, seen = sc:broadcast(round), sc:accumulator(0)
        ranks = ranks:map(function(key, rank)
          seen:add(1)
          return key, rank + step.value
        end):reduceByKey(math.max):cache()
        if round % 50 == 0 then ranks:checkpoint() end
        ranks:count()
        if round == 49 then ranks:advice() end
        if round % 300 == 0 then
          collectgarbage()
          collectgarbage()
          print(collectgarbage("count"), io.popen("find . -type f | wc -l"):read("*n"))
        end
      end]],
      "--tmp ."
    )
    output = shell.strip_advice(output) -- a slow machine may trigger some
    local heap, files, later_heap, later_files = output:match("^(%S+)\t(%d+)\n(%S+)\t(%d+)\n$")
    assert(heap, output)
    assert.near(tonumber(heap), tonumber(later_heap), 30)
    assert.near(tonumber(files), tonumber(later_files), files / 10)
  end)
end)
