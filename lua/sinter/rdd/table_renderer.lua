--- Renders records as a text table, for `show` and the REPL.
local C = require("sinter.util.core").C
local encoding = require("sinter.value.encoding")
local json_objects = require("sinter.value.json_objects")
local tables = require("sinter.value.tables")
local format = require("sinter.value.format")
local terminal_text = require("sinter.value.terminal_text")
local units = require("sinter.util.units")

local table_renderer = {}

local MIN_COLUMN_WIDTH = 8 -- trailing columns are dropped to keep this width
local PADDING = 3 -- the border before a cell, and a space on each side

---@class sinter.RenderedColumn
---@field title string
---@field cells string[]
---@field width integer
---@field is_numeric boolean

--- Returns the field names if every record is one table with string keys, and otherwise nil.
---@param records sinter.Record[]
---@return any[]?
local function collect_field_names(records)
  local names, seen = {}, {}
  for _, record in ipairs(records) do
    local value = record[1]
    if record.n > 1 or type(value) ~= "table" then
      return nil
    end
    local row_type = tables.get_row_type(value)
    local record_names = row_type and encoding.get_row_keys(value, row_type)
      or json_objects.get_null_keys(value)
    for name in pairs(row_type and {} or value) do
      if type(name) ~= "string" then
        return nil
      end
      record_names[#record_names + 1] = name
    end
    if not row_type then
      table.sort(record_names)
    end
    for _, name in ipairs(record_names) do
      names[#names + 1], seen[name] = not seen[name] and name or nil, true
    end
  end
  return #names > 0 and names or nil
end

---@param title string
---@param records sinter.Record[]
---@param get_value fun(record: sinter.Record): any
---@return sinter.RenderedColumn
local function create_column(title, records, get_value)
  local column = { title = terminal_text.escape_unprintable(title), cells = {}, is_numeric = true }
  column.width = math.max(1, terminal_text.get_width(column.title))
  for i, record in ipairs(records) do
    local value = get_value(record)
    local text = type(value) == "string" and value
      or type(value) == "nil" and ""
      or format.describe(value)
    column.cells[i] = terminal_text.escape_unprintable(text)
    column.width = math.max(column.width, terminal_text.get_width(column.cells[i]))
    column.is_numeric = column.is_numeric
      and (type(value) == "nil" or type(value) == "number" or type(value) == "cdata")
  end
  return column
end

---@param records sinter.Record[]
---@return sinter.RenderedColumn[]
local function create_columns(records)
  local columns, names, width = {}, collect_field_names(records), 0
  for _, record in ipairs(records) do
    width = math.max(width, record.n)
  end
  for i = 1, names and #names or width do
    local default_title = width == 1 and "value" or i == 1 and "key" or "value " .. i - 1
    local title = names and tostring(names[i]) or width == 2 and i == 2 and "value" or default_title
    columns[i] = create_column(title, records, function(record)
      if names then
        return rawget(record[1], names[i])
      end
      return record[i]
    end)
  end
  return columns
end

--- Returns the table width with each column limited to `max_column_width`.
---@param columns sinter.RenderedColumn[]
---@param max_column_width integer
---@return integer
local function get_total_width(columns, max_column_width)
  local total = 1
  for _, column in ipairs(columns) do
    total = total + math.min(column.width, max_column_width) + PADDING
  end
  return total
end

--- Drops the trailing columns that do not fit in `max_width`, and narrows the widest of the rest.
---@param columns sinter.RenderedColumn[]
---@param max_width integer
local function fit_columns(columns, max_width)
  while #columns > 1 and get_total_width(columns, MIN_COLUMN_WIDTH) > max_width do
    table.remove(columns)
  end
  local max_column_width = max_width
  while max_column_width > 1 and get_total_width(columns, max_column_width) > max_width do
    max_column_width = max_column_width - 1
  end
  for _, column in ipairs(columns) do
    column.width = math.min(column.width, max_column_width)
  end
end

---@param columns sinter.RenderedColumn[]
---@param left string
---@param middle string
---@param right string
---@return string
local function format_border(columns, left, middle, right)
  local spans = {}
  for i, column in ipairs(columns) do
    spans[i] = ("─"):rep(column.width + 2)
  end
  return left .. table.concat(spans, middle) .. right
end

---@param columns sinter.RenderedColumn[]
---@param row? integer Nil for the header.
---@return string
local function format_row(columns, row)
  local cells = {}
  for i, column in ipairs(columns) do
    local text = terminal_text.truncate(row and column.cells[row] or column.title, column.width)
    local padding = (" "):rep(column.width - terminal_text.get_width(text))
    cells[i] = column.is_numeric and padding .. text or text .. padding
  end
  return "│ " .. table.concat(cells, " │ ") .. " │"
end

---@param columns sinter.RenderedColumn[]
---@param row_count integer
---@return string[] lines
local function format_lines(columns, row_count)
  local lines = {
    format_border(columns, "┌", "┬", "┐"),
    format_row(columns),
    format_border(columns, "├", "┼", "┤"),
  }
  for row = 1, row_count do
    lines[#lines + 1] = format_row(columns, row)
  end
  lines[#lines + 1] = format_border(columns, "└", "┴", "┘")
  return lines
end

--- Renders each of `lists` as a row under `titles`, limited to the terminal width.
---@param titles string[]
---@param lists any[][]
---@return string
function table_renderer.render_lists(titles, lists)
  local columns, max_width = {}, C.terminal_get_width(1)
  for i, title in ipairs(titles) do
    columns[i] = create_column(title, lists, function(list)
      return list[i]
    end)
  end
  if max_width > 0 then
    fit_columns(columns, max_width)
  end
  return table.concat(format_lines(columns, #lists), "\n") .. "\n"
end

---@param records sinter.Record[]
---@param has_more boolean
---@param max_width? integer The terminal's width. If nil, nothing is truncated.
---@return string
function table_renderer.render_records(records, has_more, max_width)
  local columns, lines = create_columns(records), {}
  local column_count = #columns
  if max_width then
    fit_columns(columns, max_width)
  end
  if #records > 0 then
    lines = format_lines(columns, #records)
  end
  local summary = (has_more and "first " or "") .. units.format_count(#records, "record")
  if #columns < column_count then
    summary = ("%s, %d of %d columns"):format(summary, #columns, column_count)
  end
  lines[#lines + 1] = summary .. "\n"
  return table.concat(lines, "\n")
end

return table_renderer
