--- Decides which captured values the plans of a stage share: a table or function whose version is
--- in several plans, and a variable whose version is in several plans if any of those plans assigns
--- it.
local bytecode = require("sinter.bytecode")
local core = require("sinter.util.core")
local get_node_info = require("sinter.worker.node_info")
local module_registry = require("sinter.serializer.module_registry")
local serializer = require("sinter.serializer")
local task = require("sinter.execution.task")

local shared_captures = {}

--- The largest image, in bytes, whose decoded plan may be cached between partitions.
local MAX_CACHED_IMAGE_SIZE = 16 * 1024

local NONE = {}

---@class sinter.PlanInfo
---@field header sinter.PlanHeader
---@field offset integer The offset of the image in the plan's bytes.
---@field object_versions table<integer, integer> By id, for the shared tables and functions.
---@field variable_versions table<integer, integer> By id, for the shared variables.
---@field uses_retained_state? boolean Whether any plan of the stage does.
---@field shares_globals? boolean A plan of the stage holds `_G`.
---@field cache_key? string Nil if a decoding depends on other plans or on the worker's modules.

--- The shared values of one partition. A partition that is one of several inputs to another, as in
--- `coalesce`, has its own scope, and sees the values of the later steps through `parent`.
---@class sinter.SharingScope
---@field [integer] { value: any, creator: any } By version.
---@field parent? sinter.SharingScope
---@field globals? sinter.SharedGlobals
---@field is_seeded? boolean A closure has called `math.randomseed`.

--- The globals of a partition in which a closure can reach any of them, as through `_G`.
---@class sinter.SharedGlobals
---@field environment table
---@field versions table<string, integer> By name, the snapshot that `environment` got.
---@field creators table<any, true> The steps that use it. A step that is computed again gets
--- another.

--- One plan's access to a scope.
---@class sinter.PlanSharing
---@field object_versions table<integer, integer>
---@field variable_versions table<integer, integer>
---@field header sinter.PlanHeader
---@field shares_globals? boolean
---@field scope sinter.SharingScope
---@field creator any Identifies the step.
local PlanSharing = {}
PlanSharing.__index = PlanSharing

--- The value that another step decoded for object or variable `id`. A step that is computed twice,
--- as in `rdd:zip(rdd)`, does not get the value of its first computation.
---@param id integer
---@return any
function PlanSharing:get(id)
  local version, scope = self.object_versions[id] or self.variable_versions[id], self.scope
  while scope and not scope[version] do
    scope = scope.parent
  end
  return scope and scope[version].creator ~= self.creator and scope[version].value or nil
end

---@param id integer
---@param value any
function PlanSharing:set(id, value)
  if not self:get(id) then
    local version = self.object_versions[id] or self.variable_versions[id]
    self.scope[version] = { value = value, creator = self.creator }
  end
end

---@param id integer
---@return integer? version Nil if no function captures object `id`.
function PlanSharing:get_version(id)
  return (self.header.objects or NONE)[id]
end

--- Call it once for each decoding.
---@return sinter.SharedGlobals? globals Nil if each plan has its own environment.
function PlanSharing:get_globals()
  local scope = self.scope
  if not self.shares_globals then
    return nil
  end
  while scope and not scope.globals do
    scope = scope.parent
  end
  local globals = scope and scope.globals
  if not globals or globals.creators[self.creator] then
    globals = { environment = {}, versions = {}, creators = {} }
    self.scope.globals = globals
  end
  globals.creators[self.creator] = true
  return globals
end

--- The encoded plans of the running stage, one for each step.
---@return string[]
local function list_plans()
  local shuffle = task.shuffle
  local partitioner = shuffle and shuffle:partitioner()
  local plans = { shuffle and shuffle:get_plan() or task.action or "" }
  if partitioner and partitioner.kind ~= "hash" then
    plans[2] = partitioner:get_plan()
  end
  local nodes, seen = { task.node }, {}
  for _, node in ipairs(nodes) do
    local info = get_node_info(node)
    plans[#plans + 1] = info.plan
    for _, dependency in ipairs(info.dependencies) do
      local parent = not dependency.shuffle and dependency.parent
      if parent and not seen[parent.id] then
        seen[parent.id], nodes[#nodes + 1] = true, parent
      end
    end
  end
  return plans
end

--- The entries of `versions` that are in several plans, and in `filter` if it is given.
---@param versions? table<integer, integer>
---@param plan_counts table<integer, integer>
---@param filter? table<integer, true>
---@return table<integer, integer>
local function select_shared(versions, plan_counts, filter)
  local shared = NONE
  for id, version in next, versions or NONE do
    if plan_counts[version] > 1 and (not filter or filter[version]) then
      shared = shared == NONE and {} or shared
      shared[id] = version
    end
  end
  return shared
end

--- By name, a description of each string method and metamethod that the user functions of a plan
--- may call. Equal descriptions mean equal functions.
---@param encoded string
---@param info sinter.PlanInfo
---@return table<string, string> overrides
---@return table<string, true>? fields The constant keys that they index with.
local function describe_string_usage(encoded, info)
  local image, overrides, fields = serializer.read_image(encoded, info.offset), {}, nil
  local list = image.functions or NONE
  for i = 1, #list, 3 do
    local f = assert(loadstring(list[i + 1]))
    if module_registry.is_user_function(f) then
      fields = fields or {}
      for name in pairs(assert(bytecode.get_prototype(f)).fields) do
        fields[name] = true
      end
    end
  end
  local paths = {}
  list = image.named or NONE
  for i = 1, #list, 2 do
    paths[list[i]] = table.concat(list[i + 1], ".", 1, math.min(#list[i + 1], 2))
  end
  list = image.string_overrides or NONE
  for i = 1, #list, 3 do
    local id = list[i + 2]
    overrides[list[i + 1]] =
      tostring((info.header.objects or NONE)[id] or paths[id] or image.objects[id])
  end
  return overrides, fields
end

--- Raises an error if two plans need different functions for one string method. A process has one
--- string metatable, so a stage cannot have both.
---@param infos table<string, sinter.PlanInfo>
local function check_string_overrides(infos)
  local usages, expected = {}, {}
  for encoded, info in pairs(infos) do
    if encoded ~= "" then
      usages[#usages + 1] = { describe_string_usage(encoded, info) }
      for name, description in pairs(usages[#usages][1]) do
        expected[name] = description
      end
    end
  end
  for _, usage in ipairs(usages) do
    local overrides, fields = usage[1], usage[2]
    for name, description in pairs(expected) do
      local is_stock = rawget(package.loaded.string, name) or rawget(getmetatable(""), name)
      local is_used = overrides[name] or is_stock and fields and fields[name]
      if is_used and overrides[name] ~= description then
        core.raise_input_error(
          "the string method '%s' changed between two transformations of one stage, which cannot "
            .. "use both versions; capture each version in a local variable and call that",
          name
        )
      end
    end
  end
end

---@return table<string, sinter.PlanInfo> infos By encoded plan.
local function analyze_stage()
  local infos, plan_counts, assigned, overrides_strings = {}, {}, {}, false
  local uses_retained_state, holds_globals = false, false
  for _, encoded in ipairs(list_plans()) do
    local info = infos[encoded] or { header = NONE, offset = 0 }
    if encoded ~= "" and not infos[encoded] then
      info.header, info.offset = serializer.read_header(encoded)
    end
    infos[encoded], overrides_strings = info, info.header.overrides_strings or overrides_strings
    uses_retained_state = info.header.uses_retained_state or uses_retained_state
    holds_globals = info.header.holds_globals or holds_globals
    for _, version in next, info.header.objects or NONE do
      plan_counts[version] = (plan_counts[version] or 0) + 1
    end
    for _, version in next, info.header.variables or NONE do
      plan_counts[version] = (plan_counts[version] or 0) + 1
    end
    for _, version in ipairs(info.header.assigned or NONE) do
      assigned[version] = true
    end
  end
  for encoded, info in pairs(infos) do
    info.uses_retained_state, info.shares_globals = uses_retained_state, holds_globals
    info.object_versions = select_shared(info.header.objects, plan_counts)
    info.variable_versions = select_shared(info.header.variables, plan_counts, assigned)
    local is_independent = info.object_versions == NONE
      and info.variable_versions == NONE
      and not (info.header.uses_modules or overrides_strings or holds_globals)
    if is_independent and #encoded - info.offset <= MAX_CACHED_IMAGE_SIZE then
      info.cache_key = encoded:sub(info.offset + 1)
    end
  end
  if overrides_strings then
    check_string_overrides(infos)
  end
  return infos
end

--- The cached result of `analyze_stage`, and the identity of its stage.
local stage = {}

---@param parent? sinter.SharingScope
---@return sinter.SharingScope
function shared_captures.create_scope(parent)
  return { parent = parent }
end

--- Analyses the running stage if it is new. Returns the scope for the task's partition.
---@return sinter.SharingScope
function shared_captures.open_task()
  if stage.node ~= task.node or stage.shuffle ~= task.shuffle or stage.action ~= task.action then
    stage =
      { node = task.node, shuffle = task.shuffle, action = task.action, infos = analyze_stage() }
  end
  return shared_captures.create_scope()
end

---@param encoded string A plan of the running stage.
---@return sinter.PlanInfo
function shared_captures.get_plan_info(encoded)
  return stage.infos[encoded]
end

---@param info sinter.PlanInfo
---@param operator_context sinter.OperatorContext
---@return sinter.PlanSharing
function shared_captures.open_plan(info, operator_context)
  return setmetatable({
    object_versions = info.object_versions,
    variable_versions = info.variable_versions,
    header = info.header,
    shares_globals = info.shares_globals,
    scope = operator_context.scope,
    creator = (operator_context.rdd or 0) > 0 and operator_context.rdd or info,
  }, PlanSharing)
end

jit.off(true, true) -- runs once per plan, too rarely to benefit from compilation

return shared_captures
