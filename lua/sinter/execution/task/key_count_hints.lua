--- Pre-sizes an operator's key table from this worker's previous partition of the same stage. The
--- hint avoids repeated rehashing, and changes no result.
local task = require("sinter.execution.task")

local C = require("sinter.util.core").C

local key_count_hints = {}

--- The key counts of one stage, by operator id.
local stage, counts = nil, {}

---@param operator sinter.Operator
---@param keys any The operator's empty `key_table`.
function key_count_hints.reserve_keys(operator, keys)
  C.key_table_reserve(keys, stage == task.stage and counts[operator.id] or 0)
end

---@param operator sinter.Operator
---@param keys any The operator's `key_table` at the end of its input, or NULL if it was released.
function key_count_hints.record_count(operator, keys)
  if stage ~= task.stage then
    stage, counts = task.stage, {}
  end
  counts[operator.id] = keys ~= nil and C.key_table_count(keys) or 0
end

return key_count_hints
