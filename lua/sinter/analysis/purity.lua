--- Proves that a closure's results depend only on its arguments, and not on earlier calls or on the
--- task that runs it.
local builtins = require("sinter.analysis.environment.builtins")
local bytecode = require("sinter.bytecode")
local free_variables = require("sinter.analysis.environment.free_variables")
local function_summary = require("sinter.analysis.function_summary")

local purity = {}

--- Whether `f`, or a function that it captures, references an impure library function such as
--- `math.random` or `os.clock`.
---@param f function
---@param visited table<function, true>
---@return boolean
local function references_impure_builtin(f, visited)
  if visited[f] or builtins.find(f) then
    return false
  end
  visited[f] = true
  local prototype = not builtins.preserves_tables(f) and bytecode.get_prototype(f)
  if not prototype then
    return true
  end
  for _, variable in pairs(free_variables.classify_all(f, prototype)) do
    if
      type(variable.value) == "function" and references_impure_builtin(variable.value, visited)
    then
      return true
    end
    for name in pairs(prototype.fields) do
      local member = free_variables.get_library_field(variable.value, name)
      if type(member) == "function" and references_impure_builtin(member, visited) then
        return true
      end
    end
  end
  return false
end

--- A stateless closure may still mutate its arguments, or return a captured table.
---@param f function
---@param may_emit? boolean Whether its first parameter is the engine's `emit`.
---@return boolean
function purity.is_stateless(f, may_emit)
  local summary = function_summary.summarize(f)
  if not summary.stateful or builtins.find(f) then
    return true
  end
  return not summary.mutates_upvalues
    and not summary.mutates_without_emit
    and (may_emit or not summary.emits)
    and not references_impure_builtin(f, {})
end

jit.off(true, true) -- runs once per closure, too rarely to benefit from compilation

return purity
