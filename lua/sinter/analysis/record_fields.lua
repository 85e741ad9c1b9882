--- Finds the names of the fields that a closure writes into the table that it returns. Unlike the
--- records themselves, the bytecode also shows the fields whose values are nil.
local bytecode = require("sinter.bytecode")
local free_variables = require("sinter.analysis.environment.free_variables")
local function_summary = require("sinter.analysis.function_summary")
local run_dataflow = require("sinter.analysis.dataflow")

local record_fields = {}

--- Adds the keys of `allocation` to `is_written`, except those whose last store is a constant nil.
---@param allocation sinter.Allocation
---@param is_written table<string, boolean>
local function add_allocation_keys(allocation, is_written)
  local is_seen = {}
  while allocation.before do
    local key, stored = allocation.key, allocation.stored --[[@as sinter.AbstractValue[] ]]
    local is_nil = #stored == 1 and stored[1].kind == "constant" and type(stored[1].value) == "nil"
    if type(key) == "string" and not is_seen[key] then
      is_seen[key], is_written[key] = true, is_written[key] or not is_nil
    end
    allocation = allocation.before --[[@as sinter.Allocation]]
  end
end

--- A table that is materialized is ignored, since other code may remove its fields.
---@param f function
---@return table<string, boolean> is_written False for a field that `f` removes.
---@return boolean returns_input Whether `f` may return its first parameter, with no other changes.
function record_fields.find_written(f)
  local prototype, is_written, returns_input = bytecode.get_analyzable(f), {}, false
  local flow = prototype
    and run_dataflow(
      prototype,
      free_variables.classify_all(f, prototype),
      function_summary.summarize,
      {}
    )
  for _, exit in ipairs(flow and flow.exits or {}) do
    for _, value in ipairs(#exit.values == 1 and exit.values[1] or {}) do
      if value.kind == "allocation" and not value.is_materialized then
        add_allocation_keys(value --[[@as sinter.Allocation]], is_written)
      elseif value.index == 1 and not value.is_materialized then
        returns_input = true
        for name in pairs(value.assigned or {}) do
          is_written[name] = true
        end
        for _, name in pairs(value.cleared or {}) do
          if name then
            is_written[name] = false
          end
        end
      end
    end
  end
  return is_written, returns_input
end

jit.off(true, true) -- runs once per save, too rarely to benefit from compilation

return record_fields
