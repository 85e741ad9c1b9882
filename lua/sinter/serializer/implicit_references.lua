--- The part of `sinter.serializer.encoder` that captures what a function reaches without a
--- variable: modules through `require`, globals through `loadstring`, and string methods through
--- the string metatable.
local is_plain = require("sinter.serializer.is_plain")
local module_registry = require("sinter.serializer.module_registry")
local object_state = require("sinter.serializer.object_state")
local string_set = require("sinter.util.string_set")

local implicit_references = {}

local script_string = package.loaded.string

local REACHES_GLOBALS = string_set("load loadstring loadfile dofile getfenv")

---@class sinter.ComputedAccesses
---@field has_require? true It uses `require` other than by calling it with a constant.
---@field has_index? true It indexes with a key that is not a constant.

---@type table<sinter.Prototype, sinter.ComputedAccesses>
local accesses_by_prototype = setmetatable({}, { __mode = "k" })

---@param prototype sinter.Prototype
---@param accesses sinter.ComputedAccesses
---@return sinter.ComputedAccesses
local function find_computed_accesses(prototype, accesses)
  local code, objects = prototype.code, prototype.objects
  for pc, instruction in ipairs(code) do
    if instruction.op == "FNEW" then
      find_computed_accesses(objects[instruction.d], accesses)
    elseif instruction.op == "TGETV" then
      accesses.has_index = true
    elseif instruction.op == "GGET" and objects[instruction.d] == "require" then
      local is_constant = code[pc + 1].op == "KSTR" and code[pc + 2].op:find("^CALL")
      accesses.has_require = accesses.has_require or not is_constant or nil
    end
  end
  return accesses
end

---@param prototype sinter.Prototype
---@return sinter.ComputedAccesses
local function get_computed_accesses(prototype)
  local accesses = accesses_by_prototype[prototype] or find_computed_accesses(prototype, {})
  accesses_by_prototype[prototype] = accesses
  return accesses
end

---@param image sinter.Image
local function provide_search_paths(image)
  if not image.search then
    image.search, image.chunks, image.cpaths = { package.path, package.cpath }, {}, {}
    image.loaded, image.load_order = {}, {}
  end
end

--- The globals that the loader of `module` reads and that held plain data, such as `arg`.
---@param module sinter.Module
---@return table<string, any>
local function get_load_globals(module)
  local globals, prototype = {}, module_registry.get_prototype(module)
  for _, name in ipairs(prototype and prototype.read_globals or {}) do
    if is_plain(module.load_globals[name]) then
      globals[name] = module.load_globals[name]
    end
  end
  return globals
end

--- Lets a worker require `module` and its dependencies, even if it has none of their files.
---@param encoder sinter.Encoder
---@param module sinter.Module
function implicit_references.provide_module(encoder, module)
  local image, name = encoder.image, module.name
  provide_search_paths(image)
  if not (image.chunks[name] or image.cpaths[name]) then
    local prototype = module_registry.get_prototype(module)
    image.chunks[name], image.cpaths[name] = prototype and prototype.dump, module.cpath
    for _, other in ipairs(module_registry.get_dependencies(module)) do
      implicit_references.provide_module(encoder, other)
    end
    if module.environments then -- the driver has loaded it
      image.loaded[name] = get_load_globals(module)
      table.insert(image.load_order, name)
    end
  end
end

--- Captures all that `module` reaches, although the task may not use it.
---@param encoder sinter.Encoder
---@param module sinter.Module
---@param referrer_id integer
function implicit_references.capture_module_value(encoder, module, referrer_id)
  if not encoder.ids[module.value] then
    encoder:add_variable(module.value).is_constant = true
    local id = encoder:get_id(module.value, referrer_id, ("require(%q)"):format(module.name))
    encoder.optional[id] = true
  end
end

--- Whether loading `module` in a worker could miss a script's global or a change to a module.
---@param module sinter.Module
---@param visited table<string, true>
---@return boolean
local function depends_on_driver(module, visited)
  if visited[module.name] then
    return false
  end
  visited[module.name] = true
  for member, load_state in pairs(module.load_states) do
    if object_state.find_difference(object_state.copy(member), load_state) then
      return true
    end
  end
  local prototype = module_registry.get_prototype(module)
  for _, name in ipairs(prototype and prototype.read_globals or {}) do
    local value = rawget(_G, name)
    if type(value) ~= "nil" and not module_registry.members[value] and name ~= "sc" then
      return true
    end
  end
  for _, name in ipairs(prototype and prototype.required or {}) do
    local other = module_registry.by_name[name] or module_registry.find(name)
    if other and module_registry.is_user_module(other) and depends_on_driver(other, visited) then
      return true
    end
  end
  return false
end

--- Prepares for a `require(name)` that the function `referrer_id` makes in the task.
---
--- A module that the driver has not loaded, but that depends on its state, is sent as its loader.
--- Each partition runs that, unless it has declarations, which cannot be repeated.
---@param encoder sinter.Encoder
---@param name string
---@param referrer_id integer
---@return sinter.Variable? variable Holds the module's value or loader, if the image carries it.
local function capture_required(encoder, name, referrer_id)
  if encoder.required[name] ~= nil then
    return encoder.required[name] or nil
  end
  encoder.required[name] = false
  local value, path = package.loaded[name], ("require(%q)"):format(name)
  local is_loaded = type(value) ~= "nil"
  local module = module_registry.by_name[name]
  if not is_loaded and not (module and module.kind ~= "lua") then
    module = module_registry.find(name) or module
  end
  if module and module.kind == "engine" then
    return nil
  elseif module and module_registry.is_user_module(module) then
    implicit_references.provide_module(encoder, module)
  end
  if is_loaded then
    encoder:emit("required", name, encoder:get_id(value, referrer_id, path), 0)
  elseif not (module and module.loader) then
    encoder.image.has_overlay = true
    return nil
  elseif
    not module_registry.get_prototype(module).fields.cdef and depends_on_driver(module, {})
  then
    value = module.loader
    local id = encoder:get_id(value, referrer_id, path)
    encoder.optional[id] = true
    encoder:emit("required", name, 0, id)
  else
    encoder.image.has_overlay = true
    for _, other_name in ipairs(module_registry.get_prototype(module).required) do
      capture_required(encoder, other_name, referrer_id)
    end
    return nil
  end
  local variable = encoder:add_variable(value)
  encoder.required[name], variable.is_constant = variable, true
  return variable
end

--- Prepares for a `require` of any user module.
---@param encoder sinter.Encoder
---@param referrer_id integer
local function capture_all_modules(encoder, referrer_id)
  encoder.has_all_modules, encoder.image.has_overlay = true, true
  local first_id = encoder.count + 1
  for name, module in pairs(module_registry.by_name) do
    if module_registry.is_user_module(module) and type(package.loaded[name]) ~= "nil" then
      capture_required(encoder, name, referrer_id)
    end
  end
  for id = first_id, encoder.count do
    encoder.optional[id] = true
  end
end

---@param encoder sinter.Encoder
---@param referrer_id integer
---@param prototype sinter.Prototype
---@param variables sinter.Variable[]
local function capture_modules(encoder, referrer_id, prototype, variables)
  local has_alias, has_global = false, false
  for _, variable in ipairs(variables) do
    has_global = has_global or variable.name == "require"
    has_alias = has_alias or variable.name ~= "require" and rawequal(variable.value, require)
  end
  if has_alias or has_global then
    provide_search_paths(encoder.image)
    for _, name in ipairs(prototype.required) do
      variables[#variables + 1] = capture_required(encoder, name, referrer_id)
    end
    if
      not encoder.has_all_modules and (has_alias or get_computed_accesses(prototype).has_require)
    then
      capture_all_modules(encoder, referrer_id)
    end
  end
end

---@param encoder sinter.Encoder
---@param referrer_id integer
---@param target table `string` or the string metatable.
---@param key any
local function capture_string_override(encoder, referrer_id, target, key)
  if type(key) == "string" then
    local value, is_metamethod = rawget(target, key), target ~= script_string
    local id = encoder:get_id(
      value,
      referrer_id,
      (is_metamethod and 'getmetatable("").' or "string.") .. key
    )
    encoder:add_variable(value).is_constant, encoder.optional[id] = true, true
    encoder:emit("string_overrides", is_metamethod, key, id)
  end
end

--- Captures the changes to the string metatable, and those to `string` that the function may index.
---@param encoder sinter.Encoder
---@param referrer_id integer
---@param prototype sinter.Prototype
local function capture_string_overrides(encoder, referrer_id, prototype)
  if not encoder.string_changes then
    encoder.string_changes = object_state.get_changed_keys(
      script_string,
      module_registry.get_load_state(script_string) or {}
    )
    local metatable = debug.getmetatable("")
    for key in
      next,
      object_state.get_changed_keys(metatable, module_registry.string_metatable_state)
    do
      capture_string_override(encoder, referrer_id, metatable, key)
    end
  end
  for key in next, encoder.string_changes do
    if prototype.fields[key] or get_computed_accesses(prototype).has_index then
      encoder.string_changes[key] = nil
      capture_string_override(encoder, referrer_id, script_string, key)
    end
  end
end

--- Captures every global if the function can load code or read its environment.
---@param encoder sinter.Encoder
---@param referrer_id integer
---@param variables sinter.Variable[]
local function capture_dynamic_globals(encoder, referrer_id, variables)
  for _, variable in ipairs(variables) do
    local member = module_registry.members[variable.value]
    if member and member.module.name == "_G" and REACHES_GLOBALS[member.key] then
      encoder:capture_optional(_G, referrer_id, "_G", variables)
      return
    end
  end
end

--- Captures the implicit references of the user's function number `id`.
---@param encoder sinter.Encoder
---@param id integer
---@param prototype sinter.Prototype
---@param variables sinter.Variable[] The function's. Receives one for each module that it requires.
function implicit_references.capture_references(encoder, id, prototype, variables)
  capture_modules(encoder, id, prototype, variables)
  capture_dynamic_globals(encoder, id, variables)
  capture_string_overrides(encoder, id, prototype)
end

jit.off(true, true) -- it runs once for each closure, which never repays a trace

return implicit_references
