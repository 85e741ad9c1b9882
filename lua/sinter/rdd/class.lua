--- Creates the classes of the public API. Their methods are defined in method modules, which are
--- loaded in order when a lookup misses. An unknown method name raises an error with a hint.
local Call = require("sinter.rdd.call")
local call_site = require("sinter.util.call_site")
local process_role = require("sinter.util.process_role")

local class = {}

---@class sinter.ClassDescriptor
---@field name string Identifies the class in `class.register_methods`.
---@field type_name string Describes an instance in error messages, such as "an RDD".
---@field hint string What to use instead of `#`, `pairs` or an index.
---@field receiver_name string The usual variable name of an instance, such as "rdd".
---@field method_modules string[] The modules that define methods, the most used first.
---@field method_hints? table<string, string> Hints for method names from other libraries.

--- The loaders from `class.register_methods`, by class name.
---@type table<string, fun()[]>
local registered_loaders = {}

--- Lets a later layer add methods to a class. `load_methods` is called when a lookup misses in all
--- of the class's own method modules, so it may be called more than once.
---@param class_name string
---@param load_methods fun()
function class.register_methods(class_name, load_methods)
  registered_loaders[class_name] = registered_loaders[class_name] or {}
  table.insert(registered_loaders[class_name], load_methods)
end

---@param name any
---@return boolean
local function is_public(name)
  return type(name) == "string" and not name:find("^_")
end

--- Loads method modules until `Class` has the method `name`, or all of them if `name` is nil.
---@param Class table
---@param name? string
local function load_method_modules(Class, name)
  for _, module_name in ipairs(Class.__descriptor.method_modules) do
    if not Class[name] then
      require(module_name)
    end
  end
  for _, load_methods in ipairs(registered_loaders[Class.__class_name] or {}) do
    if not Class[name] then
      load_methods()
    end
  end
end

--- Loads every method of `Class`, and returns the sorted names.
---@param Class table
---@return string[]
function class.list_methods(Class)
  load_method_modules(Class)
  local names = {}
  for _, name in ipairs(require("sinter.util.suggestions").get_sorted_names(Class)) do
    names[#names + 1] = is_public(name) and name or nil
  end
  return names
end

---@param Class table
---@param name string
local function raise_unknown_method(Class, name)
  local descriptor = Class.__descriptor
  local hint = descriptor.method_hints and descriptor.method_hints[name]
  if not hint then
    local nearest = require("sinter.util.suggestions").find_nearest(name, class.list_methods(Class))
    hint = nearest and ("did you mean '%s'?"):format(nearest) or "docs/api.md lists them all"
  end
  error(
    ("%s: %s has no method '%s'; %s"):format(call_site.get(), descriptor.type_name, name, hint),
    0
  )
end

---@param Class table
---@param name string
---@return any method
local function find_method(Class, name)
  load_method_modules(Class, name)
  return Class[name] or raise_unknown_method(Class, name)
end

--- Wraps `method` to reject extra arguments. Lua would drop them, so `rdd:count(predicate)` would
--- return a wrong result.
---@param name string
---@param method function
---@return function
local function add_arity_check(name, method)
  local info = debug.getinfo(method, "u")
  local max_count = info.nparams - 1
  if info.isvararg then
    return method
  end
  return function(instance, ...)
    if select("#", ...) > max_count and type((select(max_count + 1, ...))) ~= "nil" then
      local limit = max_count == 0 and "no arguments"
        or max_count == 1 and "1 argument"
        or ("at most %d arguments"):format(max_count)
      Call.new(name):fail("it takes %s, but got %d", limit, select("#", ...))
    end
    return method(instance, ...)
  end
end

--- Private fields start with `_`. Looking one up never raises, because printers probe for them.
---@param descriptor sinter.ClassDescriptor
---@return table
function class.new(descriptor)
  local Class = {
    __descriptor = descriptor,
    __class_name = descriptor.name,
    __type_name = descriptor.type_name,
    __hint = descriptor.hint,
  }
  local checked_methods = {}
  function Class.__index(_, name)
    if type(name) == "number" then
      error(
        ("%s: %s is not a list; %s"):format(call_site.get(), descriptor.type_name, descriptor.hint),
        0
      )
    elseif not is_public(name) then
      return Class[name]
    elseif process_role.is_worker then
      error(Class.__serialize, 0)
    end
    checked_methods[name] = checked_methods[name] or add_arity_check(name, find_method(Class, name))
    return checked_methods[name]
  end

  --- Rejects a call of the method `name` with a dot instead of a colon.
  function Class._check_receiver(instance, name)
    if getmetatable(instance) ~= Class then
      Call.new(name):fail("call it with a colon, as in %s:%s(...)", descriptor.receiver_name, name)
    end
  end

  function Class._begin_call(instance, name)
    Class._check_receiver(instance, name)
    return Call.new(name)
  end
  return Class
end

jit.off(true, true) -- runs once per method call, too rarely to benefit from compilation

return class
