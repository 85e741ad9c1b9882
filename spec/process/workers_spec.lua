local Sandbox = require("spec.support.sandbox")
local driver = require("sinter.driver")
local shell = require("spec.support.shell")

local function add(a, b)
  return a + b
end

--- The sums of 1 to 1,000 by their last digit, from 8 maps.
local function create_sums()
  return sc:range(1, 1000, 1, 8)
    :map(function(x)
      return x % 10, x
    end)
    :reduceByKey(add, 3)
end

--- Also from 8 maps, whose outputs are too large for the shared-memory block store.
local function create_sums_in_files()
  return sc:range(1, 8000, 1, 8):keyBy(math.sqrt):reduceByKey(add, 3)
end

---@return table<string, true>
local function list_block_files()
  local files = {}
  local listing = shell.run(("ls %s/*"):format(shell.quote(driver.get_scratch_directory())))
  for path in listing:gmatch("[^\n]+") do
    files[path] = path:find("block%-%d+$") and true or nil
  end
  return files
end

--- The block files that `action` leaves.
---@param action function
---@return string[]
local function list_blocks_written_by(action)
  local before, written = list_block_files(), {}
  action()
  for path in pairs(list_block_files()) do
    written[#written + 1] = not before[path] and path or nil
  end
  table.sort(written)
  return written
end

--- An RDD of 1 to 4 whose third record calls `inject_fault` in its first `attempts` attempts.
local function create_faulty_rdd(attempts, inject_fault)
  return sc:range(1, 4, 1, 4):map(function(x)
    if x == 3 and sinter.task().attempt <= attempts then
      inject_fault()
    end
    return x
  end)
end

local CRASHES = {
  ["exited with status 3"] = function()
    os.exit(3)
  end,
  ["signal 11"] = function()
    local ffi = require("ffi")
    ffi.cdef("int raise(int); void *signal(int, void *);")
    ffi.C.signal(11, nil)
    ffi.C.raise(11)
  end,
}

describe("a worker that crashes", function()
  for cause, crash in pairs(CRASHES) do
    it("costs one attempt: " .. cause, function()
      assert.same({ 1, 2, 3, 4 }, create_faulty_rdd(3, crash):collect())
    end)

    it("fails the job at the fourth, and keeps the blocks: " .. cause, function()
      local kept = create_sums()
      kept:count()
      local rdd = create_faulty_rdd(4, crash)
      local _, error_value = pcall(rdd.collect, rdd)
      assert.matches("collect failed: .*" .. cause .. ".*failed 4 times", tostring(error_value))
      assert.equal(10, kept:count())
      assert.is_true(sc:lastJob().stages[1].skipped)
    end)
  end
end)

describe("killWorker", function()
  it("replaces the worker and deletes its blocks, which are recomputed", function()
    local rdd, before = create_sums_in_files(), sc:workers()
    local expected
    local written = list_blocks_written_by(function()
      expected = rdd:collect()
    end)
    for _, worker in ipairs(before) do
      sc:killWorker(worker.id)
      assert.is_nil(io.open(("/proc/%d/status"):format(worker.pid)))
    end
    assert.equal(8, #written)
    for _, path in ipairs(written) do
      assert.is_nil(list_block_files()[path])
    end
    assert.equal(#before, #sc:workers())
    assert.same(expected, rdd:collect())
    assert.equal(8, sc:lastJob().stages[1].tasksRun)
  end)

  it("drops its small blocks too, which have no files", function()
    local rdd = create_sums()
    local expected
    local written = list_blocks_written_by(function()
      expected = rdd:collect()
    end)
    assert.same({}, written)
    for _, worker in ipairs(sc:workers()) do
      sc:killWorker(worker.id)
    end
    assert.same(expected, rdd:collect())
    assert.equal(8, sc:lastJob().stages[1].tasksRun)
  end)

  it("rejects an unknown id", function()
    local _, error_value = pcall(sc.killWorker, sc, 9999)
    assert.matches("there is no worker 9999", tostring(error_value))
  end)
end)

describe("lost blocks", function()
  it("are recomputed, and no others, however many there are", function()
    local rdd = create_sums_in_files()
    local expected
    local written = list_blocks_written_by(function()
      expected = rdd:collect()
    end)
    for index = 1, 3 do
      os.remove(written[index])
      shell.write(written[index + 3], ("damage"):rep(100))
    end
    assert.same(expected, rdd:collect())
    assert.equal(6, sc:lastJob().stages[1].tasksRun)
  end)

  it("include cached ones", function()
    local rdd = sc:range(0.5, 1e4, 1, 2):cache()
    local written = list_blocks_written_by(function()
      rdd:count()
    end)
    shell.write(written[1], "")
    assert.equal(5e7, rdd:sum())
  end)
end)

describe("unreachable blocks", function()
  it("are deleted as stored bytes grow, with no help from the script", function()
    local sandbox = Sandbox.new()
    local output = sandbox:run_job([[
      collectgarbage("stop")
      for _ = 1, 30 do
        sc:range(1, 5e5, 1, 1):repartition(1):count()
      end
      os.execute("ls tmp/* | wc -l")
    ]])
    sandbox:remove()
    assert.is_true(tonumber(output) <= 8, output)
  end)

  it("are deleted during the next job when they are many", function()
    local sandbox = Sandbox.new()
    local output = sandbox:run_job([[
      local function has_blocks() return os.execute("ls tmp/* | grep -q block") == 0 end
      local held = { sc:range(1, 3e5, 1, 300):repartition(1) }
      print(held[1]:count(), has_blocks())
      held[1] = nil
      collectgarbage()
      print(sc:range(1, 3):count())
      while has_blocks() do end
    ]])
    sandbox:remove()
    assert.equal("300000\ttrue\n3\n", output)
  end)
end)

describe("a job", function()
  local sandbox = Sandbox.for_each_test()

  it("prints its tasks' lines whole, before the action returns", function()
    local output = sandbox:run_job([[
      print("before")
      sc:range(1, 4, 1, 4):foreach(function(x)
        for _ = 1, 20 do
          for _ = 1, 10 do io.write(tostring(x):rep(1000)) io.flush() end
          io.write("\n")
        end
      end)
      print("after")
    ]])
    local lines = 0
    for line in assert(output:match("^before\n(.*)after\n$")):gmatch("[^\n]+") do
      assert.is_true(line == line:sub(1, 1):rep(10000))
      lines = lines + 1
    end
    assert.equal(80, lines)
  end)

  it("runs its tasks in the driver's working directory, even after it changes", function()
    sandbox:run("mkdir inner && echo inside > inner/note")
    local output = sandbox:run_job([[
      sc:range(1, 2):count()
      require("ffi").cdef("int chdir(const char *);")
      require("ffi").C.chdir("inner")
      print(sc:range(1, 1):map(function() return io.open("note"):read() end):first())
    ]])
    assert.equal("inside\n", output)
  end)

  it("fails when a closure exceeds its worker's memory limit, and the next one runs", function()
    local output = sandbox:run_job(
      [[
      print(pcall(function()
        sc:range(1, 1):foreach(function()
          pcall(function() local all = {} for i = 1, 1e9 do all[i] = ("x"):rep(1e5) .. i end end)
        end)
      end))
      print(sc:range(1, 5):count())
    ]],
      "--workers 1 --memory 16M"
    )
    assert.matches("^false\t.*16 MB share of memory.*raise %-%-memory.*\n5\n$", output)
  end)

  it("lets a closure use most of its memory limit, however much garbage it makes", function()
    local script = [[
      print(sc:range(1, 1):map(function()
        local live = {}
        for i = 1, 2e5 do live[i % 2e4 + 1] = ("x"):rep(1000) .. i end
        return #live
      end):first())
    ]]
    assert.equal("20000\n", (sandbox:run_job(script, "--workers 1 --memory 32M")))
  end)

  it("rejects a result that cannot fit, as bytes or as Lua values", function()
    for _, rdd in ipairs({ "sc:range(1, 1e9)", "sc:range(1, 5e5):keyBy(math.abs)" }) do
      local output, status = sandbox:run_job(rdd .. ":collect()", "--workers 1 --memory 16M")
      assert.matches("job.lua:1: collect failed: .* 16 MB; use take, toLocalIterator or a", output)
      assert.equal(1, status)
    end
  end)

  it("finds every record of a shuffle whose buckets are mostly empty, in any order", function()
    local output = sandbox:run_job([[
      local spread = sc:range(1, 300, 1, 10):keyBy(math.abs):partitionBy(200)
      print(spread:keys():sum(), spread:coalesce(70):keys():sum())
      for key = 300, 1, -7 do assert(spread:lookup(key)[1] == key) end
    ]])
    assert.equal("45150\t45150\n", shell.strip_advice(output))
  end)

  it("starts no workers before an action, and then only as many as it can use", function()
    local output = sandbox:run_job(
      [[
      local function count_children()
        local with_the_shell = io.popen('grep -ls "^PPid:.$PPID$" /proc/[0-9]*/status | wc -l')
        local count = with_the_shell:read("*n")
        with_the_shell:close()
        return count - 1
      end
      local single, wide = sc:range(1, 10, 1, 1), sc:range(1, 10, 1, 8)
      print(count_children())
      single:count()
      print(count_children() == 1 or sc:lastJob().seconds > 0.05) -- a tick starts the rest
      wide:count()
      print(count_children())
    ]],
      "--workers 3"
    )
    assert.equal("0\ntrue\n3\n", output)
  end)

  it("holds few files open, however many blocks it reads", function()
    sandbox:write(
      "job.lua",
      "print(sc:range(1, 3e5, 1, 300):map(math.sqrt):repartition(20):count())"
    )
    assert.equal("300000\n", (sandbox:run("ulimit -n 32 && sinter --workers 2 job.lua")))
  end)
end)

describe("a loop over pairs whose trace the JIT aborts", function()
  it("still visits every entry, in the driver and in a task", function()
    local output = shell.run_job([[
      local function interpreted(...) for _ = 1, 100 do end end
      local function count_entries()
        local list, count = { 1, 2, 3, 4, 5 }, 0
        local lists = { a = list, b = list, c = list }
        for _ = 1, 2e5 do
          interpreted()
          for _, inner in pairs(lists) do
            for _ in pairs(inner) do end
            count = count + 1
          end
        end
        return count
      end
      print(count_entries(), sc:range(1, 1):map(count_entries):first())
    ]])
    assert.equal("600000\t600000\n", output)
  end)
end)
