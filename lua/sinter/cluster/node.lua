--- The process that the driver starts on each node.
local core = require("sinter.util.core")
local ffi = require("ffi")
local slurm = require("sinter.cluster.slurm")
local version = require("sinter.util.version")

local C = core.C

local node = {}

--- Returns the version and build id, which must be equal on every machine.
---@return string
function node.get_build_id()
  return ("%s (build %s)"):format(version, ffi.string(C.build_id_get()))
end

--- Returns the command-line arguments of `main`. They must stay the same in every version, so that
--- a node of another version can start and report the mismatch.
---@param host integer
---@param port integer
---@param timeout_seconds integer
---@param scratch_root string?
---@return string[]
function node.build_arguments(host, port, timeout_seconds, scratch_root)
  return { "--node", tostring(host), tostring(port), tostring(timeout_seconds), scratch_root }
end

---@param argv string[]
local function run_node(argv)
  local allocation = slurm.get_step_info()
  ---@type any
  local options = ffi.new("node_options")
  options.driver_address = allocation.driver_address
  options.driver_port, options.timeout_seconds = tonumber(argv[3]) or 0, tonumber(argv[4]) or 0
  options.directory = core.check(C.scratch_directory_get_path(argv[5]))
  options.join_request.build = node.get_build_id()
  options.join_request.host = tonumber(argv[2]) or 0
  options.join_request.cpus = allocation.cpus or C.system_get_cpu_count()
  options.join_request.memory =
    math.min(allocation.memory or math.huge, tonumber(C.system_get_memory_limit()))
  core.check(C.node_run(options))
end

---@param argv string[]
---@return integer status
function node.main(argv)
  require("sinter.util.interrupt")
  C.interrupt_install()
  local succeeded, error_value = pcall(run_node, argv)
  if not succeeded then
    io.stderr:write(("sinter: node %s: %s\n"):format(os.getenv("SLURMD_NODENAME"), error_value))
  end
  return succeeded and 0 or 1
end

return node
