--- Keeps a partition's changes out of what the worker retains for later partitions: the values of
--- broadcasts, and the data trees and caches of modules. What the partition's closures provably do
--- not mutate needs no check. Anything else is restored, or for a cache, emptied.
local builtins = require("sinter.analysis.environment.builtins")
local bytecode = require("sinter.bytecode")
local data_trees = require("sinter.serializer.data_trees")
local function_summary = require("sinter.analysis.function_summary")
local memoization = require("sinter.serializer.memoization")
local module_overlay = require("sinter.serializer.module_overlay")
local module_registry = require("sinter.serializer.module_registry")
local object_state = require("sinter.serializer.object_state")
local reachability = require("sinter.analysis.reachability")
local registers = require("sinter.bytecode.registers")
local string_set = require("sinter.util.string_set")
local table_snapshot = require("sinter.serializer.table_snapshot")
local task_context = require("sinter.execution.task.context")

local retained_state = {}

local members = module_registry.members

local IS_SCALAR = string_set("number string boolean")

--- The library functions that may mutate a table without a summary's `stores` showing it.
local HAS_HIDDEN_STORES = string_set([[_G.setmetatable _G.setfenv _G.getfenv _G.load _G.loadstring
  _G.loadfile _G.dofile table.move table.clear debug.setmetatable debug.getupvalue]])

--- A cache that an earlier partition filled.
---@class sinter.RetainedCache
---@field version integer|false The version of its function in the driver, if the driver has it.
---@field value any
---@field has_resource boolean
---@field has_objects boolean An entry is a table or a function.

---@type table<function, sinter.RetainedCache>
local retained_caches = setmetatable({}, { __mode = "k" })

--- A cache whose function the running partition can reach.
---@class sinter.OpenCache
---@field inputs sinter.ReachabilityWalk All that the function reaches.
---@field version integer|false
---@field initial_value any
---@field attached? sinter.RetainedCache

--- The analysis of the running partition.
---@class sinter.RetentionAnalysis
---@field walk sinter.ReachabilityWalk
---@field scanned_count integer The number of values in `walk.pending` that `scan` has seen.
---@field functions table<function, sinter.Prototype> The user's functions.
---@field has_hidden_stores? boolean
---@field uses_require? boolean
---@field caches table<function, sinter.OpenCache>
---@field snapshots table<integer, sinter.TableSnapshot> Of the broadcasts that may be mutated.
---@type sinter.RetentionAnalysis?
local analysis

--- Whether `f` names a builtin that mutates its first argument.
---@param f function
---@return boolean
local function references_mutator(f)
  local prototype, values = assert(bytecode.get_prototype(f)), object_state.copy(f)
  for name in pairs(prototype.fields) do
    values[name] = rawget(table, name)
  end
  for _, name in ipairs(prototype.read_globals) do
    values["_G." .. name] = rawget(_G, name)
  end
  for _, value in pairs(values) do
    if (builtins.find(value) or {}).effect == "writes" then
      return true
    end
  end
  return false
end

--- The summary of `f`, without the stores that fill its cache.
---@param f function
---@return sinter.FunctionSummary
local function summarize(f)
  local summary, cache = function_summary.summarize(f), memoization.find_cache(f)
  if not (cache and summary.accesses) then
    return summary
  end
  local accesses = setmetatable({ [cache.index] = {} }, { __index = summary.accesses })
  local stores = cache.stores or cache.has_calls and references_mutator(f)
  return setmetatable({ accesses = accesses, stores = stores or false }, { __index = summary })
end

--- Adds what `root` reaches to `current`.
---@param current sinter.RetentionAnalysis
---@param root any
local function scan(current, root)
  local pending = current.walk:add_root(root).pending
  for i = current.scanned_count + 1, #pending do
    local value = pending[i]
    local member = builtins.is_library_value(value) and members[value]
    if member then
      local name = ("%s.%s"):format(member.module.name, member.key)
      current.has_hidden_stores = current.has_hidden_stores or HAS_HIDDEN_STORES[name]
      current.uses_require = current.uses_require or name == "_G.require" or value == package
    elseif module_registry.is_user_function(value) then
      current.functions[value] = assert(bytecode.get_prototype(value))
      -- A summary misses a builtin that is called indirectly, as through `pcall`.
      current.has_hidden_stores = current.has_hidden_stores
        or not memoization.find_cache(value)
          and references_mutator(value)
          and summarize(value).mutates_tables
      current.uses_require = current.uses_require or current.functions[value].required[1] ~= nil
    elseif type(value) == "cdata" or type(value) == "function" then
      -- C functions and the methods of FFI types have no summaries.
      current.has_hidden_stores = current.has_hidden_stores
        or type(value) == "cdata"
        or not module_registry.is_engine_function(value)
    end
  end
  current.scanned_count = #pending
end

--- Whether any closure of the partition may assign to a table that it did not allocate.
---@param current sinter.RetentionAnalysis
---@return boolean
local function may_store(current)
  return current.walk.stores or current.has_hidden_stores or false
end

---@param f function
---@param value any
local function set_cache(f, value)
  local cache = assert(memoization.find_cache(f))
  local owner = select(2, memoization.get_value(f, cache))
  if owner then
    rawset(owner, cache.field, value)
  else
    module_overlay.set_upvalue(f, cache.index, value)
  end
end

--- Whether a function of the partition other than `f` can read the cache of `f`.
---@param current sinter.RetentionAnalysis
---@param f function
---@param cache sinter.Cache
---@return boolean
local function has_other_reader(current, f, cache)
  local variable = debug.upvalueid(f, cache.index)
  for other, prototype in pairs(current.functions) do
    for i = 1, other ~= f and not cache.field and #prototype.upvalues or 0 do
      if debug.upvalueid(other, i) == variable then
        return true
      end
    end
    if other ~= f and prototype.fields[cache.field] then
      return true
    end
  end
  return false
end

--- Whether a value that `f` computes may differ between partitions.
---@param inputs sinter.ReachabilityWalk
---@return boolean
local function depends_on_task(inputs)
  for constant in pairs(inputs.constants) do
    local class = type(constant) == "userdata" and getmetatable(constant)
    if
      class and class.__task_handle == "accumulator"
      or builtins.is_engine_value(constant) and (inputs.names.task or constant == task_context)
    then
      return true
    end
  end
  for value in pairs(inputs.levels) do
    if builtins.is_engine_value(value) and members[value].key == "task" then
      return true
    end
  end
  return inputs.levels[math.random] ~= nil
end

--- Whether the partition gives the same results with the entries of `retained` as without them. The
--- methods of a connection assign to it, so one with a resource may be passed to such code.
---@param current sinter.RetentionAnalysis
---@param f function
---@param retained sinter.RetainedCache
---@return boolean
local function is_unobservable(current, f, retained)
  local inputs, cache = current.caches[f].inputs, assert(memoization.find_cache(f))
  local stores = may_store(current) and not retained.has_resource
  local cache_variables = {}
  for other in pairs(current.functions) do
    local other_cache = inputs.levels[other] and memoization.find_cache(other)
    if other_cache and not other_cache.field then
      cache_variables[debug.upvalueid(other, other_cache.index)] =
        not has_other_reader(current, other, other_cache)
    end
  end
  for object in pairs(inputs.levels) do
    local is_exempt = cache_variables[object]
      or inputs.constants[object]
      or reachability.is_external(object)
    if not is_exempt and current.walk:may_mutate(object, stores) then
      return false
    end
  end
  return not (stores and retained.has_objects or has_other_reader(current, f, cache))
    and not depends_on_task(inputs)
end

--- Describes the contents of the cache of `f`. Returns nil if a key does not determine its entry,
--- or if an entry holds one of the partition's own copies of a captured table.
---@param f function
---@param open_cache sinter.OpenCache
---@return sinter.RetainedCache?
local function describe_cache(f, open_cache)
  local cache = assert(memoization.find_cache(f))
  local value, attached = memoization.get_value(f, cache), open_cache.attached
  if attached and cache.key_count == 0 and rawequal(attached.value, value) then
    return attached
  end
  local items = { value }
  for _ = 1, cache.key_count do
    local children = {}
    for _, container in ipairs(items) do
      for key, child in next, type(container) == "table" and container or {} do
        local separator_count = cache.separator
          and type(key) == "string"
          and select(2, key:gsub(cache.separator:gsub("%p", "%%%0"), ""))
        if not IS_SCALAR[type(key)] or (separator_count or 0) > (cache.separator_count or 0) then
          return nil
        end
        children[#children + 1] = not IS_SCALAR[type(child)] and child or nil
      end
    end
    items = children
  end
  for _, entry in ipairs(items) do
    if open_cache.inputs.levels[entry] and not members[entry] and not attached then
      return nil
    end
  end
  if cache.key_count > 0 and members[value] then -- the overlay is about to restore this table
    local copy = {}
    object_state.assign(copy, object_state.copy(value))
    value = copy
  end
  local has_objects = items[1] ~= nil and not IS_SCALAR[type(items[1])]
  if has_objects and cache.key_count == 0 then
    data_trees.register_if_plain(value)
  end
  return {
    version = open_cache.version,
    value = value,
    has_objects = has_objects,
    has_resource = has_objects and memoization.holds_resource(items),
  }
end

---@param f function
---@param version integer|false
---@return sinter.OpenCache
local function open_cache(f, version)
  return {
    inputs = reachability.create_walk(summarize):add_root(f),
    version = version,
    initial_value = memoization.get_value(f, assert(memoization.find_cache(f))),
  }
end

--- Gives each cache its retained entries, or takes them back if the latest plan could observe them.
---@param current sinter.RetentionAnalysis
local function update_caches(current)
  for f, version in pairs(module_overlay.get_adopted_functions()) do
    local is_new = not current.caches[f] and current.functions[f] and memoization.find_cache(f)
    current.caches[f] = is_new and open_cache(f, version) or current.caches[f]
    local open, retained = current.caches[f], retained_caches[f]
    if open and (open.attached or is_new and retained and retained.version == version) then
      open.attached = is_unobservable(current, f, retained) and retained or nil
      if is_new and open.attached then
        set_cache(f, retained.value)
      elseif not (is_new or open.attached) then
        set_cache(f, open.initial_value)
      end
    end
  end
end

--- Whether `prototype` only indexes what it reads from a field named `value`, as in `b.value[key]`.
---@param prototype sinter.Prototype
---@return boolean
local function only_indexes_value(prototype)
  local code, register = prototype.code, nil
  for pc, instruction in ipairs(code) do
    local op = instruction.op
    local is_index = op:find("^TGET") and instruction.a == register and instruction.b == register
    for _, operand in
      ipairs(register and not is_index and registers.list_reads(prototype, pc) or {})
    do
      if operand == register then
        return false
      end
    end
    if op == "FNEW" or register and registers.list_successors(instruction, pc)[1] ~= pc + 1 then
      return false
    end
    register = not is_index and register or nil
    if op == "TGETS" and prototype.objects[instruction.c] == "value" then
      if register then
        return false
      end
      register = instruction.a
    end
  end
  return true
end

--- A table of scalars, as for a lookup, is safe from any store if closures only index it.
---@param current sinter.RetentionAnalysis
---@param proxy userdata
---@param block_id integer
---@param stores boolean
---@return boolean
local function may_mutate_broadcast(current, proxy, block_id, stores)
  if not current.walk:may_mutate(proxy, stores, true) then
    return false
  elseif current.walk:may_mutate(proxy, true) then
    return true
  end
  for _, prototype in pairs(current.functions) do
    if prototype.fields.value and not only_indexes_value(prototype) then
      return true
    end
  end
  return task_context.has_nested_tables(block_id)
end

---@return sinter.RetentionAnalysis
local function create_analysis()
  local walk = reachability.create_walk(summarize)
  return { walk = walk, scanned_count = 0, functions = {}, caches = {}, snapshots = {} }
end

--- Analyses a plan of the running partition, before any of its closures runs.
---@param plan table
function retained_state.add_plan(plan)
  analysis = analysis or create_analysis()
  scan(analysis, plan)
  local stores = may_store(analysis) or analysis.uses_require or false
  for constant in pairs(analysis.walk.constants) do
    local block_id = type(constant) == "userdata" and rawget(getmetatable(constant), "__block_id")
    if block_id and may_mutate_broadcast(analysis, constant, block_id, stores) then
      analysis.snapshots[block_id] = task_context.get_broadcast_snapshot(block_id)
    end
  end
  update_caches(analysis)
end

--- Saves the caches that the partition may have filled, and returns those of `local_modules`.
---@param current sinter.RetentionAnalysis
---@param local_modules sinter.Module[]
---@return function[]
local function save_caches(current, local_modules)
  local local_functions = {}
  for _, module in ipairs(local_modules) do
    for f in pairs(memoization.get_caches(module)) do
      local_functions[#local_functions + 1], current.caches[f] = f, open_cache(f, false)
      current.caches[f].attached = retained_caches[f]
    end
  end
  for f, open in pairs(current.caches) do
    local retained = describe_cache(f, open)
    if retained and is_unobservable(current, f, retained) then
      retained_caches[f] = retained
    elseif open.attached then
      retained_caches[f] = nil
    end
  end
  return local_functions
end

--- Undoes the changes of the partition that has ended, and the overlay of the driver's modules.
---@param plans table[] All of the partition's plans.
---@param succeeded boolean If not, a cache may be partly filled.
function retained_state.finish_partition(plans, succeeded)
  local local_modules = module_overlay.list_local_modules()
  local current = analysis or local_modules[1] and create_analysis()
  analysis = nil
  if not current then
    return module_overlay.restore()
  end
  for _, snapshot in pairs(current.snapshots) do
    table_snapshot.restore(snapshot)
  end
  for _, module in ipairs(local_modules) do
    scan(current, plans)
    scan(current, module.value)
  end
  local local_functions = save_caches(current, local_modules)
  for f in pairs(succeeded and {} or current.caches) do
    retained_caches[f] = nil
  end
  local stores = may_store(current)
  module_overlay.restore(function(tree)
    local is_untracked = current.uses_require or not current.walk.levels[tree]
    return is_untracked and stores or current.walk:may_mutate(tree, stores)
  end)
  for _, f in ipairs(local_functions) do
    if retained_caches[f] then
      set_cache(f, retained_caches[f].value)
    end
  end
end

jit.off(true, true) -- it runs once for each plan, which never repays a trace

return retained_state
