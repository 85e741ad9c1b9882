--- Tab completion of commands, variables, fields, methods and paths. It runs no user code.
local RDD = require("sinter.rdd")
local commands = require("sinter.repl.commands")
local file_system = require("sinter.datasource.file_system")
local handle = require("sinter.util.handle")
local help = require("sinter.repl.help")
local rdd_class = require("sinter.rdd.class")
local scope = require("sinter.repl.scope")

local completion = {}

---@param value any
---@return table<any, any>
local function get_members(value)
  local meta = getmetatable(value)
  if type(meta) == "table" and rawget(meta, "__descriptor") then
    rdd_class.list_methods(meta)
    return meta
  end
  local members = {}
  for _, owner in ipairs({
    handle.unwrap(value) or false,
    type(meta) == "table" and rawget(meta, "__index"),
  }) do
    for name in next, type(owner) == "table" and owner or {} do
      members[name] = true
    end
  end
  return members
end

--- Resolves a trailing chain of names such as `a.b`. The result of a call is assumed to be an RDD.
---@param before string The text before the dot or colon.
---@return any
local function resolve_receiver(before)
  local chain = before:match("[%a_][%w_.]*$")
  if not chain then
    return setmetatable({}, RDD)
  end
  local value = scope.get_variable(chain:match("^[^.]*"))
  for field in chain:gmatch("%.([^.]*)") do
    value = handle.unwrap(value)
    value = type(value) == "table" and rawget(value, field) or nil
  end
  return value
end

--- Returns the contents of the unterminated string literal at the end of `line`, if any.
---@param line string
---@return string?
local function find_unterminated_string(line)
  local quote, start
  for index, character in line:gsub("\\.", "  "):gmatch("()([\"'])") do
    if not quote then
      quote, start = character, index
    elseif character == quote then
      quote = nil
    end
  end
  return quote and line:sub(start + 1)
end

---@param path string
---@return table<string, true> names, string prefix
local function list_path_candidates(path)
  local directory, prefix = path:match("^(.-)([^/]*)$")
  local names = {}
  if not directory:find("://") then
    local listed, entries = pcall(file_system.list_directory, directory)
    for _, entry in ipairs(listed and entries or {}) do
      local name = entry.name
      local is_candidate = (prefix ~= "" or not name:find("^%.")) and not name:find("[%c\"'\\]")
      names[entry.kind == "directory" and name .. "/" or name] = is_candidate or nil
    end
  end
  return names, prefix
end

---@param line string
---@return table<any, any> names, string prefix
local function list_candidates(line)
  local command, topic = line:match("^%s*%.(%a*)$"), line:match("^%s*%.help%s+(%S*)$")
  local path = find_unterminated_string(line)
  if command then
    return commands.by_name, command
  elseif topic then
    return help.load_topics(), topic
  elseif path then
    return list_path_candidates(path)
  end
  local before, prefix = line:match("^(.-)([%w_]*)$")
  local is_member = before:find("[.:]$") and not before:find("%.%.$")
  return is_member and get_members(resolve_receiver(before:sub(1, -2)))
    or scope.get_variable_names(),
    prefix
end

--- Returns the sorted completions of `line`, and the text that their common prefix adds.
---@param line string The text before the cursor.
---@return string[] names, string addition
function completion.complete(line)
  local names, prefix = list_candidates(line)
  local matches = {}
  for name in pairs(names) do
    local is_candidate = type(name) == "string" and (prefix ~= "" or not name:find("^_"))
    matches[#matches + 1] = is_candidate and name:sub(1, #prefix) == prefix and name or nil
  end
  table.sort(matches)
  local first, last, common_length = matches[1] or prefix, matches[#matches] or prefix, #prefix
  while common_length < #first and first:byte(common_length + 1) == last:byte(common_length + 1) do
    common_length = common_length + 1
  end
  -- Do not split a UTF-8 sequence.
  while common_length > #prefix and first:find("^[\128-\191]", common_length + 1) do
    common_length = common_length - 1
  end
  return matches, first:sub(#prefix + 1, common_length)
end

return completion
