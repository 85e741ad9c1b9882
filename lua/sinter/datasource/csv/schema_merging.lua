--- Gives the files of a CSV source one schema: the same columns, each with one type.
local core = require("sinter.util.core")
local csv_rows = require("sinter.value.csv_rows")
local encoding = require("sinter.value.encoding")

local C = core.C

local schema_merging = {}

local TYPES_BY_NAME = { number = C.CSV_ANY_NUMBER, string = C.CSV_TEXT }

--- Loads the formatter only when an error message needs it.
---@param value any
---@return string
local function describe_value(value)
  return require("sinter.value.format").describe(value)
end

---@alias sinter.CsvColumnKeyFunction fun(layout: sinter.CsvLayout, index: integer): string|integer
---@alias sinter.CsvTypesByKey table<string|integer, integer> A `csv_type` for each column key.

--- Returns a function that computes the key that matches a column across files: the normalized
--- name, the exact name if the normalized name is ambiguous in any file, or the index if unnamed.
---@param layouts sinter.CsvLayout[]
---@return sinter.CsvColumnKeyFunction
function schema_merging.create_column_key_function(layouts)
  local is_ambiguous = {}
  for _, layout in ipairs(layouts) do
    local seen = {}
    for _, name in ipairs(layout.names) do
      local normalized_name = csv_rows.normalize_name(name)
      is_ambiguous[normalized_name], seen[normalized_name] =
        is_ambiguous[normalized_name] or seen[normalized_name], true
    end
  end
  return function(layout, index)
    local name = layout.names[index]
    return not layout.named and index
      or is_ambiguous[csv_rows.normalize_name(name)] and name
      or csv_rows.normalize_name(name)
  end
end

---@param layout sinter.CsvLayout
---@param requested_column string|integer A column's name or number.
---@return integer?
local function find_column(layout, requested_column)
  if type(requested_column) == "number" then
    return layout.names[requested_column] and requested_column
  end
  local normalized_name, matches = csv_rows.normalize_name(requested_column --[[@as string]]), {}
  for index, name in ipairs(layout.named and layout.names or {}) do
    if name == requested_column then
      return index
    end
    matches[#matches + 1] = csv_rows.normalize_name(name) == normalized_name and index or nil
  end
  return #matches == 1 and matches[1] or nil
end

---@param call sinter.Call
---@param layouts sinter.CsvLayout[]
---@param requested_column string|integer
local function raise_unknown_column(call, layouts, requested_column)
  for _, layout in ipairs(layouts) do
    if #layout.names > 0 then
      local column_names = {}
      for index, name in ipairs(layout.names) do
        column_names[index] = describe_value(layout.named and name or index)
      end
      local message_format = "types names the column %s, but the columns are %s"
      call:fail(message_format, describe_value(requested_column), table.concat(column_names, ", "))
    end
  end
end

--- Returns the `csv_type` of each column that the option `types` covers.
---@param call sinter.Call
---@param layouts sinter.CsvLayout[]
---@param get_column_key sinter.CsvColumnKeyFunction
---@param types_option string|table<string|integer, string>
---@return sinter.CsvTypesByKey
function schema_merging.resolve_declared_types(call, layouts, get_column_key, types_option)
  local types, requested_columns = {}, {}
  if type(types_option) == "string" then
    for _, layout in ipairs(layouts) do
      for index in ipairs(layout.names) do
        types[get_column_key(layout, index)] = TYPES_BY_NAME[types_option]
      end
    end
    return types
  end
  for requested_column in pairs(types_option) do
    requested_columns[#requested_columns + 1] = requested_column
  end
  for _, requested_column in ipairs(encoding.sort_keys(requested_columns)) do
    local exists = false
    for _, layout in ipairs(layouts) do
      local index = find_column(layout, requested_column)
      if index then
        types[get_column_key(layout, index)], exists =
          TYPES_BY_NAME[types_option[requested_column]], true
      end
    end
    if not exists then
      raise_unknown_column(call, layouts, requested_column)
    end
  end
  return types
end

--- Returns each column's declared type, or else the common type of its samples.
---@param layouts sinter.CsvLayout[]
---@param get_column_key sinter.CsvColumnKeyFunction
---@param declared_types sinter.CsvTypesByKey
---@return sinter.CsvTypesByKey
function schema_merging.merge_types(layouts, get_column_key, declared_types)
  local types = {}
  for _, layout in ipairs(layouts) do
    for index, column_type in ipairs(layout.types) do
      local key = get_column_key(layout, index)
      types[key] = declared_types[key] or math.max(types[key] or column_type, column_type)
    end
  end
  return types
end

--- Sets the types of `layouts`, and appends to each the named columns that only others have.
---@param layouts sinter.CsvLayout[]
---@param get_column_key sinter.CsvColumnKeyFunction
---@param types sinter.CsvTypesByKey
function schema_merging.apply_schema(layouts, get_column_key, types)
  local keys, name_by_key, has_key_by_layout = {}, {}, {}
  for _, layout in ipairs(layouts) do
    has_key_by_layout[layout] = {}
    for index, name in ipairs(layout.names) do
      local key = get_column_key(layout, index)
      layout.types[index], has_key_by_layout[layout][key] = types[key], true
      if layout.named and not name_by_key[key] then
        keys[#keys + 1], name_by_key[key] = key, name
      end
    end
  end
  for _, layout in ipairs(layouts) do
    for _, key in ipairs(layout.named and keys or {}) do
      if not has_key_by_layout[layout][key] then
        layout.names[#layout.names + 1] = name_by_key[key]
        layout.types[#layout.types + 1] = C.CSV_TEXT
      end
    end
  end
end

return schema_merging
