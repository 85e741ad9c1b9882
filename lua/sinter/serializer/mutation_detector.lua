--- Detects whether a function has mutated a captured value, which `foreach` must not do. Broadcasts
--- and accumulators do not belong to the function, and are not checked.
local bytecode = require("sinter.bytecode")
local memoization = require("sinter.serializer.memoization")
local module_registry = require("sinter.serializer.module_registry")
local variable_paths = require("sinter.serializer.variable_paths")
local decoder = require("sinter.serializer.decoder")
local object_state = require("sinter.serializer.object_state")

--- The variables of `f` by name. An upvalue hides any global of the same name from it.
---@param f function
---@return table<string, any>
local function get_variables(f)
  local variables, prototype, environment = {}, bytecode.get_prototype(f), getfenv(f)
  if not prototype then
    return variables
  end
  for _, name in ipairs(prototype.read_globals) do
    variables[name] = environment[name]
  end
  for name in pairs(prototype.assigned_globals) do
    variables[name] = environment[name]
  end
  for i = 1, #prototype.upvalues do
    local name, value = debug.getupvalue(f, i)
    if (memoization.find_cache(f) or {}).index ~= i then
      variables[name] = value
    end
  end
  return variables
end

---@param value table|function
---@return table
local function get_contents(value)
  if type(value) == "function" then
    return get_variables(value)
  end
  return memoization.omit_field_caches(value)
end

---@param value any
---@param includes_modules? boolean
---@return boolean
local function is_watched(value, includes_modules)
  local member = module_registry.members[value]
  local is_included = not member
    or includes_modules and module_registry.is_user_module(member.module)
  return (type(value) == "table" or type(value) == "function")
      and is_included
      and not decoder.restored[value]
    or false
end

---@param f function
---@param includes_modules? boolean Also watch the state of the user's modules, except their caches.
---@return fun(): string? changed_variable
return function(f, includes_modules)
  local links =
    { values = { is_watched(f, includes_modules) and f or nil }, parents = { 0 }, keys = { false } }
  local seen, copies = { [f] = true }, {}

  local function enqueue(value, parent, key)
    if is_watched(value, includes_modules) and not seen[value] then
      local id = #links.values + 1
      seen[value], links.values[id], links.parents[id], links.keys[id] = true, value, parent, key
    end
  end

  for id, value in ipairs(links.values) do
    copies[id] = object_state.copy(get_contents(value))
    for key, item in next, copies[id] do
      enqueue(item, id, key)
    end
  end

  return function()
    for id, value in ipairs(links.values) do
      local differs, key = object_state.find_difference(get_contents(value), copies[id])
      if differs then
        return (variable_paths.describe(links, id, key))
      end
    end
  end
end
