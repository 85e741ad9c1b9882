--- Splits text. In a `flatMap`, these functions run on whole batches and create no Lua strings.
local text = {}

local find, sub = string.find, string.sub

--- Returns `value` as a string, accepting a number as the string library does.
---@param value any
---@param name string
---@return string
local function check_string(value, name)
  if type(value) ~= "string" and type(value) ~= "number" then
    error(("text.%s needs a string, and got %s"):format(name, type(value)), 3)
  end
  return tostring(value)
end

--- Iterates over the whitespace-separated words of `s`.
---
---     sc:parallelize({ "to be", " or  not" }):flatMap(require("sinter.text").words):count() --> 4
---@param s string
---@return fun(): string?
function text.words(s)
  return check_string(s, "words"):gmatch("%S+")
end

--- The pieces of `s` before, between and after each `separator`, empty ones too. The separator is
--- plain text, not a pattern.
---
---     #require("sinter.text").split("a,,b", ",") --> 3
---@param s string
---@param separator string
---@return string[]
function text.split(s, separator)
  s = check_string(s, "split")
  if type(separator) ~= "string" or separator == "" then
    error('text.split needs a separator that is not empty, as in text.split(line, ",")', 2)
  end
  local pieces, count, start = {}, 1, 1
  local stop = find(s, separator, 1, true)
  while stop do
    pieces[count] = sub(s, start, stop - 1)
    count, start = count + 1, stop + #separator
    stop = find(s, separator, start, true)
  end
  pieces[count] = sub(s, start)
  return pieces
end

return text
