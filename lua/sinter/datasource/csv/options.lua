--- Validates the options of CSV reading, and those that CSV writing shares.
local C = require("sinter.util.core").C

local csv_options = {}

---@param call sinter.Call
---@param separator string
local function check_separator(call, separator)
  local is_valid = separator:find("^[\1-\127]$") and not separator:find('[%w"\r\n.+-]')
  call:expect(is_valid, separator, "separator", 'one ASCII delimiter, such as "," or "\\t"')
end

---@param call sinter.Call
---@param columns any[]
local function check_columns(call, columns)
  call:expect(#call:check_list(columns, "columns") > 0, columns, "columns", "a list of names")
  local seen = {}
  for _, name in ipairs(columns) do
    local is_new = not seen[call:check_string(name, "each of columns")]
    seen[name] = call:expect(is_new, name, "each of columns", "unique")
  end
end

---@param call sinter.Call
---@param options { separator: string?, columns: string[]? }
function csv_options.check_shared_options(call, options)
  if options.separator then
    check_separator(call, options.separator)
  end
  if options.columns then
    check_columns(call, options.columns)
  end
end

---@param call sinter.Call
---@param types string|table
local function check_types(call, types)
  for column, type_name in pairs(type(types) == "table" and types or { types }) do
    local is_valid = type(column) == "string" or type(column) == "number"
    call:expect(is_valid, column, "each key of types", "a column's name or number")
    call:check_choice(type_name, "a column's type", { "number", "string" })
  end
end

---@param call sinter.Call
---@param null_value string|any[]
local function check_null_value(call, null_value)
  local markers = type(null_value) == "table" and null_value or { null_value }
  for _, marker in ipairs(call:check_list(markers, "nullValue")) do
    local is_valid = type(marker) == "string" and not marker:find("\n")
    call:expect(is_valid, marker, "each nullValue", "a string with no line end")
  end
end

---@param call sinter.Call
---@param options sinter.CsvOptions
function csv_options.check_read_options(call, options)
  csv_options.check_shared_options(call, options)
  call:check_choice(options.decimal or ".", "decimal", { ".", "," })
  call:check_choice(options.escape or '"', "escape", { '"', "\\" })
  call:check_integer(options.skip or 0, "skip", 0, 2 ^ 31)
  local max_size = C.SPLIT_READER_MAX_RECORD_SIZE
  call:check_integer(options.multilineLimit or 1, "multilineLimit", 1, max_size)
  check_types(call, options.types or {})
  check_null_value(call, options.nullValue or {})
  local comment = options.comment
  local is_valid = not comment
    or type(comment) == "string" and comment:find("^[!#-~]$") and comment ~= options.separator
  call:expect(is_valid, comment, "comment", 'one ASCII character, such as "#", or false')
end

return csv_options
