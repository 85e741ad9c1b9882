--- Runs shell scripts on the head of a new cluster from tools/with-slurm, in a sandbox.
local shell = require("spec.support.shell")

local cluster = {}

cluster.repository_root = shell.run("pwd"):gsub("\n$", "")

--- `run_job` runs job.lua on all three nodes, with its stdout in `output` and its stderr in
--- `errors`.
local PRELUDE = ([[
  set -eu
  sinter=%s
  allocate() { salloc --quiet --nodes=3 --cpus-per-task=2 --no-kill "$@"; }
  run_job() { allocate "$sinter" --cluster slurm job.lua >output 2>errors; }
  wait_until() {
    for _ in $(seq 1200); do "$@" && return; sleep 0.05; done
    echo "timed out waiting for: $*"; cat errors; exit 1
  }
  has_no_sinter() { ! on-node "$1" pgrep --exact sinter >/dev/null; }
  is_clean() { has_no_sinter "$1" && [ -z "$(on-node "$1" ls "$TMPDIR")" ]; }
  are_all_clean() { is_clean n1 && is_clean n2 && is_clean n3; }
]]):format(shell.sinter)

--- Raises if the script fails.
---@param sandbox spec.Sandbox
---@param script string
---@return string output
function cluster.run_script(sandbox, script)
  sandbox:write("script.sh", PRELUDE .. script)
  local with_slurm = shell.quote(cluster.repository_root .. "/tools/with-slurm")
  local output, status = sandbox:run(("timeout 240 %s bash script.sh"):format(with_slurm))
  assert(status == 0, output .. sandbox:run("cat errors"))
  return output
end

--- A job of two shuffles, whose result depends on the order of every record. Once its first
--- reducers are reading, it makes the file `reducing`, and they wait for the file `resume`.
cluster.PAUSING_JOB = [[
  local paused = false
  local function pause(key, value)
    if not paused then
      io.open("reducing", "w"):close()
      while not os.rename("resume", "resume") do io.popen("sleep 0.05"):close() end
      paused = true
    end
    return key, value
  end
  local digests = sc:range(1, 3e6, 1, 24)
    :map(function(i) return i % 101, math.random(1e9) end)
    :repartition(12)
    :map(pause)
    :groupByKey(6)
    :mapValues(function(values)
      local digest = #values
      for _, value in ipairs(values) do digest = (digest * 31 + value) % 1000000007 end
      return digest
    end)
  for _, digest in ipairs(digests:collect()) do print(digest[1], digest[2]) end
  local maps = sc:lastJob().stages[1]
  io.stderr:write("maps rerun: ", maps.tasksRun - maps.partitions, "\n")
]]

--- Returns what PAUSING_JOB prints on one machine.
---@param sandbox spec.Sandbox
---@return string
function cluster.get_expected_output(sandbox)
  sandbox:write("job.lua", cluster.PAUSING_JOB)
  local output = sandbox:run("touch resume && sinter job.lua 2>/dev/null; rm resume reducing")
  assert(select(2, output:gsub("\n", "")) == 101, output)
  return output
end

return cluster
