--- Writes the part files of a CSV save, all with the same columns.
local action = require("sinter.rdd.action")
local csv = require("sinter.datasource.csv")
local csv_options = require("sinter.datasource.csv.options")
local csv_rows = require("sinter.value.csv_rows")
local format = require("sinter.value.format")
local lineage_fields = require("sinter.rdd.io.lineage_fields")
local output_columns = require("sinter.datasource.csv.output_columns")

local csv_save = {}

---@class sinter.CsvSaveJob: sinter.SaveJob
---@field options sinter.CsvSaveOptions

---@param job sinter.CsvSaveJob
---@param columns string[]
---@param fields? sinter.OutputFields Its row columns match a partition field in any letter case.
---@return string[]
local function remove_partition_fields(job, columns, fields)
  local remaining = {}
  for _, name in ipairs(columns) do
    local is_partition_field = fields
      and not fields.is_other_field[name]
      and csv_rows.find_other_spelling(name, job.partition_fields) ~= nil
    for _, field in ipairs(job.partition_fields) do
      is_partition_field = is_partition_field or field == name
    end
    remaining[#remaining + 1] = not is_partition_field and name or nil
  end
  return remaining
end

---@param job sinter.CsvSaveJob
---@param columns string[]
---@param is_keyed boolean
---@return sinter.PartFile[]
---@return sinter.CsvReport
local function write_columns(job, columns, is_keyed)
  local options = job.options
  local parts = job:write_parts(csv.create_writer, {
    separator = (options.separator or ","):byte(),
    header = options.header ~= false,
    spreadsheet = options.spreadsheet == true,
    has_explicit_columns = options.columns ~= nil,
    is_keyed = is_keyed,
    reports_nil_fields = not (options.columns or job.existing_parts[1]),
    width = #columns,
    columns = columns,
  }, options.columns)
  return parts, output_columns.merge_reports(parts)
end

--- Returns the cells of the first row of the retained parts, or nil if they have none.
---@param job sinter.CsvSaveJob
---@return string[]?
local function read_existing_cells(job)
  local options = job.options
  local cells = output_columns.read_first_cells(job.existing_parts, options.separator or ",")
  for index, cell in ipairs(options.spreadsheet and cells or {}) do
    cells[index] = cell:match("^'( *[=+@\t\r\n-].*)") or cell
  end
  return cells
end

---@param job sinter.CsvSaveJob
---@param existing_cells string[]
---@param difference string
local function raise_column_mismatch(job, existing_cells, difference)
  job.call:fail(
    "cannot add to %s, whose first row is (%s): %s",
    job.committer.directory,
    table.concat(existing_cells, ", "),
    difference
  )
end

--- Raises an error unless files with `columns` agree with those that start with `existing_cells`.
---@param job sinter.CsvSaveJob
---@param columns string[]
---@param existing_cells string[]
local function check_same_columns(job, columns, existing_cells)
  local has_header = job.options.header ~= false
  local is_same_header = table.concat(columns, "\0") == table.concat(existing_cells, "\0")
  if #columns ~= #existing_cells or has_header and not is_same_header then
    local difference = ("this save has the columns (%s)"):format(table.concat(columns, ", "))
    raise_column_mismatch(job, existing_cells, difference)
  elseif is_same_header and not has_header then
    raise_column_mismatch(job, existing_cells, "that is a header, but this save has header = false")
  end
end

---@param job sinter.CsvSaveJob
---@param columns string[] The `columns` option.
---@param existing_cells? string[]
---@return sinter.PartFile[]
local function write_explicit_columns(job, columns, existing_cells)
  columns = remove_partition_fields(job, columns)
  if #columns == 0 then
    job.call:fail("partitionBy has all of columns, which leaves none for the files")
  elseif existing_cells then
    check_same_columns(job, columns, existing_cells)
  end
  local parts, report = write_columns(job, columns, false)
  output_columns.check_spelling(job.call, columns, report)
  return parts
end

--- Writes the columns of the existing files, and rejects a record with any other.
---@param job sinter.CsvSaveJob
---@param fields sinter.OutputFields
---@param existing_cells string[]
---@return sinter.PartFile[]
local function write_existing_columns(job, fields, existing_cells)
  local columns, is_keyed = existing_cells, fields.value_count == 0
  if not is_keyed then
    fields.value_count = math.max(fields.value_count, #existing_cells)
    columns = output_columns.order_columns(job.call, fields)
    check_same_columns(job, columns, existing_cells)
  elseif job.options.header == false then
    local difference = "with header = false, give the order of the fields with columns = {...}"
    raise_column_mismatch(job, existing_cells, difference)
  end
  local parts, report = write_columns(job, columns, is_keyed)
  if next(report.is_omitted) ~= nil then
    local name = format.describe((next(report.is_omitted)))
    raise_column_mismatch(job, existing_cells, "a record has the field " .. name)
  elseif report.max_value_count > #columns then
    local difference = ("a record has %d values"):format(report.max_value_count)
    raise_column_mismatch(job, existing_cells, difference)
  end
  return parts
end

--- Writes the columns of `fields`. If a record has another, writes everything again with it.
---@param job sinter.CsvSaveJob
---@param fields sinter.OutputFields
---@return sinter.PartFile[]
local function write_inferred_columns(job, fields)
  local is_keyed = fields.value_count == 0
  for name in pairs(is_keyed and lineage_fields.find_written_fields(job.rdd) or {}) do
    if not output_columns.is_row_column(fields, name) then
      fields.is_other_field[name] = true
    end
  end
  local is_rerun = false
  while true do
    local columns =
      remove_partition_fields(job, output_columns.order_columns(job.call, fields), fields)
    local parts, report = write_columns(job, columns, is_keyed)
    if next(report.is_omitted) == nil and report.max_value_count <= #columns then
      return parts
    elseif is_rerun then
      job.call:fail(
        "the records had different fields each time that they were computed; choose the fields "
          .. "with columns = {...}"
      )
    end
    is_rerun = true
    fields.value_count = math.max(fields.value_count, report.max_value_count)
    for name in pairs(report.is_omitted) do
      fields.is_other_field[name] = true
    end
  end
end

---@param job sinter.CsvSaveJob
---@return sinter.PartFile[]
function csv_save.write_parts(job)
  csv_options.check_shared_options(job.call, job.options)
  local existing_cells = read_existing_cells(job)
  local columns = job.options.columns
  if columns then
    return write_explicit_columns(job, columns, existing_cells)
  end
  local sample = action.take_records(job.call, job.rdd, output_columns.SAMPLE_SIZE)
  local fields =
    output_columns.collect_fields(job.call, sample, lineage_fields.find_input_columns(job.rdd))
  if existing_cells and #sample == 0 then
    return {}
  elseif existing_cells then
    return write_existing_columns(job, fields, existing_cells)
  end
  return write_inferred_columns(job, fields)
end

return csv_save
