--- Caches stateless plans, with their operators and generated loops, across small partitions.
--- Building them costs a small partition far more than processing its records.
---
--- An operator's code references the operators after it, so only a suffix of a chain can be cached.
--- The cache is cleared after a partition that fails or has a hot loop, so the JIT always compiles
--- new prototypes.
local execution_context = require("sinter.execution.codegen.execution_context")
local function_summary = require("sinter.analysis.function_summary")

local C = require("sinter.util.core").C

local operator_cache = {}

local USES_OPERATOR_CACHE = C.switch_is_on("operator_cache")

--- The sources that do not mutate their plans.
local IS_READ_ONLY = { block = true, range = true }

--- Maximum cache entries; each plan, operator and C resource counts as one.
local MAX_CACHE_ENTRIES = 100

--- The operators that one list of steps prepended to a chain.
---@class sinter.CachedChain
---@field [integer] sinter.Operator In chain order.
---@field head sinter.Operator
---@field context sinter.OperatorContext The context that they were created for.
---@field id_before integer The `execution_context.last_id` that they require, since their code
--- contains their ids.
---@field id_after integer

---@type table<string, table> By encoded plan.
local plans = {}

--- By steps, then by downstream operator or false. Has an entry for every cacheable list of steps.
---@type table<table, table<sinter.Operator|false, sinter.CachedChain>>
local chains_by_steps = {}

---@type sinter.Operator[], sinter.Operator[]
local cached_operators, in_use = {}, {}

--- The total number of entries, and the number last counted for each operator.
---@type integer, table<sinter.Operator, integer>
local entry_count, entry_counts = 0, {}

---@return boolean
local function is_enabled()
  return USES_OPERATOR_CACHE
    and not execution_context.tracks_error_context
    and not execution_context.has_hot_loop
end

--- A `zero` is copied before use. Any other table in a step may hold mutable state.
---@param steps table[]
---@return boolean
local function are_steps_stateless(steps)
  for _, step in ipairs(steps) do
    for field, value in pairs(step) do
      local is_unknown = field == "make" or type(value) == "table" and field ~= "zero"
      if is_unknown or type(value) == "function" and function_summary.summarize(value).stateful then
        return false
      end
    end
  end
  return true
end

--- Returns a cached decoding of `encoded`, or nil. Callers must not mutate it.
---@param encoded string
---@return table?
function operator_cache.get_plan(encoded)
  return is_enabled() and plans[encoded] or nil
end

--- Caches a newly decoded `plan` if it is stateless.
---@param encoded string
---@param plan table
function operator_cache.offer_plan(encoded, plan)
  local has_capacity = is_enabled() and entry_count < MAX_CACHE_ENTRIES
  if
    has_capacity
    and plan.steps
    and (not plan.source or IS_READ_ONLY[plan.source.op])
    and are_steps_stateless(plan.steps)
  then
    plans[encoded], chains_by_steps[plan.steps], entry_count = plan, {}, entry_count + 1
  end
end

---@param cached sinter.CachedChain
---@param operator_context sinter.OperatorContext
---@return boolean
local function is_compatible(cached, operator_context)
  return cached.id_before == execution_context.last_id
    and cached.context.name == operator_context.name
    and cached.context.call_site == operator_context.call_site
end

---@param cached sinter.CachedChain
---@param operator_context sinter.OperatorContext
local function reopen_chain(cached, operator_context)
  for _, operator in ipairs(cached) do
    operator.context, execution_context.operators[operator.id], in_use[#in_use + 1] =
      operator_context, operator, operator
  end
  execution_context.last_id = cached.id_after
end

---@param cached sinter.CachedChain
---@param downstream? sinter.Operator
---@return boolean
local function add_chain(cached, downstream)
  local operator = cached.head
  while operator ~= downstream do
    if not operator.is_reusable then
      return false
    end
    cached[#cached + 1], operator = operator, operator.next
  end
  for _, member in ipairs(cached) do
    member.is_cached = true
    cached_operators[#cached_operators + 1], in_use[#in_use + 1] = member, member
  end
  return true
end

--- Returns the head of the chain that `build` creates from the other arguments, reusing a cached
--- chain if possible.
---@param steps table[]
---@param operator_context sinter.OperatorContext
---@param downstream? sinter.Operator
---@param build fun(steps: table[], context: sinter.OperatorContext, next: any): sinter.Operator
---@return sinter.Operator
function operator_cache.get_operators(steps, operator_context, downstream, build)
  local chains_by_downstream = is_enabled()
    and (not downstream or downstream.is_cached)
    and chains_by_steps[steps]
  local cached = chains_by_downstream and chains_by_downstream[downstream or false]
  if cached and is_compatible(cached, operator_context) then
    C.switch_record_use("operator_cache")
    reopen_chain(cached, operator_context)
    return cached.head
  end
  local id_before, head = execution_context.last_id, build(steps, operator_context, downstream)
  if chains_by_downstream and #cached_operators < MAX_CACHE_ENTRIES then
    cached = {
      head = head,
      context = operator_context,
      id_before = id_before,
      id_after = execution_context.last_id,
    }
    chains_by_downstream[downstream or false] = add_chain(cached, downstream) and cached or nil
  end
  return head
end

---@return boolean
local function is_full()
  for _, operator in ipairs(in_use) do
    local operator_entry_count = 1 + operator:get_resource_count()
    entry_count, entry_counts[operator] =
      entry_count + operator_entry_count - (entry_counts[operator] or 0), operator_entry_count
  end
  return entry_count >= MAX_CACHE_ENTRIES
end

--- Resets or discards the cached operators, after a partition has closed them.
---@param succeeded boolean
function operator_cache.finish_partition(succeeded)
  if succeeded and is_enabled() and not is_full() then
    for _, operator in ipairs(in_use) do
      operator:reset()
    end
  else
    for _, operator in ipairs(cached_operators) do
      operator:release()
    end
    plans, chains_by_steps, cached_operators, entry_count, entry_counts = {}, {}, {}, 0, {}
  end
  in_use = {}
end

jit.off(true, true) -- runs once per partition, too rarely to benefit from compilation

return operator_cache
