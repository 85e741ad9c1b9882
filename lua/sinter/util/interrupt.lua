--- Turns Ctrl-C into an error, raised at the driver's current position in Lua code.
local core = require("sinter.util.core")

local C = core.C

local interrupt = {}

--- Whether Ctrl-C has ever been raised.
interrupt.was_raised = false

--- Raises an ERROR_CANCELLED if Ctrl-C is pending. The signal handler's hook calls it too.
function interrupt.check()
  if C.interrupt_consume() then
    interrupt.was_raised = true
    core.raise(C.ERROR_CANCELLED, "interrupted")
  end
end

return interrupt
