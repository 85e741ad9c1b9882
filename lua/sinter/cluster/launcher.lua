--- Starts a node on each machine of the allocation, and waits for their join requests.
local core = require("sinter.util.core")
local ffi = require("ffi")
local interrupt = require("sinter.util.interrupt")
local node_process = require("sinter.cluster.node")
local slurm = require("sinter.cluster.slurm")

local C = core.C

local launcher = {}

---@alias sinter.Machine { cpus: integer, memory: integer }

local DEFAULT_TIMEOUT_SECONDS, MAX_TIMEOUT_SECONDS = "10", 3600
local STARTUP_TIMEOUT_SECONDS = 300

--- Returns the seconds without a message after which a node is considered lost.
---@return integer
local function get_node_timeout()
  local text = os.getenv("SINTER_NODE_TIMEOUT") or DEFAULT_TIMEOUT_SECONDS
  local seconds = tonumber(text:match("^%d+$")) or 0
  if seconds < 2 or seconds > MAX_TIMEOUT_SECONDS then
    core.raise_input_error(
      "SINTER_NODE_TIMEOUT must be 2 to %d seconds, not %q",
      MAX_TIMEOUT_SECONDS,
      text
    )
  end
  return seconds
end

---@param host integer
---@param node { name: string, cpus: integer }
---@param port integer
---@param scratch_root? string
local function launch_node(host, node, port, scratch_root)
  local command = slurm.build_launch_command(node)
  command[#command + 1] = ffi.string(core.check(C.system_get_executable_path()))
  for _, argument in
    ipairs(node_process.build_arguments(host, port, get_node_timeout(), scratch_root))
  do
    command[#command + 1] = argument
  end
  local arguments = ffi.new("const char *[?]", #command + 1, command)
  arguments[#command] = nil
  core.check(C.cluster_launch_node(node.name, arguments))
end

---@param host integer
---@param name string
---@param deadline number
---@return sinter.Machine
local function wait_for_node(host, name, deadline)
  while C.cluster_get_join_request(host) == nil do
    core.check(C.cluster_wait())
    interrupt.check()
    if C.clock_get_seconds() > deadline then
      core.raise_input_error(
        "node %s did not reach the driver in %d seconds",
        name,
        STARTUP_TIMEOUT_SECONDS
      )
    end
  end
  local join_request = C.cluster_get_join_request(host)
  return { cpus = join_request.cpus, memory = tonumber(join_request.memory) }
end

---@param directory string
---@param scratch_root? string The `--tmp` option, under which each node creates its directory.
---@return sinter.Machine[]
local function launch_and_wait(directory, scratch_root)
  local nodes, machines = slurm.list_nodes(), {}
  local port = C.cluster_open(node_process.get_build_id(), directory, get_node_timeout())
  core.check(port ~= 0)
  for host, node in ipairs(nodes) do
    launch_node(host, node, port, scratch_root)
  end
  local deadline = C.clock_get_seconds() + STARTUP_TIMEOUT_SECONDS
  for host, node in ipairs(nodes) do
    machines[host] = wait_for_node(host, node.name, deadline)
  end
  return machines
end

--- Returns the CPUs and memory of each node, by host number. On failure, no node is left running.
---@param directory string The driver's scratch directory, from which it serves shared blocks.
---@param scratch_root? string The `--tmp` option, under which each node creates its directory.
---@return sinter.Machine[]
function launcher.start_nodes(directory, scratch_root)
  local succeeded, result = pcall(launch_and_wait, directory, scratch_root)
  if not succeeded then
    C.cluster_close()
    error(result, 0)
  end
  return result
end

return launcher
