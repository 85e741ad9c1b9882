--- The context's methods that read CSV and JSON.
local core = require("sinter.util.core")
local csv_options = require("sinter.datasource.csv.options")
local failure_notes = require("sinter.driver.failure_notes")
local file_source = require("sinter.rdd.io.file_source")
local json = require("sinter.datasource.json")
local listing = require("sinter.datasource.listing")
local path_fields = require("sinter.datasource.path_fields")
local splits = require("sinter.datasource.splits")

local C = core.C

---@class sinter.Context
local Context = require("sinter.rdd.context")

---@alias sinter.CsvType "number"|"string"

---@class sinter.CsvOptions: sinter.PathFieldOptions
---@field header? boolean Whether a row names the columns. Default: true, unless `columns` is given.
---@field columns? string[] The columns' names. With none and no header, each row is a list.
---@field types? sinter.CsvType|table<string|integer, sinter.CsvType> For all columns, or by column.
---@field nullValue? string|string[] Cells to read as nil. Default: `NA` and the like, among
--- numbers.
---@field separator? string Default: the comma, semicolon, tab or pipe that fits each file.
---@field decimal? "."|"," The decimal separator. Default: a point, or detected in semicolon files.
---@field quote? boolean False if quotes are ordinary text.
---@field escape? string The escape character in quoted cells, `"` or `\`. Default: detected.
---@field comment? string|false The first character of comment lines. Default: `#`, if not data.
---@field skip? integer The number of lines before the table. Default: the detected preamble.
---@field totals? boolean True to read a footer row of totals as data instead of rejecting it.
---@field multilineLimit? integer The maximum bytes in a cell with a newline. Default: 2 MB.

local CSV_OPTION_TYPES = {
  basePath = "string",
  columns = "table",
  comment = "string|boolean",
  decimal = "string",
  encoding = "string",
  escape = "string",
  header = "boolean",
  multilineLimit = "number",
  nullValue = "string|table",
  partitionFields = "boolean",
  partitions = "number",
  pathField = "string",
  quote = "boolean",
  separator = "string",
  skip = "number",
  totals = "boolean",
  types = "string|table",
}

---@param call sinter.Call
---@param user_options any
---@return sinter.CsvOptions
local function check_csv_options(call, user_options)
  local options = call:check_options(user_options, CSV_OPTION_TYPES)
  csv_options.check_read_options(call, options)
  return options
end

--- One table for each row of CSV files, keyed by column name. A column holds numbers if its first
--- values lose nothing by that, and otherwise strings. An empty cell is nil, and so is a marker
--- such as `NA` among numbers. A cell must be UTF-8, unless `encoding` names another or is
--- `"binary"`.
---
---     local directory = os.tmpname() .. ".csv"
---     sc:parallelize({ { zip = "02134", people = 4 } }):saveAsCsvFile(directory)
---     local rows = sc:csvFile(directory)
---     rows:map(function(row) return row.zip, row.people end):first() --> "02134", 4
---@param path string|string[] A file, directory or glob, a list of them, or `-` for standard input.
---@param options? sinter.CsvOptions
---@return sinter.RDD
function Context:csvFile(path, options)
  local call = Context._begin_call(self, "csvFile")
  options = check_csv_options(call, options)
  local layout_detection = require("sinter.datasource.csv.layout_detection") -- Not for JSON.
  local files = listing.list_files(call, path)
  local path_field_names = path_fields.assign_values(call, files, options)
  local reader, notes = layout_detection.create_reader_source(call, files, options)
  local rdd = file_source.create_rdd(call, {
    files = files,
    path_field_names = path_field_names,
    partition_count = options.partitions,
    encoding = reader.encoding,
    reader = reader,
  })
  failure_notes.attach_notes(rdd._node, notes)
  return rdd
end

---@class sinter.JsonOptions: sinter.PathFieldOptions
---@field format? "lines"|"array" Default: detected from each file's first line.

local JSON_OPTION_TYPES = {
  basePath = "string",
  encoding = "string",
  format = "string",
  partitionFields = "boolean",
  partitions = "number",
  pathField = "string",
}
local FRAMINGS = { lines = C.JSON_LINES, array = C.JSON_ARRAY }

--- Returns the framing that `options.format` names, or detects it. Returns nil without reading
--- `file` if compression or `options.encoding` already makes it unsplittable.
---@param call sinter.Call
---@param file sinter.File
---@param options sinter.JsonOptions
---@return integer? framing
local function detect_framing(call, file, options)
  local framing = FRAMINGS[options.format]
  if not framing and C.input_stream_is_splittable(file.path, options.encoding) then
    splits.visit_files(call, { file }, nil, function(split_reader)
      framing = C.json_detect_framing(split_reader)
      return framing ~= C.JSON_DETECT
    end)
  end
  return framing
end

--- One record for each line of JSON Lines files, or each item of a file that holds one array.
--- A null field is nil, any other `null` is `sinter.null`, and an integer beyond 2^53 is a 64-bit
--- one.
---
---     local directory = os.tmpname() .. ".json"
---     sc:parallelize({ { user = { name = "Ada" } } }):saveAsJsonFile(directory)
---     sc:jsonFile(directory):first().user.name --> "Ada"
---@param path string|string[] A file, directory or glob, a list of them, or `-` for standard input.
---@param options? sinter.JsonOptions
---@return sinter.RDD
function Context:jsonFile(path, options)
  local call = Context._begin_call(self, "jsonFile")
  options = call:check_options(options, JSON_OPTION_TYPES)
  call:check_choice(options.format or "lines", "format", { "lines", "array" })
  local files, is_array = listing.list_files(call, path), {}
  local path_field_names = path_fields.assign_values(call, files, options)
  table.sort(path_field_names or {}) -- The order of a packed map's keys.
  local rdd, splits_by_partition = file_source.create_rdd(call, {
    files = files,
    path_field_names = path_field_names,
    partition_count = options.partitions,
    encoding = options.encoding,
    is_unsplittable = function(file, index)
      local framing = detect_framing(call, file, options)
      is_array[index] = framing == C.JSON_ARRAY or nil
      return framing == C.JSON_VALUES
    end,
    reader = {
      open = json.open_reader,
      encoding = options.encoding,
      framing = FRAMINGS[options.format] or C.JSON_DETECT,
    },
  })
  if next(is_array) then
    local json_array_splits = require("sinter.rdd.io.json_array_splits") -- Only arrays need it.
    json_array_splits.register_splits(rdd, splits_by_partition, is_array)
  end
  return rdd
end
