--- Times a job of three stages on four workers, without faults and with one worker and its blocks
--- lost after a fraction of the tasks. Given that fraction as an argument, runs the job once.
package.path = "./?.lua;" .. package.path

local REPETITIONS, MAX_RATIO = 3, 1.4
local PARTITIONS, STAGES = 32, 3
local LOSS_FRACTIONS = { math.huge, 1 / 3, 1 / 2, 2 / 3 }

---@param loss_fraction number
local function run_job(loss_fraction)
  require("sinter.driver").add_tick_listener(function(job)
    if job.running and job.completed_task_count >= loss_fraction * PARTITIONS * STAGES then
      loss_fraction = math.huge
      sc:killWorker(1)
    end
  end)
  local sums = sc:range(1, 3e7, 1, PARTITIONS)
    :map(function(id)
      return id * 1000003 % 1e7, id % 100
    end)
    :reduceByKey(function(a, b)
      return a + b
    end)
  local groups = sums:map(function(key, sum)
    return key % 1e6, sum
  end)
  print(groups:groupByKey():values():map(table.maxn):sum(), loss_fraction == math.huge)
end

---@param times number[]
---@return number
local function get_median(times)
  table.sort(times)
  return times[math.ceil(#times / 2)]
end

local function compare_runs()
  local Child, shell = require("spec.support.child"), require("spec.support.shell")
  local sandbox, script = require("spec.support.sandbox").new(), shell.get_absolute_path(arg[0])
  local seconds, cpu_seconds, outputs = {}, {}, {}
  for iteration = 1, REPETITIONS do
    for index, loss_fraction in ipairs(LOSS_FRACTIONS) do
      local command = ("%s --workers 4 %s %s"):format(shell.sinter, script, loss_fraction)
      local result = Child.start(sandbox, command):wait(600)
      seconds[index], cpu_seconds[index] = seconds[index] or {}, cpu_seconds[index] or {}
      seconds[index][iteration], cpu_seconds[index][iteration] = result.seconds, result.cpu_seconds
      outputs[#outputs + 1] = result.stdout
    end
  end
  sandbox:remove()
  assert(table.concat(outputs) == ("10000000\ttrue\n"):rep(#outputs), table.concat(outputs))

  print("| Worker lost after | Seconds | CPU seconds |\n|---|---|---|")
  local max_ratio = 0
  for index, loss_fraction in ipairs(LOSS_FRACTIONS) do
    local wall, cpu = get_median(seconds[index]), get_median(cpu_seconds[index])
    local ratio, cpu_ratio = wall / get_median(seconds[1]), cpu / get_median(cpu_seconds[1])
    local label = index == 1 and "never" or ("%d%% of the tasks"):format(100 * loss_fraction)
    print(("| %s | %.2f (%.2f) | %.2f (%.2f) |"):format(label, wall, ratio, cpu, cpu_ratio))
    max_ratio = math.max(max_ratio, ratio)
  end
  assert(max_ratio < MAX_RATIO, "a loss added 40% or more")
end

if arg[1] then
  run_job(tonumber(arg[1]))
else
  compare_runs()
end
