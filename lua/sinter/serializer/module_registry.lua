--- Records each module as its loader left it: the tables, functions and resources that it reaches,
--- and the path to each. A path identifies the corresponding value in another process.
---
--- Requiring this module installs the loader hooks.
local object_state = require("sinter.serializer.object_state")

local module_registry = {}

---@class sinter.Module
---@field name string
---@field kind "builtin"|"engine"|"lua"|"native"
---@field value any
---@field load_states table<table|function, table> `object_state.copy` of each member, after the
--- load.
---@field environments? table<function, table> Each Lua function's environment, after the load.
---@field data_trees? sinter.DataTree[] See `sinter.serializer.data_trees`.
---@field other_states? table<table|function, table> The `load_states` outside the data trees.
---@field has_resources? true A member is a C function, userdata or FFI data.
---@field caches? table<function, sinter.Cache> See `sinter.serializer.memoization`.
---@field load_globals? table A shallow copy of `_G` from before the load.
---@field loader? function The chunk of a Lua module.
---@field prototype? sinter.Prototype The prototype of `loader`, parsed on first use.
---@field nested string[] The modules that were loaded during its load.
---@field cpath? string Where a native module was found.

--- A value's location in a module. The module's own value has no `parent`.
---@class sinter.Member
---@field module sinter.Module
---@field parent? sinter.Member
---@field key? string|number|boolean A table key, an upvalue index, or true for the metatable.

---@type table<any, sinter.Member>
local members = setmetatable({}, { __mode = "k" })
module_registry.members = members

---@type table<string, sinter.Module>
local by_name = {}
module_registry.by_name = by_name

---@type string[]
local load_order = {}
module_registry.load_order = load_order

local HAS_IDENTITY = { table = true, ["function"] = true, userdata = true, cdata = true }
local STANDARD_LIBRARIES =
  { "string", "table", "math", "io", "os", "coroutine", "debug", "package", "bit", "jit" }

--- The libraries and functions of which the engine has its own references.
local ENGINE_GLOBALS =
  [[math string table assert error getmetatable ipairs next pairs pcall rawequal
  rawget rawset select setmetatable tonumber tostring type unpack xpcall]]

--- The globals of the engine's modules, so that they never call a script's replacement of a stock
--- function. In them, `math` is a copy, and the script's is `package.loaded.math`.
local engine_environment = setmetatable({}, { __index = _G, __newindex = _G })
setfenv(1, engine_environment)

---@param module sinter.Module
---@return boolean
function module_registry.is_user_module(module)
  return module.kind == "lua" or module.kind == "native"
end

--- Whether a user module can own `value`. An object with `__serialize` belongs to the engine.
---@param value any
---@return boolean
local function is_claimable(value)
  local metatable = debug.getmetatable(value)
  return HAS_IDENTITY[type(value)] and not (metatable and rawget(metatable, "__serialize"))
end

--- Claims all that a user module reaches, or the top-level fields of any other module.
---@param module sinter.Module
local function claim_members(module)
  local is_deep = module_registry.is_user_module(module)
  local pending = { module.value }
  for _, owner in ipairs(pending) do
    if type(owner) == "table" or is_deep and module_registry.is_user_function(owner) then
      module.load_states[owner] = object_state.copy(owner)
      module.environments[owner] = type(owner) == "function" and getfenv(owner) or nil
      for key, value in next, module.load_states[owner] do
        local is_metatable = rawequal(key, object_state.METATABLE)
        local has_path = is_metatable and is_deep or type(key) == "string" or type(key) == "number"
        if has_path and is_claimable(value) and not members[value] then
          members[value] = { module = module, parent = members[owner], key = is_metatable or key }
          pending[#pending + 1] = is_deep and value or nil
        end
      end
    else
      module.has_resources = true
    end
  end
end

---@param name string
---@param kind string
---@param value any
---@return sinter.Module
local function record_module(name, kind, value)
  local module = { name = name, kind = kind, value = value, load_states = {}, nested = {} }
  by_name[name], module.environments = module, {}
  load_order[#load_order + 1] = name
  if HAS_IDENTITY[type(value)] and not members[value] then
    members[value] = { module = module }
    claim_members(module)
  end
  return module
end

--- Records the functions in `_G`. Its other values are the script's.
local function record_base_library()
  local module = { name = "_G", kind = "builtin", value = _G, load_states = {}, nested = {} }
  by_name._G, members[_G] = module, { module = module }
  for name, value in pairs(_G) do
    if type(value) == "function" and not members[value] then
      if debug.getinfo(value, "S").what == "C" or module_registry.is_engine_function(value) then
        members[value] = { module = module, parent = members[_G], key = name }
      end
    end
  end
end

---@param f function
---@return boolean
function module_registry.is_engine_function(f)
  return debug.getinfo(f, "S").source:sub(1, 8) == "@sinter/"
end

--- Whether `value` is a Lua function from outside the engine.
---@param value any
---@return boolean
function module_registry.is_user_function(value)
  return type(value) == "function"
    and debug.getinfo(value, "S").what ~= "C"
    and not module_registry.is_engine_function(value)
end

---@param name string
---@return boolean
local function is_engine_name(name)
  return name == "sinter" or name:sub(1, 7) == "sinter."
end

---@param name string
---@param loader function
---@return string? kind Nil if no worker could run the loader, because it has upvalues.
local function get_module_kind(name, loader)
  local info = debug.getinfo(loader, "Su")
  if info.what == "C" then
    return package.preload[name] == loader and "builtin" or "native"
  elseif is_engine_name(name) and module_registry.is_engine_function(loader) then
    return "engine"
  end
  return info.nups == 0 and "lua" or nil
end

---@param loader function
---@param ... any
---@return any
local function run_loader(loader, ...)
  return (loader(...))
end

--- Calls the loader of a user's Lua module. A worker replaces it, to isolate the loader's effects.
module_registry.run_loader = run_loader

---@param name string
---@param loader function
---@return function
local function wrap_loader(name, loader)
  return function(...)
    local kind, first_nested, cpath = get_module_kind(name, loader), #load_order + 1, package.cpath
    local load_globals = kind == "lua" and object_state.copy(_G) or nil
    if kind == "engine" then
      setfenv(loader, engine_environment)
    end
    local result = (load_globals and module_registry.run_loader or run_loader)(loader, ...)
    if kind then
      local module =
        record_module(name, kind, type(result) == "nil" and package.loaded[name] or result)
      module.loader, module.load_globals = kind == "lua" and loader or nil, load_globals
      module.cpath = kind == "native" and cpath or nil
      table.move(load_order, first_nested, #load_order - 1, 1, module.nested)
    end
    return result
  end
end

local function fill_engine_environment()
  for name in ENGINE_GLOBALS:gmatch("%S+") do
    local value = _G[name]
    if type(value) == "table" then
      value = object_state.copy(value)
      package.loaded["stock." .. name] = value
      record_module("stock." .. name, "builtin", value)
    end
    rawset(engine_environment, name, value)
  end
end

local function install_hooks()
  -- Loading these adds them to `table`, which would later look like a change by the script.
  require("table.clear")
  require("table.new")
  for _, name in ipairs(STANDARD_LIBRARIES) do
    record_module(name, "builtin", package.loaded[name])
  end
  record_base_library()
  fill_engine_environment()
  module_registry.string_metatable_state = object_state.copy(getmetatable(""))
  local loaded = {}
  for name in pairs(package.loaded) do
    loaded[#loaded + 1] = not by_name[name] and name or nil
  end
  table.sort(loaded)
  for _, name in ipairs(loaded) do
    if is_engine_name(name) then
      record_module(name, "engine", package.loaded[name])
    elseif package.preload[name] or name == "jit.opt" then
      record_module(name, "builtin", package.loaded[name])
    end
  end
  for i, search in ipairs(package.loaders) do
    package.loaders[i] = function(name)
      local loader = search(name)
      return type(loader) == "function" and wrap_loader(name, loader) or loader
    end
  end
end

--- Replaces a standard library function with an equivalent that is serialised by the same path.
---@param name string
---@param key string
---@param replacement function
function module_registry.replace_builtin(name, key, replacement)
  members[replacement] = members[by_name[name].value[key]]
  for _, module in ipairs({ by_name[name], by_name["stock." .. name] }) do
    module.value[key], module.load_states[module.value][key] = replacement, replacement
  end
end

---@param module sinter.Module
---@return sinter.Prototype?
function module_registry.get_prototype(module)
  if module.loader and not module.prototype then
    module.prototype = require("sinter.bytecode").get_prototype(module.loader)
  end
  return module.prototype
end

--- Whether `module` gives methods to an FFI type. Those always run on a process's own module.
---@param module sinter.Module
---@return boolean
function module_registry.has_ffi_methods(module)
  local prototype = module_registry.get_prototype(module)
  return prototype ~= nil and prototype.fields.metatype == true
end

--- A Lua module that this process could require but has not, as far as `package.preload` and
--- `package.path` tell.
---@param name string
---@return sinter.Module?
function module_registry.find(name)
  local file = package.searchpath(name, package.path)
  local loader = package.preload[name] or file and loadfile(file)
  if loader and get_module_kind(name, loader) == "lua" then
    return { name = name, kind = "lua", loader = loader, load_states = {}, nested = {} }
  end
end

--- The recorded modules that `module` is known to require.
---@param module sinter.Module
---@return sinter.Module[]
function module_registry.get_dependencies(module)
  local prototype, found = module_registry.get_prototype(module), {}
  for _, names in ipairs({ module.nested, prototype and prototype.required }) do
    for _, name in ipairs(names) do
      local other = by_name[name]
      if other and module_registry.is_user_module(other) then
        found[#found + 1] = other
      end
    end
  end
  return found
end

--- A field of an engine module that now holds a user's function, if there is one. Such a module
--- keeps state of its own in other fields, and is never serialised by value.
---@param module sinter.Module
---@return any key
function module_registry.find_overridden_field(module)
  for key, old in next, module.load_states[module.value] or {} do
    local value = rawget(module.value, key)
    if type(old) == "function" and value ~= old then
      if type(value) ~= "function" or not module_registry.is_engine_function(value) then
        return key
      end
    end
  end
end

--- The module's name, then the keys that lead to the member.
---@param member sinter.Member
---@return (string|number|boolean)[]
function module_registry.get_path(member)
  local keys = {}
  while member.parent do
    keys[#keys + 1], member = member.key, assert(member.parent)
  end
  local path = { member.module.name }
  for i = #keys, 1, -1 do
    path[#path + 1] = keys[i]
  end
  return path
end

--- The `object_state.copy` of `value` from when its module was loaded, if there is one.
---@param value any
---@return table?
function module_registry.get_load_state(value)
  local member = members[value]
  return member and member.module.load_states[value]
end

--- The value that was at `path` when this process loaded the module, or nil.
---@param path (string|number|boolean)[]
---@return any
function module_registry.resolve_path(path)
  local module = by_name[path[1]]
  local value = module and module.value or package.loaded[path[1]]
  for i = 2, #path do
    local entries = module_registry.get_load_state(value) or type(value) == "table" and value
    if not entries then
      return nil
    end
    value = rawget(entries, path[i] == true and object_state.METATABLE or path[i])
  end
  return value
end

install_hooks()

return module_registry
