--- Prints the results of a REPL entry.
local format = require("sinter.value.format")
local tables = require("sinter.value.tables")
local terminal_text = require("sinter.value.terminal_text")

local C = require("sinter.util.core").C

local display = {}

local MAX_LINES = 40

--- Formats `t` with one line per entry, up to `MAX_LINES`.
---@param t table
---@return string
local function format_multiline_table(t)
  local length, lines = tables.get_list_length(t), { "{" }
  local keys = not length and format.get_ordered_keys(t)
  local count = length or #keys
  for i = 1, math.min(count, MAX_LINES) do
    local entry = keys and format.describe({ [keys[i]] = rawget(t, keys[i]) }):sub(3, -3)
    lines[i + 1] = "  " .. (entry or format.describe(t[i])) .. ","
  end
  lines[#lines + 1] = count > MAX_LINES and ("  -- and %d more"):format(count - MAX_LINES) or nil
  return table.concat(lines, "\n") .. "\n}"
end

--- Formats a result. A multi-line string, such as a plan, is shown unquoted.
---@param value any
---@return string
local function format_result(value)
  if type(value) == "string" and value:find("\n.") then
    return (value:gsub("\n$", ""):gsub("[^\n]+", terminal_text.escape_unprintable))
  end
  local text, columns = format.describe(value), C.terminal_get_width(1)
  local is_plain_table = type(value) == "table" and tostring(value):find("^table: ")
  local fits = terminal_text.get_width(text) <= (columns > 0 and columns or 100)
  return is_plain_table and not fits and format_multiline_table(value) or text
end

---@param ... any
function display.print_values(...)
  local texts = {}
  for i = 1, select("#", ...) do
    texts[i] = format_result((select(i, ...)))
  end
  print(table.concat(texts, ", "))
end

return display
