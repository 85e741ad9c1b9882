--- The entry point of every process: the driver, and the nodes and workers that it starts.
local C = require("sinter.util.core").C
local configure_jit = require("sinter.util.jit").configure_jit
local luajit_version = require("sinter.util.jit.version")
local process_role = require("sinter.util.process_role")

--- The main module of each process role, by first argument.
local ROLES = {
  ["--node"] = "sinter.cluster.node",
  ["--worker"] = "sinter.worker",
}

---@param argv string[] With the program at index 0.
---@return integer status
return function(argv)
  luajit_version.check_supported()
  if C.switch_is_on("jit") then
    configure_jit()
  else
    jit.off()
    jit.flush() -- start-up may already have compiled a loop
  end
  require("sinter.serializer.module_registry") -- first: it records later module loads
  process_role.is_worker = argv[1] == "--worker"
  if process_role.is_worker then
    _G.sinter = require("sinter") -- for closures; the command line sets the driver's
  end
  return require(ROLES[argv[1]] or "sinter.cli").main(argv)
end
