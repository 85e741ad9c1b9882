--- Appends Lua values to a `byte_buffer`, in the format of runtime/variant/packed.h.
local core = require("sinter.util.core")
local ffi = require("ffi")
local json_objects = require("sinter.value.json_objects")
local new_table = require("table.new")
local null = require("sinter.value.null")
local shapes = require("sinter.value.shapes")
local tables = require("sinter.value.tables")

local C, cast = core.C, ffi.cast
local getmetatable, next, rawget, type = getmetatable, next, rawget, type

local encoding = {}

local doubles, words = ffi.typeof("double *"), ffi.typeof("uint32_t *")
local longs, int64, uint64 = ffi.typeof("int64_t *"), ffi.typeof("int64_t"), ffi.typeof("uint64_t")
local MAX_DEPTH, MAX_SIZE = C.PACKED_MAX_DEPTH, C.PACKED_MAX_SIZE
local TAG_SIZE = C.PACKED_TAG_SIZE
local DOUBLE_SIZE = C.PACKED_DOUBLE_SIZE
local NUMBER_SIZE = C.PACKED_NUMBER_SIZE
local HEADER_SIZE = C.PACKED_HEADER_SIZE
local MAP_HEADER_SIZE = C.PACKED_MAP_HEADER_SIZE

--- Adds `size` bytes to the buffer, and returns where they start.
---@param out any
---@param size integer
---@return any
local function extend_buffer(out, size)
  local start = C.byte_buffer_reserve(out, size)
  out.size = out.size + size
  return start
end

---@param out any
---@param tag integer
---@param count integer
---@param body_size integer
---@return any body
local function append_header(out, tag, count, body_size)
  if body_size > MAX_SIZE then
    core.raise_input_error("a value of %d bytes is over the limit of %d bytes", body_size, MAX_SIZE)
  end
  local start = extend_buffer(out, HEADER_SIZE + body_size)
  start[0] = tag
  cast(words, start + TAG_SIZE)[0] = count
  return start + HEADER_SIZE
end

--- Appends any value but a table.
---@param out any
---@param value any
local function append_scalar(out, value)
  local value_type = type(value)
  if value_type == "number" then
    local start = extend_buffer(out, NUMBER_SIZE)
    start[0] = C.PACKED_NUMBER
    cast(doubles, start + TAG_SIZE)[0] = value
  elseif value_type == "string" then
    ffi.copy(append_header(out, C.PACKED_STRING, #value, #value), value, #value)
  elseif value_type == "boolean" then
    extend_buffer(out, TAG_SIZE)[0] = value and C.PACKED_TRUE or C.PACKED_FALSE
  elseif value_type == "nil" then
    extend_buffer(out, TAG_SIZE)[0] = C.PACKED_NIL
  elseif rawequal(value, null) then
    extend_buffer(out, TAG_SIZE)[0] = C.PACKED_NULL
  elseif value_type == "cdata" and (ffi.istype(int64, value) or ffi.istype(uint64, value)) then
    local start = extend_buffer(out, NUMBER_SIZE)
    start[0] = ffi.istype(int64, value) and C.PACKED_INT64 or C.PACKED_UINT64
    cast(longs, start + TAG_SIZE)[0] = value
  else
    core.raise_input_error(
      "a %s cannot be part of a record that is shuffled, cached or collected; records hold "
        .. "numbers, strings, booleans, 64-bit integers, sinter.null and tables of those",
      value_type
    )
  end
end

---@type fun(out: any, t: table, depth: integer)
local append_table

---@param out any
---@param value any
---@param depth integer
local function append_nested(out, value, depth)
  if type(value) == "table" then
    return append_table(out, value, depth + 1)
  end
  return append_scalar(out, value)
end

--- Appends a table if its keys are 1 to n and come in that order, as they nearly always do.
---@param out any
---@param list table
---@param depth integer
---@return boolean done
local function try_append_list(out, list, depth)
  local count, start, only_numbers = #list, tonumber(out.size), true
  if count * DOUBLE_SIZE > MAX_SIZE then
    return false
  end
  local numbers, item_count =
    cast(doubles, append_header(out, C.PACKED_NUMBER_LIST, count, count * DOUBLE_SIZE)), 0
  for key, value in next, list do
    if key ~= item_count + 1 then
      out.size = start
      return false
    elseif type(value) == "number" then
      numbers[item_count] = value
    else
      only_numbers = false
    end
    item_count = item_count + 1
  end
  if not only_numbers then
    out.size = start
    append_header(out, C.PACKED_LIST, count, 0)
    for i = 1, count do
      append_nested(out, list[i], depth)
    end
  end
  return true
end

---@param out any
---@param first any
---@param list table
---@param depth integer
---@return boolean done
local function try_append_pair(out, first, list, depth)
  local key, second = next(list, 1)
  if key ~= 2 or type((next(list, 2))) ~= "nil" then
    return false
  elseif type(first) == "number" and type(second) == "number" then
    local numbers = cast(doubles, append_header(out, C.PACKED_NUMBER_LIST, 2, 2 * DOUBLE_SIZE))
    numbers[0], numbers[1] = first, second
  else
    append_header(out, C.PACKED_LIST, 2, 0)
    append_nested(out, first, depth)
    append_nested(out, second, depth)
  end
  return true
end

--- Sorts distinct `keys` in place, in the C core's order, and returns them. That order compares
--- encoded keys, and a map is encoded in key order, so the two are mutually recursive.
---@param keys any[]
---@return any[]
function encoding.sort_keys(keys)
  local key_type = type(keys[1])
  local is_comparable, is_sorted = key_type == "string" or key_type == "number", true
  for i = 2, #keys do
    is_comparable = is_comparable and type(keys[i]) == key_type
    is_sorted = is_sorted and is_comparable and keys[i - 1] < keys[i]
  end
  if is_sorted then
    return keys
  elseif is_comparable then
    require("sinter.util.table_sort").sort(keys) -- lazy: most jobs sort no keys
    return keys
  end
  local packed = {}
  for _, key in ipairs(keys) do
    packed[key] = core.build_string(function(out)
      encoding.append_value(out, key)
    end)
  end
  table.sort(keys, function(a, b)
    return C.packed_compare(packed[a], packed[b]) < 0
  end)
  return keys
end

--- Returns the keys of `map` in the order in which they are encoded.
---@param map table
---@return any[]
function encoding.get_sorted_keys(map)
  local keys, count = {}, 0
  for key in pairs(map) do
    count = count + 1
    keys[count] = key
  end
  return encoding.sort_keys(keys)
end

--- Returns the column names of a CSV row in file order, followed by its added keys, sorted. An
--- added key whose value is nil is included.
---@param row table
---@param row_type sinter.RowType
---@return any[]
function encoding.get_row_keys(row, row_type)
  local has_column, is_added, added = row_type.has_column, row_type.is_added, nil
  for name in pairs(row) do
    if not (has_column[name] or is_added[name]) then
      added = added or { unpack(row_type.keys, #row_type.columns + 1) }
      added[#added + 1] = name
    end
  end
  if not added then
    return row_type.keys
  end
  local names = table.move(row_type.columns, 1, #row_type.columns, 1, {})
  for _, name in ipairs(encoding.sort_keys(added)) do
    names[#names + 1] = name
  end
  return names
end

--- Appends the header and keys of a map or a row, and returns a copy of those bytes.
---@param out any
---@param tag integer
---@param keys any[]
---@param depth integer
---@return string
local function append_keys(out, tag, keys, depth)
  local start = tonumber(out.size)
  append_header(out, tag, #keys, MAP_HEADER_SIZE - HEADER_SIZE)
  for i = 1, #keys do
    append_nested(out, keys[i], depth)
  end
  local size = tonumber(out.size) - start
  cast(words, out.data + start + HEADER_SIZE)[0] = size - MAP_HEADER_SIZE
  return ffi.string(out.data + start, size)
end

--- Generated writers, by the first key that `next` returns for a table. A writer appends the table
--- and returns true if the table has one of the shapes that were seen with that key.
---@type table<string, fun(out: any, t: table, depth: integer): boolean>
local map_writers = {}
local should_specialize = shapes.create_counter()

local MAP_WRITER = [[
local header, try_other_shape, append, append_scalar, append_table = ...
local next, type = next, type
return function(out, t, depth)
  %s
  if %s or type(%s) ~= "nil" then return try_other_shape and try_other_shape(out, t, depth) end
  append(out, header, #header)
  %s
  return true
end]]

local APPEND_FIELD =
  [[if type(v#) == "table" then append_table(out, v#, depth + 1) else append_scalar(out, v#) end]]

---@param first_key string
---@param header string
---@param keys string[]
local function generate_writer(first_key, header, keys)
  local reads, count = {}, #keys
  for i, key in ipairs(keys) do
    reads[i] = ("local v%d = t[%q]"):format(i, key)
  end
  local source = MAP_WRITER:format(
    table.concat(reads, "\n"),
    shapes.repeat_template('type(v#) == "nil"', count, " or "),
    ("(next(t, "):rep(count) .. "(next(t))" .. ("))"):rep(count),
    shapes.repeat_template(APPEND_FIELD, count, "\n")
  )
  local previous_writer = map_writers[first_key]
  map_writers[first_key] = shapes.compile(
    source,
    header,
    previous_writer,
    C.byte_buffer_append,
    append_scalar,
    append_table
  )
end

---@param out any
---@param t table
---@param depth integer
local function append_generic_table(out, t, depth)
  local length = tables.get_list_length(t)
  if length then
    local ordered = new_table(length, 0)
    for i = 1, length do
      ordered[i] = t[i]
    end
    try_append_list(out, ordered, depth)
    return
  end
  local keys, only_strings = encoding.get_sorted_keys(t), true
  local header = append_keys(out, C.PACKED_MAP, keys, depth)
  for i = 1, #keys do
    append_nested(out, t[keys[i]], depth)
    only_strings = only_strings and type(keys[i]) == "string"
  end
  if only_strings and getmetatable(t) == nil and should_specialize(header, #keys) then
    generate_writer(next(t) --[[@as string]], header, keys)
  end
end

---@type table<string[], string>
local row_headers = setmetatable({}, { __mode = "k" })

---@param out any
---@param row table
---@param row_type sinter.RowType
---@param depth integer
local function append_row(out, row, row_type, depth)
  local names, conversion_errors = encoding.get_row_keys(row, row_type), row_type.conversion_errors
  local header = row_headers[names]
  if header then
    C.byte_buffer_append(out, header, #header)
  else
    row_headers[names] = append_keys(out, C.PACKED_ROW, names, depth)
  end
  for i = 1, #names do
    local cell = rawget(row, names[i])
    local message = conversion_errors and type(cell) == "nil" and conversion_errors[names[i]]
    if message then
      ffi.copy(append_header(out, C.PACKED_CONVERSION_ERROR, #message, #message), message, #message)
    else
      append_nested(out, cell, depth)
    end
  end
end

---@class sinter.ObjectShape
---@field header string
---@field keys any[] Sorted, and including the null keys.
---@field is_null table<any, boolean> Has an entry for each of `keys`.
---@field value_count integer The number of keys that are not null.

--- The shape that was last encoded for each JSON object type.
---@type table<metatable, sinter.ObjectShape>
local object_shapes = setmetatable({}, { __mode = "k" })

---@param object table
---@param shape sinter.ObjectShape
---@return boolean
local function has_shape(object, shape)
  local value_count, is_null = 0, shape.is_null
  for key in next, object do
    if is_null[key] ~= false then
      return false
    end
    value_count = value_count + 1
  end
  return value_count == shape.value_count
end

--- Appends a JSON object, with a nil value for each of its null fields.
---@param out any
---@param object table
---@param depth integer
local function append_object(out, object, depth)
  local shape = object_shapes[getmetatable(object)]
  if shape and has_shape(object, shape) then
    C.byte_buffer_append(out, shape.header, #shape.header)
  else
    local keys, is_null = json_objects.get_null_keys(object), {}
    local null_count = #keys
    if null_count == 0 and next(object) and tables.get_list_length(object) then
      return append_generic_table(out, object, depth)
    end
    for key in next, object do
      keys[#keys + 1] = key
    end
    for i, key in ipairs(keys) do
      is_null[key] = i <= null_count
    end
    local header = append_keys(out, C.PACKED_MAP, encoding.sort_keys(keys), depth)
    shape = { header = header, keys = keys, is_null = is_null, value_count = #keys - null_count }
    object_shapes[getmetatable(object)] = shape
  end
  for _, key in ipairs(shape.keys) do
    append_nested(out, object[key], depth)
  end
end

---@param out any
---@param t table
---@param depth integer
local function append_table_with_metatable(out, t, depth)
  local row_type = tables.get_row_type(t)
  if row_type then
    append_row(out, t, row_type, depth)
  elseif not json_objects.is_object(t) then
    core.raise_input_error(
      "a table with a metatable cannot be shuffled, cached or collected, since the metatable "
        .. "would be lost; return a plain table, and set the metatable where the table is used"
    )
  else
    append_object(out, t, depth)
  end
end

function append_table(out, t, depth)
  if depth > MAX_DEPTH then
    core.raise_input_error(
      "a table contains itself, or is nested over the limit of %d deep",
      MAX_DEPTH
    )
  elseif getmetatable(t) ~= nil then
    return append_table_with_metatable(out, t, depth)
  end
  local key, value = next(t)
  if key == 1 then
    if t[3] == nil and try_append_pair(out, value, t, depth) or try_append_list(out, t, depth) then
      return
    end
  elseif type(key) == "nil" then
    append_header(out, C.PACKED_LIST, 0, 0)
    return
  else
    local writer = map_writers[key]
    if writer and writer(out, t, depth) then
      return
    end
  end
  append_generic_table(out, t, depth)
end

--- Appends `value`. Raises an input error if it is not valid in a record.
---@param out any A `byte_buffer *`.
---@param value any
function encoding.append_value(out, value)
  if type(value) ~= "table" then
    return append_scalar(out, value)
  end
  local start = out.size
  append_table(out, value, 1)
  if out.size - start > MAX_SIZE then
    core.raise_input_error("a table packs to more than the limit of %d bytes", MAX_SIZE)
  end
end

return encoding
