--- Replaces library functions that the JIT cannot compile with versions that it can, in workers.
local module_registry = require("sinter.serializer.module_registry")

local C = require("sinter.util.core").C

local library_overrides = {}

--- Must be called before any closure is decoded. Does nothing with the JIT off, because the
--- replacements are slower in the interpreter.
function library_overrides.install()
  if jit.status() and C.switch_is_on("patterns") then
    for _, name in ipairs({ "match", "find", "gmatch", "gsub" }) do
      module_registry.replace_builtin("string", name, require("sinter.util.patterns")[name])
    end
  end
  if jit.status() and C.switch_is_on("sorting") then
    module_registry.replace_builtin("table", "sort", require("sinter.util.table_sort").sort)
  end
end

return library_overrides
