--- Locates the user's code on the stack, for error messages and lineage nodes.
local call_site = {}

--- Returns the `file:line` of the innermost stack frame outside Sinter's own modules.
---@type fun(): string
call_site.get = require("sinter.site")

return call_site
