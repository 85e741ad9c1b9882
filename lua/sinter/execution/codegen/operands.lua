--- Operands: the code generator's description of a record's values, and how to load each into Lua.
---
--- A value stays in its column until a closure reads it, so most never become Lua values.
local csv_rows = require("sinter.value.csv_rows")
local decoding = require("sinter.value.decoding")
local execution_context = require("sinter.execution.codegen.execution_context")
local ffi = require("ffi")
local tables = require("sinter.value.tables")

local C = require("sinter.util.core").C

local operands = {}

--- At least one of `code`, `input`, `items`, `base` and `constant` is set.
---@class sinter.Operand
---@field code? string A Lua expression for the value, with no cost or side effects.
---@field input? sinter.Input The column whose current row holds the value.
---@field items? sinter.Operand[] The items of a table that has not been created.
---@field keys? (string|integer)[] The key of each item: sorted strings, or 1 to n.
---@field base? sinter.Operand The table that results from assigning `changes` to `keys` in `base`.
---@field changes? sinter.Operand[]
---@field constant? boolean The operand always equals `value`.
---@field value? any
---@field type? string The Lua type, if it is statically known.
---@field absent? string A condition that is true if the closure produced no record.
---@field is_only_result_if_nil? boolean If this first result is nil, the closure returned no more.
---@field has_unchecked_cells? boolean The value may be a CSV row with a conversion error that
--- `pairs` would skip.
---@field present? boolean The value is known not to be nil.

local USES_FIELD_EXTRACTION = C.switch_is_on("scalar_replacement")
local USES_LIST_BUFFER_REUSE = C.switch_is_on("list_buffer_reuse")
local MAX_ARRAY_LENGTH = 128
local TYPES = { [C.COLUMN_NUMBERS] = "number", [C.COLUMN_STRINGS] = "string" }

---@param input sinter.Input
---@return sinter.Operand
function operands.from_input(input)
  return { input = input, type = TYPES[input.type] }
end

---@param value any
---@return sinter.Operand
function operands.constant(value)
  return { constant = true, value = value, type = type(value) }
end

---@param keys (string|integer)[]
---@param items sinter.Operand[]
---@return sinter.Operand
function operands.table(keys, items)
  return { keys = keys, items = items, type = "table" }
end

--- Returns the items of `operand`, if it is a list that has not been created.
---@param operand sinter.Operand
---@return sinter.Operand[]?
function operands.get_list_items(operand)
  return operand.items and type(operand.keys[1]) ~= "string" and operand.items or nil
end

---@param key string|integer
---@return string
function operands.format_subscript(key)
  return (type(key) == "string" and "[%q]" or "[%d]"):format(key)
end

--- Returns a table constructor expression.
---@param keys (string|integer)[]
---@param expressions string[]
---@return string
function operands.constructor(keys, expressions)
  local entries, length = {}, 0
  for i, key in ipairs(keys) do
    -- The JIT sinks a table's allocation only if its integer keys are in the array part.
    if type(key) == "number" and key > length and key <= MAX_ARRAY_LENGTH then
      entries[i], length = ("nil, "):rep(key - length - 1) .. expressions[i], key
    else
      entries[i] = operands.format_subscript(key) .. " = " .. expressions[i]
    end
  end
  return "{ " .. table.concat(entries, ", ") .. " }"
end

---@param items sinter.Operand[]
---@return sinter.Operand
function operands.list(items)
  local keys = {}
  for i = 1, #items do
    keys[i] = i
  end
  return operands.table(keys, items)
end

---@param first sinter.Operand[]
---@param second sinter.Operand[]
---@return sinter.Operand[]
function operands.concat(first, second)
  local both = { unpack(first) }
  for _, operand in ipairs(second) do
    both[#both + 1] = operand
  end
  return both
end

--- Returns the operands of `record` from index `first` on.
---@param record sinter.Operand[]
---@param first integer
---@return sinter.Operand[]
function operands.from(record, first)
  return { unpack(record, first) }
end

--- Lists the Lua values in `operand` that may be mutable. A table that has not been created has no
--- aliases, so only its items are listed.
---@param operand sinter.Operand
---@param found? sinter.Operand[]
---@return sinter.Operand[]
function operands.find_mutable_parts(operand, found)
  found = found or {}
  if operand.items then
    for _, item in ipairs(operand.items) do
      operands.find_mutable_parts(item, found)
    end
  elseif operand.base then
    for _, change in ipairs(operand.changes) do
      operands.find_mutable_parts(change, found)
    end
  elseif not (operand.input or operand.constant) and (operand.type or "table") == "table" then
    found[#found + 1] = operand
  end
  return found
end

--- Returns a condition that is true if any of `values` is mutable, or nil if `values` is empty.
---@param code sinter.FunctionBuilder
---@param values sinter.Operand[]
---@return string?
function operands.write_mutable_test(code, values)
  local tests = {}
  for i, value in ipairs(values) do
    local test = 'type(%s) ~= "number" and type(%s) ~= "string" and %s(%s)'
    tests[i] = test:format(value.code, value.code, code:bind(tables.is_mutable), value.code)
  end
  return tests[1] and table.concat(tests, " or ")
end

--- Returns copies that can be loaded inside a block, leaving `record` valid after the block.
---@param record sinter.Operand[]
---@return sinter.Operand[]
function operands.copy(record)
  local copies = {}
  for i, operand in ipairs(record) do
    copies[i] = {}
    for field, value in pairs(operand) do
      copies[i][field] = field == "items" and operands.copy(value)
        or field == "base" and operands.copy({ value })[1]
        or value
    end
  end
  return copies
end

--- Records assignments to the `keys` of `operand`, a table that has not been materialised.
---@param operand sinter.Operand
---@param keys string[]
---@param changes sinter.Operand[] The assigned values, already in Lua.
function operands.assign(operand, keys, changes)
  local base = {}
  for field, value in pairs(operand) do
    base[field], operand[field] = value, nil
  end
  operand.base, operand.keys, operand.changes, operand.type = base, keys, changes, "table"
end

--- Whether `operand` is a reader's table, whose fields are available as columns.
---@param operand sinter.Operand
---@return boolean
function operands.is_unparsed(operand)
  return operand.input ~= nil and operand.input.type == C.COLUMN_TABLES
end

---@param column any
---@param count integer
---@return any? column
local function check_only_scalars(column, count)
  for row = 0, count - 1 do
    local tag = column.slices[row].data[0]
    if tag >= C.PACKED_NUMBER_LIST and tag <= C.PACKED_ROW then
      return nil
    end
  end
  return column
end

--- Whether `operand` is not a table in any batch that the loop runs on.
---@param code sinter.FunctionBuilder
---@param operand sinter.Operand
---@return boolean
function operands.is_scalar(code, operand)
  if operand.type then
    return operand.type ~= "table"
  end
  return operand.input ~= nil
    and not operands.is_unparsed(operand)
    and code.loop:derive(operand.input, check_only_scalars) ~= nil
end

--- Converts a reader's table to a packed column, which kernels accept. Ignores other operands.
---@param code sinter.FunctionBuilder
---@param operand sinter.Operand
function operands.parse(code, operand)
  if operands.is_unparsed(operand) then
    operand.input = code.loop:derive(operand.input, function(column)
      return column.tables.materialize(column.tables)
    end)
    operand.type = TYPES[operand.input.type]
  end
end

---@param code sinter.FunctionBuilder
---@param value any
---@return string
local function format_literal(code, value)
  if type(value) == "number" and value == value and math.abs(value) < math.huge then
    return ("(%.17g)"):format(value)
  elseif type(value) == "string" then
    return ("(%q)"):format(value)
  elseif type(value) == "nil" or type(value) == "boolean" then
    return "(" .. tostring(value) .. ")"
  end
  return code:let("%s[1]", code:bind({ value }))
end

---@param loop sinter.BatchLoop
---@return boolean
local function may_specialize_on_shape(loop)
  return loop.may_specialize and not loop.is_small
end

--- Whether every value of the packed column `input` starts with `prefix`. Restricts the loop to
--- such batches.
---@param loop sinter.BatchLoop
---@param input sinter.Input
---@param prefix string
---@return boolean
function operands.all_start_with(loop, input, prefix)
  local function check_prefix(column, count)
    return C.packed_column_has_prefix(column, count, prefix, #prefix) and column or nil
  end
  return loop:derive(input, check_prefix, "starts with " .. prefix) ~= nil
end

---@param loop sinter.BatchLoop
---@param input sinter.Input A column of packed tables.
---@param key string|integer
---@return sinter.Input?
local function derive_packed_field(loop, input, key)
  local parts
  return loop:derive(input, function(column, count)
    parts = parts or ffi.new("extracted_column")
    if type(key) == "string" then
      return C.field_extract_by_name(parts, column, count, key, #key)
    end
    return C.field_extract_by_position(parts, column, count, key)
  end, "field " .. operands.format_subscript(key))
end

--- Returns field `key` of an unmaterialised table, or nil if this batch requires the whole tables.
---@param code sinter.FunctionBuilder
---@param operand sinter.Operand
---@param key string|integer
---@return sinter.Operand?
function operands.field(code, operand, key)
  local known, base = operand.items or operand.changes, operand.base
  for i, own_key in ipairs(known and operand.keys or {}) do
    if own_key == key then
      return assert(known)[i]
    end
  end
  if base then
    local is_independent = not csv_rows.find_other_spelling(key, operand.keys)
    return is_independent and operands.field(code, base, key) or nil
  elseif known then
    return operands.constant(nil)
  end
  local source, input = not operand.code and operand.input, nil
  if source and source.type == C.COLUMN_TABLES and type(key) == "string" then
    input = code.loop:derive(source, function(column)
      return column.tables.get_field(column.tables, key, #key)
    end, key)
  elseif source and source.type == C.COLUMN_PACKED and USES_FIELD_EXTRACTION then
    input = may_specialize_on_shape(code.loop) and derive_packed_field(code.loop, source, key)
  end
  return input and operands.from_input(input) or nil
end

--- Returns the length of an unmaterialised list of numbers, if all in the batch have that length.
---@param code sinter.FunctionBuilder
---@param operand sinter.Operand
---@return integer?
function operands.length(code, operand)
  local items, input = operands.get_list_items(operand), not operand.code and operand.input
  if items then
    for _, item in ipairs(items) do
      if item.type ~= "number" then
        return nil
      end
    end
    return #items
  elseif input and input.type == C.COLUMN_PACKED and may_specialize_on_shape(code.loop) then
    local header = input.column.slices[0].data
    return header[0] == C.PACKED_NUMBER_LIST
        and operands.all_start_with(code.loop, input, ffi.string(header, C.PACKED_HEADER_SIZE))
        and ffi.cast("const uint32_t *", header + C.PACKED_TAG_SIZE)[0]
      or nil
  end
end

--- For a column of number lists, returns an expression for a decoded list that is valid for one
--- call only. Otherwise returns nil.
---@param code sinter.FunctionBuilder
---@param operand sinter.Operand
---@return string?
function operands.load_into_reused_list(code, operand)
  local loop = code.loop --[[@as sinter.BatchLoop]]
  local input = operand.input
  local is_packed = input and input.type == C.COLUMN_PACKED and not operand.code
  if not (USES_LIST_BUFFER_REUSE and input and is_packed and may_specialize_on_shape(loop)) then
    return nil
  end
  for _, decoder in
    ipairs(require("sinter.value.list_buffer_reuse").get_decoders(input.column.slices[0].data))
  do
    if operands.all_start_with(loop, input, decoder.prefix) then
      C.switch_record_use("list_buffer_reuse")
      return code:let("%s(%s, i)", code:bind(decoder.create()), loop:cells(input))
    end
  end
end

--- Returns the decoder for the values of `input`: a specialised one if all are tables of one shape.
---@param loop sinter.BatchLoop
---@param input sinter.Input
---@param for_fields? boolean
---@return function
local function select_decoder(loop, input, for_fields)
  local header, get_shape
  if may_specialize_on_shape(loop) then
    header, get_shape = decoding.specialize_for_shape(input.column.slices[0].data, for_fields)
  end
  local is_uniform = header and operands.all_start_with(loop, input, header)
  return is_uniform and get_shape
    or for_fields and decoding.decode_deferring_errors
    or decoding.decode
end

--- Detaches the decoded tables from their columns, because the next code may mutate them.
---@param code sinter.FunctionBuilder
function operands.invalidate_columns(code)
  for _, operand in ipairs(code.unpacked) do
    operand.input = nil
  end
end

--- Materialises `operand` as a Lua value, and returns an expression for it.
---@param code sinter.FunctionBuilder
---@param operand sinter.Operand
---@param for_fields? boolean The consumer reads only the value's fields.
---@return string
function operands.load(code, operand, for_fields)
  if operand.code then
    if operand.has_unchecked_cells and not for_fields then
      code:line("%s(%s)", code:bind(csv_rows.raise_conversion_errors), operand.code)
      operand.has_unchecked_cells = nil
    end
    return operand.code
  elseif operand.constant then
    return format_literal(code, operand.value)
  elseif operand.items then
    local values = {}
    for i, item in ipairs(operand.items) do
      values[i] = operands.load(code, item)
    end
    operand.code = code:let("%s", operands.constructor(operand.keys, values))
    operand.items = nil
    return operand.code
  elseif operand.base then
    operand.code = operands.load(code, operand.base)
    for i, change in ipairs(operand.changes) do
      code:line("%s%s = %s", operand.code, operands.format_subscript(operand.keys[i]), change.code)
    end
    operand.base, operand.changes, operand.has_unchecked_cells = nil, nil, true
    return operands.load(code, operand, for_fields)
  end
  operands.parse(code, operand)
  local cell = code.loop:cell(operand.input)
  if operand.type == "number" then
    operand.code = code:let("%s", cell)
  elseif operand.type == "string" then
    operand.code = code:let("%s(%s.data, %s.size)", code:bind(ffi.string), cell, cell)
  else
    local get = select_decoder(code.loop, operand.input, for_fields)
    operand.code = code:let("%s(%s.data)", code:bind(get), cell)
    operand.has_unchecked_cells = for_fields
    table.insert(code.unpacked, operand)
  end
  return operand.code
end

--- Loads each operand of `record`, and returns them as an argument list.
---@param code sinter.FunctionBuilder
---@param record sinter.Operand[]
---@return string
function operands.load_all(code, record)
  local expressions = {}
  for i, operand in ipairs(record) do
    expressions[i] = operands.load(code, operand)
  end
  return table.concat(expressions, ", ")
end

--- Returns a condition that tests `operand` for nil without loading it, or nil if it is never nil.
---@param code sinter.FunctionBuilder
---@param operand sinter.Operand
---@return string?
function operands.write_nil_test(code, operand)
  if operand.type == "nil" then
    return "true"
  elseif operand.absent and not operand.present then
    return operand.absent
  elseif operand.type or operand.present or operands.is_unparsed(operand) then
    return nil
  elseif operand.code then
    return ('type(%s) == "nil"'):format(operand.code)
  end
  return ("%s.data[0] == %d"):format(code.loop:cell(operand.input), C.PACKED_NIL)
end

--- Returns a function that reads the value of `operand` after an error, and emits the stores that
--- it needs.
---@param code sinter.FunctionBuilder
---@param operand sinter.Operand
---@param saved { count: integer }
---@return fun(): any
local function create_value_reader(code, operand, saved)
  local input, constant = operand.input, operand.value
  if input then
    return function()
      return decoding.read_cell_deferring_errors(input.column, execution_context.row)
    end
  elseif operand.constant then
    return function()
      return constant
    end
  elseif operand.items or operand.base then
    local keys, items = operand.keys, {}
    local base = operand.base and create_value_reader(code, operand.base, saved)
    for i, item in ipairs(operand.items or operand.changes or {}) do
      items[i] = create_value_reader(code, item, saved)
    end
    return function()
      local whole = base and base() or {}
      for i, item in ipairs(items) do
        whole[assert(keys)[i]] = item()
      end
      return whole
    end
  end
  local slot = saved.count + 1
  saved.count = slot
  code:line("%s[%d] = %s", code:bind(execution_context), slot, operand.code)
  return function()
    return execution_context[slot]
  end
end

--- If the attempt tracks error context, emits code that saves `record` as the current record of
--- `operator`. It loads nothing, so the attempt produces the same batches as any other.
---@param code sinter.FunctionBuilder
---@param operator sinter.Operator
---@param record sinter.Operand[]
function operands.track_record(code, operator, record)
  if execution_context.tracks_error_context then
    local list, width = create_value_reader(code, operands.list(record), { count = 0 }), #record
    local function read_values()
      return unpack(list(), 1, width)
    end
    code:enter(operator)
    code:line("%s.record = %s", code:bind(execution_context), code:bind(read_values))
  end
end

jit.off(true, true) -- runs at most once per batch, too rarely to benefit from compilation

return operands
