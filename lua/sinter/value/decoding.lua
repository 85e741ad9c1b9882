--- Decodes Lua values from the format of runtime/variant/packed.h.
---
--- Addresses are plain numbers here. A pointer would be allocated each time it crossed from one
--- trace to another, and every address fits a double exactly.
local ffi = require("ffi")
local json_objects = require("sinter.value.json_objects")
local new_table = require("table.new")
local null = require("sinter.value.null")
local csv_rows = require("sinter.value.csv_rows")
local shapes = require("sinter.value.shapes")
local tables = require("sinter.value.tables")

local C, cast = require("sinter.util.core").C, ffi.cast

local decoding = {}

local bytes, words = ffi.typeof("const uint8_t *"), ffi.typeof("const uint32_t *")
local doubles, uintptr = ffi.typeof("const double *"), ffi.typeof("uintptr_t")
local signed, unsigned = ffi.typeof("const int64_t *"), ffi.typeof("const uint64_t *")
local TAG_SIZE = C.PACKED_TAG_SIZE
local DOUBLE_SIZE = C.PACKED_DOUBLE_SIZE
local NUMBER_SIZE = C.PACKED_NUMBER_SIZE
local HEADER_SIZE = C.PACKED_HEADER_SIZE
local MAP_HEADER_SIZE = C.PACKED_MAP_HEADER_SIZE
local MAX_ROW_TYPES = 1024
local MAX_UNROLLED_LIST_LENGTH = 16
local MAX_UNROLLED_MAP_SIZE = 12 -- with more live values, a trace runs out of spill slots

--- The message of the latest conversion error that was decoded as nil, until it is raised or
--- deferred.
---@type string?
local pending_error

---@type fun(address: number, tag: integer): table, number
local read_table

--- Returns the value stored in `address`, and the address after it.
---@param address number
---@return any, number
local function read_value(address)
  local tag = cast(bytes, address)[0]
  if tag == C.PACKED_NUMBER then
    return cast(doubles, address + TAG_SIZE)[0], address + NUMBER_SIZE
  elseif tag == C.PACKED_STRING then
    local size = cast(words, address + TAG_SIZE)[0]
    return ffi.string(cast(bytes, address + HEADER_SIZE), size), address + HEADER_SIZE + size
  elseif tag >= C.PACKED_NUMBER_LIST and tag <= C.PACKED_ROW then
    return read_table(address, tag)
  elseif tag == C.PACKED_TRUE or tag == C.PACKED_FALSE then
    return tag == C.PACKED_TRUE, address + TAG_SIZE
  elseif tag == C.PACKED_NULL then
    return null, address + TAG_SIZE
  elseif tag == C.PACKED_INT64 then
    return cast(signed, address + TAG_SIZE)[0], address + NUMBER_SIZE
  elseif tag == C.PACKED_UINT64 then
    return cast(unsigned, address + TAG_SIZE)[0], address + NUMBER_SIZE
  elseif tag == C.PACKED_CONVERSION_ERROR then
    local size = cast(words, address + TAG_SIZE)[0]
    pending_error = ffi.string(cast(bytes, address + HEADER_SIZE), size)
    return nil, address + HEADER_SIZE + size
  end
  return nil, address + TAG_SIZE
end

---@param address number
---@param count integer
---@return any[], number
local function read_list(address, count)
  if count == 2 then
    local first, middle = read_value(address)
    local second, after = read_value(middle)
    return { first, second }, after
  end
  local list = new_table(count, 0)
  for i = 1, count do
    list[i], address = read_value(address)
  end
  return list, address
end

---@param address number
---@param count integer
---@return number[], number
local function read_numbers(address, count)
  if count == 2 then
    return { cast(doubles, address)[0], cast(doubles, address)[1] }, address + 2 * DOUBLE_SIZE
  end
  local list = new_table(count, 0)
  for i = 1, count do
    list[i] = cast(doubles, address)[i - 1]
  end
  return list, address + DOUBLE_SIZE * count
end

--- Generated readers of a table's values, by the header bytes that precede those values.
---@type table<string, fun(address: number): table, number>
local readers = {}
local should_specialize = shapes.create_counter()

local READER = [[
local read_value, row_type, add_null_key = ...
local setmetatable = setmetatable
return function(address)
  local metatable = row_type
  %s
  local map = {%s}
  if metatable then setmetatable(map, metatable) end
  return map, address
end]]

--- Follows the read of each value of a map. `== nil` would also hold for `sinter.null`.
local NULL_FIELD_CHECK =
  "if not %s and %s ~= false then metatable = add_null_key(metatable, %s) end"

local LOOPING_READER = [=[
local read_value, row_type, add_null_key, keys = ...
local setmetatable = setmetatable
return function(address)
  local map, metatable, value = {%s}, row_type, nil
  for i = 1, %d do
    value, address = read_value(address)
    map[keys[i]] = value
    %s
  end
  return setmetatable(map, metatable), address
end]=]

local NUMBERS_READER = [[
local cast, doubles = ...
return function(address)
  local numbers = cast(doubles, address)
  return { %s }
end]]

---@param header string
---@param keys any[] Strings, or else the numbers from 1.
---@param row_type? sinter.RowType
local function generate_reader(header, keys, row_type)
  local is_map, is_looping =
    header:byte(1) == C.PACKED_MAP, #keys > MAX_UNROLLED_MAP_SIZE and type(keys[1]) == "string"
  local fields, reads = {}, {}
  for i, key in ipairs(keys) do
    if type(key) ~= "string" and header:byte(1) ~= C.PACKED_LIST then
      return
    end
    local name = "v" .. i
    fields[i] = key == i and name or ("[%q] = %s"):format(key, is_looping and "false" or name)
    reads[i] = ("local %s, address = read_value(address) %s"):format(
      name,
      is_map and NULL_FIELD_CHECK:format(name, name, ("%q"):format(key)) or ""
    )
  end
  local constructor = table.concat(fields, ", ")
  local source = is_looping
      and LOOPING_READER:format(
        constructor,
        #keys,
        is_map and NULL_FIELD_CHECK:format("value", "value", "keys[i]") or ""
      )
    or READER:format(table.concat(reads, "\n"), constructor)
  readers[header] = shapes.compile(source, read_value, row_type, json_objects.add_null_key, keys)
end

---@type table<string, sinter.RowType>
local row_types, row_type_count = {}, 0

---@param header string
---@param address number Where the names are.
---@param count integer
---@return sinter.RowType
local function get_row_type(header, address, count)
  if not row_types[header] then
    if row_type_count == MAX_ROW_TYPES then
      row_types, row_type_count = {}, 0
    end
    row_types[header], row_type_count =
      csv_rows.create_row_type((read_list(address, count))), row_type_count + 1
  end
  return row_types[header]
end

---@param address number Where a map or a row starts.
---@param header string
---@return any[] keys, sinter.RowType? row_type
local function read_keys(address, header)
  local count = cast(words, address + TAG_SIZE)[0]
  local row_type = header:byte(1) == C.PACKED_ROW
      and get_row_type(header, address + MAP_HEADER_SIZE, count)
    or nil
  return row_type and row_type.columns or read_list(address + MAP_HEADER_SIZE, count), row_type
end

---@param address number
---@param header string
---@return table, number
local function read_generic_map(address, header)
  local count = cast(words, address + TAG_SIZE)[0]
  if count == 0 then
    return json_objects.mark_as_object({}), address + #header
  end
  local keys, row_type = read_keys(address, header)
  local map = new_table(0, count)
  address = address + #header
  ---@type table?
  local metatable = row_type
  for i = 1, count do
    local value
    value, address = read_value(address)
    map[keys[i]] = value
    if type(value) == "nil" and not row_type then
      metatable = json_objects.add_null_key(metatable, keys[i])
    end
  end
  if should_specialize(header, count) then
    generate_reader(header, keys, row_type)
  end
  return setmetatable(map, metatable), address
end

function read_table(address, tag)
  if tag == C.PACKED_NUMBER_LIST then
    return read_numbers(address + HEADER_SIZE, cast(words, address + TAG_SIZE)[0])
  elseif tag == C.PACKED_LIST then
    return read_list(address + HEADER_SIZE, cast(words, address + TAG_SIZE)[0])
  end
  local header =
    ffi.string(cast(bytes, address), MAP_HEADER_SIZE + cast(words, address + HEADER_SIZE)[0])
  local reader = readers[header]
  if reader then
    return reader(address + #header)
  end
  return read_generic_map(address, header)
end

--- Generates the reader for the table that starts in `address`, unless the table is empty or too
--- large.
---@param address number
---@param header string
local function generate_reader_for_value(address, header)
  local tag, count = header:byte(1), cast(words, address + TAG_SIZE)[0]
  if
    count == 0 or count > (#header > HEADER_SIZE and shapes.MAX_KEYS or MAX_UNROLLED_LIST_LENGTH)
  then
    return
  elseif tag == C.PACKED_NUMBER_LIST then
    local items = shapes.repeat_template("numbers[# - 1]", count, ", ")
    readers[header] = shapes.compile(NUMBERS_READER:format(items), cast, doubles)
  elseif tag == C.PACKED_LIST then
    local positions = {}
    for i = 1, count do
      positions[i] = i
    end
    generate_reader(header, positions)
  else
    generate_reader(header, read_keys(address, header))
  end
end

---@param pointer any
---@return number
local function get_address(pointer)
  return tonumber(cast(uintptr, pointer)) --[[@as number]]
end

local function raise_pending_error()
  local message = pending_error
  pending_error = nil
  error(message, 0)
end

--- Makes `row` raise each conversion error when the affected cell is read.
---@param row table
---@param address number
local function defer_conversion_errors(row, address)
  local columns, conversion_errors = getmetatable(row).columns, {}
  address = address + MAP_HEADER_SIZE + cast(words, address + HEADER_SIZE)[0]
  for _, name in ipairs(columns) do
    pending_error = nil
    local _, after = read_value(address)
    conversion_errors[name], address = pending_error, after
  end
  pending_error = nil
  setmetatable(row, csv_rows.create_row_type(columns, conversion_errors))
end

---@param value any
---@return any
local function check_conversion(value)
  if pending_error then
    raise_pending_error()
  end
  return value
end

---@param value any
---@param address number
---@return any
local function check_conversion_lazily(value, address)
  if pending_error and tables.get_row_type(value) then
    defer_conversion_errors(value, address)
  end
  return check_conversion(value)
end

--- Decodes the value that `pointer` points to. Raises any conversion error of a CSV cell in it.
---@param pointer any
---@return any
function decoding.decode(pointer)
  return check_conversion((read_value(get_address(pointer))))
end

--- Like `decode`, for a caller that only reads fields: a row raises a conversion error only when
--- that cell is read.
---@param pointer any
---@return any
function decoding.decode_deferring_errors(pointer)
  local address = get_address(pointer)
  return check_conversion_lazily(read_value(address), address)
end

local SHAPED_GETTER = [[
local read, get_address, check = ...
return function(pointer)
  local address = get_address(pointer)
  return check((read(address + %d)), address)
end]]

--- Returns the prefix shared by all tables of the shape of `pointer`'s value, or nil for a scalar.
---@param pointer any
---@return string?
function decoding.get_shape_header(pointer)
  local address = get_address(pointer)
  local tag = cast(bytes, address)[0]
  if tag >= C.PACKED_NUMBER_LIST and tag <= C.PACKED_ROW then
    return ffi.string(
      pointer,
      tag < C.PACKED_MAP and HEADER_SIZE or MAP_HEADER_SIZE + cast(words, address + HEADER_SIZE)[0]
    )
  end
end

--- Returns the shape header of `pointer`'s value, and a faster `decode` or
--- `decode_deferring_errors` that is valid only for tables with that header.
---@param pointer any
---@param defers_errors? boolean
---@return string? header, function? get
function decoding.specialize_for_shape(pointer, defers_errors)
  local header = shapes.ENABLED and decoding.get_shape_header(pointer)
  if not header then
    return nil
  elseif not readers[header] then
    generate_reader_for_value(get_address(pointer), header)
  end
  local check = defers_errors and check_conversion_lazily or check_conversion
  return readers[header] and header,
    readers[header] and shapes.compile(
      SHAPED_GETTER:format(#header),
      readers[header],
      get_address,
      check
    )
end

---@param decode_packed fun(pointer: any): any
---@return fun(column: any, row: integer): any
local function create_cell_reader(decode_packed)
  return function(column, row)
    if column.type == C.COLUMN_TABLES then
      column = column.tables.materialize(column.tables)
    end
    if column.type == C.COLUMN_NUMBERS then
      return column.numbers[row]
    elseif column.type == C.COLUMN_STRINGS then
      return ffi.string(column.slices[row].data, column.slices[row].size)
    end
    return decode_packed(column.slices[row].data)
  end
end

--- Returns the value in one row of a column. Rows count from 0.
decoding.read_cell = create_cell_reader(decoding.decode)
decoding.read_cell_deferring_errors = create_cell_reader(decoding.decode_deferring_errors)

return decoding
