--- Converts a graph of values to an image: a tree of plain tables that `string.buffer` can encode.
--- Every table, function, environment and upvalue gets an id, and references become links between
--- ids. The traversal is breadth-first, so a long chain needs no deep stack.
local bytecode = require("sinter.bytecode")
local core = require("sinter.util.core")
local data_trees = require("sinter.serializer.data_trees")
local ffi = require("ffi")
local implicit_references = require("sinter.serializer.implicit_references")
local is_plain = require("sinter.serializer.is_plain")
local memoization = require("sinter.serializer.memoization")
local module_registry = require("sinter.serializer.module_registry")
local new_table = require("table.new")
local variable_paths = require("sinter.serializer.variable_paths")
local peel_loops = require("sinter.bytecode.loop_peeling")
local object_state = require("sinter.serializer.object_state")

local IS_PEELING_ENABLED = require("sinter.util.core").C.switch_is_on("peeling")

local members, get_metatable = module_registry.members, debug.getmetatable
local int64, uint64 = ffi.typeof("int64_t"), ffi.typeof("uint64_t")

--- The lists other than `objects` are flat runs of the tuples shown, and absent when empty.
---@class sinter.Image
---@field objects any[] Scalars, tables with their scalar entries, and false for the rest.
---@field named? any[] id, path in a module: the value is not copied
---@field module_paths? any[] id, path in a user module: the value is copied
---@field has_overlay? true It uses a module that has resources, caches or data trees, or one
--- that only a worker loads. Without these, no task can tell a member from its copy.
---@field has_retained_state? true It reaches a cache, or a module that has data trees.
---@field data_trees? any[] id, path in a user module, encoded contents
---@field subtrees? any[] id, data tree, the keys that lead from its root to the table
---@field restored? any[] id, path of the restoring function, image of its argument
---@field environments? any[] id, the set of globals that are assigned, or true if any may be
---@field global_variables? any[] id, environment, name, value or 0 for nil
---@field global_environment? integer The id of the environment that stands for `_G`.
---@field globals? integer The id of `_G` as a value.
---@field functions? any[] id, dump, environment
---@field original_dumps? table<integer, string> By id, for the functions of user modules.
---@field upvalues? any[] function, index, id of the variable, value or 0 for nil
---@field links? any[] table, scalar key, value
---@field keyed_links? any[] table, key, value
---@field metatables? any[] table, metatable
---@field string_overrides? any[] whether of the string metatable or of `string`, key, value or 0
---@field required? any[] module name, the value that `require` returns or 0, or else its loader
---@field placeholders? any[] id, whether it is a function, the error that its use raises
---@field loaded? table<string, table> The globals that each module read when the driver loaded it.
---@field load_order? string[] The keys of `loaded`, each after its dependencies.
---@field chunks? table<string, string> The bytecode of Lua modules.
---@field cpaths? table<string, string> Where to find C modules.
---@field search? string[] `package.path` and `package.cpath`

--- An upvalue or a global.
---@class sinter.Variable
---@field id integer
---@field value any
---@field is_assigned boolean Whether a function in the image assigns it.
---@field value_id? integer
---@field owner? function A function that has the upvalue.
---@field index? integer Its index in `owner`.
---@field is_constant? boolean The compiler proved that no function assigns it.
---@field environment? table Only for a global.
---@field name? string Only for a global.

---@class sinter.Encoder: sinter.ParentLinks
---@field image sinter.Image
---@field count integer
---@field ids table<any, integer>
---@field closures table[] The visited functions. They are dumped once all assignments are known.
---@field cells table<userdata, sinter.Variable> By upvalue identity.
---@field scopes table<table, table> By environment.
---@field variables sinter.Variable[]
---@field contents table<integer, any> By id, what `sinter.serializer.snapshot_versions` compares: a
--- table's entries, a function's variables, or a restored object's image.
---@field required table<string, sinter.Variable|false> By module name.
---@field string_changes? table<any, boolean> The changed keys of `string` not yet captured.
---@field optional table<integer, true> The ids of the modules that the task may not need.
---@field unchanged_trees table<sinter.DataTree, boolean>
---@field has_all_modules? boolean
---@field handles any[]
---@field outer? sinter.Encoder For a `__serialize` argument, the encoder of its object.
---@field outer_id? integer The id of that object in `outer`.
local Encoder = {}
Encoder.__index = Encoder

local IS_SCALAR = { number = true, string = true, boolean = true }

local encode

--- The preallocated size of the image's lists. Growing a table costs more than filling it.
local INITIAL_CAPACITY = 12

local REJECTION_REASONS = {
  thread = "it is a coroutine. Create it inside the function",
  ["function"] = "it is a C function that belongs to no module. Create it inside the function",
  userdata = "it is a userdata. Create it inside the function, or in a module",
  cdata = "it is FFI data. Create it inside the function, or in a module",
  file = "it is an open file. Open it inside the function, as in mapPartitions",
}

--- Appends a tuple to one of the image's lists.
---@param list_name string
function Encoder:emit(list_name, first, second, third, fourth)
  local list = self.image[list_name]
  if not list then
    list = new_table(INITIAL_CAPACITY, 0)
    self.image[list_name] = list
  end
  local size = #list
  list[size + 1], list[size + 2], list[size + 3], list[size + 4] = first, second, third, fourth
end

--- The error message for the value `id`, which cannot be serialised.
---@param id integer
---@param reason string
---@return string
function Encoder:describe_rejection(id, reason)
  local path, location = variable_paths.describe(self, self.parents[id], self.keys[id])
  if not location and self.outer then
    return self.outer:describe_rejection(self.outer_id, reason)
  elseif location then
    local message = "the function at %s uses '%s', which cannot go to a task: %s"
    return message:format(location, path, reason)
  end
  return ("%s cannot go to a task: %s"):format(
    path == "" and "the value" or "'" .. path .. "'",
    reason
  )
end

--- Whether the value `id` was reached through a module's function or through a library. The
--- task may well never call that function: a module can have some that are only for the driver.
---@param id integer
---@return boolean
function Encoder:is_optional(id)
  while id > 0 and not self.optional[id] do
    id = self.parents[id]
    local member = members[self.values[id] or false]
    if member and (type(self.values[id]) == "function" or member.module.kind == "builtin") then
      return true
    end
  end
  return id > 0
end

--- Raises the error for the value `id`, or defers it to the value's first use in a task.
---@param id integer
---@param reason string
function Encoder:reject(id, reason)
  local message = self:describe_rejection(id, reason)
  if not self:is_optional(id) then
    core.raise_input_error("%s", message)
  end
  self:emit("placeholders", id, type(self.values[id]) == "function", message)
end

--- Allocates the next id. `value` is visited later, unless it is nil.
---@param object any The entry for `image.objects`.
---@return integer
function Encoder:add(object, value, parent, key)
  local id = self.count + 1
  self.count, self.image.objects[id] = id, object
  self.values[id], self.parents[id], self.keys[id] = value, parent, key
  return id
end

--- Returns the id of `value`, which was found at `key` of the value with id `parent`; 0 for nil.
---@param parent integer
---@return integer
function Encoder:get_id(value, parent, key)
  local kind = type(value)
  if kind == "nil" then
    return 0
  elseif IS_SCALAR[kind] then
    return self:add(value, nil, parent, key)
  end
  local id = self.ids[value]
  if not id then
    id = self:add(false, value, parent, key)
    self.ids[value] = id
  end
  return id
end

---@param source table
---@return boolean
local function is_flat(source)
  for key, value in next, source do
    if not (IS_SCALAR[type(value)] and IS_SCALAR[type(key)]) then
      return false
    end
  end
  return true
end

---@param id integer
---@param source table
---@return table scalars
function Encoder:link_entries(id, source)
  local scalars = {}
  for key, value in next, source do
    if not IS_SCALAR[type(key)] then
      self:emit(
        "keyed_links",
        id,
        self:get_id(key, id, variable_paths.KEY),
        self:get_id(value, id, key)
      )
    elseif IS_SCALAR[type(value)] then
      scalars[key] = value
    else
      scalars[key] = false -- reserves the slot, so that a list is decoded as an array
      self:emit("links", id, key, self:get_id(value, id, key))
    end
  end
  return scalars
end

---@param id integer
---@param source table
function Encoder:visit_table(id, source)
  local fields = members[source]
      and memoization.omit_field_caches(source, memoization.holds_resource)
    or source
  self.image.objects[id] = is_flat(fields) and fields or self:link_entries(id, fields)
  self.contents[id] = source
  local metatable = get_metatable(source)
  if metatable then
    self:emit("metatables", id, self:get_id(metatable, id, variable_paths.METATABLE))
  end
end

--- Returns the image's record of `environment`, which has only the globals that its functions use.
---@param environment table
---@return {id: integer, captured: table<string, sinter.Variable>, assigned: table|true}
function Encoder:get_scope(environment)
  local scope = self.scopes[environment]
  if not scope then
    scope = { id = self:add({}, nil, 0, false), captured = {}, assigned = {} }
    self.scopes[environment] = scope
  end
  return scope
end

local function index(container, key)
  return container[key]
end

---@param value any
---@return sinter.Variable
function Encoder:add_variable(value)
  local variable = { id = self:add(false, nil, 0, false), value = value, is_assigned = false }
  self.variables[#self.variables + 1] = variable
  return variable
end

---@param environment table
---@param name string
---@param referrer_id integer
---@return sinter.Variable
function Encoder:capture_global(environment, name, referrer_id)
  local scope = self:get_scope(environment)
  local variable = scope.captured[name]
  if not variable then
    local is_declared, value = pcall(index, environment, name) -- a strict environment raises
    if not is_declared then
      value = nil
    end
    variable = self:add_variable(value)
    scope.captured[name], variable.environment, variable.name = variable, environment, name
    self:emit(
      "global_variables",
      variable.id,
      scope.id,
      name,
      self:get_id(value, referrer_id, name)
    )
  end
  return variable
end

---@param value any
---@return function|string|nil
local function get_serialize_field(value)
  local metatable = get_metatable(value)
  return metatable and rawget(metatable, "__serialize")
end

--- A closure that holds `_G` may read any global, so this captures all but the driver-only globals.
---@param id integer
function Encoder:visit_globals(id)
  local scope = self:get_scope(_G)
  scope.assigned = true
  self.image.globals = id
  for name, value in next, _G do
    local kind = type(value)
    local is_serializable = IS_SCALAR[kind]
      or kind == "function"
      or kind == "table"
      or get_serialize_field(value)
    if
      type(name) == "string"
      and is_serializable
      and type(get_serialize_field(value)) ~= "string"
    then
      self:capture_global(_G, name, id)
    end
  end
end

---@param id integer
---@param f function
---@param prototype sinter.Prototype
---@return sinter.Variable[]
function Encoder:capture_upvalues(id, f, prototype)
  local variables = {}
  for i, upvalue in ipairs(prototype.upvalues) do
    local identity = debug.upvalueid(f, i)
    local cell = self.cells[identity]
    if not cell then
      local name, value = memoization.get_serialized_upvalue(f, i)
      cell = self:add_variable(value)
      cell.owner, cell.index, cell.value_id = f, i, self:get_id(value, id, name)
      self.cells[identity] = cell
    end
    self:emit("upvalues", id, i, cell.id, cell.value_id)
    cell.is_assigned = cell.is_assigned or prototype.assigned_upvalues[i] or false
    cell.is_constant = cell.is_constant or upvalue.immutable
    variables[i] = cell
  end
  return variables
end

--- Whether `f` has globals in a table from `setfenv` or `module`, which other code can also index.
--- One that inherits, as from `_G`, would capture all that it inherits. So it stands only for the
--- globals that are named, unless it is a module or the plan also refers to it.
---@param f function
---@param prototype sinter.Prototype
---@return boolean
function Encoder:has_custom_environment(f, prototype)
  local environment = getfenv(f)
  if environment == _G or module_registry.is_engine_function(f) then
    return false
  end
  local inherits = rawget(get_metatable(environment) or {}, "__index") ~= nil
  local has_globals = prototype.read_globals[1] or next(prototype.assigned_globals)
  return has_globals ~= nil
    and (not inherits or self.ids[environment] ~= nil or members[environment] ~= nil)
end

--- Captures the globals that the function `id` names. Returns the id of its environment.
---@param id integer
---@param environment table
---@param prototype sinter.Prototype
---@param variables sinter.Variable[] Receives the globals.
---@return integer
function Encoder:capture_globals(id, environment, prototype, variables)
  local scope = self:get_scope(environment)
  for _, name in ipairs(prototype.read_globals) do
    variables[#variables + 1] = self:capture_global(environment, name, id)
  end
  for name in pairs(prototype.assigned_globals) do
    local variable = self:capture_global(environment, name, id)
    variables[#variables + 1], variable.is_assigned = variable, true
    if scope.assigned ~= true then
      scope.assigned[name] = true
    end
  end
  return scope.id
end

--- Captures a table that the function `id` reaches without a variable, and may use little of.
---@param value table
---@param id integer
---@param name string For error messages.
---@param variables sinter.Variable[] Receives a constant that holds `value`.
---@return integer value_id
function Encoder:capture_optional(value, id, name, variables)
  local is_new, variable = not self.ids[value], self:add_variable(value)
  local value_id = self:get_id(value, id, name)
  variables[#variables + 1], variable.is_constant = variable, true
  self.optional[value_id] = is_new or self.optional[value_id]
  return value_id
end

---@param id integer
---@param f function
function Encoder:visit_function(id, f)
  local prototype = bytecode.get_prototype(f)
  if not prototype then
    return self:reject(id, REJECTION_REASONS["function"])
  end
  local environment = getfenv(f)
  local variables = self:capture_upvalues(id, f, prototype)
  local environment_id = self:capture_globals(id, environment, prototype, variables)
  if self:has_custom_environment(f, prototype) then
    environment_id = self:capture_optional(environment, id, "getfenv()", variables)
  end
  if not module_registry.is_engine_function(f) then
    implicit_references.capture_references(self, id, prototype, variables)
  end
  self.contents[id] = variables
  table.insert(
    self.closures,
    { id = id, prototype = prototype, cells = variables, environment_id = environment_id }
  )
end

--- Encodes `value`, a member of a user module, as part of an unchanged data tree. Returns false if
--- it is in no such tree.
---@param id integer
---@param value table|function
---@return boolean
function Encoder:visit_data_tree(id, value)
  local tree = data_trees.find(value)
  if tree and self.unchanged_trees[tree] == nil then
    self.unchanged_trees[tree] = data_trees.is_unchanged(tree)
  end
  if not (tree and self.unchanged_trees[tree]) then
    return false
  end
  local path = module_registry.get_path(members[value])
  if rawequal(value, tree.root) then
    self:emit("data_trees", id, path, data_trees.encode(tree))
  else
    local keys = { unpack(path, #module_registry.get_path(members[tree.root]) + 1) }
    self:emit("subtrees", id, self:get_id(tree.root, 0, false), keys)
  end
  self.contents[id] = {}
  return true
end

--- Encodes `value` as its path in a module. Returns false if it must be copied instead, as a user
--- module's tables and Lua functions are, and a library that the script has changed.
---@param id integer
---@param value any
---@param member sinter.Member
---@return boolean
function Encoder:visit_member(id, value, member)
  local module = member.module
  local load_state = module.load_states[value]
  if module.kind == "engine" then
    local key = not member.parent and module_registry.find_overridden_field(module)
    if key then
      self:reject(id, ("its field '%s' was reassigned. Use a local variable instead"):format(key))
      return true
    end
  elseif module.kind == "builtin" then
    if load_state and object_state.find_difference(value, load_state) then
      return false
    end
  else
    implicit_references.provide_module(self, module)
    if memoization.get_caches(module)[value] or data_trees.get_all(module)[1] then
      self.image.has_overlay, self.image.has_retained_state = true, true
    end
    self.image.has_overlay = self.image.has_overlay or module.has_resources
    if module_registry.has_ffi_methods(module) then
      -- The methods of an FFI type cannot be traversed, but they share the module's state.
      implicit_references.capture_module_value(self, module, id)
      self.image.has_overlay = true
    end
    if load_state and self:visit_data_tree(id, value) then
      return true
    elseif load_state then
      self:emit("module_paths", id, module_registry.get_path(member))
      return false
    end
  end
  self:emit("named", id, module_registry.get_path(member))
  return true
end

--- `istype` alone would accept the type objects too.
---@param value ffi.cdata*
---@return boolean
local function is_long_integer(value)
  return (ffi.istype(int64, value) or ffi.istype(uint64, value)) and tostring(value):sub(-1) == "L"
end

---@param id integer
---@param value any
---@param serialize function
function Encoder:visit_restored(id, value, serialize)
  local encoder = self
  while encoder and encoder.outer do
    if rawequal(encoder.outer.values[encoder.outer_id], value) then
      return self:reject(id, "it refers to itself")
    end
    encoder = encoder.outer
  end
  local restore, argument, handle = serialize(value)
  local member = members[restore]
  if not member or module_registry.is_user_module(member.module) then
    return self:reject(id, "its __serialize must return a function of a built-in module")
  end
  if type(handle) ~= "nil" then
    table.insert(self.handles, handle)
  end
  self.contents[id] = encode(argument, self.handles, self, id)
  self.image.has_overlay = self.image.has_overlay or self.contents[id].has_overlay
  self:emit("restored", id, module_registry.get_path(member), self.contents[id])
end

---@param id integer
---@param value any
function Encoder:visit(id, value)
  local kind, serialize, member = type(value), get_serialize_field(value), members[value]
  if type(serialize) == "string" then
    self:reject(id, serialize)
  elseif serialize then
    self:visit_restored(id, value, serialize)
  elseif rawequal(value, _G) then
    self:visit_globals(id)
  elseif kind == "cdata" and is_long_integer(value) then
    self.image.objects[id] = value
  elseif member and self:visit_member(id, value, member) then
    return
  elseif kind == "table" then
    self:visit_table(id, value)
  elseif kind == "function" then
    self:visit_function(id, value)
  else
    self:reject(id, REJECTION_REASONS[io.type(value) and "file" or kind])
  end
end

function Encoder:finish()
  self.image.module_paths = self.image.has_overlay and self.image.module_paths
  for _, closure in ipairs(self.closures) do
    local dump = bytecode.dump(closure.prototype, function(i)
      return not closure.cells[i].is_assigned
    end)
    dump = IS_PEELING_ENABLED and peel_loops(closure.prototype, dump) or dump
    self:emit("functions", closure.id, dump, closure.environment_id)
    if
      self.image.has_overlay
      and members[self.values[closure.id]]
      and dump ~= closure.prototype.dump
    then
      self.image.original_dumps = self.image.original_dumps or {}
      self.image.original_dumps[closure.id] = closure.prototype.dump
    end
  end
  for _, scope in pairs(self.scopes) do
    self:emit("environments", scope.id, scope.assigned)
  end
  self.image.global_environment = self.scopes[_G] and self.scopes[_G].id
end

--- The image of `value`, which is its object number 1. It borrows the plain tables of `value`.
---@param value any
---@param handles any[] Receives the handles that `__serialize` functions return.
---@param outer? sinter.Encoder
---@param outer_id? integer
---@return sinter.Image
---@return sinter.Encoder? walk Nil for plain data.
function encode(value, handles, outer, outer_id)
  if is_plain(value) then
    return { objects = { value } }
  end
  local self = setmetatable({
    image = { objects = new_table(INITIAL_CAPACITY, 0) },
    count = 0,
    values = new_table(INITIAL_CAPACITY, 0),
    parents = new_table(INITIAL_CAPACITY, 0),
    keys = new_table(INITIAL_CAPACITY, 0),
    ids = new_table(0, INITIAL_CAPACITY),
    closures = {},
    cells = {},
    scopes = {},
    variables = {},
    contents = {},
    required = {},
    optional = {},
    unchanged_trees = {},
    handles = handles,
    outer = outer,
    outer_id = outer_id,
  }, Encoder)
  local id = self:get_id(value, 0, false)
  while id <= self.count do
    if type(self.values[id]) ~= "nil" then
      self:visit(id, self.values[id])
    end
    id = id + 1
  end
  self:finish()
  return self.image, self
end

jit.off(true, true) -- its walk branches at every value, so it would gather traces without end

return encode
