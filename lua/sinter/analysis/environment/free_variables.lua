--- Classifies a closure's upvalues and globals as constants, plain data or opaque objects.
local builtins = require("sinter.analysis.environment.builtins")
local data_trees = require("sinter.serializer.data_trees")
local decoder = require("sinter.serializer.decoder")
local module_registry = require("sinter.serializer.module_registry")

local free_variables = {}

--- If `is_constant`, `value` is a scalar, function or library that is the same for the closure's
--- lifetime. Any other variable is `DATA` or `OPAQUE`.
---@class sinter.FreeVariable
---@field is_constant? boolean
---@field value? any

--- A variable that can be read to any depth without running a metamethod.
free_variables.DATA = {}

--- A variable whose value may have metamethods.
free_variables.OPAQUE = {}

--- Results of `is_plain_data`. Only a closure that is stateful anyway can invalidate an entry.
---@type table<any, boolean>
local plain_data_cache = setmetatable({}, { __mode = "k" })

---@param value any
---@return boolean
local function is_plain_data(value)
  local pending, visited = { value }, {}
  for _, item in ipairs(pending) do
    if not (decoder.restored[item] or visited[item] or data_trees.get_intact(item)) then
      if type(item) ~= "table" or debug.getmetatable(item) then
        return false
      end
      visited[item] = true
      for key, inner in next, item do
        if type(key) == "table" then
          return false
        elseif type(inner) == "table" or type(inner) == "userdata" then
          pending[#pending + 1] = inner
        end
      end
    end
  end
  return true
end

---@param value any
---@return boolean
local function is_plain_data_cached(value)
  -- Each plan overlays a module's tables.
  if plain_data_cache[value] == nil or module_registry.members[value] then
    plain_data_cache[value] = is_plain_data(value)
  end
  return plain_data_cache[value]
end

---@param value any
---@param is_constant boolean Whether the variable is never reassigned.
---@return sinter.FreeVariable
local function classify_value(value, is_constant)
  local kind = type(value)
  local is_object = kind == "table" or kind == "userdata" or kind == "thread"
  if is_constant and kind ~= "cdata" and (not is_object or builtins.is_library_value(value)) then
    return { is_constant = true, value = value }
  end
  return (not is_object or is_plain_data_cached(value)) and free_variables.DATA
    or free_variables.OPAQUE
end

--- Only the environment of a deserialized closure is known to be unreachable from other code.
---@param environment table
---@param prototype sinter.Prototype
---@param name string
---@return sinter.FreeVariable
local function classify_global(environment, prototype, name)
  local assigned, value = decoder.assigned_globals[environment], rawget(environment, name)
  if type(value) == "nil" then
    return free_variables.OPAQUE
  elseif assigned then
    return classify_value(value, assigned ~= true and not assigned[name])
  end

  return classify_value(
    value,
    builtins.is_library_value(value) and not prototype.assigned_globals[name]
  )
end

--- Classifies the upvalues of `f` by 1-based index, and its globals by name.
---@param f function
---@param prototype sinter.Prototype
---@return table<integer|string, sinter.FreeVariable>
function free_variables.classify_all(f, prototype)
  local variable_info, environment = {}, getfenv(f)
  for i, upvalue in ipairs(prototype.upvalues) do
    variable_info[i] = classify_value(select(2, debug.getupvalue(f, i)), upvalue.immutable)
  end
  for _, name in ipairs(prototype.read_globals) do
    variable_info[name] = classify_global(environment, prototype, name)
  end
  return variable_info
end

--- Returns `library[name]` if that is a library function or a constant of `math`.
---@param library any
---@param name string|integer
---@return any
function free_variables.get_library_field(library, name)
  if type(library) == "table" and library ~= _G then
    local value = rawget(library, name)
    local is_constant = (library == math or library == package.loaded.math)
      and type(value) == "number"
    if is_constant or type(value) == "function" and builtins.is_library_value(value) then
      return value
    end
  end
end

jit.off(true, true) -- runs once per closure, too rarely to benefit from compilation
jit.on(is_plain_data)

return free_variables
