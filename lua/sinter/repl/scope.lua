--- Compiles REPL entries so that top-level locals persist between entries.
---
--- Each persistent local is an upvalue of a holder function. A later entry declares the same name
--- and joins it to that upvalue, so closures from both entries share one variable.
local scope = {}

local CHUNK_NAME = "=repl"
local PERSIST_FUNCTION_NAME = "__keep_local"

--- Maps each persistent local's name to a function that has it as first upvalue.
---@type table<string, function>
local holders = {}

--- Line numbers continue across entries, as if they formed one file.
local line_offset = 0

---@param name string
---@param holder function
local function persist_local(name, holder)
  if debug.getupvalue(holder, 1) == name then -- false for a local of an inner block
    holders[name] = holder
  end
end

---@param name string
---@return boolean
local function is_name(name)
  return loadstring("local " .. name) ~= nil
end

--- Returns the names that follow a `local` anywhere in `text`.
---@param text string
---@return string[]
local function find_declared_names(text)
  local names = {}
  for list in text:gmatch("%f[%w_]local%s([%w_%s,]*)") do
    for name in list:gmatch("[%a_][%w_]*") do
      names[#names + 1] = is_name(name) and name or nil
    end
  end
  return names
end

--- Declares the persistent locals that `text` mentions. The assignment stops the JIT from treating
--- them as constants.
---@param text string
---@return string
local function generate_prologue(text)
  local names, seen = { PERSIST_FUNCTION_NAME }, {}
  for name in text:gmatch("[%a_][%w_]*") do
    names[#names + 1], seen[name] = holders[name] and not seen[name] and name or nil, true
  end
  local list = table.concat(names, ", ")
  return ("local %s; %s = ...; return function(...) "):format(list, list) .. ("\n"):rep(line_offset)
end

---@param text string
---@return string
local function generate_epilogue(text)
  local parts = {}
  for i, name in ipairs(find_declared_names(text)) do
    parts[i] = ("do %s(%q, function(...) %s = ... end) end"):format(
      PERSIST_FUNCTION_NAME,
      name,
      name
    )
  end
  return "\n" .. table.concat(parts, " ")
end

---@param body string
---@param epilogue string
---@return function?, string?
local function compile_entry(body, epilogue)
  local outer, error_message =
    loadstring(generate_prologue(body) .. body .. epilogue .. "\nend", CHUNK_NAME)
  if not outer then
    return nil, error_message
  end
  local entry = outer(persist_local)
  for index = 1, debug.getinfo(entry, "u").nups do
    local holder = holders[debug.getupvalue(entry, index)]
    if holder then
      debug.upvaluejoin(entry, index, holder, 1)
    end
  end
  return entry
end

--- Returns `text` as a chunk, prefixed with `return` if it is an expression. On failure, returns
--- nil, the syntax error, and whether more lines could complete `text`.
---@param text string
---@return string? chunk, string? error_message, boolean? is_unfinished
function scope.parse(text)
  local padding = ("\n"):rep(line_offset)
  local expression_chunk, expression_error = loadstring("return " .. text, CHUNK_NAME)
  if expression_chunk then -- avoids a tail call, which would lose the line number
    return "return (function(...) return ... end)(" .. text:gsub("[%s;]*$", "") .. "\n)"
  end
  local statement_chunk, error_message = loadstring(padding .. text, CHUNK_NAME)
  if statement_chunk then
    return text
  end
  local function is_eof_error(message)
    return message:find("'<eof>'$") ~= nil
  end
  return nil, error_message, is_eof_error(error_message) or is_eof_error(expression_error)
end

--- Compiles a `chunk` from `parse` into a function with access to the persistent locals.
---@param chunk string
---@return function
function scope.compile(chunk)
  local entry, error_message = compile_entry(chunk, generate_epilogue(chunk))
  if not entry then -- `chunk` ends in `return`, which no statement may follow
    entry, error_message = compile_entry(chunk, "")
  end
  return entry or error(error_message, 0)
end

--- Advances the line counter past `text`.
---@param text string
function scope.advance_lines(text)
  line_offset = line_offset + 1 + select(2, text:gsub("\n", ""))
end

--- Returns the value of the persistent local `name`, or else of the global.
---@param name string
---@return any
function scope.get_variable(name)
  if holders[name] then
    return (select(2, debug.getupvalue(holders[name], 1)))
  end
  return rawget(_G, name)
end

--- Returns the set of names of the persistent locals and the globals.
---@return table<string, true>
function scope.get_variable_names()
  local names = {}
  for _, variables in ipairs({ holders, _G }) do
    for name in pairs(variables) do
      names[name] = true
    end
  end
  return names
end

return scope
