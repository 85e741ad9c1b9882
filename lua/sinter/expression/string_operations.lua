--- The string functions that can run on a whole column, given constants for their other arguments.
local patterns = require("sinter.util.patterns")

local C = require("sinter.util.core").C

local string_operations = {}

---@class sinter.Operation
---@field name string
---@field key string Equal for equivalent calls.
---@field constants any[] The arguments after the text.
---@field types ("string"|"number"|"pieces")[] The types of its results.
---@field may_fail? boolean It returns a single nil for some inputs.
---@field run? fun(results: any, column: any, count: integer): boolean? False if the caller must
--- fall back to Lua.

---@param value any
---@return boolean
local function is_index(value)
  return type(value) == "number" and value % 1 == 0 and math.abs(value) < 2 ^ 31
end

---@param pattern sinter.Pattern?
---@param bounds boolean
---@return table?
local function create_search(pattern, bounds)
  if not pattern then
    return nil
  end
  local types = bounds and { "number", "number" } or { pattern.captures == 0 and "string" or nil }
  for _, is_position in ipairs(pattern) do
    types[#types + 1] = is_position and "number" or "string"
  end
  return {
    types = types,
    may_fail = true,
    run = function(results, column, count)
      return C.text_search(results, column, count, pattern.program, bounds)
    end,
  }
end

--- Each factory takes the constant arguments, and returns nil if the kernel does not support them.
---@type table<string, fun(...): table?>
local FACTORIES = {}

function FACTORIES.match(source, init)
  if type(source) == "string" and (init == nil or init == 1) then
    return create_search(patterns.compile(source, C.PATTERN_MATCH), false)
  end
end

function FACTORIES.find(source, init, plain)
  if type(source) == "string" and (init == nil or init == 1) then
    local syntax = (plain or patterns.is_plain(source)) and C.PATTERN_PLAIN or C.PATTERN_MATCH
    return create_search(patterns.compile(source, syntax), true)
  end
end

function FACTORIES.gsub(source, replacement, max_count)
  local is_simple = type(source) == "string" and type(replacement) == "string" and max_count == nil
  local pattern = is_simple and patterns.compile(source, C.PATTERN_MATCH)
  if pattern and C.substitution_is_simple(pattern.program, replacement, #replacement) then
    return {
      types = { "string", "number" },
      run = function(results, column, count)
        return C.text_substitute(results, column, count, pattern.program, replacement, #replacement)
      end,
    }
  end
end

function FACTORIES.sub(first, last)
  if is_index(first) and (last == nil or is_index(last)) then
    return {
      types = { "string" },
      run = function(results, column, count)
        C.text_sub(results, column, count, first, last or -1)
      end,
    }
  end
end

function FACTORIES.lower()
  return { types = { "string" }, run = C.text_lower }
end

function FACTORIES.upper()
  return { types = { "string" }, run = C.text_upper }
end

--- The result column holds NaN for the rows that need Lua's `tonumber`.
function FACTORIES.tonumber(base)
  if base == nil then
    return { types = { "number" }, run = C.text_to_number }
  end
end

--- This operation has no `run`: see `create_split`.
function FACTORIES.split(separator)
  if type(separator) == "string" and separator ~= "" then
    return { types = { "pieces" } }
  end
end

string_operations.MAX_CONSTANTS = 3
string_operations.MAX_PIECES = C.TEXT_MAX_RESULTS - 1

--- Returns the runnable form of `split`. Its results are the number of pieces, and then the first
--- `piece_count` pieces.
---@param split sinter.Operation
---@param piece_count integer
---@return sinter.Operation
function string_operations.create_split(split, piece_count)
  local separator, types = split.constants[1], { "number" }
  for i = 1, piece_count do
    types[i + 1] = "string"
  end
  return {
    name = split.name,
    key = split.key .. piece_count,
    constants = split.constants,
    types = types,
    run = function(results, column, count)
      C.text_split(results, column, count, separator, #separator, piece_count)
    end,
  }
end

--- Returns the Lua function that the operation `name` replaces.
---@param name string
---@return function
function string_operations.get_builtin(name)
  return name == "tonumber" and tonumber
    or name == "split" and require("sinter.text").split
    or string[name]
end

--- Returns the name of the operation that replaces `builtin`, if there is one.
---@param builtin sinter.Builtin?
---@return string?
function string_operations.get_name(builtin)
  local name = builtin and builtin.name:match("[^.]*$")
  return FACTORIES[name] and name or nil
end

---@param name string
---@param constants any[] No operation takes more than MAX_CONSTANTS.
---@return sinter.Operation?
function string_operations.create(name, constants)
  local first, second, third = constants[1], constants[2], constants[3]
  local operation = FACTORIES[name](first, second, third)
  if operation then
    local key = { name }
    for i = 1, string_operations.MAX_CONSTANTS do
      local constant = constants[i]
      key[i + 1] = type(constant) == "string" and ("%q"):format(constant) or tostring(constant)
    end
    operation.name, operation.constants, operation.key = name, constants, table.concat(key, ",")
  end
  return operation
end

return string_operations
