--- Creates values from an image of `sinter.serializer.encoder`. Each object is one of:
---
--- - shared: another plan of the partition has decoded the same version of it;
--- - adopted: the worker's own member of a module, which gets the image's contents;
--- - new.
local buffer = require("string.buffer")
local bytecode = require("sinter.bytecode")
local core = require("sinter.util.core")
local data_trees = require("sinter.serializer.data_trees")
local module_registry = require("sinter.serializer.module_registry")
local module_overlay = require("sinter.serializer.module_overlay")
local repair_templates = require("sinter.bytecode.table_templates")
local string_set = require("sinter.util.string_set")
local object_state = require("sinter.serializer.object_state")

local decoder = {}

--- The objects that a `__serialize` protocol restored, which belong to the engine, not to the
--- closure.
---@type table<any, true>
decoder.restored = setmetatable({}, { __mode = "k" })

--- For each environment made here, the globals that its functions assign; true if any may be.
---@type table<table, table<string, true>|true>
decoder.assigned_globals = setmetatable({}, { __mode = "k" })

--- Serialised globals are stored in the environment itself, where traces read them as fast as in
--- `_G`. This metatable provides the globals that a module defines while the task runs.
local ENVIRONMENT = { __index = _G }

local NONE = {}

local IS_LOADER = string_set("load loadstring loadfile dofile")

--- The state of one decoding.
---@class sinter.Decoding
---@field image sinter.Image
---@field objects any[]
---@field sharing? sinter.PlanSharing Nil outside a task.
---@field globals? sinter.SharedGlobals
---@field is_shared table<integer, true> By id.
---@field adopted table<integer, any> By id. For a table, the image's contents for it.

---@param path (string|number|boolean)[]
---@return any
local function get_member(path)
  local name = path[1] --[[@as string]]
  module_overlay.require_module(name)
  local value = module_registry.resolve_path(path)
  if type(value) == "nil" then
    local message = "the function uses a C function, userdata or FFI data from module '%s', "
      .. "which the module does not create when a worker loads it"
    core.raise_input_error(message, name)
  end
  return value
end

local PLACEHOLDER_EVENTS =
  string_set([[__index __newindex __call __len __concat __tostring __lt __le
  __add __sub __mul __div __mod __pow __unm]])

--- Returns a placeholder for a value that could not be serialised. Any use of it raises `message`.
---@param is_function boolean
---@param message string
---@return function|userdata
local function create_placeholder(is_function, message)
  local function raise_error()
    core.raise_input_error("%s", message)
  end
  if is_function then
    return raise_error
  end
  local placeholder = newproxy(true)
  for event in pairs(PLACEHOLDER_EVENTS) do
    getmetatable(placeholder)[event] = raise_error
  end
  return placeholder
end

--- Returns a `require` that prefers the module values and loaders in `image`.
---@param image sinter.Image
---@return function
local function create_require(image)
  local list, objects, loaded = image.required or NONE, image.objects, {}
  return function(name)
    for i = 1, #list, 3 do
      if list[i] == name and list[i + 1] ~= 0 then
        return objects[list[i + 1]]
      elseif list[i] == name then
        loaded[name] = loaded[name] or objects[list[i + 2]](name) or true
        return loaded[name]
      end
    end
    return require(name)
  end
end

--- Returns a version of the stock function `name` for which the globals are those of `image`.
---@param image sinter.Image
---@param name string
---@return function
local function create_loader(image, name)
  local stock_loader, objects = _G[name == "dofile" and "loadfile" or name], image.objects
  local function load_chunk(...)
    local chunk, message = stock_loader(...)
    if chunk and getfenv(chunk) == _G then
      setfenv(chunk, objects[image.globals])
    end
    return chunk, message
  end
  return name == "dofile" and function(path)
    return assert(load_chunk(path))()
  end or load_chunk
end

---@param image sinter.Image
local function resolve_external_objects(image)
  local objects = image.objects
  local list = image.named or NONE
  for i = 1, #list, 2 do
    local value = get_member(list[i + 1])
    local is_require = rawequal(value, require) and image.required
    local module_name, key = unpack(list[i + 1])
    local is_loader = image.globals and module_name == "_G" and IS_LOADER[key]
    objects[list[i]] = is_require and create_require(image)
      or is_loader and create_loader(image, key)
      or value
    if is_loader then -- the analyses must take it for the stock function
      module_registry.members[objects[list[i]]] = module_registry.members[value]
    end
  end
  list = image.placeholders or NONE
  for i = 1, #list, 3 do
    objects[list[i]] = create_placeholder(list[i + 1], list[i + 2])
  end
  list = image.restored or NONE
  for i = 1, #list, 3 do
    local object = get_member(list[i + 1])(decoder.decode(list[i + 2]))
    objects[list[i]], decoder.restored[object] = object, true
  end
end

--- Replaces the objects that are shared or adopted.
---@param decoding sinter.Decoding
---@param sharing sinter.PlanSharing
local function find_existing_objects(decoding, sharing)
  local objects, is_shared = decoding.objects, decoding.is_shared
  for id in next, sharing.object_versions do
    local object = sharing:get(id)
    if object then
      objects[id], is_shared[id] = object, true
    end
  end
  local list = decoding.image.module_paths or NONE
  for i = 1, #list, 2 do
    local id = list[i]
    local member = not is_shared[id]
      and module_overlay.claim(
        list[i + 1],
        objects[id] and "table" or "function",
        decoding,
        sharing:get_version(id)
      )
    if member then
      decoding.adopted[id], objects[id] = objects[id] or true, member
    end
  end
end

--- Sets each data tree that is not shared to the worker's own, or else to a copy.
---@param decoding sinter.Decoding
local function find_data_trees(decoding)
  local objects, list = decoding.objects, decoding.image.data_trees or NONE
  for i = 1, #list, 3 do
    if not decoding.is_shared[list[i]] then
      local local_tree = decoding.sharing and module_overlay.claim(list[i + 1], "table", decoding)
      objects[list[i]] = data_trees.matches(local_tree, list[i + 2]) and local_tree
        or buffer.decode(list[i + 2])
    end
  end
  list = decoding.image.subtrees or NONE
  for i = 1, #list, 3 do
    local subtree = objects[list[i + 1]]
    for _, key in ipairs(list[i + 2]) do
      subtree = subtree[key]
    end
    objects[list[i]] = decoding.is_shared[list[i]] and objects[list[i]] or subtree
  end
end

--- Clears the immutable flag of the upvalues that another plan of the stage assigns.
---@param f function
---@param indexes table<integer, true>
---@return function
local function mark_mutable(f, indexes)
  local prototype = assert(bytecode.get_prototype(f))
  return assert(loadstring(bytecode.dump(prototype, function(i)
    return prototype.upvalues[i].immutable and not indexes[i]
  end)))
end

--- By function id, the indexes of the upvalues that are shared between plans.
---@param decoding sinter.Decoding
---@return table<integer, table<integer, true>>
local function get_shared_upvalues(decoding)
  local versions = decoding.sharing and decoding.sharing.variable_versions or NONE
  local list, indexes = next(versions) and decoding.image.upvalues or NONE, {}
  for i = 1, #list, 4 do
    if versions[list[i + 2]] then
      indexes[list[i]] = indexes[list[i]] or {}
      indexes[list[i]][list[i + 1]] = true
    end
  end
  return indexes
end

--- Whether the plan's global number `id` is the one that `globals` has under `name`, or can be.
---@param decoding sinter.Decoding Must have `globals`.
---@param id integer
---@param name string
---@return boolean
local function is_same_global(decoding, id, name)
  local version = decoding.globals.versions[name]
  return not version or version == decoding.sharing.header.variables[id]
end

--- If a plan of the stage holds `_G`, the plans use one table for it. One that has another snapshot
--- of some global keeps its own environment, which forwards the other globals to that table.
---@param decoding sinter.Decoding
local function create_environments(decoding)
  local image, objects = decoding.image, decoding.objects
  local globals, list = decoding.globals, image.global_variables or NONE
  local has_conflict = false
  for i = 1, globals and #list or 0, 4 do
    has_conflict = has_conflict
      or list[i + 1] == image.global_environment
        and not is_same_global(decoding, list[i], list[i + 2])
  end
  list = image.environments or NONE
  for i = 1, #list, 2 do
    local is_global = globals and list[i] == image.global_environment
    if globals and is_global and not has_conflict then
      objects[list[i]] = globals.environment
    end
    if not debug.getmetatable(objects[list[i]]) then
      setmetatable(objects[list[i]], ENVIRONMENT)
    end
    decoder.assigned_globals[objects[list[i]]] = is_global or list[i + 1]
  end
  if image.globals then
    objects[image.globals] = objects[image.global_environment]
  end
end

---@param decoding sinter.Decoding
local function create_functions(decoding)
  local image, objects = decoding.image, decoding.objects
  local shared_upvalues = get_shared_upvalues(decoding)
  local list = image.functions or NONE
  for i = 1, #list, 3 do
    local id = list[i]
    if not decoding.is_shared[id] then
      local f, original_dump = objects[id], (image.original_dumps or NONE)[id] or list[i + 1]
      if not (decoding.adopted[id] and module_overlay.has_code(f, original_dump)) then
        f, decoding.adopted[id] = assert(loadstring(list[i + 1])), nil
        f = shared_upvalues[id] and mark_mutable(f, shared_upvalues[id]) or f
        repair_templates(f, assert(bytecode.get_prototype(f)))
      end
      local environment = objects[list[i + 2]]
      objects[id] = setfenv(f, environment)
      decoder.assigned_globals[environment] = decoder.assigned_globals[environment] or true
    end
  end
end

--- Sets each upvalue, and joins the functions that have the same one. An existing variable comes
--- first: one that another plan shares, or else that of an adopted function.
---@param decoding sinter.Decoding
local function link_upvalues(decoding)
  local list, objects, sharing = decoding.image.upvalues or NONE, decoding.objects, decoding.sharing
  local holders = {}
  for i = 1, #list, 4 do
    local id, index, variable = list[i], list[i + 1], list[i + 2]
    if not holders[variable] then
      holders[variable] = sharing and sharing.variable_versions[variable] and sharing:get(variable)
      if not holders[variable] and decoding.adopted[id] then
        holders[variable] = { objects[id], index }
        module_overlay.set_upvalue(objects[id], index, objects[list[i + 3]])
      end
    end
  end
  for i = 1, #list, 4 do
    local id, index, variable = list[i], list[i + 1], list[i + 2]
    local holder = holders[variable]
    if not decoding.is_shared[id] then
      if holder then
        debug.upvaluejoin(objects[id], index, holder[1], holder[2])
      else
        holder = { objects[id], index }
        holders[variable] = holder
        debug.setupvalue(objects[id], index, objects[list[i + 3]])
      end
    end
    if holder and sharing and sharing.variable_versions[variable] then
      sharing:set(variable, holder)
    end
  end
end

--- The value of a function's global, and a key that is equal exactly for the same variable.
---@param environment table
---@param name string
---@return any value, any variable
function decoder.get_global(environment, name)
  local box = (rawget(debug.getmetatable(environment) or NONE, "__boxes") or NONE)[name]
  if box then
    return box[1], box
  end
  return rawget(environment, name), ("%p %s"):format(environment, name)
end

--- Redirects the globals named in `boxes` to element 1 of their box, which is not in `environment`.
---@param environment table
---@param boxes table<string, any[]>
---@param parent? table Holds the other globals that `environment` lacks.
local function redirect_globals(environment, boxes, parent)
  setmetatable(environment, {
    __boxes = boxes,
    __index = function(_, name)
      if boxes[name] then
        return boxes[name][1]
      end
      return (parent or _G)[name]
    end,
    __newindex = function(_, name, value)
      if boxes[name] then
        boxes[name][1] = value
      elseif parent then
        parent[name] = value
      else
        rawset(environment, name, value)
      end
    end,
  })
end

--- A global gets a box if plans share it, or if it is nil in the driver but not in this process.
---@param decoding sinter.Decoding
local function link_globals(decoding)
  local list, objects = decoding.image.global_variables or NONE, decoding.objects
  local sharing, boxes = decoding.sharing, {}
  local globals = decoding.globals
  for i = 1, #list, 4 do
    local id, environment, name, value_id = list[i], objects[list[i + 1]], list[i + 2], list[i + 3]
    local is_global = globals and list[i + 1] == decoding.image.global_environment
    local is_removed = value_id == 0 and sharing and module_overlay.is_driver_defined(name)
    local box
    if is_global and is_same_global(decoding, id, name) then
      ---@cast globals -nil
      ---@cast sharing -nil
      environment = globals.environment
      if not globals.versions[name] then
        globals.versions[name], box = sharing.header.variables[id], is_removed and {} or nil
        if value_id ~= 0 then
          rawset(environment, name, objects[value_id])
        end
      end
    elseif sharing and sharing.variable_versions[id] then
      box = sharing:get(id) or { objects[value_id] }
      sharing:set(id, box)
    elseif is_removed or is_global then
      box = { objects[value_id] }
    else
      rawset(environment, name, objects[value_id])
    end
    if box then
      boxes[environment] = boxes[environment]
        or rawget(debug.getmetatable(environment) or NONE, "__boxes")
        or {}
      boxes[environment][name] = box
    end
  end
  local own_globals = objects[decoding.image.global_environment or 0]
  local parent = globals and globals.environment
  for environment, boxes_by_name in next, boxes do
    local is_child = environment == own_globals and environment ~= parent
    redirect_globals(environment, boxes_by_name, is_child and parent or nil)
  end
end

---@param decoding sinter.Decoding
local function link_tables(decoding)
  local image, objects, adopted = decoding.image, decoding.objects, decoding.adopted
  local is_shared = decoding.is_shared
  local list = image.links or NONE
  for i = 1, #list, 3 do
    if not is_shared[list[i]] then
      (adopted[list[i]] or objects[list[i]])[list[i + 1]] = objects[list[i + 2]]
    end
  end
  list = image.keyed_links or NONE
  for i = 1, #list, 3 do
    if not is_shared[list[i]] then
      (adopted[list[i]] or objects[list[i]])[objects[list[i + 1]]] = objects[list[i + 2]]
    end
  end
  list = image.metatables or NONE
  for i = 1, #list, 2 do
    if adopted[list[i]] then
      adopted[list[i]][object_state.METATABLE] = objects[list[i + 1]]
    elseif not is_shared[list[i]] then
      setmetatable(objects[list[i]], objects[list[i + 1]])
    end
  end
end

--- Applies the image to the worker's modules and libraries, and offers its objects to other plans.
---@param decoding sinter.Decoding
---@param sharing sinter.PlanSharing
local function publish_objects(decoding, sharing)
  local objects = decoding.objects
  for id, contents in next, decoding.adopted do
    if type(contents) == "table" then
      module_overlay.set_contents(objects[id], contents)
    else
      module_overlay.get_adopted_functions()[objects[id]] = sharing:get_version(id)
    end
  end
  local list = decoding.image.string_overrides or NONE
  for i = 1, #list, 3 do
    module_overlay.override_string(list[i], list[i + 1], objects[list[i + 2]])
  end
  for id in next, sharing.object_versions do
    if not decoding.is_shared[id] then
      sharing:set(id, objects[id])
    end
  end
end

---@param image sinter.Image
---@param sharing? sinter.PlanSharing
---@return any
local function link_objects(image, sharing)
  local decoding =
    { image = image, objects = image.objects, sharing = sharing, is_shared = {}, adopted = {} }
  if sharing then
    decoding.globals = image.global_environment and sharing:get_globals()
    find_existing_objects(decoding, sharing)
  end
  find_data_trees(decoding)
  create_environments(decoding)
  create_functions(decoding)
  link_upvalues(decoding)
  link_globals(decoding)
  link_tables(decoding)
  if sharing then
    publish_objects(decoding, sharing)
  end
  return image.objects[1]
end

--- Decodes `image`, and takes ownership of its tables. Without `sharing`, every table and function
--- is new.
---@param image sinter.Image
---@param sharing? sinter.PlanSharing
---@return any
function decoder.decode(image, sharing)
  if image.search then
    module_overlay.install_modules(image)
  end
  resolve_external_objects(image)
  if sharing and image.named then
    module_overlay.watch_libraries(image)
  end
  return link_objects(image, sharing)
end

--- Whether `decode` would leave this process's modules, search paths and string methods unchanged.
---@param image sinter.Image
---@return boolean
function decoder.is_self_contained(image)
  local list = image.restored or NONE
  for i = 1, #list, 3 do
    if not decoder.is_self_contained(list[i + 2]) then
      return false
    end
  end
  return not (image.search or image.string_overrides)
end

--- Like `decode`, but loads, calls and changes nothing. A value that needs that becomes an empty
--- table.
---@param image sinter.Image
---@return any
function decoder.decode_for_inspection(image)
  local list = image.named or NONE
  for i = 1, #list, 2 do
    image.objects[list[i]] = module_registry.resolve_path(list[i + 1]) or {}
  end
  list = image.restored or NONE
  for i = 1, #list, 3 do
    image.objects[list[i]] = {}
  end
  return link_objects(image)
end

jit.off(true, true) -- it runs once for each plan, which never repays a trace

return decoder
