--- Run-time checks of what spilling assumes about a user's reducer and its accumulators.
local core = require("sinter.util.core")
local purity = require("sinter.analysis.purity")
local serializer = require("sinter.serializer")

local guards = {}

local REORDERED_CALLS = "the function %s, so its results depend on the order of its calls, but "
  .. "the keys exceed the memory budget and spilling would reorder them; raise --memory, or use "
  .. "more partitions"

--- Snapshots the captured state of a step's functions, and returns a function that raises an error
--- if it has changed. A spill preserves the order of each key's calls, but not the order across
--- keys.
---@param step table
---@return fun()
function guards.watch_captured_state(step)
  local watchers = {}
  for _, f in ipairs({ step.f, step.create }) do
    watchers[#watchers + 1] = not purity.is_stateless(f) and serializer.watch_mutations(f, true)
      or nil
  end
  return function()
    for _, find_change in ipairs(watchers) do
      local variable = find_change()
      if variable then
        core.raise_input_error(
          REORDERED_CALLS,
          ("changes the captured variable '%s'"):format(variable)
        )
      end
    end
  end
end

local function reject_random()
  core.raise_input_error(REORDERED_CALLS, "calls math.random")
end

--- Calls `replay`, during which `math.random` raises an error.
---@param operator_context sinter.OperatorContext
---@param replay fun()
function guards.forbid_random(operator_context, replay)
  local draw = operator_context.draw
  operator_context.draw = reject_random
  replay()
  operator_context.draw = draw
end

--- Whether any table is reachable twice from the accumulators. Packing would duplicate it, and a
--- later change would reach only one copy.
---@param accumulators sinter.Accumulators
---@return boolean
function guards.has_shared_table(accumulators)
  local visited, pending = {}, {}
  for _, arrays in ipairs(accumulators) do
    table.move(arrays, 1, #arrays, #pending + 1, pending)
  end
  while #pending > 0 do
    for _, value in next, table.remove(pending) do
      if type(value) == "table" then
        if visited[value] then
          return true
        end
        visited[value], pending[#pending + 1] = true, value
      end
    end
  end
  return false
end

jit.off(true, true) -- it runs once for each spill, which never repays a trace

return guards
