--- Recovery with real workers. spec/c/scheduler_test.c has the orders of events that cannot be
--- reproduced here.
local Sandbox = require("spec.support.sandbox")
local shell = require("spec.support.shell")

--- `is_first_call(name)` is true for the first caller in any process, and `count_calls(name)`
--- counts the calls of `record_call(name)`. `lose_blocks()` works in a task too.
local PRELUDE = [[
  local function add(a, b) return a + b end
  local function record_call(name)
    local file = assert(io.open(name, "a"))
    file:write("x")
    file:close()
  end
  local function count_calls(name) return #assert(io.open(name)):read("*a") end
  local function is_first_call(name) return os.execute("mkdir " .. name .. " 2>/dev/null") == 0 end
  local function lose_blocks() os.execute("rm -f tmp/*/block-*[0-9]") end
  local function lose_workers()
    for _, worker in ipairs(sc:workers()) do sc:killWorker(worker.id) end
  end
  local function log_partition_calls(rdd, name)
    return rdd:mapPartitions(function(records) record_call(name) return records end, true)
  end
  local function get_task_counts()
    local counts = {}
    for index, stage in ipairs(sc:lastJob().stages) do counts[index] = stage.tasksRun end
    return table.concat(counts, " ")
  end
  local function format_records(rdd)
    return table.concat(rdd:map(function(...) return table.concat({ ... }, ",") end):collect(), " ")
  end
  local input_pairs = sc:range(1, 1000, 1, 4):map(function(x) return x % 10, x end)
]]

describe("recovery", function()
  local sandbox = Sandbox.for_each_test()

  --- A script can reach only blocks in files, so one that names them runs without the shared-memory
  --- block store.
  ---@param source string
  ---@param options? string
  ---@return string
  local function run(source, options)
    sandbox:write("job.lua", PRELUDE .. source)
    local switches = source:find("block") and "export SINTER_DISABLE=shared_memory_blocks && " or ""
    local output, status =
      sandbox:run(("%ssinter %s job.lua"):format(switches, options or "--workers 2"))
    assert.equal(0, status, output)
    return shell.strip_advice(output)
  end

  it("runs a shuffle once, though several paths and jobs reach it", function()
    local output = run([[
      local sums = log_partition_calls(input_pairs, "maps"):reduceByKey(add, 2)
      print(sums:union(sums:mapValues(math.abs)):count(), get_task_counts(),
        sums:count(), count_calls("maps"))]])
    assert.equal("20\t4 2\t10\t4\n", output)
  end)

  it("reruns only the chain of a lost partition, and only back to a cache", function()
    local output = run([[
      local base = log_partition_calls(input_pairs, "base"):cache()
      base:count()
      os.execute("ls tmp/*/block-* >before")
      local derived = log_partition_calls(base, "derived"):cache()
      derived:count()
      os.execute("rm $(ls tmp/*/block-* | grep -vxFf before | head -1)")
      print(derived:values():sum(), count_calls("base"), count_calls("derived"))]])
    assert.equal("500500\t4\t5\n", output)
  end)

  it("runs no stage behind a whole cache, even if its shuffle has gone", function()
    local output = run([[
      local sums = log_partition_calls(input_pairs, "maps"):reduceByKey(add, 2)
      sums:count()
      os.execute("ls tmp/*/block-* >before")
      sums:cache():count()
      os.execute("rm $(cat before)")
      print(sums:values():sum(), count_calls("maps"))]])
    assert.equal("500500\t4\n", output)
  end)

  it("stops at a checkpoint when every worker is lost", function()
    local output = run([[
      sc:setCheckpointDir("checkpoints")
      local sums = log_partition_calls(input_pairs, "maps"):reduceByKey(add, 2)
      sums:checkpoint()
      sums:count()
      lose_workers()
      print(sums:values():sum(), count_calls("maps"))]])
    assert.equal("500500\t4\n", output)
  end)

  it("walks deep diamonds in linear time", function()
    local output = run([[
      local rdd = sc:pairs({ 1 }, 1)
      for _ = 1, 60 do rdd = rdd:union(rdd:mapValues(math.abs)):map(function(k, v) return k, v end)
        :reduceByKey(math.max, 1) end
      rdd:count()
      lose_workers()
      print(rdd:count(), #sc:lastJob().stages)]])
    assert.equal("1\t61\n", output)
  end)

  it("reruns lost maps once through every shuffle, then only the unfinished reducers", function()
    local output = run(
      [[
      local first = log_partition_calls(input_pairs, "first"):partitionBy(2)
      local shuffled = log_partition_calls(first, "second"):repartition(6)
      local second = shuffled:mapPartitions(function(records)
        if sinter.task().partition == 3 and is_first_call("lost") then lose_blocks() end
        return records
      end)
      print(second:values():sum(), count_calls("first"), count_calls("second"),
        get_task_counts())]],
      "--workers 1"
    )
    assert.equal("500500\t8\t5\t8 5 7\n", output)
  end)

  it("does not count a failed fetch against the task", function()
    local output = run(
      [[
      local shuffled = input_pairs:repartition(1)
      shuffled:count()
      lose_blocks()
      print(shuffled:map(function(_, value)
        assert(sinter.task().attempt > 4)
        return value
      end):sum())]],
      "--workers 1"
    )
    assert.equal("500500\n", output)
  end)

  it("reruns the finished maps of a worker lost in mid stage before any reducer", function()
    local output = run(
      [[
      require("sinter.driver").add_tick_listener(function()
        if os.remove("waiting") then sc:killWorker(1) end
      end)
      local maps = input_pairs:mapPartitionsWithIndex(function(index, records)
        if index == 3 and is_first_call("first") then record_call("waiting") while true do end end
        return records
      end)
      print(maps:partitionBy(2):values():sum(), get_task_counts())]],
      "--workers 1"
    )
    assert.equal("500500\t7 2\n", output)
  end)

  it(
    "ends a job whose shuffle is lost each time, names the cause, and runs the next job",
    function()
      local output = run(
        [[
      local always_lost = input_pairs:partitionBy(1)
      local reader = sc:range(1, 1, 1, 1):zipPartitions(always_lost, function(_, records)
        lose_blocks()
        return records
      end)
      print(pcall(reader.count, reader))
      print(always_lost:count())]],
        "--workers 1"
      )
      assert.matches(
        "^false\t.*failed 4 times.*output of map at job.lua.* was lost each time",
        output
      )
      assert.matches("\n1000\n$", output)
    end
  )

  it("gives a closure that errors four attempts, and stops the job's other tasks", function()
    local output = run([[
      local failing = sc:range(1, 2, 1, 2):map(function(x)
        while x == 1 do end
        record_call("attempts")
        error("boom")
      end)
      print(pcall(failing.count, failing))
      print(count_calls("attempts"), input_pairs:count())]])
    assert.matches("^false\t.*boom.*\n4\t1000\n$", output)
  end)

  it("repeats random operators and counts accumulators once", function()
    local output = run([[
      local seen = sc:accumulator(0)
      local repartitioned = input_pairs:map(function(key) seen:add(1) return key, math.random() end)
        :repartition(3):sample(true, 0.9):randomSplit({ 1, 1 })[2]:repartition(2):zipWithIndex()
      local before = format_records(repartitioned)
      lose_workers()
      print(#before > 1000, format_records(repartitioned) == before,
        get_task_counts(), seen.value)]])
    assert.equal("true\ttrue\t4 3 2\t1000\n", output)
  end)

  it("writes the same bytes in an attempt that follows an error", function()
    local output = run([[
      local words = assert(io.open("words", "w"))
      for i = 1, 30000 do words:write("w", i * i % 997, i % 9 == 0 and "\n" or " ") end
      words:close()
      local lines = sc:textFile("words", 2):mapPartitions(function(records)
        assert(not io.open("fail") or sinter.task().attempt > 1)
        return records
      end)
      local failing = sc:textFile("words", 2):filter(function(line)
        return #line > 40 or not io.open("fail") or assert(sinter.task().attempt > 1)
      end)
      for _, source in ipairs({ lines, failing }) do
        os.remove("fail")
        local tokens = source:flatMap(require("sinter.text").words)
        local counts = tokens:map(function(word) return word, 0.1 end):reduceByKey(add, 2)
        local mixed = counts:union(tokens:keyBy(string.len):repartition(2))
        local checksums = "cat tmp/*/block-* | wc -c; cksum tmp/*/block-* | cut -d' ' -f1 | sort"
        local before, blocks = format_records(mixed), io.popen(checksums):read("*a")
        lose_workers()
        record_call("fail")
        print(format_records(mixed) == before, io.popen(checksums):read("*a") == blocks,
          get_task_counts())
        lose_workers()
      end]])
    assert.equal(("true\ttrue\t4 4 4\n"):rep(2), output)
  end)

  it("lets an iterator continue after a loss", function()
    local output = run([[
      local total = 0
      for _, value in input_pairs:partitionBy(4):toLocalIterator() do
        if total == 0 then lose_workers() end
        total = total + value
      end
      print(total)]])
    assert.equal("500500\n", output)
  end)

  describe("of a map that gives other records on a rerun", function()
    local UNREPEATABLE = [[
      local shifting = sc:range(1, 1000, 1, 2):mapPartitions(function(records)
        record_call("calls")
        local shift = count_calls("calls")
        return function() local x = records() return x and x + shift, x end
      end):partitionBy(4):map(function(_, value)
        if sinter.task().partition == 2 and is_first_call("lost") then lose_blocks() end
        return value
      end)
    ]]

    it("reruns all that read the old ones", function()
      local output = run(UNREPEATABLE .. "print(shifting:repartition(1):sum())", "--workers 1")
      assert.equal("500500\n", output)
    end)

    it("fails the job, and says why, once results have been used", function()
      local output = run(UNREPEATABLE .. "print(pcall(shifting.sum, shifting))", "--workers 1")
      assert.matches("^false\t.*gave different records.*checkpoint the RDD", output)
    end)

    local DRIFTING = [[
      local drifting = sc:range(1, 1000, 1, 2):mapPartitions(function(records)
        record_call("calls")
        local step = count_calls("calls") > 2 and 0 or 1
        return function() local x = records() return x and x * step, x end
      end):partitionBy(4)
    ]]

    it("hashes the new ones for a broadcast join", function()
      local output = run([[
        local small = sc:range(1, 1, 1, 1)
          :map(function() record_call("calls") return 1, count_calls("calls") end)
        local joined = sc:range(1, 8, 1, 8):keyBy(function() return 1 end)
          :broadcastJoin(small:partitionBy(1))
          :map(function(_, _, version) return version end)
        print(joined:sum())
        lose_blocks()
        print(joined:sum())]])
      assert.equal("8\n16\n", output)
    end)

    it("fails takeSample instead of returning an incomplete sample", function()
      local output = run([[
        local shrinking = sc:range(1, 9, 1, 1)
          :filter(function() record_call("calls") return count_calls("calls") < 12 end)
        print(pcall(shrinking.takeSample, shrinking, false, 9))]])
      assert.matches("^false\t.*takeSample: the RDD gave fewer records", output)
    end)

    it("stops an iterator that has given some of the old ones", function()
      local output = run(DRIFTING .. [[
        local next_record = drifting:toLocalIterator()
        next_record()
        lose_workers()
        print(pcall(function() for _ in next_record do end end))
        print(drifting:values():sum())]])
      assert.matches("^false\t.*toLocalIterator: .*gave different records.*\n500500\n$", output)
    end)

    it("never lets zipWithIndex repeat a position", function()
      local output = run(DRIFTING .. [[
        local indexed = drifting:zipWithIndex()
        indexed:count()
        lose_workers()
        print(pcall(indexed.collect, indexed))]])
      assert.matches("^false\t.*zipWithIndex failed: a partition has %a+ records than", output)
    end)
  end)

  describe("under a user's pcall", function()
    local SWALLOWING = [[
      local function swallow(records)
        local total = 0
        pcall(function() for _, value in records do total = total + value end end)
        return { total }
      end
    ]]

    it("still follows a lost block", function()
      local output = run(SWALLOWING .. [[
        local shuffled = input_pairs:partitionBy(2)
        shuffled:count()
        lose_blocks()
        print(shuffled:mapPartitions(swallow):sum())]])
      assert.equal("500500\n", output)
    end)

    it("still fails for an error before the closure, or after it", function()
      local output = run(SWALLOWING .. [[
        local function fail_late(key, value) assert(value < 900, "too late") return key, value end
        local pulled = input_pairs:map(fail_late):mapPartitions(swallow)
        print(pcall(pulled.sum, pulled))
        local emitting = input_pairs
          :mapMulti(function(emit, key, value) pcall(emit, key, value) end)
        local pushed = emitting:map(fail_late)
        print(pcall(pushed.count, pushed))
        local invalid = input_pairs:mapMulti(function(emit, key) pcall(emit, key, print) end)
        print(pcall(invalid.collect, invalid))]])
      assert.matches(
        "^false\t.*too late.*" .. ("\nfalse\t.*records would be lost.*"):rep(2),
        output
      )
    end)
  end)

  it("retries a task whose spill file is damaged", function()
    local output = run(
      [[
      local rows = sc:range(1, 4e5, 1, 1):map(function(x) return -x, math.random() end)
      local pid = sc:workers()[1].pid
      print(rows:sortByKey():map(function(key)
        if key == -4e5 and is_first_call("damaged") then
          os.execute(("for file in /proc/%d/fd/*; do case $(readlink $file) in */spill.*) "
            .. "yes | head -c 1000000 1<>$file;; esac; done"):format(pid))
        end
        return key
      end):sum(), get_task_counts())]],
      "--workers 1 --memory 16M"
    )
    assert.equal("-80000200000\t1 2\n", output)
  end)

  it("runs a stage of thousands of operators that nest, with a branch and a cache", function()
    local output = run([[
      local start = sc:range(1, 6, 1, 3)
      local rdd = start
      for depth = 1, 700 do
        rdd = rdd:zip(start):map(add)
        rdd = depth == 350 and rdd:cache() or rdd
      end
      local twice = rdd:union(rdd:filter(math.abs)):coalesce(2)
      print(twice:sum(), twice:sum())]])
    assert.equal("29442\t29442\n", output)
  end)
end)
