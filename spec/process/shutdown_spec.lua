local Sandbox = require("spec.support.sandbox")

--- Leaves shuffle files, and the workers' process ids in `pids`. `signal_driver` works in a task.
local PRELUDE = [[
  local ffi = require("ffi")
  ffi.cdef("int getpid(void);")
  local driver = ffi.C.getpid()
  local function signal_driver(name)
    io.popen(("kill -%s %d"):format(name, driver)):close()
  end
  local function record_worker_pids()
    local pids = assert(io.open("pids", "a"))
    for _, worker in ipairs(sc:workers()) do pids:write(worker.pid, "\n") end
    pids:close()
  end
  local shuffled = sc:range(1, 100, 1, 4):repartition(2)
  shuffled:count()
  record_worker_pids()
]]

--- Signals the driver from a task that then never ends.
---@param signal string
---@return string
local function format_endless_job(signal)
  local job = "sc:range(1, 1, 1, 1):foreach(function() signal_driver(%q) while true do end end)"
  return job:format(signal)
end

describe("driver shutdown", function()
  local sandbox = Sandbox.for_each_test()

  local function assert_clean(expected_status, script)
    local output, status = sandbox:run_job(PRELUDE .. script)
    assert.equal(expected_status, status, output)
    assert.is_true(sandbox:wait_for_exit("pids"))
    assert.equal("", sandbox:list_temporary_files())
    return output
  end

  it("leaves nothing after success, an error or os.exit", function()
    assert_clean(0, "")
    assert_clean(1, "error('boom')")
    assert_clean(7, "os.exit(7)")
  end)

  it("leaves nothing after SIGTERM", function()
    assert_clean(143, format_endless_job("TERM"))
  end)

  it("leaves nothing when its stdout pipe is closed", function()
    sandbox:write("job.lua", PRELUDE .. "while io.write('line\\n') do end")
    assert.matches("^line\n", (sandbox:run("sinter job.lua | head -1")))
    assert.is_true(sandbox:wait_for_exit("pids"))
    assert.equal("", sandbox:list_temporary_files())
  end)

  it("handles Ctrl-C in a task's compiled loop", function()
    assert_clean(130, format_endless_job("INT"))
  end)

  it("handles Ctrl-C in the driver's compiled loop, even if the script catches it", function()
    assert_clean(130, "pcall(signal_driver, 'INT') while true do end")
  end)

  it("can continue after Ctrl-C in an interactive session, with its shuffle files", function()
    local output = sandbox:run_job(PRELUDE .. ([[
      require("sinter.util.core").C.interrupt_set_interactive(true)
      print(pcall(function() %s end))
      print(shuffled:count(), sc:lastJob().stages[1].skipped)
    ]]):format(format_endless_job("INT")))
    assert.matches("^false\t[^\n]*interrupted\n100\ttrue\n$", output)
  end)

  it("can continue wherever in a job Ctrl-C arrives", function()
    local output = sandbox:run_job(
      [[
      require("sinter.util.core").C.interrupt_set_interactive(true)
      local ffi, rdd = require("ffi"), sc:range(1, 10, 1, 1)
      ffi.cdef("int raise(int);")
      jit.off()
      rdd:count()
      for instructions = 1, 1500, 13 do
        pcall(function()
          debug.sethook(function() debug.sethook() ffi.C.raise(2) end, "", instructions)
          while true do rdd:count() end
        end)
        local before = sc:lastJob().id
        assert(rdd:count() == 10 and sc:lastJob().id == before + 1)
      end
      print("consistent")
    ]],
      "--workers 1"
    )
    assert.equal("consistent\n", output)
  end)

  it("ends the workers after kill -9, and the next run clears the files", function()
    assert.equal(137, (select(2, sandbox:run_job(PRELUDE .. format_endless_job("KILL")))))
    assert.is_true(sandbox:wait_for_exit("pids"))
    assert.matches("^sinter%-scratch", sandbox:list_temporary_files())
    assert_clean(0, "")
  end)

  it("ends the processes that a task started", function()
    assert_clean(
      0,
      [[sc:range(1, 1):foreach(function() os.execute("sleep 99 & echo $! >>pids") end)]]
    )
  end)

  it("keeps its scratch directory private, and preserves that of a live run", function()
    sandbox:write("inner.lua", "sc:range(1, 2):count()")
    local output = assert_clean(
      0,
      [[
      os.execute(("/proc/%d/exe inner.lua; stat -c %%a tmp/*"):format(driver))
      print(shuffled:count(), sc:lastJob().stages[1].skipped)
    ]]
    )
    assert.equal("700\n100\ttrue\n", output)
  end)
end)
