--- Exports results as JSON, CSV or Markdown, with one row per variant and grid point.
local format = require("sinter.value.format")
local report = require("sinter.bench.report")

local export = {}

local CASE_FIELDS = { "benchmark", "parameters", "differs" }
local TIMING_FIELDS = {
  "variant",
  "seconds",
  "spread",
  "ratio",
  "selfTimed",
  "stages",
  "shuffleBytes",
  "peakMemory",
  "samples",
}

--- Returns one line per timing.
---@param cases sinter.bench.Case[]
---@param format_line fun(case: sinter.bench.Case, timing: sinter.bench.Timing): string
---@return string[]
local function format_lines(cases, format_line)
  local lines = {}
  for _, case in ipairs(cases) do
    for _, timing in ipairs(case.timings) do
      table.insert(lines, format_line(case, timing))
    end
  end
  return lines
end

--- Formats every field of `case` and `timing`, separated by commas.
---@param case table
---@param timing table
---@param format_field fun(value: any, field: string): string
---@return string
local function join_fields(case, timing, format_field)
  local parts = {}
  for _, field in ipairs(CASE_FIELDS) do
    table.insert(parts, format_field(case[field], field))
  end
  for _, field in ipairs(TIMING_FIELDS) do
    table.insert(parts, format_field(timing[field], field))
  end
  return table.concat(parts, ",")
end

---@param numbers number[]
---@param separator string
---@return string
local function join_numbers(numbers, separator)
  local parts = {}
  for index, number in ipairs(numbers) do
    parts[index] = format.number(number)
  end
  return table.concat(parts, separator)
end

---@param character string
---@return string
local function escape_json_character(character)
  return ("\\u%04x"):format(character:byte())
end

---@param value any
---@param field string
---@return string
local function format_json_member(value, field)
  local text = value == nil and "null" or tostring(value)
  if type(value) == "string" then
    text = '"' .. value:gsub('[%c"\\]', escape_json_character) .. '"'
  elseif type(value) == "number" then
    text = format.number(value)
  elseif type(value) == "table" then
    text = "[" .. join_numbers(value, ",") .. "]"
  end
  return ('"%s":%s'):format(field, text)
end

---@param value any
---@return string
local function format_csv_cell(value)
  if type(value) == "string" then
    return '"' .. value:gsub('"', '""') .. '"'
  elseif type(value) == "number" then
    return format.number(value)
  elseif type(value) == "table" then
    return join_numbers(value, " ")
  end
  return value == nil and "" or tostring(value)
end

---@param first string
---@param cells string[]
---@return string
local function format_markdown_row(first, cells)
  local parts = { first, unpack(cells) }
  for index, cell in ipairs(parts) do
    parts[index] = format.escape(cell):gsub("[\\|`*_<>&~%[%]]", "\\%0")
  end
  return "| " .. table.concat(parts, " | ") .. " |"
end

---@type table<string, fun(cases: sinter.bench.Case[]): string>
local writers = {}

function writers.json(cases)
  local lines = format_lines(cases, function(case, timing)
    return "{" .. join_fields(case, timing, format_json_member) .. "}"
  end)
  return "[\n" .. table.concat(lines, ",\n") .. "\n]"
end

function writers.csv(cases)
  local header = table.concat(CASE_FIELDS, ",") .. "," .. table.concat(TIMING_FIELDS, ",")
  local lines = format_lines(cases, function(case, timing)
    return join_fields(case, timing, format_csv_cell)
  end)
  return header .. "\n" .. table.concat(lines, "\n")
end

function writers.markdown(cases)
  local header = format_markdown_row("benchmark", report.HEADINGS)
  local rule = "|---|---|" .. ("--:|"):rep(#report.HEADINGS - 1)
  local lines = format_lines(cases, function(case, timing)
    return format_markdown_row(report.format_title(case), report.format_cells(timing))
  end)
  return header .. "\n" .. rule .. "\n" .. table.concat(lines, "\n")
end

---@param path string
---@param text string
local function write_file(path, text)
  local file, error_message = io.open(path, "w")
  if not file then
    error("cannot write " .. error_message, 0)
  end
  local _, write_error = file:write(text, "\n")
  local _, close_error = file:close()
  if write_error or close_error then
    error(("cannot write %s: %s"):format(path, write_error or close_error), 0)
  end
end

--- Writes each file that `options` names.
---@param cases sinter.bench.Case[]
---@param options sinter.bench.Options
function export.write_files(cases, options)
  for _, kind in ipairs({ "json", "csv", "markdown" }) do
    if options[kind] then
      write_file(options[kind], writers[kind](cases))
    end
  end
end

return export
