--- Measures and truncates text in terminal columns. A character occupies zero, one or two.
local ffi = require("ffi")

local C = require("sinter.util.core").C

local terminal_text = {}

---@type any
local size = ffi.new("uint32_t[1]")

--- Iterates over the characters of `text` and their widths. An unprintable one has a negative
--- width.
---@param text string
---@return fun(): string?, integer
local function iterate_characters(text)
  local position = 0
  return function()
    if position == #text then
      return nil, 0
    end
    local width = C.terminal_measure_character(
      ffi.cast("const char *", text) + position,
      #text - position,
      size
    )
    position = position + size[0]
    return text:sub(position - size[0] + 1, position), width
  end
end

---@param text string
---@return boolean
local function is_printable_ascii(text)
  return not text:find("[^ -~]")
end

--- Escapes control characters, and bytes that are not UTF-8.
---@param text string
---@return string
function terminal_text.escape_unprintable(text)
  if is_printable_ascii(text) then
    return text
  end
  local parts = {}
  for character, width in iterate_characters(require("sinter.value.format").escape(text)) do
    parts[#parts + 1] = width >= 0 and character
      or ("\\%03d"):rep(#character):format(character:byte(1, -1))
  end
  return table.concat(parts)
end

---@param text string Printable.
---@return integer
function terminal_text.get_width(text)
  if is_printable_ascii(text) then
    return #text
  end
  local total = 0
  for _, width in iterate_characters(text) do
    total = total + width
  end
  return total
end

--- Shortens text to at most `max_width` columns, with an ellipsis.
---@param text string Printable.
---@param max_width integer
---@return string
function terminal_text.truncate(text, max_width)
  if terminal_text.get_width(text) <= max_width then
    return text
  end
  local kept, used_width = {}, 1
  for character, width in iterate_characters(text) do
    used_width = used_width + width
    if used_width > max_width then
      break
    end
    kept[#kept + 1] = character
  end
  return table.concat(kept) .. "…"
end

return terminal_text
