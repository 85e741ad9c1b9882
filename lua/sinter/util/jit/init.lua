--- Configures the JIT, so that compiled code gives the interpreter's results. Issue numbers in this
--- directory are those of LuaJIT's tracker.
local min_max = require("sinter.util.jit.min_max")
local version = require("sinter.util.jit.version")

local set_options = require("jit.opt").start

--- Reaching the first two flushes every trace. The others stop a long fused loop from compiling.
local JIT_LIMITS = {
  "maxtrace=16000",
  "maxmcode=65536",
  "maxrecord=16000",
  "maxirconst=4000",
  "maxsnap=2000",
  "maxside=400",
  "loopunroll=30",
  "callunroll=8",
}

--- A trace costs as much as a thousand interpreted iterations of a loop, which start-up and the
--- driver's bookkeeping never repay. Workers lower these for their partitions.
local JIT_THRESHOLDS = { "hotloop=1000", "hotexit=200" }

local configuration = {}

function configuration.configure_jit()
  set_options(unpack(JIT_LIMITS))
  set_options(unpack(JIT_THRESHOLDS))
  if version.is_before("2025-04") then
    min_max.install()
  end
  require("sinter.util.jit.verifier").install() -- loaded under the raised thresholds
end

return configuration
