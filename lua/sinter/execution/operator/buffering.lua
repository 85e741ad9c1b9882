--- Decides where records may be buffered. Results must equal those of record-at-a-time execution,
--- so a record is buffered only where no closure can observe the delay. There are two ways to
--- observe it.
---
--- **Through the record.** A table that an earlier closure still references may be mutated while it
--- is buffered. Operators that may receive such a table have `receives_mutable_aliases`: those that
--- retain records take a snapshot, and the others forward the record immediately.
---
--- **Through captured state.** One closure may mutate an object that another reads, or have an
--- external effect that an early stop would have prevented. The operators that follow such closures
--- have `is_unbuffered`, and forward every record immediately.
local execution_context = require("sinter.execution.codegen.execution_context")
local function_summary = require("sinter.analysis.function_summary")
local operands = require("sinter.execution.codegen.operands")
local snapshot = require("sinter.value.snapshot")

local buffering = {}

--- Loaded on first use: most jobs have no closure that needs it.
local function load_reachability()
  return require("sinter.analysis.reachability")
end

--- Whether `operator` outputs records before its input has ended.
---@param operator sinter.Operator
---@return boolean
local function is_streaming(operator)
  return not operator.ends_loop or operator.is_loop_boundary or operator.is_streaming_input or false
end

--- Returns the first operator with `field` set, among `first` and the streaming operators after it.
---@param first? sinter.Operator
---@param field string
---@return sinter.Operator?
local function find_downstream(first, field)
  local operator = first
  while operator and is_streaming(operator) do
    if operator[field] then
      return operator
    end
    operator = operator.next
  end
end

--- Returns the first operator that may stop before its input ends, among those that `first` streams
--- to.
---@param first sinter.Operator
---@return sinter.Operator?
function buffering.find_early_stop(first)
  return find_downstream(first, "may_stop_early")
end

--- Marks `first` and all later operators as receiving tables that an earlier closure may mutate.
---@param first? sinter.Operator
function buffering.mark_reused_tables(first)
  local operator = first
  while operator and not operator.receives_reused_tables do
    operator.receives_mutable_aliases, operator.receives_reused_tables = true, true
    operator = operator.next
  end
end

--- Records that one table may reach `first` twice, or remain referenced by its closure. If a
--- closure at or after `first` may mutate tables, no table may be buffered before or after that
--- closure.
---@param first sinter.Operator
function buffering.mark_may_alias(first)
  local mutator = first
  while mutator and not (mutator.may_mutate_tables or mutator.receives_reused_tables) do
    mutator = mutator.next
  end
  local operator = mutator and first
  while operator ~= mutator do
    operator.receives_mutable_aliases = operator.receives_mutable_aliases
      or operator.is_loop_boundary
    operator = operator.next
  end
  if mutator then
    buffering.mark_reused_tables(
      mutator.ends_loop and not mutator.is_fused_fold and mutator or mutator.next
    )
  end
end

--- Whether `first`, or an operator that receives the same Lua values from it, may mutate a table.
---@param first sinter.Operator
---@return boolean
function buffering.may_mutate_downstream(first)
  return find_downstream(first, "may_mutate_tables") ~= nil
end

---@param operator sinter.Operator Must have `closures`.
---@return sinter.ReachableState
function buffering.get_reachable_state(operator)
  operator.reachable_state = operator.reachable_state
    or load_reachability().find_state(operator.closures, operator.ends_loop)
  return operator.reachable_state
end

--- Returns the objects that the closures of `first` and of later operators refer to. A snapshot
--- does not copy these, so that a sentinel still compares equal.
---@param first sinter.Operator
---@return table<any, any>
local function find_captured_objects(first)
  local closures, operator = {}, first
  while operator do
    closures, operator = operands.concat(closures, operator.closures or {}), operator.next
  end
  first.captured_objects = closures[1] and load_reachability().find_named_objects(closures) or {}
  return first.captured_objects
end

--- Returns a snapshot of `value` for `operator` to retain.
---@param operator sinter.Operator
---@param value any
---@param copies? table<table, table>
---@return any copy, boolean is_independent
function buffering.take_snapshot(operator, value, copies)
  return snapshot.take(value, operator.captured_objects or find_captured_objects(operator), copies)
end

--- Emits snapshots of the reducer `results` that are captured tables which the reducer mutates.
--- Otherwise every key would share that one table as its accumulator.
---@param code sinter.FunctionBuilder
---@param operator sinter.Operator
---@param results sinter.Operand[]
---@return sinter.Operand[]
function buffering.write_result_snapshots(code, operator, results)
  local reused = operator.closures and buffering.get_reachable_state(operator).mutated_tables
  if not (reused and next(reused)) then
    return results
  end
  local snapshots = {}
  for i, result in ipairs(results) do
    snapshots[i] = result
    if operands.find_mutable_parts(result)[1] then
      local value, copy = operands.load(code, result), code:bind(snapshot.copy_reused)
      snapshots[i] = { code = code:let("%s(%s, %s)", copy, value, code:bind(reused)) }
    end
  end
  return snapshots
end

--- Whether `is_unbuffered` is set on `operator`, or may be set when more closures are registered.
---@param operator sinter.Operator
---@return boolean
function buffering.may_become_unbuffered(operator)
  return operator.closures ~= nil or is_streaming(operator)
end

--- Disables the buffers of `first` and of the streaming operators after it.
---@param first sinter.Operator
local function mark_unbuffered(first)
  first.is_unbuffered = true
  local operator = first
  while is_streaming(operator) and operator.next and is_streaming(operator.next) do
    operator = operator.next
    operator.is_unbuffered = true
  end
end

---@param first sinter.Operator
---@param second sinter.Operator
---@return boolean
local function can_interfere(first, second)
  return (first.is_stateful or second.is_stateful or false)
    and load_reachability().can_interfere(
      buffering.get_reachable_state(first),
      buffering.get_reachable_state(second),
      (find_downstream(first.next, "stores") or find_downstream(second.next, "stores")) ~= nil
    )
end

--- Registers the closures that an operator calls. The operators after it must exist already.
---@param operator sinter.Operator
---@param closures function[]
function buffering.register_closures(operator, closures)
  local reads_variables, may_have_effects = false, false
  for _, f in ipairs(closures) do
    local summary = function_summary.summarize(f)
    operator.may_mutate_tables = operator.may_mutate_tables
      or summary.mutates_without_emit
      or summary.assumes_strings
    operator.stores = operator.stores or summary.stores
    may_have_effects = may_have_effects or summary.stateful
    reads_variables = reads_variables or summary.reads_variables
  end
  if not (reads_variables or may_have_effects) then
    return
  end
  operator.closures, operator.is_stateful = closures, may_have_effects
  for _, other in pairs(execution_context.operators) do
    local is_new_pair = other ~= operator and not (other.is_unbuffered and operator.is_unbuffered)
    if is_new_pair and other.closures and can_interfere(operator, other) then
      mark_unbuffered(operator)
      mark_unbuffered(other)
    end
  end
  if
    may_have_effects
    and is_streaming(operator)
    and buffering.find_early_stop(operator.next)
    and buffering.get_reachable_state(operator).has_effects
  then
    mark_unbuffered(operator)
  end
end

--- Flushes `first` and the streaming operators after it, up to and including `last`.
---@param first sinter.Operator
---@param last sinter.Operator
function buffering.flush_records(first, last)
  ---@type sinter.Operator?
  local operator = first
  while operator and is_streaming(operator) do
    if operator.flush then
      operator.flush()
    end
    operator = operator ~= last and operator.next or nil
  end
end

jit.off(true, true) -- runs at most once per batch, too rarely to benefit from compilation
jit.on(buffering.take_snapshot)

return buffering
