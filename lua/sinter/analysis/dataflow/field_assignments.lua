--- Tracks assignments to the fields of a parameter, as in `row.tax = row.price / 5`. They do not
--- materialize the record: only the old values that are read are needed.
---
--- Each field that may be assigned has a pseudo-slot, which records whether it has been assigned.
local abstract_values = require("sinter.analysis.dataflow.abstract_values")
local csv_rows = require("sinter.value.csv_rows")

local field_assignments = {}

local UNASSIGNED = abstract_values.new({ kind = "other" }).singleton
local ASSIGNED = abstract_values.new({ kind = "other" }).singleton

---@param record sinter.AbstractValue
---@param name string|integer
---@return string|false
local function get_field_slot(record, name)
  return record.index ~= nil and type(name) == "string" and record.index .. "." .. name
end

---@param flow sinter.Flow
function field_assignments.initialize(flow)
  for _, i in ipairs(flow.prototype.code) do
    if i.op == "TSETS" then
      local name = flow.prototype.objects[i.c]
      table.insert(flow.assigned_names, name)
      for _, parameter in ipairs(flow.parameters) do
        flow.slots[get_field_slot(parameter, name)] = UNASSIGNED
      end
    end
  end
end

--- Records an assignment and returns true, if its target is definitely a string key of one
--- parameter.
---@param flow sinter.Flow
---@param set sinter.AbstractValue[]
---@param name any
---@param values sinter.AbstractValue[]
---@return boolean
function field_assignments.record_store(flow, set, name, values)
  local record = set[1]
  local slot = #set == 1 and abstract_values.has_fields(record) and get_field_slot(record, name)
  if slot then
    record.assigned = record.assigned or {}
    record.assigned[name], record.escapes = true, true
    flow.slots[slot], flow.mutates_tables, flow.mutates_without_emit, flow.stores =
      ASSIGNED, true, true, true
    local is_nil = values[1].kind == "constant" and type(values[1].value) == "nil"
    local cleared = record.cleared or {}
    record.cleared, cleared[flow.pc] =
      cleared, cleared[flow.pc] ~= false and is_nil and #values == 1 and name
    local other_spelling = is_nil and csv_rows.find_other_spelling(name, flow.assigned_names)
    record.renamed = other_spelling and { from = name, to = other_spelling } or record.renamed
  end
  return slot and true
end

--- Returns the possible values of `record[name]`, or nil if no path has assigned that field.
---@param flow sinter.Flow
---@param record sinter.AbstractValue
---@param name string|integer
---@return sinter.AbstractValue[]?
function field_assignments.read_field(flow, record, name)
  if record.index and csv_rows.find_other_spelling(name, flow.assigned_names) then
    record.is_materialized = true -- in a CSV row both spellings are one cell
  end
  local state = flow.slots[get_field_slot(record, name)] or UNASSIGNED
  if state == ASSIGNED then
    return flow.sets.unknown
  elseif state ~= UNASSIGNED then
    abstract_values.mark_materialized(abstract_values.get_member(record, name).singleton)
    return abstract_values.union(
      flow.sets.unknown,
      abstract_values.get_member(record, name).singleton
    )
  end
end

--- Materializes the old value of each field that is not assigned on every path.
---@param flow sinter.Flow
---@param tracks_assignments boolean Whether the caller can apply the new field values. If not, the
--- whole record is materialized.
function field_assignments.finalize(flow, tracks_assignments)
  for _, record in ipairs(flow.parameters) do
    for name in pairs(record.assigned or {}) do
      record.is_materialized = record.is_materialized or not tracks_assignments
      for _, exit in ipairs(flow.exits) do
        if exit.slots[get_field_slot(record, name)] ~= ASSIGNED then
          abstract_values.mark_materialized(abstract_values.get_member(record, name).singleton)
        end
      end
    end
  end
end

jit.off(true, true) -- runs once per closure, too rarely to benefit from compilation

return field_assignments
