--- Reads the Slurm allocation from the environment, and builds the `srun` command for a node.
local core = require("sinter.util.core")

local slurm = {}

---@class sinter.SlurmNode
---@field name string
---@field cpus integer The job's CPUs on the node.
---@field gpus? integer The job's GPUs on the node. Set only if the job requested a total with
--- --gpus.

local MEGABYTE = 2 ^ 20

local NO_ALLOCATION_MESSAGE = [[
--cluster slurm needs a Slurm allocation. Run a job in one like this:
  sbatch -N3 --no-kill --wrap 'sinter --cluster slurm job.lua'
or the REPL like this:
  salloc -N3 --no-kill sinter --cluster slurm
Without --no-kill, losing one node ends the whole job.]]

--- `sbatch` and `salloc` export these to describe the whole job's GPUs and tasks, and `srun` reads
--- them as options, which contradict a step of one task on one node.
local JOB_LAYOUT_VARIABLES = {
  "SLURM_CPUS_PER_GPU",
  "SLURM_GPUS",
  "SLURM_GPUS_PER_NODE",
  "SLURM_GPUS_PER_SOCKET",
  "SLURM_GPUS_PER_TASK",
  "SLURM_NTASKS_PER_CORE",
  "SLURM_NTASKS_PER_GPU",
  "SLURM_NTASKS_PER_NODE",
  "SLURM_NTASKS_PER_SOCKET",
  "SLURM_TRES_PER_TASK",
}

--- Returns an error message if this process is not in an allocation.
---@return string?
function slurm.get_allocation_error()
  local is_allocated = os.getenv("SLURM_JOB_ID") and os.getenv("SLURM_JOB_NODELIST")
  return not is_allocated and NO_ALLOCATION_MESSAGE or nil
end

--- Expands a run-length encoded list: "8(x2),4" gives { 8, 8, 4 }.
---@param list string
---@return integer[]
local function expand_counts(list)
  local counts = {}
  for item in list:gmatch("[^,]+") do
    for _ = 1, tonumber(item:match("%(x(%d+)%)$")) or 1 do
      counts[#counts + 1] = tonumber(item:match("^%d+"))
    end
  end
  return counts
end

---@param command string
---@return string
local function read_command_output(command)
  local process = assert(io.popen(command))
  local output = process:read("*a")
  process:close()
  return output
end

--- Iterates over the names in a Slurm host list, such as "n[1-3]".
---@param host_list string
---@return fun(): string
local function iterate_hosts(host_list)
  local command = ("scontrol show hostnames '%s'"):format((host_list:gsub("'", "")))
  return read_command_output(command):gmatch("[^\n]+")
end

--- Returns the job's GPU count by node name, from lines such as
--- "Nodes=n[1-2] CPU_IDs=0-1 Mem=4096 GRES=gpu:a100:2(IDX:0-1)".
---@return table<string, integer>
local function read_gpu_counts()
  local details, counts = read_command_output('scontrol --details show job "$SLURM_JOB_ID"'), {}
  for host_list, resources in details:gmatch("%sNodes=(%S+) [^\n]*GRES=(%S*)") do
    local total = 0
    for count in resources:gmatch("%f[%w]gpu[^,(]*:(%d+)%(") do
      total = total + tonumber(count)
    end
    for name in iterate_hosts(host_list) do
      counts[name] = total
    end
  end
  return counts
end

---@return sinter.SlurmNode[]
function slurm.list_nodes()
  local cpu_counts, nodes = expand_counts(os.getenv("SLURM_JOB_CPUS_PER_NODE") or ""), {}
  local gpu_counts = os.getenv("SLURM_GPUS") and read_gpu_counts()
  for name in iterate_hosts(os.getenv("SLURM_JOB_NODELIST") or "") do
    local gpus = gpu_counts and (gpu_counts[name] or 0)
    nodes[#nodes + 1] = { name = name, cpus = cpu_counts[#nodes + 1], gpus = gpus }
  end
  if #nodes == 0 or #nodes ~= #cpu_counts then
    core.raise_input_error(
      "`scontrol show hostnames` lists %d nodes, but SLURM_JOB_CPUS_PER_NODE has %d",
      #nodes,
      #cpu_counts
    )
  end
  return nodes
end

--- Returns the arguments that precede a program to run it once on `node`, with all of the job's
--- CPUs and GPUs there. Each node has its own step, so that losing one leaves the others running.
---@param node sinter.SlurmNode
---@return string[]
function slurm.build_launch_command(node)
  local arguments = { "env" }
  for _, name in ipairs(JOB_LAYOUT_VARIABLES) do
    arguments[#arguments + 1] = "--unset=" .. name
  end
  local srun_arguments = {
    "srun",
    "--nodes=1",
    "--ntasks=1",
    "--overlap",
    "--mpi=none",
    "--export=ALL",
    "--quiet",
    "--nodelist=" .. node.name,
    "--cpus-per-task=" .. node.cpus,
  }
  if node.gpus then -- By default the step would request the job's total, which one node lacks.
    table.insert(srun_arguments, node.gpus > 0 and "--gpus=" .. node.gpus or "--gres=none")
  end
  return table.move(srun_arguments, 1, #srun_arguments, #arguments + 1, arguments)
end

--- On a node, returns the driver's address and the job's resources there. `memory` is in bytes.
---@return { driver_address: string, cpus: integer?, memory: integer? }
function slurm.get_step_info()
  local cpus = tonumber(os.getenv("SLURM_CPUS_ON_NODE"))
  local per_cpu = tonumber(os.getenv("SLURM_MEM_PER_CPU"))
  local megabytes = tonumber(os.getenv("SLURM_MEM_PER_NODE")) or per_cpu and cpus and per_cpu * cpus
  return {
    driver_address = os.getenv("SLURM_LAUNCH_NODE_IPADDR") or "",
    cpus = cpus,
    memory = megabytes and megabytes > 0 and megabytes * MEGABYTE or nil, -- 0 means all memory
  }
end

return slurm
