--- Seeded runs of real jobs with injected faults. CHAOS_RUNS is the run count, and CHAOS_SEED the
--- first seed.
local Child = require("spec.support.child")
local FaultInjector = require("spec.chaos.fault_injector")
local Sandbox = require("spec.support.sandbox")
local shell = require("spec.support.shell")

local RUN_COUNT = tonumber(os.getenv("CHAOS_RUNS")) or 5
local FIRST_SEED = tonumber(os.getenv("CHAOS_SEED")) or 1
local TIMEOUT_SECONDS = 120

local JOBS = { "words", "pagerank", "random", "sessions", "spills" }

--- A task may fail three times, so no run has more causes of failure than that.
local MAX_FAULTS = 3

--- The fault points, and a number of calls that every job exceeds.
local WRITE_FAULT_POINTS = { { "block_write", 12 }, { "block_create", 12 }, { "output_write", 3 } }

local SINTER = ('"$(dirname %s)/faults/sinter"'):format(shell.sinter)
local TARGET_JOB = shell.get_absolute_path("spec/chaos/target_job.lua")

---@param sandbox spec.Sandbox
local function write_inputs(sandbox)
  math.randomseed(0)
  local words, events = {}, { "user,time,amount\n" }
  for index = 1, 2e5 do
    words[index] = ("w%d%s"):format(2e4 ^ math.random(), index % 10 == 0 and "\n" or " ")
  end
  for index = 2, 4e4 do
    events[index] = ("%d,%d,%.2f\n"):format(math.random(2000), math.random(1e6), math.random() * 99)
  end
  sandbox:write("words.txt", table.concat(words))
  sandbox:write("events.csv", table.concat(events))
end

--- Runs a job, and checks that it leaves nothing but `out`.
---@param sandbox spec.Sandbox
---@param job string
---@param faults spec.Fault[]
---@param fault_point? string
local function run_job(sandbox, job, faults, fault_point)
  sandbox:run("rm -rf out tasks calls checkpoints kill-worker-*; : >driver-blocks")
  local command = "SINTER_FAULT=%s SINTER_FAULT_COUNTER=calls %s --workers 3 --memory 48M %s %s"
  local child = Child.start(sandbox, command:format(fault_point or "", SINTER, TARGET_JOB, job))
  local injector = FaultInjector.new(child, faults)
  local result = child:wait(TIMEOUT_SECONDS, function()
    injector:inject_due_faults()
  end)
  assert.not_equal("hung", result.status)
  assert.is_false(child:has_orphaned_worker())
  assert.equal("", (sandbox:run("ls -A tmp; find . -name '*.sinter-save'")))
  result.saved = sandbox:run("test ! -e out || sha256sum out/*")
  result.tasks = tonumber((sandbox:run("cat tasks")))
  result.last_block = injector.last_block
  return result
end

---@param seed integer
---@param last_block integer
---@return spec.Fault[] harms
---@return string? fault
local function plan_faults(seed, last_block)
  math.randomseed(seed)
  local faults, fault_point = {}, nil
  if math.random() < 0.35 then
    local point, calls = unpack(WRITE_FAULT_POINTS[math.random(#WRITE_FAULT_POINTS)])
    fault_point = ("%s:%d%s"):format(point, math.random(calls), math.random() < 0.2 and "+" or "")
  end
  for index = 1, MAX_FAULTS - (fault_point and 1 or 0) do
    faults[index] = {
      kind = FaultInjector.KINDS[math.random(#FaultInjector.KINDS)],
      progress = math.random(math.floor(last_block * 0.9)),
      random_value = math.random(1e9),
    }
  end
  return faults, fault_point
end

describe("a job with injected faults", function()
  local sandbox, fault_free, rerun_count = nil, {}, 0

  setup(function()
    sandbox = Sandbox.new()
    write_inputs(sandbox)
    for _, job in ipairs(JOBS) do
      fault_free[job] = run_job(sandbox, job, {})
      assert.equal(0, fault_free[job].status, fault_free[job].stderr)
    end
  end)

  teardown(function()
    sandbox:remove()
  end)

  for seed = FIRST_SEED, FIRST_SEED + RUN_COUNT - 1 do
    local job = JOBS[seed % #JOBS + 1]
    it(("gives the fault-free output: %s, seed %d"):format(job, seed), function()
      local expected = fault_free[job]
      local faults, fault_point = plan_faults(seed, expected.last_block)
      local result = run_job(sandbox, job, faults, fault_point)
      if fault_point and fault_point:find("%+$") and result.status == 1 then
        assert.matches("cannot [ws]", result.stderr)
        assert.is_true(result.saved == "" or result.saved == expected.saved)
        return
      end
      assert.equal(0, result.status, result.stderr)
      assert.equal(expected.stdout, result.stdout)
      assert.equal(expected.saved, result.saved)
      rerun_count = rerun_count + (result.tasks > expected.tasks and 1 or 0)
    end)
  end

  it("has rerun tasks in at least half of those runs", function()
    print(("# %d of %d runs showed a rerun"):format(rerun_count, RUN_COUNT))
    assert.is_true(rerun_count >= math.max(1, math.floor(RUN_COUNT / 2)))
  end)
end)
