--- Finds a module's caches: the private variables and the fields that a function fills on first
--- use, in the way that `sinter.serializer.cache_pattern` describes.
local bytecode = require("sinter.bytecode")
local data_trees = require("sinter.serializer.data_trees")
local module_registry = require("sinter.serializer.module_registry")

local memoization = {}

---@class sinter.Cache
---@field index integer The index of the upvalue that is the cache, or that has it as a field.
---@field field? string
---@field key_count? integer The number of keys that lead to an entry. With 0, the cache is the
--- entry.
---@field separator? string What joins the parts of a concatenated key.
---@field separator_count? integer
---@field stores? boolean The function assigns to a table, other than on a miss.
---@field has_calls? boolean It makes a call, other than on a miss.

local members = module_registry.members

local IS_SCALAR = { number = true, string = true, boolean = true }

--- The current value of the cache of `f`, and the table of which it is a field.
---@param f function
---@param cache sinter.Cache
---@return any value, table? owner
function memoization.get_value(f, cache)
  local value = select(2, debug.getupvalue(f, cache.index))
  if cache.field and type(value) == "table" then
    return rawget(value, cache.field), value
  end
  return value
end

--- The variables and fields that `prototype` may fill: those that it assigns, and the tables that
--- no other variable or field refers to, if it stores with a computed key.
---@param prototype sinter.Prototype
---@param upvalues any[] Their values at load.
---@param is_unshared fun(value: any): boolean
---@return sinter.Cache[]
local function list_candidates(prototype, upvalues, is_unshared)
  local candidates, assigned_fields, has_keyed_store = {}, {}, false
  for _, instruction in ipairs(prototype.code) do
    has_keyed_store = has_keyed_store or instruction.op == "TSETV"
    if instruction.op == "TSETS" then
      assigned_fields[prototype.objects[instruction.c]] = true
    end
  end
  for index = 1, #prototype.upvalues do
    local value = upvalues[index]
    if
      not value and prototype.assigned_upvalues[index] or has_keyed_store and is_unshared(value)
    then
      candidates[#candidates + 1] = { index = index }
    end
    local fields = type(value) == "table" and module_registry.get_load_state(value)
    ---@cast fields table
    for field in pairs(fields and prototype.fields or {}) do
      if
        not fields[field] and assigned_fields[field]
        or has_keyed_store and is_unshared(fields[field])
      then
        candidates[#candidates + 1] = { index = index, field = field }
      end
    end
  end
  return candidates
end

---@param module sinter.Module
---@return table<function, sinter.Cache>
local function find_caches(module)
  local load_states = data_trees.get_other_states(module)
  local reference_counts, caches = { [module.value or module] = 1 }, {}
  for _, load_state in pairs(load_states) do
    for _, value in next, load_state do
      if type(value) == "table" then
        reference_counts[value] = (reference_counts[value] or 0) + 1
      end
    end
  end
  local function is_unshared(value)
    return reference_counts[value] == 1 and load_states[value] ~= nil
  end
  for f, load_state in pairs(load_states) do
    local prototype = type(f) == "function" and bytecode.get_analyzable(f) or nil
    local candidates = prototype and list_candidates(prototype, load_state, is_unshared) or {}
    for _, cache in ipairs(candidates) do
      if require("sinter.serializer.cache_pattern")(assert(prototype), cache) then
        caches[f] = cache
      end
    end
  end
  return caches
end

--- The caches of `module`, by the function that fills each.
---@param module sinter.Module
---@return table<function, sinter.Cache>
function memoization.get_caches(module)
  module.caches = module.caches or find_caches(module)
  return module.caches
end

--- The cache that `f` fills, if it is such a function of a user module.
---@param f function
---@return sinter.Cache?
function memoization.find_cache(f)
  local module = members[f] and members[f].module
  return module and module_registry.is_user_module(module) and memoization.get_caches(module)[f]
    or nil
end

--- Whether `value` reaches, through tables, a resource that no module's loader created.
---@param value any
---@return boolean
function memoization.holds_resource(value)
  local pending, seen = { value }, {}
  for _, item in ipairs(pending) do
    if not (IS_SCALAR[type(item)] or seen[item] or type(item) ~= "table" and members[item]) then
      seen[item] = true
      if type(item) == "table" then
        for _, child in next, item do
          pending[#pending + 1] = not IS_SCALAR[type(child)] and child or nil
        end
      elseif type(item) ~= "function" then
        return true
      end
    end
  end
  return false
end

--- Returns the value to serialise for upvalue `i` of `f`. A module's cache that holds a resource,
--- such as a connection, is serialised empty, so that the worker fills its own.
---@param f function
---@param i integer
---@return string name, any value
function memoization.get_serialized_upvalue(f, i)
  local name, value = debug.getupvalue(f, i)
  local cache = memoization.find_cache(f)
  if cache and cache.index == i and not cache.field and memoization.holds_resource(value) then
    return name, cache.key_count > 0 and {} or nil
  end
  return name, value
end

--- Returns `source`, or a copy in which the fields that are caches are empty.
---@param source table
---@param should_omit? fun(value: any): boolean Selects the caches. Default: all.
---@return table
function memoization.omit_field_caches(source, should_omit)
  local module, fields = members[source] and members[source].module, source
  local is_user_module = module and module_registry.is_user_module(module)
  for f, cache in pairs(is_user_module and memoization.get_caches(module) or {}) do
    local value, owner = memoization.get_value(f, cache)
    if rawequal(owner, source) and (not should_omit or should_omit(value)) then
      local copy = {}
      for key, item in next, fields do
        copy[key] = item
      end
      fields, copy[cache.field] = copy, should_omit and cache.key_count > 0 and {} or nil
    end
  end
  return fields
end

jit.off(true, true) -- it runs once for each module, which never repays a trace

return memoization
