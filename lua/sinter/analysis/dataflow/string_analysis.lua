--- Tracks string parameters, and the strings derived from them by supported operations. A tracked
--- string without `is_materialized` is only passed to such operations, measured, tested, compared
--- with constants or returned, so it need not exist as a Lua string. The result of `text.split` is
--- tracked too, as long as it is only indexed with constants.
local abstract_values = require("sinter.analysis.dataflow.abstract_values")
local builtins = require("sinter.analysis.environment.builtins")
local string_operations = require("sinter.expression.string_operations")

local string_analysis = {}

---@class sinter.AbstractString: sinter.AbstractValue
---@field calls sinter.StringCall[]
---@field sizes table<integer, true> The lengths of the constants that the string is compared with.
---@field search? sinter.StringCall The call that produced the string, if that call may return nil.
---@field may_be_nil? boolean May be nil where it is returned or stored in a table.
---@field is_measured? boolean
---@field is_concatenated? boolean
---@field pieces? table<integer, sinter.AbstractString> Only for a split result: the items that are
--- read.

---@class sinter.StringCall
---@field operation sinter.Operation
---@field results table<integer, sinter.AbstractString> The results that are not numbers.

---@param abstract_value sinter.AbstractValue
---@return sinter.AbstractString
function string_analysis.track_string(abstract_value)
  local text = abstract_value --[[@as sinter.AbstractString]]
  text.is_string, text.calls, text.sizes = true, {}, {}
  return text
end

---@param abstract_value sinter.AbstractValue
---@return boolean
function string_analysis.is_text(abstract_value)
  return abstract_value.calls ~= nil and abstract_value.is_string == true
end

--- Returns the item at the constant `position`, if `abstract_value` is a split result.
---@param abstract_value sinter.AbstractValue
---@param position any
---@return sinter.AbstractString?
function string_analysis.get_piece(abstract_value, position)
  ---@cast abstract_value sinter.AbstractString
  local is_list_index = type(position) == "number" and position % 1 == 0 and position >= 1
  if not (abstract_value.pieces and is_list_index and position <= string_operations.MAX_PIECES) then
    return nil
  end
  abstract_value.pieces[position] = abstract_value.pieces[position]
    or string_analysis.track_string(abstract_values.new({ kind = "text", may_be_nil = true }))
  return abstract_value.pieces[position]
end

--- Records a concatenation. A proxy can materialize its string in `__concat`, unless the operand to
--- its left has a metamethod that would receive the proxy itself.
---@param operands sinter.AbstractValue[][]
function string_analysis.concatenate(operands)
  for i, set in ipairs(operands) do
    local is_safe = true
    for _, left in ipairs(i == #operands and operands[i - 1] or {}) do
      is_safe = is_safe and (left.is_string or left.kind == "constant")
    end
    for _, abstract_value in ipairs(set) do
      if is_safe and string_analysis.is_text(abstract_value) then
        ---@cast abstract_value sinter.AbstractString
        abstract_value.is_concatenated = true
      else
        abstract_values.mark_operand(abstract_value.singleton)
      end
    end
  end
end

--- Whether `name` is a string method that may be a supported operation on `abstract_value`.
---@param abstract_value sinter.AbstractValue
---@param name string|integer
---@return boolean
function string_analysis.has_method(abstract_value, name)
  return string_analysis.is_text(abstract_value)
    and string_operations.get_name(builtins.find_string_method(name)) ~= nil
end

---@param callee sinter.AbstractValue
---@param text sinter.AbstractValue
---@return string?
local function get_operation_name(callee, text)
  if callee.kind == "reference" then
    return string_operations.get_name(builtins.find(callee.value))
  end
  local is_receiver_method = callee.name and text.members and text.members[callee.name] == callee
  return is_receiver_method and string_operations.get_name(builtins.find_string_method(callee.name))
    or nil
end

---@param text sinter.AbstractString
---@param operation sinter.Operation
---@return sinter.StringCall
local function intern_call(text, operation)
  for _, call in ipairs(text.calls) do
    if call.operation.key == operation.key then
      return call
    end
  end
  local call = { operation = operation, results = {} }
  for i, result_type in ipairs(operation.types) do
    if result_type == "string" then
      local search = operation.may_fail and call or nil
      call.results[i] =
        string_analysis.track_string(abstract_values.new({ kind = "text", search = search }))
    elseif result_type == "pieces" then
      call.results[i] = abstract_values.new({ kind = "other", calls = {}, sizes = {}, pieces = {} })
    end
  end
  table.insert(text.calls, call)
  return call
end

--- Returns the result of a call, if it is definitely one supported operation on one tracked string.
---@param callees sinter.AbstractValue[]
---@param arguments sinter.AbstractValue[][]
---@param unknown sinter.AbstractValue[] Represents a result that is not a tracked string.
---@return sinter.CallResult?
function string_analysis.call(callees, arguments, unknown)
  local text = arguments[1] and #arguments[1] == 1 and arguments[1][1]
  local name = #callees == 1
    and text
    and string_analysis.is_text(text)
    and get_operation_name(callees[1], text)
  if not name or #arguments > 1 + string_operations.MAX_CONSTANTS then
    return nil
  end
  local constants = {}
  for i = 2, #arguments do
    if #arguments[i] > 1 or arguments[i][1].kind ~= "constant" then
      return nil
    end
    constants[i - 1] = arguments[i][1].value
  end
  local operation = string_operations.create(name, constants)
  if not operation then
    return nil
  end
  local call, values, rest = intern_call(text --[[@as sinter.AbstractString]], operation), {}, nil
  for i = 1, #operation.types do
    values[i] = call.results[i] and call.results[i].singleton or unknown
    rest = abstract_values.union(rest or {}, values[i])
  end
  local is_exact = #values == 1 or not operation.may_fail
  local arity = is_exact and #values or nil
  return {
    values = values,
    first = values[1],
    rest = rest,
    arity = arity,
    string_call = call,
    is_gsub = name == "gsub",
  }
end

--- The value of a search's pseudo-slot when every incoming path has tested its result as non-nil.
local FOUND = abstract_values.new({ kind = "other" }).singleton

--- Returns the slots for a branch on which `set` is not nil.
---@param slots table<any, sinter.AbstractValue[]>
---@param set sinter.AbstractValue[]
---@return table<any, sinter.AbstractValue[]>
function string_analysis.narrow_to_non_nil(slots, set)
  local search, copy = #set == 1 and set[1].search, {}
  for slot, slot_values in pairs(search and slots or {}) do
    copy[slot] = slot == search and FOUND or slot_values
  end
  return search and copy or slots
end

--- Sets `may_be_nil` on each returned or stored search result that has not been tested.
---@param slots table<any, sinter.AbstractValue[]>
---@param set sinter.AbstractValue[]
function string_analysis.mark_nullable(slots, set)
  for _, abstract_value in ipairs(set) do
    abstract_value.may_be_nil = abstract_value.may_be_nil
      or abstract_value.search and slots[abstract_value.search] ~= FOUND
  end
end

--- Materializes a string if one of its methods has an unsupported use, or if its split result is
--- materialized. A concatenated string with no tracked operations is materialized too, since a
--- proxy would save nothing.
---@param text sinter.AbstractString
function string_analysis.finalize(text)
  text.is_materialized = text.is_materialized or text.is_concatenated and #text.calls == 0
  for _, member in pairs(text.members or {}) do
    text.is_materialized = text.is_materialized or member.is_materialized
  end
  for _, piece in pairs(text.pieces or {}) do
    string_analysis.finalize(piece)
  end
  for _, call in ipairs(text.calls) do
    for _, result in pairs(call.results) do
      string_analysis.finalize(result)
      text.is_materialized = text.is_materialized or result.pieces and result.is_materialized
    end
  end
end

jit.off(true, true) -- runs once per closure, too rarely to benefit from compilation

return string_analysis
