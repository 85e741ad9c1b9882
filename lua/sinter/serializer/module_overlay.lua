--- Manages a worker's own modules and libraries. A plan overlays the driver's values on them, and
--- `restore` returns them to their state at load after each partition.
local bytecode = require("sinter.bytecode")
local core = require("sinter.util.core")
local data_trees = require("sinter.serializer.data_trees")
local memoization = require("sinter.serializer.memoization")
local module_registry = require("sinter.serializer.module_registry")
local object_state = require("sinter.serializer.object_state")
local table_snapshot = require("sinter.serializer.table_snapshot")

local module_overlay = {}

local script_string = package.loaded.string

local LIBRARY_NAMES = { "string", "table", "math", "io", "os", "coroutine", "debug", "bit" }

--- By module name, the latest bytecode received from the driver.
---@type table<string, string>
local installed_chunks = {}

---@type table<string, true>
local is_loaded_in_driver = {}

--- The error message of each module whose loader failed in this process.
---@type table<string, string>
local load_errors = {}

--- The globals that the driver also got from its start-up or from a module's loader.
---@type table<string, true>
local driver_defined = {}
for name in pairs(_G) do
  driver_defined[name] = name ~= "sinter" or nil
end

--- What the running partition has done, or nil if there is nothing to restore.
---@class sinter.OverlayLog
---@field libraries table<table, true> The library tables that its closures can reach.
---@field module_count? integer `#module_registry.load_order` before its closures ran, if they use
--- modules.
---@field module_names table<string, true> The modules of the driver that its plans use.
---@field claims table<any, any> By module, the decoding that adopted it. By member, the version.
---@field overlaid_trees table<sinter.DataTree, true>
---@field functions table<function, integer> The driver's version of each adopted function.
---@field string_overrides { target: table, key: string, value: any }[] With the stock values.
---@type sinter.OverlayLog?
local log

---@return sinter.OverlayLog
local function get_log()
  log = log
    or {
      libraries = {},
      module_names = {},
      claims = {},
      overlaid_trees = {},
      functions = {},
      string_overrides = {},
    }
  return log
end

---@param library table
---@return boolean was_changed
local function restore_library(library)
  local was_changed = object_state.assign(library, assert(module_registry.get_load_state(library)))
  return library == script_string
      and object_state.assign(getmetatable(""), module_registry.string_metatable_state)
    or was_changed
end

--- Loads module `name` with the `globals` that the driver's load read. The loader's changes to
--- libraries are undone, because plans carry the driver's. A failure is an error only for a plan
--- that needs one of the module's resources.
---@param name string
---@param globals table<string, any>
local function load_module(name, globals)
  local globals_before, states =
    object_state.copy(_G), { [getmetatable("")] = object_state.copy(getmetatable("")) }
  for _, library_name in ipairs(LIBRARY_NAMES) do
    states[package.loaded[library_name]] = object_state.copy(package.loaded[library_name])
  end
  for key, value in pairs(globals) do
    rawset(_G, key, value)
  end
  local first_error = core.first_engine_error
  local succeeded, error_value = pcall(require, name)
  if not succeeded then
    load_errors[name], package.loaded[name], core.first_engine_error =
      tostring(error_value), nil, first_error
  end
  for key in next, object_state.get_changed_keys(_G, globals_before) do
    local value = rawget(_G, key)
    if type(globals_before[key]) ~= "nil" or rawequal(value, globals[key]) then
      rawset(_G, key, globals_before[key])
    else
      driver_defined[key] = true
    end
  end
  debug.setmetatable(_G, globals_before[object_state.METATABLE])
  for library, library_state in pairs(states) do
    object_state.assign(library, library_state)
  end
end

--- Makes the image's modules available to `require`, and loads those that the driver has loaded.
---@param image sinter.Image
function module_overlay.install_modules(image)
  package.path, package.cpath = image.search[1], image.search[2]
  for name, chunk in pairs(image.chunks) do
    if installed_chunks[name] ~= chunk then
      local loaded = module_registry.by_name[name]
      local prototype = loaded and module_registry.get_prototype(loaded)
      if installed_chunks[name] and not (prototype and prototype.dump == chunk) then
        package.loaded[name] = nil -- the driver has loaded a new version
      end
      if not package.loaded[name] then
        package.preload[name] = assert(loadstring(chunk))
      end
      installed_chunks[name], load_errors[name] = chunk, nil
    end
  end
  for name, cpath in pairs(image.cpaths) do
    if not package.loaded[name] and not package.cpath:find(cpath, 1, true) then
      package.cpath = package.cpath .. ";" .. cpath
    end
  end
  for _, name in ipairs(image.load_order) do
    if not (package.loaded[name] or load_errors[name]) then
      load_module(name, image.loaded[name])
    end
  end
  for name in pairs(image.loaded) do
    is_loaded_in_driver[name] = true
  end
  if image.has_overlay then
    get_log().module_count = #module_registry.load_order
    for name in pairs(image.loaded) do
      get_log().module_names[name] = true
    end
  end
end

--- Loads module `name` if necessary. Raises an error if its loader fails in this process.
---@param name string
function module_overlay.require_module(name)
  if load_errors[name] then
    core.raise_input_error("a worker failed to load module '%s': %s", name, load_errors[name])
  end
  require(name)
end

--- Whether global `name` exists in this process, so that a nil in the driver means it was removed.
---@param name string
---@return boolean
function module_overlay.is_driver_defined(name)
  return driver_defined[name] or false
end

--- Records the library tables that the closures of a decoded image can change.
---@param image sinter.Image
function module_overlay.watch_libraries(image)
  for i = 1, #image.named, 2 do
    local value = image.objects[image.named[i]]
    value = (rawequal(value, getmetatable) or rawequal(value, debug)) and script_string or value
    local member = type(value) == "table" and module_registry.members[value]
    if member and member.module.kind == "builtin" and not member.parent and value ~= package then
      get_log().libraries[value] = true
    end
  end
end

--- This process's member at `path`, if `claimant` may adopt it. One decoding in each partition may
--- adopt a module's members, since another may have a different snapshot of them.
---@param path (string|number|boolean)[]
---@param kind "table"|"function"
---@param claimant any
---@param version? integer The version of the driver's member.
---@return table|function|nil
function module_overlay.claim(path, kind, claimant, version)
  local value, claims = module_registry.resolve_path(path), get_log().claims
  local module = module_registry.get_load_state(value) and module_registry.members[value].module
  if
    module
    and module_registry.is_user_module(module)
    and module_registry.by_name[module.name] == module
    and type(value) == kind
    and (claims[module] or claimant) == claimant
    and not claims[value]
  then
    claims[module], claims[value] = claimant, version or true
    return value
  elseif module and version and claims[value] and claims[value] ~= version then
    if
      claims[value] ~= true
      and claims[module] ~= claimant
      and module_registry.has_ffi_methods(module)
    then
      core.raise_input_error(
        "module '%s' changed between two transformations of one stage, but the methods of its FFI "
          .. "types can see only one state; change it before the first transformation",
        module.name
      )
    end
  end
end

--- Whether two parsed prototypes, or parts of them, are equal. Their dumps need not be, since the
--- order of a table template's keys differs between processes.
---@param a any
---@param b any
---@return boolean
local function is_same_code(a, b)
  if type(a) ~= "table" or type(b) ~= "table" then
    return type(a) == type(b) and (type(a) == "cdata" and a == b or object_state.is_identical(a, b))
  end
  for key in next, object_state.get_changed_keys(a, b) do
    local is_dump = key == "dump" and a.code and a.upvalues
    if not (is_dump or rawequal(a[key], a) or is_same_code(a[key], b[key])) then
      return false
    end
  end
  return true
end

--- By function, the latest dump that `has_code` accepted.
---@type table<function, string>
local accepted_dumps = setmetatable({}, { __mode = "k" })

--- Whether `f` is the function that has the bytecode `dump` in the driver.
---@param f function
---@param dump string
---@return boolean
function module_overlay.has_code(f, dump)
  if accepted_dumps[f] ~= dump then
    if
      not is_same_code(bytecode.get_prototype(f), bytecode.get_prototype(assert(loadstring(dump))))
    then
      return false
    end
    accepted_dumps[f] = dump
  end
  return true
end

--- Sets an upvalue of a module's function. Returns true if that changed it.
---@param f function
---@param index integer
---@param value any
---@return boolean
local function assign_upvalue(f, index, value)
  if object_state.is_identical(select(2, debug.getupvalue(f, index)), value) then
    return false
  end
  debug.setupvalue(f, index, value)
  if not assert(bytecode.get_prototype(f)).assigned_upvalues[index] then
    jit.flush() -- a trace may have the old value as a constant
  end
  return true
end
module_overlay.set_upvalue = assign_upvalue

---@param target table An adopted table.
---@param contents table Its state in the driver.
function module_overlay.set_contents(target, contents)
  object_state.assign(target, contents)
  local tree = data_trees.find(target)
  if tree then
    get_log().overlaid_trees[tree], tree.is_intact = true, false
  end
end

--- By adopted function of the running partition, its version in the driver. The decoder adds them.
---@return table<function, integer>
function module_overlay.get_adopted_functions()
  return get_log().functions
end

---@param is_metamethod boolean Whether `key` is in the string metatable, or else in `string`.
---@param key string
---@param value any
function module_overlay.override_string(is_metamethod, key, value)
  local target = is_metamethod and getmetatable("") or script_string
  table.insert(
    get_log().string_overrides,
    { target = target, key = key, value = rawget(target, key) }
  )
  rawset(target, key, value)
end

--- The modules with caches or data trees that only this worker has loaded, if the partition may
--- have required one.
---@return sinter.Module[]
function module_overlay.list_local_modules()
  local modules = {}
  for name, module in pairs(log and log.module_count and module_registry.by_name or {}) do
    local is_local = module_registry.is_user_module(module) and not is_loaded_in_driver[name]
    if is_local and (next(memoization.get_caches(module)) or data_trees.get_all(module)[1]) then
      modules[#modules + 1] = module
    end
  end
  return modules
end

---@param module sinter.Module
---@param partition_log sinter.OverlayLog
---@param may_be_mutated? fun(tree: sinter.DataTree): boolean
local function restore_module(module, partition_log, may_be_mutated)
  for _, tree in ipairs(data_trees.get_all(module)) do
    if partition_log.overlaid_trees[tree] or not may_be_mutated or may_be_mutated(tree) then
      table_snapshot.restore(assert(tree.snapshot))
    end
    tree.is_intact = true
  end
  for member, load_state in pairs(data_trees.get_other_states(module)) do
    if type(member) == "table" then
      if not object_state.is_equal(member, load_state) then
        object_state.assign(member, load_state)
      end
    else
      for index = 1, debug.getinfo(member, "u").nups do
        assign_upvalue(member, index, load_state[index])
      end
      setfenv(member, module.environments[member])
    end
  end
end

--- Restores the modules that the partition's plans use, and those that only this worker has loaded,
--- which any `require` may have reached. Those may also have changed any library.
---@param partition_log sinter.OverlayLog
---@param may_be_mutated? fun(tree: sinter.DataTree): boolean
local function restore_modules(partition_log, may_be_mutated)
  for name, module in pairs(module_registry.by_name) do
    if module_registry.is_user_module(module) then
      if partition_log.module_names[name] or not is_loaded_in_driver[name] then
        restore_module(module, partition_log, may_be_mutated)
      end
      for _, library_name in ipairs(is_loaded_in_driver[name] and {} or LIBRARY_NAMES) do
        partition_log.libraries[package.loaded[library_name]] = true
      end
    end
  end
end

--- Undoes the overlays and the changes of the partition that has ended.
---@param may_be_mutated? fun(tree: sinter.DataTree): boolean Without it, every tree is compared.
function module_overlay.restore(may_be_mutated)
  local partition_log = log
  if not partition_log then
    return
  end
  log = nil
  for i = #partition_log.string_overrides, 1, -1 do
    local override = partition_log.string_overrides[i]
    rawset(override.target, override.key, override.value)
  end
  if partition_log.module_count then
    restore_modules(partition_log, may_be_mutated)
  end
  local was_library_changed = false
  for library in pairs(partition_log.libraries) do
    was_library_changed = restore_library(library) or was_library_changed
  end
  if was_library_changed and partition_log.module_count then
    -- A module that a closure required may have made the change, so its loader must run again.
    for i = partition_log.module_count + 1, #module_registry.load_order do
      local module = module_registry.by_name[module_registry.load_order[i]]
      if module.kind == "lua" then
        package.loaded[module.name] = nil
      end
    end
  end
end

jit.off(true, true) -- it runs once for each plan, which never repays a trace

return module_overlay
