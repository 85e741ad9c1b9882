--- Scalar replacement: represents a small table with statically known keys as one operand per
--- field.
local decoding = require("sinter.value.decoding")
local operands = require("sinter.execution.codegen.operands")
local packing = require("sinter.value.packing")
local tables = require("sinter.value.tables")

local C = require("sinter.util.core").C

local scalar_replacement = {}

local USES_SCALAR_REPLACEMENT = C.switch_is_on("scalar_replacement")
local MAX_KEYS = 12

--- Returns the sorted keys of a small list, or of a small plain table with only string keys.
---@param value any
---@return (string|integer)[]?
local function get_value_keys(value)
  if type(value) ~= "table" or getmetatable(value) ~= nil then
    return nil
  end
  local keys, is_list = {}, tables.get_list_length(value) ~= nil
  for key in pairs(value) do
    if #keys == MAX_KEYS or not is_list and type(key) ~= "string" then
      return nil
    end
    keys[#keys + 1] = key
  end
  table.sort(keys)
  return keys
end

--- Returns an operand that creates a new copy of `value` each time that the code runs.
---@param code sinter.FunctionBuilder
---@param value any
---@param is_field? boolean
---@return sinter.Operand
function scalar_replacement.write_copy(code, value, is_field)
  local keys, items = USES_SCALAR_REPLACEMENT and get_value_keys(value), {}
  if type(value) ~= "table" then
    return operands.constant(value)
  elseif not keys or is_field and keys[1] then
    return { code = code:let("%s(%q)", code:bind(packing.unpack), packing.pack(value)) }
  end
  for i, key in ipairs(keys) do
    items[i] = scalar_replacement.write_copy(code, value[key], true)
  end
  return operands.table(keys, items)
end

---@param column any
---@param count integer
---@return any? column
local function check_no_null_fields(column, count)
  return not C.field_has_nil_value(column, count) and column or nil
end

--- Whether no map of `operand` has a JSON null field, whose key separate fields would not keep.
--- Restricts the loop to such batches.
---@param code sinter.FunctionBuilder
---@param operand sinter.Operand
---@param keys string[]
---@return boolean
local function has_no_null_fields(code, operand, keys)
  for _, key in ipairs(keys) do
    local field = operands.field(code, operand, key)
    if not (field and field.type) then
      return code.loop:derive(operand.input, check_no_null_fields) ~= nil
    end
  end
  return true
end

---@param code sinter.FunctionBuilder
---@param operand sinter.Operand
---@return (string|integer)[]?
local function get_packed_keys(code, operand)
  local input = operand.input
  if not input or input.type ~= C.COLUMN_PACKED or operand.code or not code.loop.may_specialize then
    return nil
  end
  local first = input.column.slices[0].data
  local header = first[0] ~= C.PACKED_ROW and decoding.get_shape_header(first)
  if not header then
    return nil
  end
  local keys = get_value_keys(decoding.decode_deferring_errors(first))
  return keys
      and operands.all_start_with(code.loop, input, header)
      and (first[0] ~= C.PACKED_MAP or has_no_null_fields(code, operand, keys))
      and keys
    or nil
end

---@param keys any[]
---@param others any[]
---@return boolean
local function is_subset(keys, others)
  local is_other = {}
  for _, key in ipairs(others) do
    is_other[key] = true
  end
  for _, key in ipairs(keys) do
    if not is_other[key] then
      return false
    end
  end
  return true
end

--- Returns all keys that `operand` can have, if it is a small table with no aliases.
---@param code sinter.FunctionBuilder
---@param operand sinter.Operand
---@return (string|integer)[]?
function scalar_replacement.keys(code, operand)
  if not USES_SCALAR_REPLACEMENT then
    return nil
  elseif operand.base then
    local keys = scalar_replacement.keys(code, operand.base)
    return keys and is_subset(operand.keys, keys) and keys or nil
  end
  local keys = operand.items and operand.keys or get_packed_keys(code, operand)
  return keys and keys[1] and #keys <= MAX_KEYS and keys or nil
end

--- Returns the field of `operand` for each of `keys`, or nil if it may have another key.
---@param code sinter.FunctionBuilder
---@param operand sinter.Operand
---@param keys (string|integer)[]
---@return sinter.Operand[]?
function scalar_replacement.items(code, operand, keys)
  local own_keys, items = scalar_replacement.keys(code, operand), {}
  if not (own_keys and is_subset(own_keys, keys)) then
    return nil
  end
  for i, key in ipairs(keys) do
    items[i] = operands.field(code, operand, key)
      or { code = code:let("%s%s", operands.load(code, operand), operands.format_subscript(key)) }
  end
  return items
end

--- Returns an equal operand in the form that is fastest to pack.
---@param code sinter.FunctionBuilder
---@param operand sinter.Operand
---@return sinter.Operand
function scalar_replacement.flatten(code, operand)
  local keys = operand.base and scalar_replacement.keys(code, operand)
  return keys and operands.table(keys, assert(scalar_replacement.items(code, operand, keys)))
    or operand
end

jit.off(true, true) -- runs at most once per batch, too rarely to benefit from compilation

return scalar_replacement
