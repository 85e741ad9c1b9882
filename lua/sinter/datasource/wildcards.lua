--- Matches one file name against the shell's `*`, `?`, `[...]` and `\`, by UTF-8 character.
--- `fnmatch` counts bytes, and in glibc falls back to bytes even in a UTF-8 locale.
local wildcards = {}

local CHARACTER = "^.[\128-\191]*"

local LUA_CLASS_BY_NAME = {
  alnum = "^%w",
  alpha = "^%a",
  blank = "^[ \t]",
  cntrl = "^%c",
  digit = "^%d",
  graph = "^[!-~]",
  lower = "^%l",
  print = "^[ -~]",
  punct = "^%p",
  space = "^%s",
  upper = "^%u",
  xdigit = "^%x",
}

--- Returns the possibly escaped character at `index` of `pattern`, and the index after it.
---@param pattern string
---@param index integer
---@return string character, integer next_index
local function read_literal(pattern, index)
  index = index + (pattern:find("^\\.", index) and 1 or 0)
  local character = pattern:match(CHARACTER, index) or ""
  return character, index + #character
end

--- Tests `character` against the bracket expression at `index` of `pattern`.
---@param pattern string
---@param index integer
---@param character string
---@return boolean is_match
---@return integer? next_index Nil if the bracket is not closed.
local function match_bracket(pattern, index, character)
  local is_negated, is_member = pattern:find("^[!^]", index + 1) ~= nil, false
  index = index + (is_negated and 2 or 1)
  repeat
    local class_name, class_end = pattern:match("^%[:(%l+):%]()", index)
    if LUA_CLASS_BY_NAME[class_name] then
      is_member, index =
        is_member or character:find(LUA_CLASS_BY_NAME[class_name]) ~= nil, class_end
    else
      local low, high
      low, index = read_literal(pattern, index)
      if pattern:find("^%-[^%]]", index) then
        high, index = read_literal(pattern, index + 1)
      end
      is_member = is_member or low <= character and character <= (high or low)
    end
  until index > #pattern or pattern:sub(index, index) == "]"
  return is_member ~= is_negated, index <= #pattern and index + 1 or nil
end

--- Returns the index after the token at `index` of `pattern`, if that token matches `character`.
---@param pattern string
---@param index integer
---@param character string
---@return integer?
local function match_token(pattern, index, character)
  local token = pattern:sub(index, index)
  if token == "?" then
    return index + 1
  elseif token == "[" then
    local is_match, next_index = match_bracket(pattern, index, character)
    if next_index then
      return is_match and next_index or nil
    end
  end
  local literal, next_index = read_literal(pattern, index)
  return literal == character and next_index or nil
end

---@param name string
---@param pattern string
---@return boolean
function wildcards.match_name(name, pattern)
  -- After a mismatch, the latest `*` consumes one more character.
  local name_index, pattern_index, retry_name_index, retry_pattern_index = 1, 1, 1, nil
  while name_index <= #name do
    local character = name:match(CHARACTER, name_index)
    local next_index = match_token(pattern, pattern_index, character)
    if pattern:sub(pattern_index, pattern_index) == "*" then
      pattern_index = pattern_index + 1
      retry_name_index, retry_pattern_index = name_index, pattern_index
    elseif next_index then
      name_index, pattern_index = name_index + #character, next_index
    elseif retry_pattern_index then
      retry_name_index = retry_name_index + #name:match(CHARACTER, retry_name_index)
      name_index, pattern_index = retry_name_index, retry_pattern_index
    else
      return false
    end
  end
  return not pattern:find("[^*]", pattern_index)
end

return wildcards
