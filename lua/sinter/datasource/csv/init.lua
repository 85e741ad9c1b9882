--- Creates the kernels that read and write CSV files. These functions run in tasks.
local core = require("sinter.util.core")
local ffi = require("ffi")
local splits = require("sinter.datasource.splits")

local C = core.C

local csv = {}

--- A `csv_layout` as plain data.
---@class sinter.CsvLayout
---@field dialect table<string, any>
---@field body integer
---@field width integer The number of `names` that the file has. Only other files have the rest.
---@field stride integer
---@field named boolean
---@field keeps_blank_rows boolean
---@field rejects_footer_row boolean
---@field comment_rule integer
---@field header_line string
---@field names string[] Empty strings, unless `named` is set.
---@field types integer[] Each column's `csv_type`.
---@field has_sampled_numbers boolean[] By column.

---@class sinter.CsvSource: sinter.ReaderSource
---@field layouts sinter.CsvLayout[] The distinct layouts of the files.
---@field layout_index_by_file table<integer, integer> Omits the files that use `layouts[1]`.
---@field null_markers? string As in `csv_dialect`.

--- Returns a C array of `csv_column` that borrows its names from `layout`.
---@param layout sinter.CsvLayout
---@return any
local function create_c_columns(layout)
  ---@type any
  local columns = ffi.new("csv_column[?]", #layout.names)
  for index, name in ipairs(layout.names) do
    local column = columns[index - 1]
    column.name.data, column.name.size, column.type = name, #name, layout.types[index]
    column.has_sampled_numbers = layout.has_sampled_numbers[index] or false
  end
  return columns
end

---@param source sinter.CsvSource
---@param partition integer
---@return any kernel
function csv.open_reader(source, partition)
  local split_list = splits.read_partition_splits(source, partition)
  ---@type any
  local layouts, columns = ffi.new("csv_layout[?]", #split_list), {}
  for index, split in ipairs(split_list) do
    local layout = source.layouts[source.layout_index_by_file[split.file_index] or 1]
    local entry = layouts[index - 1]
    columns[layout] = columns[layout] or create_c_columns(layout)
    entry.dialect, entry.body, entry.stride = layout.dialect, layout.body, layout.stride
    entry.named, entry.width, entry.columns = layout.named, layout.width, columns[layout]
    entry.absent_count, entry.comment_rule = #layout.names - layout.width, layout.comment_rule
    entry.keeps_blank_rows = layout.keeps_blank_rows
    entry.rejects_footer_row = layout.rejects_footer_row
    entry.header_line.data, entry.header_line.size = layout.header_line, #layout.header_line
    local markers = entry.dialect.null_markers
    markers.data, markers.size = source.null_markers, #(source.null_markers or "")
  end
  local input = splits.create_reader(split_list, source.encoding)
  local reader = C.csv_reader_create(input, layouts, #split_list)
  return splits.add_path_fields(reader, input, source, split_list, function(index)
    return layouts[index - 1].named and C.PACKED_ROW or C.PACKED_LIST
  end)
end

--- A `csv_writer_options` as plain data.
---@class sinter.CsvWriterSettings
---@field separator integer
---@field header boolean
---@field spreadsheet boolean
---@field has_explicit_columns boolean
---@field is_keyed boolean
---@field reports_nil_fields boolean
---@field width integer
---@field columns string[]

---@param output any An `output_stream`.
---@param settings sinter.CsvWriterSettings
---@return any kernel
function csv.create_writer(output, settings)
  ---@type any, any
  local options, names =
    ffi.new("csv_writer_options", settings), ffi.new("slice[?]", settings.width)
  for index, name in ipairs(settings.columns) do
    names[index - 1].data, names[index - 1].size = name, #name
  end
  options.names = names
  return C.csv_writer_create(output, options)
end

return csv
