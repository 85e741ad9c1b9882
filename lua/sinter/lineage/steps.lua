--- The properties of each kind of plan step, for the executor, the adaptive planner and the advice
--- rules. docs/architecture.md describes the steps.
---
--- A per-record RDD method has the same name as its step, so a node's `operator` is a valid `op`.
local steps = {}

---@class sinter.StepProperties
---@field is_per_record? true The step itself keeps no state between records.
---@field calls_closure? true Calls `step.f` once per record, and emits without buffering.
---@field has_side_effects? true `step.f` is called for its effects, so the order of calls matters.
---@field replaces_record? true The output consists only of the results of `step.f`.
---@field returns_iterator? true `step.f` may return an iterator over the output records.
---@field preserves_keys? true Each output record has the key of its input record.
---@field is_reduction? true Combines records with `step.f`.

---@type table<string, sinter.StepProperties>
local PROPERTIES = {
  map = { is_per_record = true, calls_closure = true, replaces_record = true },
  filterMap = { is_per_record = true, calls_closure = true, replaces_record = true },
  flatMap = {
    is_per_record = true,
    calls_closure = true,
    replaces_record = true,
    returns_iterator = true,
  },
  flatMapValues = {
    is_per_record = true,
    calls_closure = true,
    preserves_keys = true,
    returns_iterator = true,
  },
  filter = { is_per_record = true, calls_closure = true, preserves_keys = true },
  mapValues = { is_per_record = true, calls_closure = true, preserves_keys = true },
  mapMulti = { is_per_record = true, calls_closure = true },
  keyBy = { is_per_record = true, calls_closure = true },
  tag = { is_per_record = true, calls_closure = true },
  foreach = { is_per_record = true, calls_closure = true, has_side_effects = true },
  append = { is_per_record = true, calls_closure = true, has_side_effects = true },

  pair = { is_per_record = true },
  keys = { is_per_record = true },
  values = { is_per_record = true },
  untag = { is_per_record = true },
  gather = { is_per_record = true },
  unpack = { is_per_record = true },
  asKey = { is_per_record = true },
  fromKey = { is_per_record = true },

  reduce = { is_reduction = true },
  reduceByKey = { is_reduction = true },
  foldByKey = { is_reduction = true },
}

local NO_PROPERTIES = {}

--- Returns an empty table for an `op` that has none of the properties. Callers must not modify the
--- result.
---@param op string
---@return sinter.StepProperties
function steps.get_properties(op)
  return PROPERTIES[op] or NO_PROPERTIES
end

return steps
