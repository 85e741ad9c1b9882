--- The interprocedural part of the dataflow analysis: applies a callee's summary to the arguments
--- of a call, and translates its results into the caller's abstract values.
local abstract_values = require("sinter.analysis.dataflow.abstract_values")
local allocations = require("sinter.analysis.dataflow.allocations")

local callee_summaries = {}

--- Applies the field reads in `use` to `record`.
---@param flow sinter.Flow
---@param record sinter.AbstractValue
---@param use sinter.ParameterUsage
local function read_fields(flow, record, use)
  record.indexed = record.indexed or use.indexed
  for _, name in ipairs(use.fields) do
    local field, inner = flow:read_field(record.singleton, name), use.nested and use.nested[name]
    if inner then
      read_fields(flow, field[1], inner)
    else
      flow:mark_escaped(field)
    end
  end
end

--- Translates a resolved result of the callee into abstract values of the caller.
---@param flow sinter.Flow
---@param result? sinter.Expr
---@param records table<integer, sinter.AbstractValue[]> The arguments of which the callee only
--- reads fields.
---@param site_id string Identifies this result among the caller's allocation sites.
---@return sinter.AbstractValue[]
local function translate_result(flow, result, records, site_id)
  if result and result.kind == "table" then
    local allocation = allocations.get_empty_table(flow, site_id)
    for i, key in ipairs(result.keys) do
      allocation = allocations.store_field(
        flow,
        allocation,
        key,
        translate_result(flow, result.items[i], records, site_id)
      )
    end
    return allocation.singleton
  elseif result and result.kind == "field" then
    return flow:read_field(translate_result(flow, result.of, records, site_id), result.name)
  end
  return result and records[result.index] or flow.sets.unknown
end

---@param flow sinter.Flow
---@param summary sinter.FunctionSummary
---@param arguments sinter.AbstractValue[][]
---@param is_exact boolean Each set is exactly one argument, and the call has only this callee.
---@return sinter.CallResult
function callee_summaries.call(flow, summary, arguments, is_exact)
  local records = {}
  for i, argument in ipairs(arguments) do
    local use = #argument == 1 and summary.uses[i]
    abstract_values.mark_nil_tested(use and use.is_nil_tested and argument or {})
    abstract_values.mark_used_as_list((not use or use.is_used_as_list) and argument or {})
    if
      is_exact
      and use
      and not (use.is_materialized or use.escapes)
      and abstract_values.has_fields(argument[1])
    then
      records[i] = argument
      read_fields(flow, argument[1], use)
    elseif use and use.escapes and summary.mutates_tables then
      flow:mark_mutated(argument)
    elseif i <= summary.parameters or summary.vararg then
      flow:mark_escaped(argument, use and not use.escapes)
    end
  end
  flow.stateful, flow.mutates_tables =
    flow.stateful or summary.stateful, flow.mutates_tables or summary.mutates_tables
  flow.mutates_upvalues, flow.jit_abort_reason =
    flow.mutates_upvalues or summary.mutates_upvalues,
    flow.jit_abort_reason or summary.jit_abort_reason
  flow.mutates_without_emit, flow.has_arithmetic =
    flow.mutates_without_emit or summary.mutates_without_emit,
    flow.has_arithmetic or summary.has_arithmetic
  flow.assumes_strings = flow.assumes_strings or summary.assumes_strings
  flow.callee_reads_variables = flow.callee_reads_variables or summary.reads_variables
  for _, callee in ipairs(summary.emits and arguments[1] or {}) do
    flow:call_unknown(callee)
  end
  if not (is_exact and next(summary.results)) then
    return { first = flow.sets.unknown, rest = flow.sets.unknown, arity = summary.arity }
  end
  local values, rest = {}, {}
  for i = 1, summary.arity do
    values[i] = translate_result(flow, summary.results[i], records, ("%d:%d"):format(flow.pc, i))
    rest = abstract_values.union(rest, values[i])
  end
  return { values = values, first = values[1], rest = rest, arity = summary.arity }
end

jit.off(true, true) -- runs once per closure, too rarely to benefit from compilation

return callee_summaries
