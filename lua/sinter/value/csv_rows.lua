--- CSV rows. Their metatable matches column names loosely, and tells an empty cell, which is nil,
--- from a column that does not exist, which is an error.
local buffer = require("string.buffer")
local copy_table = require("sinter.util.copy_table")
local ffi = require("ffi")
local tables = require("sinter.value.tables")

local C = require("sinter.util.core").C

local csv_rows = {}

local MAX_ADDED_FIELDS = 64
local WEAK_VALUES = { __mode = "v" }

---@class sinter.RowType: metatable
---@field columns string[] In the file's order.
---@field keys string[] `columns`, then the names of the added fields, sorted.
---@field is_added table<string, boolean>
---@field has_column table<string, boolean>
---@field find_column fun(name: any): string? Resolves `name` to a column, if any matches.
---@field conversion_errors? table<string, string> By column, the message for a cell that failed to
--- convert.
---@field spellings? table<string, string> By column, the other spelling that last assigned its
--- cell.

local name_buffer = buffer.new()

--- Returns the form in which column names are compared: see formats/column_name.h. A `name` that is
--- not a string is returned unchanged, since a field added to a row may have any key.
---@generic T
---@param name T
---@return T
local function normalize_name(name)
  if type(name) ~= "string" then
    return name
  end
  local output = name_buffer:reserve(#name + 1)
  return ffi.string(output, C.column_name_normalize(name, #name, output))
end
csv_rows.normalize_name = normalize_name

--- The first of `names` that differs from `name`, but is the same column in a CSV row.
---@param name string|integer
---@param names string[]
---@return string?
function csv_rows.find_other_spelling(name, names)
  for _, other in ipairs(names) do
    if other ~= name and normalize_name(other) == normalize_name(name) then
      return other
    end
  end
end

--- The error message for a closure that tries to rename a column by changing its letter case.
---@param assigned_name string
---@param cleared_name string
---@return string
function csv_rows.describe_rename(assigned_name, cleared_name)
  return (
    "%q was assigned and %q was set to nil, but in a CSV row both names are one cell; "
    .. "to rename a column, return a new table or pass the `columns` option to csvFile"
  ):format(assigned_name, cleared_name)
end

--- Returns the name of a column that has no header.
---@param position integer
---@return string
function csv_rows.get_default_name(position)
  return "column" .. position
end

---@param columns string[]
---@param name any
---@return string
local function resolve_column(columns, name)
  local matches, quoted = {}, {}
  for i, column in ipairs(columns) do
    quoted[i] = require("sinter.value.format").describe(column)
    if normalize_name(column) == normalize_name(name) then
      matches[#matches + 1] = column
    end
  end
  if #matches ~= 1 then
    local template = #matches == 0 and "there is no column %s" or "several columns match %s"
    local quoted_name = require("sinter.value.format").describe(name)
    error(
      ("%s; the columns are %s"):format(template:format(quoted_name), table.concat(quoted, ", ")),
      0
    )
  end
  return matches[1]
end

--- Adds `__newindex` to `row_type`. An assigned name resolves to a column as it does for a read, or
--- else adds a field. The row then gets a derived type, in which that field may be nil like any
--- cell.
---
--- Assigning a cell by another spelling also changes the type, to one in which that cell is an
--- error once it is nil: `row.amount = nil` runs no metamethod, and would silently undo `row.Amount
--- = 3`.
---@param row_type sinter.RowType
---@param remaining_fields integer Limits the derived types of a row that is used as a map.
---@return sinter.RowType
local function add_assignment_handler(row_type, remaining_fields)
  local find_column, extensions = row_type.find_column, setmetatable({}, WEAK_VALUES)

  local function extend(added)
    local extension, index = copy_table(row_type), row_type.__index --[[@as function]]
    if type(added) == "string" and not row_type.is_added[added] then
      local keys = copy_table(row_type.keys or {})
      local position = #row_type.columns + 1
      while keys[position] and keys[position] < added do
        position = position + 1
      end
      table.insert(keys, position, added)
      extension.keys, extension.is_added = keys, copy_table(row_type.is_added or {})
      extension.is_added[added] = true
    end
    function extension.__index(row, name)
      if name == added then
        return nil
      end
      return index(row, name)
    end
    extensions[added] = add_assignment_handler(extension, remaining_fields - 1)
    return extension
  end

  local by_spelling = setmetatable({}, WEAK_VALUES)

  ---@param column string
  ---@param spelling? string Nil once the cell has been cleared by the spelling that assigned it.
  local function create_spelling_variant(column, spelling)
    local variant = copy_table(row_type)
    variant.spellings, variant.conversion_errors =
      copy_table(variant.spellings or {}), copy_table(variant.conversion_errors or {})
    variant.spellings[column] = spelling
    variant.conversion_errors[column] = spelling and csv_rows.describe_rename(spelling, column)
    by_spelling[spelling or column] = add_assignment_handler(variant, remaining_fields)
    return variant
  end

  function row_type.__newindex(row, name, value)
    local column = find_column(name)
    local spelling = column and row_type.spellings and row_type.spellings[column]
    rawset(row, column or name, value)
    if not column then
      setmetatable(row, remaining_fields > 0 and (extensions[name] or extend(name)) or row_type)
    elseif type(value) ~= "nil" then
      if name ~= column and name ~= spelling then
        setmetatable(row, by_spelling[name] or create_spelling_variant(column, name))
      end
    elseif spelling == name then
      setmetatable(row, by_spelling[column] or create_spelling_variant(column, nil))
    elseif spelling then
      error(csv_rows.describe_rename(spelling, name), 2)
    end
  end
  return row_type
end

--- Creates the metatable for rows with `columns`.
---@param columns string[]
---@param conversion_errors? table<string, string>
---@return sinter.RowType
function csv_rows.create_row_type(columns, conversion_errors)
  local has_column, has_normalized, resolved_names = {}, {}, {}
  for _, column in ipairs(columns) do
    has_column[column], has_normalized[normalize_name(column)], resolved_names[column] =
      true, true, column
  end

  local function find_column(name)
    if not resolved_names[name] and has_normalized[normalize_name(name)] then
      resolved_names[name] = resolve_column(columns, name)
    end
    return resolved_names[name]
  end

  local function index(row, name)
    local column = resolved_names[name] or find_column(name) or resolve_column(columns, name)
    local cell = rawget(row, column)
    local errors = type(cell) == "nil" and getmetatable(row).conversion_errors
    if errors and errors[column] then
      error(errors[column], 0)
    end
    return cell
  end

  local function serialize(row)
    local cells = {}
    for name, cell in pairs(row) do
      cells[name] = cell
    end
    return csv_rows.restore, { columns = getmetatable(row).keys, cells = cells }
  end

  return add_assignment_handler({
    columns = columns,
    keys = columns,
    is_added = {},
    has_column = has_column,
    find_column = find_column,
    conversion_errors = conversion_errors,
    __index = index,
    __serialize = serialize,
    __sinter_row = true,
  }, MAX_ADDED_FIELDS)
end

--- Raises the first conversion error of `value`, if it is a row that still has one.
---@param value any
function csv_rows.raise_conversion_errors(value)
  local row_type = tables.get_row_type(value)
  if row_type and row_type.conversion_errors then
    for _, column in ipairs(row_type.columns) do
      local _ = value[column]
    end
  end
end

--- Deserialises a row that a closure captured.
---@param serialized { columns: string[], cells: table }
---@return table
function csv_rows.restore(serialized)
  return setmetatable(serialized.cells, csv_rows.create_row_type(serialized.columns))
end

return csv_rows
