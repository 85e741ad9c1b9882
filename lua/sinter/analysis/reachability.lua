--- Finds the mutable state that a closure can reach, and the subset that the closure may mutate.
---
--- An object is a table, an upvalue or global variable, a coroutine, userdata or FFI data. A
--- function in a table is reachable if a reachable function has its key as a constant, or if the
--- table has a use that the analysis does not track. So a closure that calls one function of a
--- module does not reach the private variables of the module's other functions.
local builtins = require("sinter.analysis.environment.builtins")
local bytecode = require("sinter.bytecode")
local data_trees = require("sinter.serializer.data_trees")
local decoder = require("sinter.serializer.decoder")
local function_summary = require("sinter.analysis.function_summary")
local module_registry = require("sinter.serializer.module_registry")
local tables = require("sinter.value.tables")

local reachability = {}

--- Represents files, processes and everything else outside the Lua state.
local EXTERNAL_STATE = {}

--- Represents the generator that `math.randomseed` selects.
local RANDOM_STATE = {}

-- Access levels. Each level includes the lower ones.
local READ_BY_NAME, READ, MEMBERS_ESCAPED, ESCAPED, MUTATED = 1, 2, 3, 4, 5

---@class sinter.ReachableState
---@field levels table<any, integer> The access level of each object and function.
---@field mutated_tables table<table, true> The tables that may be mutated through a free variable.
---@field stores boolean A reachable function assigns to a table that it did not allocate.
---@field has_effects boolean A reachable function may do I/O or add to an accumulator.

---@class sinter.ReachabilityWalk: sinter.ReachableState
---@field pending any[]
---@field scanned_count integer The number of values in `pending` that have been scanned.
---@field summarize fun(f: function): sinter.FunctionSummary
---@field constants table<any, true> Libraries, broadcasts and accumulators.
---@field names table<string, true> The constant keys in the reachable functions.
---@field deferred table<string, any[]> Table values that are deferred until their key is in
--- `names`.
---@field follows_names_only boolean Defers nested tables as well as functions, at any access level.
local Walk = {}
Walk.__index = Walk

---@param value any
---@param level integer
function Walk:visit(value, level)
  local kind = type(value)
  if kind == "function" then
    level = READ
  elseif not tables.is_mutable(value) then
    return
  end
  if level > (self.levels[value] or 0) then
    self.levels[value], self.pending[#self.pending + 1] = level, value
  end
end

---@param name string
function Walk:add_name(name)
  self.names[name] = true
  for _, value in ipairs(self.deferred[name] or {}) do
    self:visit(value, READ_BY_NAME)
  end
  self.deferred[name] = nil
end

---@param object table
function Walk:scan_table(object)
  local level = self.levels[object]
  local inner_level = self.follows_names_only and READ_BY_NAME
    or level == MEMBERS_ESCAPED and ESCAPED
    or level
  self.mutated_tables[object] = level == MUTATED or nil
  local tree = not self.follows_names_only and data_trees.get_intact(object)
  if tree then -- it stands for all of its tables
    self.levels[tree] = math.max(self.levels[tree] or 0, tree.is_flat and level or inner_level)
    if level < MUTATED then
      return
    end
  end
  for key, value in next, object do
    local needs_name = level == READ_BY_NAME
      and type(key) == "string"
      and key:sub(1, 2) ~= "__"
      and (type(value) == "function" or self.follows_names_only and type(value) == "table")
    if needs_name and not self.names[key] then
      self.deferred[key] = self.deferred[key] or {}
      table.insert(self.deferred[key], value)
    else
      self:visit(key, inner_level)
      self:visit(value, inner_level)
    end
  end
  if not tables.get_row_type(object) then
    self:visit(debug.getmetatable(object), self.follows_names_only and READ_BY_NAME or READ)
  end
end

---@param summary sinter.FunctionSummary
---@param key integer|string
---@return integer
function Walk:get_level(summary, key)
  local access = summary.accesses and (summary.accesses[key] or {})
  if self.follows_names_only then
    return access and access.is_indexed and READ or READ_BY_NAME
  elseif not access or access.is_mutated then
    return MUTATED
  end
  return access.value_escapes and ESCAPED
    or access.members_escape and MEMBERS_ESCAPED
    or access.is_indexed and READ
    or READ_BY_NAME
end

---@param variable any Identifies an upvalue or a global.
---@param is_assigned? boolean
function Walk:visit_variable(variable, is_assigned)
  self.levels[variable] = is_assigned and MUTATED or self.levels[variable] or READ
end

---@param f function
---@param prototype sinter.Prototype
---@param summary sinter.FunctionSummary
function Walk:visit_globals(f, prototype, summary)
  local environment = getfenv(f)
  local has_assignment = next(prototype.assigned_globals) ~= nil
  local is_indexable = type(decoder.assigned_globals[environment]) ~= "table"
  if is_indexable and environment ~= _G and (has_assignment or prototype.read_globals[1]) then
    self:visit(environment, has_assignment and MUTATED or READ) -- other code may hold the table
  end
  for _, name in ipairs(prototype.read_globals) do
    local value, variable = decoder.get_global(environment, name)
    if not builtins.is_library_value(value) then
      self:visit_variable(variable)
    end
    self:visit(value, self:get_level(summary, name))
  end
  for name in pairs(prototype.assigned_globals) do
    self:visit_variable(select(2, decoder.get_global(environment, name)), true)
  end
end

---@param f function
---@param ignores_stores boolean
function Walk:scan_function(f, ignores_stores)
  local prototype = not builtins.is_library_value(f) and bytecode.get_prototype(f)
  if not prototype then
    if f == math.random or f == math.randomseed then
      self:visit_variable(RANDOM_STATE, f == math.randomseed)
    elseif builtins.has_external_effects(f) then
      self.levels[EXTERNAL_STATE], self.has_effects = MUTATED, true
    end
    return
  end
  local summary = self.summarize(f)
  self.stores = self.stores or summary.stores and not ignores_stores or false
  for name in pairs(prototype.fields) do
    self:add_name(name)
  end
  for index, upvalue in ipairs(prototype.upvalues) do
    if not upvalue.immutable then
      self:visit_variable(debug.upvalueid(f, index), prototype.assigned_upvalues[index])
    end
    self:visit(select(2, debug.getupvalue(f, index)), self:get_level(summary, index))
  end
  if not module_registry.is_engine_function(f) then
    self:visit_globals(f, prototype, summary)
  end
end

---@param object any Any mutable value except a function.
function Walk:scan_object(object)
  local class = type(object) == "userdata" and getmetatable(object)
  local role = type(class) == "table" and rawget(class, "__task_handle")
  if role then
    self.has_effects = self.has_effects or role == "accumulator"
  elseif type(object) == "userdata" or type(object) == "thread" then
    self.levels[object], self.levels[EXTERNAL_STATE], self.has_effects = MUTATED, MUTATED, true
  elseif type(object) == "table" and not builtins.is_engine_value(object) then
    if object ~= package and object ~= _G then -- they lead to all of the engine's state
      self:scan_table(object)
    end
  end
  if role or builtins.is_library_value(object) then
    self.constants[object] = true
  end
end

---@param owner_count integer The number of leading functions whose stores are private.
function Walk:scan_pending(owner_count)
  while self.scanned_count < #self.pending do
    self.scanned_count = self.scanned_count + 1
    local value = self.pending[self.scanned_count]
    if type(value) == "function" then
      self:scan_function(value, self.scanned_count <= owner_count)
    else
      self:scan_object(value)
    end
  end
end

--- Adds all that the function or table `root` reaches.
---@param root any
---@return sinter.ReachabilityWalk self
function Walk:add_root(root)
  self:visit(root, READ)
  self:scan_pending(0)
  return self
end

--- Whether the reachable functions may mutate `object`.
---@param object any
---@param has_stores boolean Some function may assign to a table that is passed to it.
---@param includes_members? boolean Also consider the tables within `object`.
---@return boolean
function Walk:may_mutate(object, has_stores, includes_members)
  local escaped_level = includes_members and MEMBERS_ESCAPED or ESCAPED
  return (self.levels[object] or 0) >= (has_stores and escaped_level or MUTATED)
end

--- Whether `object`, a key of `levels`, is outside the Lua state, as a file is.
---@param object any
---@return boolean
function reachability.is_external(object)
  return object == EXTERNAL_STATE
    or type(object) == "userdata" and debug.getmetatable(object) ~= nil
end

--- Creates a walk that reaches nothing yet.
---@param summarize fun(f: function): sinter.FunctionSummary
---@return sinter.ReachabilityWalk
function reachability.create_walk(summarize)
  return setmetatable({
    summarize = summarize,
    follows_names_only = false,
    levels = {},
    mutated_tables = {},
    stores = false,
    has_effects = false,
    pending = {},
    scanned_count = 0,
    names = {},
    deferred = {},
    constants = {},
  }, Walk)
end

---@param functions function[]
---@param owns_arguments? boolean
---@param follows_names_only boolean
---@return sinter.ReachableState
local function walk_functions(functions, owns_arguments, follows_names_only)
  local walk = reachability.create_walk(function_summary.summarize)
  walk.follows_names_only = follows_names_only
  for _, f in ipairs(functions) do
    walk:visit(f, READ)
  end
  walk:scan_pending(owns_arguments and #walk.pending or 0)
  for constant in pairs(walk.constants) do
    walk.levels[constant] = nil
  end
  return {
    levels = walk.levels,
    mutated_tables = walk.mutated_tables,
    stores = walk.stores,
    has_effects = walk.has_effects,
  }
end

--- Returns all the state that `functions` may reach.
---@param functions function[]
---@param owns_arguments? boolean The functions are reducers, whose stores into arguments are
--- private.
---@return sinter.ReachableState
function reachability.find_state(functions, owns_arguments)
  return walk_functions(functions, owns_arguments, false)
end

--- Returns, as keys, the objects that `functions` refer to by a variable or by a path of field
--- names.
---@param functions function[]
---@return table<any, any>
function reachability.find_named_objects(functions)
  return walk_functions(functions, false, true).levels
end

--- Whether either closure may mutate an object that the other reaches.
---@param first sinter.ReachableState
---@param second sinter.ReachableState
---@param has_other_stores boolean A downstream closure may assign to the results of either closure.
---@return boolean
function reachability.can_interfere(first, second, has_other_stores)
  local min_level = (first.stores or second.stores or has_other_stores) and ESCAPED or MUTATED
  for object, level in pairs(first.levels) do
    local other_level = second.levels[object]
    if other_level and math.max(level, other_level) >= min_level then
      return true
    end
  end
  return false
end

jit.off(true, true) -- runs once per closure, too rarely to benefit from compilation
jit.on(Walk.scan_table)
jit.on(Walk.visit)

return reachability
