--- Chooses the columns of a CSV save. Runs in the driver.
---
--- The order never depends on which records have values: the columns of CSV rows keep their file's
--- order, and all other fields follow, sorted by name.
local core = require("sinter.util.core")
local csv_rows = require("sinter.value.csv_rows")
local encoding = require("sinter.value.encoding")
local ffi = require("ffi")
local json_objects = require("sinter.value.json_objects")
local records = require("sinter.value.records")
local splits = require("sinter.datasource.splits")
local suggestions = require("sinter.util.suggestions")
local tables = require("sinter.value.tables")

local C = core.C

local output_columns = {}

--- The number of leading records that the caller samples.
output_columns.SAMPLE_SIZE = 1000

--- The fields that a save's records are known to have.
---@class sinter.OutputFields
---@field row_columns string[] The columns of the sampled CSV rows, in order of appearance.
---@field is_other_field table<any, true>
---@field value_count integer The maximum width of the records without keys, or 0 if they have keys.

--- Returns the field names of a record that is a single keyed table. For any other record, returns
--- nil and the number of values.
---@param record sinter.Record
---@return any[]? names
---@return integer value_count
local function get_field_names(record)
  local value = record[1]
  if record.n > 1 or type(value) ~= "table" then
    return nil, record.n
  elseif tables.get_row_type(value) then
    return encoding.get_row_keys(value, tables.get_row_type(value) --[[@as sinter.RowType]]), 0
  end
  local names = json_objects.get_null_keys(value)
  local max_index = names[1] and math.huge or 0
  for name in pairs(value) do
    names[#names + 1] = name
    max_index = type(name) == "number" and math.max(max_index, name) or math.huge
  end
  return max_index == math.huge and names or nil, max_index
end

---@param call sinter.Call
---@param sample sinter.Record[]
---@param is_input_column? table<string, true> If given, a row's other keys were added to it.
---@return sinter.OutputFields
function output_columns.collect_fields(call, sample, is_input_column)
  local fields = { row_columns = {}, is_other_field = {}, value_count = 0 }
  local is_row_column, is_normalized_row_column, has_keys = {}, {}, false
  for _, record in ipairs(sample) do
    local names, value_count = get_field_names(record)
    local is_row, first_new_index = tables.get_row_type(record[1]), #fields.row_columns + 1
    has_keys = has_keys or names ~= nil
    fields.value_count = names and fields.value_count or math.max(fields.value_count, value_count)
    for _, name in ipairs(names or {}) do
      if not is_row or is_input_column and not is_input_column[name] then
        fields.is_other_field[name] = true
      elseif
        not (is_row_column[name] or is_normalized_row_column[csv_rows.normalize_name(name)])
      then
        fields.row_columns[#fields.row_columns + 1], is_row_column[name] = name, true
      end
    end
    for index = first_new_index, #fields.row_columns do
      is_normalized_row_column[csv_rows.normalize_name(fields.row_columns[index])] = true
    end
  end
  if has_keys and fields.value_count > 0 then
    call:fail("some records are tables with keys and some are not; make all records alike")
  end
  return fields
end

--- Returns whether `name` refers to one of `row_columns`, as it would in a CSV row.
---@param fields sinter.OutputFields
---@param name string
---@return boolean
function output_columns.is_row_column(fields, name)
  for _, column in ipairs(fields.row_columns) do
    if csv_rows.normalize_name(column) == csv_rows.normalize_name(name) then
      return true
    end
  end
  return false
end

--- Returns the names of `fields` in column order, or default names for records without keys.
---@param call sinter.Call
---@param fields sinter.OutputFields
---@return string[]
function output_columns.order_columns(call, fields)
  local columns, is_column = {}, {}
  for index = 1, fields.value_count do
    columns[index] = csv_rows.get_default_name(index)
  end
  for name in pairs(fields.is_other_field) do
    call:check_string(name, "a key that names a column")
  end
  local other_fields = suggestions.get_sorted_names(fields.is_other_field)
  for _, names in ipairs({ fields.row_columns, other_fields }) do
    for _, name in ipairs(names) do
      if not call:check_string(name, "a key that names a column"):find("[^ ]") then
        call:fail("a record has a blank key, which would not read back; rename that field")
      end
      columns[#columns + 1], is_column[name] = not is_column[name] and name or nil, true
    end
  end
  return columns
end

--- The union of the reports of a save's `csv_writer` kernels.
---@class sinter.CsvReport
---@field is_omitted table<any, true> The keys that had a value but no column.
---@field max_value_count integer
---@field is_used table<integer, true> By column index, whether some table had the column's key.

---@param parts sinter.PartFile[]
---@return sinter.CsvReport
function output_columns.merge_reports(parts)
  local report = { is_omitted = {}, max_value_count = 0, is_used = {} }
  for _, part in ipairs(parts) do
    local omitted_keys, max_value_count, used_flags = unpack(part.report)
    for _, key in ipairs(omitted_keys) do
      report.is_omitted[key] = true
    end
    for index in used_flags:gmatch("()\1") do
      report.is_used[index] = true
    end
    report.max_value_count = math.max(report.max_value_count, max_value_count)
  end
  return report
end

--- Raises an error if one of `columns` is in no record, and is a near miss of an omitted field.
---@param call sinter.Call
---@param columns string[]
---@param report sinter.CsvReport
function output_columns.check_spelling(call, columns, report)
  local omitted_names = suggestions.get_sorted_names(report.is_omitted)
  for index, name in ipairs(columns) do
    local nearest = not report.is_used[index] and suggestions.find_nearest(name, omitted_names)
    if nearest then
      call:fail("columns has %q, but no record has that field; did you mean %q?", name, nearest)
    end
  end
end

--- Returns the first row of `file` as text, or nil if the file has no lines.
---@param file sinter.File
---@return string?
local function read_first_row(file)
  local reader = ffi.gc(C.line_reader_create(splits.create_reader({ file })), C.kernel_destroy)
  ---@type any
  local next_batch = ffi.new("const batch *[1]")
  local row
  while core.check(C.kernel_next(reader, next_batch)) and next_batch[0] ~= nil do
    local lines = {}
    records.append_to_list(next_batch[0], lines)
    for _, line in ipairs(lines) do
      row = row and row .. "\n" .. line or line
      if select(2, row:gsub('"', "")) % 2 == 0 then
        C.kernel_destroy(ffi.gc(reader, nil))
        return row
      end
    end
  end
  C.kernel_destroy(ffi.gc(reader, nil))
  return row
end

--- Returns the cells of the first row that an earlier save wrote, or nil if it wrote none.
---@param parts sinter.File[]
---@param separator string
---@return string[]?
function output_columns.read_first_cells(parts, separator)
  for _, part in ipairs(parts) do
    local row = read_first_row(part)
    if row then
      local cells, start, is_quoted = {}, 1, false
      for offset, character in (row .. separator):gmatch("()(.)") do
        is_quoted = is_quoted ~= (character == '"')
        if character == separator and not is_quoted then
          local cell = row:sub(start, offset - 1)
          cells[#cells + 1], start = cell:gsub('^"(.*)"$', "%1"):gsub('""', '"'), offset + 1
        end
      end
      return cells
    end
  end
  return nil
end

return output_columns
