--- Detects the layout of each file of a CSV source. Runs in the driver.
local core = require("sinter.util.core")
local csv = require("sinter.datasource.csv")
local csv_rows = require("sinter.value.csv_rows")
local ffi = require("ffi")
local packing = require("sinter.value.packing")
local schema_merging = require("sinter.datasource.csv.schema_merging")
local splits = require("sinter.datasource.splits")

local C = core.C

local layout_detection = {}

--- The maximum bytes that one source reads to find the first values of its empty columns.
layout_detection.MAX_SCANNED_SIZE = 256 * 2 ^ 20

--- An error that a stray cell may cause names the type string, or shows a number in quotes.
local STRING_ERROR_PATTERNS = { "string", '"[-+.]?%d' }

--- The state of detection for one source.
---@class sinter.CsvDetection
---@field call sinter.Call
---@field options sinter.CsvOptions
---@field encoding? string The encoding to convert from.
---@field null_markers? string As in `csv_dialect`.
---@field detector any A `csv_detector`, which borrows `null_markers`.
---@field layouts sinter.CsvLayout[] The distinct layouts.
---@field file_layouts sinter.CsvLayout[] By file index.
---@field long_file_indexes integer[] The files that have rows beyond their sample.
---@field stray_cells { layout: sinter.CsvLayout, index: integer, description: string }[]
---@field has_stray_cell table<string|integer, boolean> By column name or index.

---@param null_value? string|string[]
---@return string?
local function join_null_markers(null_value)
  if type(null_value) == "table" then
    return table.concat(null_value, "\n") .. (null_value[1] and "\n" or "")
  end
  return null_value and null_value .. "\n"
end

---@param options sinter.CsvOptions
---@param null_markers? string
---@return any
local function create_detector(options, null_markers)
  local has_header = options.header or options.header == nil and not options.columns
  local comment = options.comment
  local c_options = ffi.new("csv_options", {
    separator = options.separator and options.separator:byte(),
    decimal = options.decimal and options.decimal:byte(),
    escape = options.escape and options.escape:byte(),
    comment = comment and comment:byte() or 0,
    no_comments = comment == false,
    no_quotes = options.quote == false,
    has_header = options.header == true,
    no_header = not has_header,
    keep_footer_row = options.totals == true,
    is_binary = options.encoding == "binary",
    exact_skip = options.skip ~= nil,
    skip = options.skip,
    width = options.columns and #options.columns,
    multiline_limit = options.multilineLimit,
    null_markers = null_markers and { null_markers, #null_markers },
  })
  return ffi.gc(C.csv_detector_create(c_options), C.csv_detector_destroy)
end

--- Replaces blank `names` with default names, and adds `_2`, `_3` and so on to repeated names.
---@param names string[]
local function make_names_unique(names)
  local is_taken, last_suffixes = {}, {}
  for index, name in ipairs(names) do
    names[index] = name:find("[^ ]") and name or csv_rows.get_default_name(index)
    is_taken[names[index]] = true
  end
  for index, name in ipairs(names) do
    local suffix = last_suffixes[name]
    while suffix and is_taken[names[index]] do
      suffix = suffix + 1
      names[index] = name .. "_" .. suffix
    end
    is_taken[names[index]], last_suffixes[name] = true, suffix or 1
  end
end

---@param c_layout any A `csv_layout`.
---@param explicit_names? string[]
---@return sinter.CsvLayout
local function convert_layout(c_layout, explicit_names)
  local dialect, names, types, has_sampled_numbers = c_layout.dialect, {}, {}, {}
  for index = 1, c_layout.width do
    local column = c_layout.columns[index - 1]
    names[index] = explicit_names and explicit_names[index]
      or ffi.string(column.name.data, column.name.size)
    types[index], has_sampled_numbers[index] = tonumber(column.type), column.has_sampled_numbers
  end
  local header_line = c_layout.header_line
  return {
    dialect = {
      separator = dialect.separator,
      decimal = dialect.decimal,
      quotes = dialect.quotes,
      padded = dialect.padded,
      all_quoted = dialect.all_quoted,
      quotes_imply_text = dialect.quotes_imply_text,
      backslash_escapes = dialect.backslash_escapes,
      is_binary = dialect.is_binary,
      comment = dialect.comment,
      multiline_limit = dialect.multiline_limit,
    },
    body = tonumber(c_layout.body),
    width = c_layout.width,
    stride = c_layout.stride,
    named = c_layout.named,
    keeps_blank_rows = c_layout.keeps_blank_rows,
    rejects_footer_row = c_layout.rejects_footer_row,
    comment_rule = tonumber(c_layout.comment_rule),
    header_line = header_line.size > 0 and ffi.string(header_line.data, header_line.size) or "",
    names = names,
    types = types,
    has_sampled_numbers = has_sampled_numbers,
  }
end

--- Records the first stray cell of each column, from the detector's current file.
---@param detection sinter.CsvDetection
---@param split_reader any
---@param layout sinter.CsvLayout
local function record_stray_cells(detection, split_reader, layout)
  for index, name in ipairs(layout.names) do
    local column = layout.named and name or index
    if layout.types[index] ~= C.CSV_NUMBER and not detection.has_stray_cell[column] then
      local description = core.build_string(function(buffer)
        C.csv_detector_describe_stray_cell(detection.detector, split_reader, index - 1, buffer)
      end)
      if description ~= "" then
        detection.has_stray_cell[column] = true
        table.insert(
          detection.stray_cells,
          { layout = layout, index = index, description = description }
        )
      end
    end
  end
end

---@alias sinter.CsvFileHeader { path: string, names: string[] }

--- Returns how many of `names` are among `other_names`.
---@param names string[]
---@param other_names string[]
---@return integer
local function count_shared_names(names, other_names)
  local is_other_name, count = {}, 0
  for _, name in ipairs(other_names) do
    is_other_name[csv_rows.normalize_name(name)] = true
  end
  for _, name in ipairs(names) do
    count = count + (is_other_name[csv_rows.normalize_name(name)] and 1 or 0)
  end
  return count
end

--- Raises an error if `header` has fewer than `min_shared_count` of the names of `first_header`.
---@param call sinter.Call
---@param first_header sinter.CsvFileHeader
---@param header sinter.CsvFileHeader
---@param min_shared_count integer
local function check_shared_names(call, first_header, header, min_shared_count)
  if
    header.names ~= first_header.names
    and count_shared_names(header.names, first_header.names) < min_shared_count
  then
    local message_format = "%s and %s start with different rows, so these may not be headers; "
      .. "pass header = false or columns = {...} if they are data, or header = true"
    call:fail(message_format, first_header.path, header.path)
  end
end

---@param detection sinter.CsvDetection
---@param files sinter.File[]
local function detect_layouts(detection, files)
  local detector, layouts_by_key, first_header, first_part = detection.detector, {}, nil, nil
  splits.visit_files(detection.call, files, detection.encoding, function(split_reader, index)
    local c_layout = C.csv_detect_layout(detector, split_reader)
    if c_layout == nil then
      return false
    end
    local layout = convert_layout(c_layout, detection.options.columns)
    local key = packing.pack(layout)
    if not layouts_by_key[key] then
      detection.layouts[#detection.layouts + 1], layouts_by_key[key] = layout, layout
      make_names_unique(layout.named and layout.names or {})
      record_stray_cells(detection, split_reader, layout)
    end
    detection.file_layouts[index] = layouts_by_key[key]
    if C.csv_detector_has_unsampled_rows(detector) then
      table.insert(detection.long_file_indexes, index)
    end
    local header = { path = files[index].path, names = layouts_by_key[key].names }
    if layout.named and layout.width > 0 and not detection.options.header then
      first_header = first_header or header
      check_shared_names(detection.call, first_header, header, 1)
    end
    -- The parts of one job's output have one header, so different first rows are data.
    if C.csv_detector_has_unconfirmed_part_header(detector) then
      first_part = first_part or header
      if #header.names == #first_part.names then
        check_shared_names(detection.call, first_part, header, #header.names)
      end
    end
    return true
  end)
end

--- Reads past the samples to find the types of the columns that are empty in all of them.
---@param detection sinter.CsvDetection
---@param files sinter.File[]
---@param get_column_key sinter.CsvColumnKeyFunction
---@param types sinter.CsvTypesByKey Updated in place.
local function infer_empty_columns(detection, files, get_column_key, types)
  for _, file_index in ipairs(detection.long_file_indexes) do
    local layout, is_requested, has_request = detection.file_layouts[file_index], {}, false
    for index in ipairs(layout.names) do
      is_requested[index] = types[get_column_key(layout, index)] == C.CSV_EMPTY
      has_request = has_request or is_requested[index]
    end
    local function scan_file(split_reader)
      local c_layout = C.csv_detect_layout(detection.detector, split_reader)
      if c_layout == nil then
        return false
      end
      local flags = ffi.new("bool[?]", layout.width, is_requested)
      local max_size = layout_detection.MAX_SCANNED_SIZE
      C.csv_detector_infer_empty_columns(detection.detector, split_reader, flags, max_size)
      for index in ipairs(layout.names) do
        if is_requested[index] then
          types[get_column_key(layout, index)] = tonumber(c_layout.columns[index - 1].type)
        end
      end
      record_stray_cells(detection, split_reader, layout)
      return true
    end
    if has_request then
      splits.visit_files(detection.call, { files[file_index] }, detection.encoding, scan_file)
    end
  end
end

---@param detection sinter.CsvDetection
---@param get_column_key sinter.CsvColumnKeyFunction
---@param declared_types sinter.CsvTypesByKey
---@return sinter.FailureNote[]
local function create_stray_cell_notes(detection, get_column_key, declared_types)
  local notes = {}
  for _, cell in ipairs(detection.stray_cells) do
    local layout, index = cell.layout, cell.index
    if not declared_types[get_column_key(layout, index)] then
      local column = layout.named and ("%q"):format(layout.names[index]) or index
      local text = "column %s holds strings because of %s; correct it, list it in nullValue, or "
        .. 'pass types = { [%s] = "number" }'
      notes[#notes + 1] =
        { patterns = STRING_ERROR_PATTERNS, text = text:format(column, cell.description, column) }
    end
  end
  return notes
end

---@param call sinter.Call
---@param files sinter.File[]
---@param options sinter.CsvOptions
---@return sinter.CsvSource source
---@return sinter.FailureNote[] notes The stray cells that made columns text.
function layout_detection.create_reader_source(call, files, options)
  local null_markers = join_null_markers(options.nullValue)
  ---@type sinter.CsvDetection
  local detection = {
    call = call,
    options = options,
    encoding = options.encoding ~= "binary" and options.encoding or nil,
    null_markers = null_markers,
    detector = create_detector(options, null_markers),
    layouts = {},
    file_layouts = {},
    long_file_indexes = {},
    stray_cells = {},
    has_stray_cell = {},
  }
  detect_layouts(detection, files)
  local layouts = detection.layouts
  local get_column_key = schema_merging.create_column_key_function(layouts)
  local declared_types =
    schema_merging.resolve_declared_types(call, layouts, get_column_key, options.types or {})
  local types = schema_merging.merge_types(layouts, get_column_key, declared_types)
  infer_empty_columns(detection, files, get_column_key, types)
  schema_merging.apply_schema(layouts, get_column_key, types)

  local index_by_layout, layout_index_by_file = {}, {}
  for index = 2, #layouts do
    index_by_layout[layouts[index]] = index
  end
  for file_index, layout in ipairs(detection.file_layouts) do
    layout_index_by_file[file_index] = index_by_layout[layout]
  end
  local source = {
    open = csv.open_reader,
    encoding = detection.encoding,
    null_markers = null_markers,
    layouts = layouts,
    layout_index_by_file = layout_index_by_file,
  }
  return source, create_stray_cell_notes(detection, get_column_key, declared_types)
end

return layout_detection
