--- The abstract values of the dataflow analysis. A slot holds the set of its possible values.
--- Values are interned and finite in number, so the analysis terminates. Sets are immutable lists.
local abstract_values = {}

---@class sinter.AbstractValue
---@field kind "parameter"|"field"|"constant"|"reference"|"iterator"|"text"|"allocation"|"other"
---@field singleton sinter.AbstractValue[] The set that holds only this value.
---@field index? integer The index of a parameter.
---@field root? sinter.AbstractValue The parameter or field that is or contains this value.
---@field of? sinter.AbstractValue The parameter or field that a field is read from.
---@field depth? integer The number of field reads from a parameter to this value.
---@field allocation_site? sinter.Allocation[] Only set on an allocation.
---@field name? string|integer The constant key that the value was read with.
---@field value? any The value of a constant, or the function or library of a reference.
---@field shared? boolean May be a table or a function that the closure captured.
---@field access? sinter.VariableAccess Of the free variable that is or contains this value.
---@field is_variable? true Is the free variable's value itself, not a member.
---@field is_string? boolean
---@field is_string_method? boolean
---@field members? table<string|integer|true, sinter.AbstractValue> The results of indexing the
--- value, by constant key, or under `true` for a variable key.
---@field calls? sinter.StringCall[] Only set on a tracked string or split result.
---@field search? sinter.StringCall
---@field may_be_nil? boolean
---@field assigned? table<string, true> The fields of a parameter that the function assigns.
---@field cleared? table<integer, string|false> By pc, the field that a store always sets to nil.
---@field renamed? { from: string, to: string }
---@field is_truth_tested? boolean Is tested for truth, or compared with a constant.
---@field is_nil_tested? boolean Is tested for truth, compared with nil, or passed to `type`.
---@field is_used_as_list? boolean The value is indexed, has its length read, or is passed to code
--- that may do either.
---@field may_be_returned? boolean A parameter that shares a result position with other values.
---@field is_materialized? boolean
---@field has_escaped_member? boolean A table within this value may have been mutated.
---@field escapes? boolean The value itself may be mutated, or remain in use after the call.
---@field indexed? boolean
---@field is_called? boolean

---@param abstract_value table
---@return sinter.AbstractValue
function abstract_values.new(abstract_value)
  abstract_value.singleton = { abstract_value }
  return abstract_value
end

---@param index integer
---@return sinter.AbstractValue
function abstract_values.create_parameter(index)
  local abstract_value =
    abstract_values.new({ kind = "parameter", index = index, depth = 0, members = {} })
  abstract_value.root = abstract_value
  return abstract_value
end

local MAX_FIELD_DEPTH = 4

--- Whether a constant-key read yields a tracked field, without materializing `abstract_value`.
---@param abstract_value sinter.AbstractValue
---@return boolean
function abstract_values.has_fields(abstract_value)
  return abstract_value.depth ~= nil
    and abstract_value.depth < MAX_FIELD_DEPTH
    and not abstract_value.is_string
end

--- Returns the result of indexing `abstract_value` with `name`, or with any key if `name` is nil.
---@param abstract_value sinter.AbstractValue
---@param name? string|integer
---@return sinter.AbstractValue
function abstract_values.get_member(abstract_value, name)
  abstract_value.members = abstract_value.members or {}
  if abstract_value.access and not name then
    abstract_value.access.is_indexed = true
  end
  local member = abstract_value.members[name or true]
  if member then
    return member
  elseif name and abstract_values.has_fields(abstract_value) then
    member = abstract_values.new({
      kind = "field",
      of = abstract_value,
      name = name,
      depth = abstract_value.depth + 1,
    })
    member.root = member
  else
    member = abstract_values.new({
      kind = "other",
      name = name,
      root = abstract_value.root,
      shared = abstract_value.shared,
    })
    member.is_string_method, member.access = abstract_value.is_string, abstract_value.access
    -- Deeper members are indistinguishable, so they share one table.
    member.members = not (abstract_value.is_string or abstract_value.depth)
        and abstract_value.members
      or nil
  end
  abstract_value.members[name or true] = member
  return member
end

--- Returns `set` itself if `other` adds nothing.
---@param set sinter.AbstractValue[]
---@param other sinter.AbstractValue[]
---@return sinter.AbstractValue[]
function abstract_values.union(set, other)
  local result = set
  for _, abstract_value in ipairs(other) do
    local is_new = true
    for _, present in ipairs(result) do
      is_new = is_new and present ~= abstract_value
    end
    if is_new then
      result = result == set and table.move(set, 1, #set, 1, {}) or result
      result[#result + 1] = abstract_value
    end
  end
  return result
end

---@param set sinter.AbstractValue[]
---@param name? string|integer
---@return sinter.AbstractValue[]
function abstract_values.get_members(set, name)
  local result = {}
  for _, abstract_value in ipairs(set) do
    result =
      abstract_values.union(result, abstract_values.get_member(abstract_value, name).singleton)
  end
  return result
end

--- Records a use for which a proxy behaves like the value, such as a truth test.
---@param set sinter.AbstractValue[]
function abstract_values.mark_truth_tested(set)
  for _, abstract_value in ipairs(set) do
    abstract_value.is_truth_tested, abstract_value.is_materialized =
      true,
      abstract_value.is_materialized or not (abstract_value.calls or abstract_values.has_fields(
        abstract_value
      ))
  end
end

---@param set sinter.AbstractValue[]
function abstract_values.mark_nil_tested(set)
  for _, abstract_value in ipairs(set) do
    abstract_value.is_nil_tested = true
  end
end

---@param set sinter.AbstractValue[]
function abstract_values.mark_used_as_list(set)
  for _, abstract_value in ipairs(set) do
    abstract_value.is_used_as_list = true
  end
end

--- Marks the value as reachable from code that the analysis does not track.
---@param abstract_value sinter.AbstractValue
function abstract_values.mark_escaping(abstract_value)
  abstract_value.escapes = true
  if abstract_value.access then
    abstract_value.access[abstract_value.is_variable and "value_escapes" or "members_escape"] = true
  end
end

--- Records that the function needs the actual Lua values.
---@param set sinter.AbstractValue[]
function abstract_values.mark_materialized(set)
  for _, abstract_value in ipairs(set) do
    abstract_value.is_materialized = true
  end
end

--- Records a use as an operand, which a metamethod of the other operand may retain.
---@param set sinter.AbstractValue[]
function abstract_values.mark_operand(set)
  abstract_values.mark_materialized(set)
  for _, abstract_value in ipairs(set) do
    abstract_value.escapes = true
  end
end

jit.off(true, true) -- runs once per closure, too rarely to benefit from compilation

return abstract_values
