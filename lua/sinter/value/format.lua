--- Prints any Lua value, including one that cannot be packed, on one line of bounded length.
--- This module traverses tables; runtime/text/value_printer.h defines the syntax and the limits.
local core = require("sinter.util.core")
local ffi = require("ffi")
local tables = require("sinter.value.tables")

local C = core.C

local format = {}

local number_text = ffi.new("char[?]", C.NUMBER_TEXT_SIZE)

--- Returns the shortest text that parses back to `number`.
---@param number number
---@return string
function format.number(number)
  return ffi.string(number_text, C.number_format(number, number_text))
end

--- Makes text safe to print on a terminal.
---@param text string
---@return string
function format.escape(text)
  if not text:find("[%c\194]") then
    return text -- the common case needs no buffer
  end
  return core.build_string(function(out)
    C.value_printer_append_escaped(out, text, #text)
  end)
end

--- Returns the keys of `t` in a deterministic order: file order for a CSV row, and else sorted.
---@param t table
---@return any[]
function format.get_ordered_keys(t)
  local row_type = tables.get_row_type(t)
  if row_type then
    return require("sinter.value.encoding").get_row_keys(t, row_type) -- lazy: only rows need it
  end
  local keys = {}
  for key in pairs(t) do
    keys[#keys + 1] = key
  end
  table.sort(keys, function(a, b)
    if type(a) ~= type(b) then
      return type(a) < type(b)
    end
    return type(a) == "number" and a < b or type(a) ~= "number" and tostring(a) < tostring(b)
  end)
  return keys
end

---@param printer any A `value_printer`.
---@param value any
local function write_value(printer, value)
  local metatable = getmetatable(value)
  if type(value) == "string" then
    return C.value_printer_write_string(printer, value, #value)
  elseif type(value) == "number" then
    return C.number_append(printer.out, value)
  elseif
    type(value) ~= "table" or type(metatable) == "table" and rawget(metatable, "__tostring")
  then
    local text = tostring(value)
    return C.value_printer_append_escaped(printer.out, text, #text)
  elseif not C.value_printer_begin_table(printer, type((next(value))) == "nil") then
    return
  end

  local length = tables.get_list_length(value)
  local keys = not length and format.get_ordered_keys(value)
  for i = 1, length or #keys do
    local key = i
    if keys then
      key = keys[i]
    end
    local item = rawget(value, key)
    if type(item) ~= "nil" then
      if not C.value_printer_begin_item(printer) then
        break
      end
      local name = type(key) == "string" and key or nil
      if keys and C.value_printer_begin_key(printer, name, name and #name or 0) then
        write_value(printer, key)
        C.value_printer_end_key(printer)
      end
      write_value(printer, item)
    end
  end
  C.value_printer_end_table(printer)
end

--- Returns `value` in Lua syntax.
---@param value any
---@return string
function format.describe(value)
  return core.build_string(function(out)
    write_value(core.types.value_printer(out), value)
  end)
end

--- Returns a record's values, separated by commas.
---@param ... any
---@return string
function format.record(...)
  local parts = {}
  for i = 1, select("#", ...) do
    parts[i] = format.describe((select(i, ...)))
  end
  return table.concat(parts, ", ")
end

return format
