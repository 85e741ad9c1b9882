--- Resolves the results that a caller can obtain without the function returning them: a constant,
--- an unchanged parameter or field, a tracked string, or a table that is only allocated and
--- returned.
local abstract_values = require("sinter.analysis.dataflow.abstract_values")
local allocations = require("sinter.analysis.dataflow.allocations")
local field_assignments = require("sinter.analysis.dataflow.field_assignments")

local return_values = {}

local STOPS_AT_NIL = { non_nil = true, truthy = true }
local IS_RESOLVABLE = { parameter = true, field = true, constant = true, text = true }
local MAX_ENTRIES = 24 -- each takes up to two of a generated function's 200 locals

--- Whether an exit may return more values after a nil first value.
---@param exits sinter.Exit[]
---@return boolean
local function may_return_values_after_nil(exits)
  for _, exit in ipairs(exits) do
    if not exit.or_nil and (not exit.more or #exit.values + exit.more > 1) then
      return true
    end
  end
  return false
end

--- Returns the exits whose results the caller consumes under `result_usage`.
---@param exits sinter.Exit[]
---@param result_usage sinter.ResultUsage
---@return sinter.Exit[]
local function get_live_exits(exits, result_usage)
  if not STOPS_AT_NIL[result_usage] then
    return exits
  end
  local live = {}
  for _, exit in ipairs(exits) do
    local values, continuing = { unpack(exit.values) }, {}
    for _, abstract_value in ipairs(values[1] or {}) do
      local stops = type(abstract_value.value) == "nil"
        or abstract_value.value == false and result_usage == "truthy"
      continuing[#continuing + 1] = not (abstract_value.kind == "constant" and stops)
          and abstract_value
        or nil
    end
    values[1] = continuing[1] and continuing
    if continuing[1] or not exit.values[1] and exit.more ~= 0 then
      live[#live + 1] = { values = values, more = exit.more }
    end
  end
  return live
end

---@param exits sinter.Exit[]
---@return integer?
local function get_arity(exits)
  local arity
  for _, exit in ipairs(exits) do
    if exit.or_nil or not exit.more or (arity and arity ~= #exit.values + exit.more) then
      return nil
    end
    arity = #exit.values + exit.more
  end
  return arity
end

--- Returns the possible values at each result position.
---@param flow sinter.Flow
---@param exits sinter.Exit[]
---@return sinter.AbstractValue[][]
local function get_returned_sets(flow, exits)
  local sets = {}
  for _, exit in ipairs(exits) do
    for position = 1, #exit.values + (exit.more or 0) do
      sets[position] =
        abstract_values.union(sets[position] or {}, exit.values[position] or flow.sets.unknown)
    end
  end
  return sets
end

--- Returns, by position, the keys and entries of the tables whose allocation can be elided.
--- Materializes all other returned tables.
---@param sets sinter.AbstractValue[][]
---@param count integer The number of positions that may be resolved.
---@return table<integer, { keys: any[], entries: table<any, sinter.AbstractValue[]> }>
local function find_virtual_tables(sets, count)
  local shapes, returned_at, capacity = {}, {}, MAX_ENTRIES
  for position, set in ipairs(sets) do
    local keys, entries = allocations.get_shape(position <= count and set or {})
    capacity = capacity - #(keys or {})
    shapes[position] = keys and capacity >= 0 and { keys = keys, entries = entries } or nil
    for _, abstract_value in ipairs(set) do
      if abstract_value.kind == "allocation" then
        returned_at[abstract_value.allocation_site] = returned_at[abstract_value.allocation_site]
          or position
        abstract_value.is_materialized = abstract_value.is_materialized
          or not shapes[position]
          or returned_at[abstract_value.allocation_site] ~= position
      end
    end
  end
  local are_all_virtual = true
  for position in pairs(shapes) do
    for _, allocation in ipairs(sets[position]) do
      are_all_virtual = are_all_virtual
        and not allocations.is_site_materialized(allocation.allocation_site)
    end
  end
  for position in pairs(are_all_virtual and {} or shapes) do
    abstract_values.mark_materialized(sets[position])
  end
  return are_all_virtual and shapes or {}
end

---@param abstract_value sinter.AbstractValue
---@return boolean
local function may_have_changed(abstract_value)
  for _, member in pairs(abstract_value.root == abstract_value and abstract_value.members or {}) do
    if member.kind == "field" and may_have_changed(member) then
      return true
    end
  end
  return abstract_value.has_escaped_member or false
end

--- Returns the only value of `set`, if it is resolvable. Otherwise materializes `set`.
---@param set sinter.AbstractValue[]
---@return sinter.AbstractValue?
local function resolve_value(set)
  local abstract_value = set[1]
  if #set == 1 and IS_RESOLVABLE[abstract_value.kind] and not may_have_changed(abstract_value) then
    return abstract_value
  end
  abstract_values.mark_materialized(set)
end

--- Records an unresolved result. A parameter in `set` is not materialized, since the caller can
--- detect that its own projection of the parameter was returned.
---@param set sinter.AbstractValue[]
local function mark_may_be_returned(set)
  for _, abstract_value in ipairs(set) do
    if
      abstract_value.index
      and abstract_values.has_fields(abstract_value)
      and not may_have_changed(abstract_value)
    then
      abstract_value.may_be_returned, abstract_value.is_truth_tested = true, true
    else
      abstract_value.is_materialized = true
    end
  end
end

--- The caller tests the first result for nil or false, so a proxy for it must have the same truth
--- value.
---@param abstract_value sinter.AbstractValue
---@param result_usage sinter.ResultUsage
---@return boolean
local function can_resolve_first(abstract_value, result_usage)
  local is_table = result_usage == "truthy"
    and abstract_value.index
    and next(abstract_value.members)
  return not STOPS_AT_NIL[result_usage] or abstract_value.calls ~= nil or is_table and true or false
end

--- Converts `abstract_value` to an expression. Returns nil for a field of a materialized table.
---@param abstract_value sinter.AbstractValue?
---@return sinter.Expr?
local function create_expression(abstract_value)
  local of = abstract_value
      and abstract_value.of
      and not abstract_value.of.is_materialized
      and create_expression(abstract_value.of)
    or nil
  if abstract_value and (of or not abstract_value.of) then
    return {
      kind = abstract_value.kind,
      index = abstract_value.index,
      of = of,
      name = abstract_value.name,
      value = abstract_value.value,
      text = abstract_value.calls and abstract_value,
    }
  end
end

--- Returns the abstract value of each resolved position, and of each resolved key of a virtual
--- table.
---@param sets sinter.AbstractValue[][]
---@param shapes table
---@param count integer
---@param result_usage sinter.ResultUsage
---@return table<integer, table>
local function resolve_positions(sets, shapes, count, result_usage)
  local resolved = {}
  for position, set in ipairs(sets) do
    local shape = shapes[position]
    if shape then
      resolved[position] = {}
      for i, key in ipairs(shape.keys) do
        resolved[position][i] = resolve_value(shape.entries[key])
      end
    elseif result_usage == "test" then
      abstract_values.mark_truth_tested(set)
    elseif position <= count and #set > 1 then
      mark_may_be_returned(set)
    elseif position <= count and (position > 1 or can_resolve_first(set[1], result_usage)) then
      resolved[position] = resolve_value(set)
    else
      abstract_values.mark_materialized(set)
    end
  end
  return resolved
end

--- Finishes the analysis. Every returned value that is not resolved is materialized.
---@param flow sinter.Flow
---@param result_usage sinter.ResultUsage
---@return integer? arity
---@return table<integer, sinter.Expr> results
---@return table<sinter.AbstractValue, true> is_resolved
---@return boolean? stops_at_nil
function return_values.resolve(flow, result_usage)
  if result_usage == "non_nil" and may_return_values_after_nil(flow.exits) then
    result_usage = "values"
  end
  local exits = get_live_exits(flow.exits, result_usage)
  local arity, sets = get_arity(exits), get_returned_sets(flow, exits)
  local count = result_usage ~= "test" and result_usage ~= "materialized" and arity or 0
  local shapes = find_virtual_tables(sets, count)
  allocations.finalize(flow)
  field_assignments.finalize(flow, count > 0)

  local expressions, is_resolved = {}, {}
  local function convert_to_expression(abstract_value)
    local expression = create_expression(abstract_value)
    is_resolved[abstract_value] = expression and true
    return expression
  end
  for position, resolved in pairs(resolve_positions(sets, shapes, count, result_usage)) do
    if shapes[position] then
      expressions[position] = { kind = "table", keys = shapes[position].keys, items = {} }
      for i, abstract_value in pairs(resolved) do
        expressions[position].items[i] = convert_to_expression(abstract_value)
      end
    else
      expressions[position] = convert_to_expression(resolved)
    end
  end
  return arity, expressions, is_resolved, STOPS_AT_NIL[result_usage]
end

jit.off(true, true) -- runs once per closure, too rarely to benefit from compilation

return return_values
