--- Fails a fault point at its 1st, 2nd, 3rd... call in each scenario, until a run makes fewer
--- calls. Arguments: the sanitizer build, and the point.
package.path = "./?.lua;" .. package.path
local Child = require("spec.support.child")
local Sandbox = require("spec.support.sandbox")
local ffi = require("ffi")
local luassert = require("luassert")
local shell = require("spec.support.shell")

local SCENARIOS = { "files", "sort", "group", "join", "reduce" }
local TIMEOUT_SECONDS = 300

--- A job must recover from a fault at these points. The others may fail in the driver.
local RECOVERABLE_POINTS = {
  block_create = true,
  block_write = true,
  block_open = true,
  block_read = true,
  output_write = true,
  worker_spawn = true,
}

local sinter, point = shell.get_absolute_path(arg[1]), arg[2]
local script = shell.get_absolute_path("spec/faults/scenarios.lua")
local sandbox = Sandbox.new()

local function write_inputs()
  sandbox:write("amounts.csv", "name,amount\nann,1\nbob,2\nann,3\n")
  sandbox:write("notes.json", '{"name": "ann", "text": "first"}\n')
  sandbox:run("echo Bob | gzip >names.gz")
  sandbox:run_job("sc:parallelize({ 'earlier' }, 1):saveAsTextFile('earlier')")
end

---@return string
local function read_saved_output()
  return (sandbox:run("cd out && tail -v *"))
end

--- Runs a scenario, and checks the invariants that hold for any exit status.
---@param scenario string
---@param call integer The number of the call to fail, or 0 for none.
local function run_scenario(scenario, call)
  local command = "SINTER_DISABLE=shared_memory_blocks SINTER_FAULT=%s:%d "
    .. "SINTER_FAULT_COUNTER=calls %s --workers 1 --memory 16M %s %s"
  os.remove(sandbox.directory .. "/calls")
  local child = Child.start(sandbox, command:format(point, call, sinter, script, scenario))
  local result = child:wait(TIMEOUT_SECONDS)
  assert(result.status == 0 or result.status == 1, result.status .. "\n" .. result.stderr)
  assert(not result.stderr:find("Sanitizer"), result.stderr)
  assert(not result.stderr:find("runtime error"), result.stderr)
  assert(not child:has_orphaned_worker(), "a worker outlived the driver")
  local counter = shell.read(sandbox.directory .. "/calls")
  result.calls, result.saved =
    tonumber(ffi.cast("const uint64_t *", counter)[0]), read_saved_output()
  return result
end

---@return string saved
local function restore_earlier_output()
  sandbox:run("rm -rf out checkpoints && cp -r earlier out")
  return read_saved_output()
end

--- Returns true if the run reached call number `call`.
---@param scenario string
---@param call integer
---@param expected table The result of the fault-free run.
---@return boolean
local function fail_call(scenario, call, expected)
  local earlier = restore_earlier_output()
  local result = run_scenario(scenario, call)
  local was_injected = result.calls >= call
  if result.status == 1 then
    assert(was_injected and not RECOVERABLE_POINTS[point], result.stderr)
    luassert.matches("^sinter: ", result.stderr)
    luassert.equal(earlier, result.saved)
    result = run_scenario(scenario, 0)
  end
  luassert.equal(0, result.status, result.stderr)
  luassert.equal(expected.stdout, result.stdout)
  luassert.equal(expected.saved, result.saved)
  luassert.equal("", sandbox:list_temporary_files())
  return was_injected
end

local location = "the start"

local function sweep_fault_point()
  write_inputs()
  local failed_calls = 0
  for _, scenario in ipairs(SCENARIOS) do
    location = scenario
    restore_earlier_output()
    local expected, call = run_scenario(scenario, 0), 0
    luassert.equal(0, expected.status, expected.stderr)
    while expected.calls > 0 do
      call = call + 1
      location = ("call %d in %s"):format(call, scenario)
      if not fail_call(scenario, call, expected) then
        break
      end
      failed_calls = failed_calls + 1
    end
  end
  assert(failed_calls > 0, "no scenario reaches this point")
  print(("ok   fault point %s (%d calls)"):format(point, failed_calls))
end

local succeeded, error_message = pcall(sweep_fault_point)
sandbox:remove()
assert(succeeded, ("fault point %s, at %s: %s"):format(point, location, tostring(error_message)))
