--- Runs keyed jobs on input ten times their memory budget, and again with ample memory.
--- Arguments: the budget in megabytes, then any jobs to choose.
package.path = "./?.lua;" .. package.path
local Child = require("spec.support.child")
local Sandbox = require("spec.support.sandbox")
local shell = require("spec.support.shell")

local MB = 2 ^ 20
local INPUT_RATIO, UNCONSTRAINED_RATIO = 10, 64
local MAX_MEMORY_RATIO, MAX_TIME_RATIO = 1.5, 2
local TIMEOUT_SECONDS = 3600

local JOBS = { "sort", "groupByKey", "join", "reduceByKey", "aggregateByKey" }

local budget = tonumber(arg[1])
local sandbox = Sandbox.new()

---@param options string
---@param arguments string
local function run(options, arguments)
  local script, peak = shell.get_absolute_path("spec/scale/memory_jobs.lua"), 0
  local child = Child.start(
    sandbox,
    ("%s --workers 2 %s %s %s"):format(shell.sinter, options, script, arguments)
  )
  local result = child:wait(TIMEOUT_SECONDS, function()
    peak = math.max(peak, child:get_memory_usage())
  end)
  assert(result.status == 0, result.stderr)
  result.peak = peak / MB
  result.result, result.spilled = result.stdout:match("(%S+)\t(%S+)")
  return result
end

--- Prints a row, and returns true if the memory and time ratios are within their bounds.
---@param job string
---@param partitions? integer
---@return boolean
local function measure_job(job, partitions)
  local option = partitions and " --partitions " .. partitions or ""
  local constrained = run(("--memory %dM%s"):format(budget, option), job)
  local unconstrained = run(("--memory %dM%s"):format(budget * UNCONSTRAINED_RATIO, option), job)
  assert(
    constrained.result == unconstrained.result,
    job .. " gives another result with ample memory"
  )
  assert(not partitions or constrained.spilled ~= "0", job .. " did not spill")
  local memory_ratio, time_ratio =
    constrained.peak / budget, constrained.seconds / unconstrained.seconds
  print(
    ("| %s | %s | %d | %d (%.2f) | %.1f / %.1f (%.2f) | %.1f / %.1f (%.2f) |"):format(
      job,
      partitions or "default",
      constrained.spilled / MB,
      constrained.peak,
      memory_ratio,
      constrained.seconds,
      unconstrained.seconds,
      time_ratio,
      constrained.cpu_seconds,
      unconstrained.cpu_seconds,
      constrained.cpu_seconds / unconstrained.cpu_seconds
    )
  )
  io.stdout:flush()
  return memory_ratio < MAX_MEMORY_RATIO and time_ratio < MAX_TIME_RATIO
end

local function measure_all()
  run("", "generate " .. budget * INPUT_RATIO * MB)
  print("| Job | Partitions | Spilled MB | Peak MB (of budget) | Seconds / ample | CPU / ample |")
  print("|---|---|---|---|---|---|")
  local is_within_bounds = true
  for _, job in ipairs(arg[2] and { unpack(arg, 2) } or JOBS) do
    is_within_bounds = measure_job(job) and is_within_bounds
    is_within_bounds = measure_job(job, 2) and is_within_bounds
  end
  assert(
    is_within_bounds,
    "a job is over 1.5 times its budget, or twice as slow as with ample memory"
  )
end

local succeeded, error_message = pcall(measure_all)
sandbox:remove()
assert(succeeded, error_message)
