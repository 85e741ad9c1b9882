--- Random Lua patterns, well formed or not, and texts that they have a chance to match.
local patterns = {}

-- stylua: ignore
local SETS = {
  "a", "b", ",", " ", ".", ".", "%a", "%d", "%s", "%S", "%w", "%W", "%p", "%l", "%u", "%x", "%c",
  "%g", "%z", "%Z", "%.", "%%", "%q", "%\200", "[ab]", "[^,]", "[^a ]", "[%d.]", "[a-c1]", "[]a]",
  "[^]]", "[a-]", "[%a-z]", "[+-%%]", "[\128-\255]", "[b-a]", "\200", "^", "$", "]", "-", "*",
}
local QUANTIFIERS = { "", "", "", "*", "*", "+", "+", "-", "?" }
local RARE_ITEMS = { "()", "%b()", "%baa", "%f[%w]", "%f[%W]", "%f[%z]", "%1", "%2" }
local MALFORMED_ITEMS =
  { "(", ")", "[", "[a", "[^", "[%", "%", "%b", "%b(", "%f", "%fa", "%0", "\0" }
-- stylua: ignore
local TEXT_FRAGMENTS = {
  "a", "a", "b", "ab", ",", ",", " ", " ", "1", "2.5", "-", "(", ")", "A", "Zq", "\t", "\0",
  "\200", "]", "%", "^", "$", "\127",
}

local function pick_random(choices)
  return choices[math.random(#choices)]
end

local function create_items(count)
  local parts = {}
  for i = 1, count do
    local roll = math.random(100)
    if roll <= 22 and count > 1 then
      parts[i] = "(" .. create_items(math.random(count - 1)) .. ")"
    elseif roll <= 30 then
      parts[i] = pick_random(RARE_ITEMS)
    else
      parts[i] = roll == 100 and pick_random(MALFORMED_ITEMS)
        or pick_random(SETS) .. pick_random(QUANTIFIERS)
    end
  end
  return table.concat(parts)
end

---@return string
function patterns.create_pattern()
  return pick_random({ "", "", "^" })
    .. create_items(math.random(0, 4))
    .. pick_random({ "", "", "", "$" })
end

--- Returns a `gsub` replacement. A few refer to missing captures or have an invalid `%` escape.
---@return string
function patterns.create_replacement()
  return pick_random({
    "",
    "",
    " ",
    "xy",
    "%0",
    "%1",
    "<%1%0>",
    "%2-%1",
    "50%%",
    "\0",
    "%",
    "%x",
    "%3",
  })
end

--- Returns a subject string. Some have runs long enough to reach every path of the SIMD code.
---@return string
function patterns.create_text()
  local parts = {}
  for i = 1, math.random(0, pick_random({ 4, 10, 40 })) do
    parts[i] = pick_random(TEXT_FRAGMENTS):rep(math.random(60) == 1 and math.random(70) or 1)
  end
  return table.concat(parts)
end

return patterns
