--- Summarizes what a function's bytecode proves about its parameters, results and side effects.
--- Summaries are conservative: a property that is not proved takes its pessimistic value.
---
--- They assume that library functions are not replaced while a task runs. They ignore the
--- metamethods of arguments: only a function with `stateful` and `mutates_without_emit` can set a
--- metatable.
local builtins = require("sinter.analysis.environment.builtins")
local bytecode = require("sinter.bytecode")
local find_return_expressions = require("sinter.analysis.return_expressions")
local free_variables = require("sinter.analysis.environment.free_variables")
local return_values = require("sinter.analysis.dataflow.return_values")
local run_dataflow = require("sinter.analysis.dataflow")
local string_analysis = require("sinter.analysis.dataflow.string_analysis")

local function_summary = {}

--- How a function uses one parameter. A value that is only returned, at a position in `results`, is
--- neither materialized nor listed in `fields`.
---@class sinter.ParameterUsage
---@field is_materialized boolean The function needs the value itself, not just its `fields`.
---@field fields (string|integer)[] The constant keys that are read, sorted.
---@field nested? table<any, sinter.ParameterUsage> For each field of which only subfields are read.
---@field strings? table<any, sinter.AbstractString> For each field listed in `string_paths`.
---@field assigned_fields? string[] Sorted. The old value of an assigned field is needed only if it
--- is also in `fields`.
---@field may_be_returned? true The parameter may be returned at any position missing from
--- `results`.
---@field indexed boolean The parameter is read with a constant numeric key.
---@field escapes? true The value itself, not just a member, may be mutated, returned, retained or
--- read raw.
---@field is_nil_tested? boolean The value is tested for truth, compared with nil, or passed to
--- `type`.
---@field is_used_as_list? boolean The value is indexed, has its length read, or is passed to code
--- that may do either.
---@field renamed? { from: string, to: string } The function sets field `from` to nil, and assigns a
--- field `to` whose name differs only in letter case or surrounding spaces.

--- How a function accesses the table in one free variable.
---@class sinter.VariableAccess
---@field is_mutated? true Assigns to the table or to a nested table.
---@field is_indexed? true Iterates over the table or a nested table, or reads it with a variable
--- key.
---@field value_escapes? true Passes, stores or returns the table.
---@field members_escape? true Passes, stores or returns a value within the table.

--- Summaries are cached and shared, so callers must not mutate them.
---@class sinter.FunctionSummary
---@field result_usage? sinter.ResultUsage The usage that the summary was computed for.
---@field parameters integer
---@field vararg boolean
---@field arity? integer The result count, if it is the same on every path.
---@field stops_at_nil? boolean `arity` and `results` ignore exits whose first result is nil.
---@field uses sinter.ParameterUsage[] By parameter.
---@field results table<integer, sinter.Expr> The resolved results, by position. Each is always the
--- same constant, unchanged parameter, unchanged field of an unmaterialized table, or new table
--- with constant keys.
---@field allocates_tables boolean
---@field body? sinter.Expr[] Set if the function is pure and consists of one `return` of these.
---@field stateful boolean May write upvalues, globals or captured tables, or return a captured
--- table.
---@field mutates_upvalues? true May assign an upvalue, or mutate or pass a captured table.
---@field mutates_without_emit? true Like `mutates_tables`, but ignores calls of the first
--- parameter, such as `emit`.
---@field emits? true Calls its first parameter.
---@field mutates_tables boolean May mutate a table that it did not allocate, such as a record.
---@field stores? boolean May mutate such a table by its own assignments or builtin calls, or in a
--- nested function.
---@field assumes_strings? boolean Calls a method such as `sub` on a value of unknown type. The
--- other fields ignore the effects of an argument's user-defined method of that name.
---@field accesses? table<integer|string, sinter.VariableAccess> By upvalue index or global name,
--- for the free variables that are not constants. Nil if the function cannot be analysed.
---@field reads_variables boolean The function or a callee has a non-constant free variable.
---@field has_arithmetic? true The function or a callee does arithmetic or an ordered comparison.
---@field ends_in_gsub boolean
---@field is_compilable boolean
---@field jit_abort_reason? string Why LuaJIT cannot compile the function.
---@field strings? sinter.AbstractString[] One for each of the `string_paths` of `specialize`.

--- A parameter index, followed by the keys of a nested field.
---@alias sinter.ParameterPath (string|integer)[]

--- How the caller consumes the results:
---
--- - `values`: consumes all results, but may take resolved ones from their sources.
--- - `non_nil`: like `values`, but ignores exits whose first result is nil, unless an exit may
---   return more values after a nil.
--- - `truthy`: like `values`, but ignores exits whose first result is nil or false.
--- - `test`: only tests the first result for truth.
--- - `materialized`: needs every result as a Lua value.
---@alias sinter.ResultUsage "values"|"non_nil"|"truthy"|"test"|"materialized"

---@type sinter.FunctionSummary
local UNKNOWN = {
  parameters = 0,
  vararg = true,
  uses = {},
  results = {},
  stateful = true,
  mutates_tables = true,
  mutates_without_emit = true,
  stores = true,
  reads_variables = true,
  allocates_tables = true,
  ends_in_gsub = false,
  is_compilable = true,
}

---@param a string|integer
---@param b string|integer
---@return boolean
local function is_key_less(a, b)
  return type(a) < type(b) or type(a) == type(b) and a < b
end

--- A field that is read and then discarded is still listed, since the read may raise an error.
---@param record sinter.AbstractValue A parameter or a field.
---@param is_resolved table<sinter.AbstractValue, true>
---@return sinter.ParameterUsage
local function create_usage(record, is_resolved)
  local use = {
    is_materialized = record.is_materialized
      or record.is_truth_tested and not next(record.members)
      or false,
    may_be_returned = record.may_be_returned,
    fields = {},
    indexed = record.indexed or false,
    escapes = record.escapes,
    is_nil_tested = record.is_nil_tested,
    is_used_as_list = record.is_used_as_list,
    renamed = record.renamed,
  }
  for name, member in pairs(record.members) do
    local is_read = member.is_materialized
      or member.is_truth_tested
      or member.members
      or member.calls
      or not is_resolved[member]
    if member.kind == "field" and is_read and not (member.is_called and record.is_materialized) then
      table.insert(use.fields, name)
      if member.calls then
        use.strings = use.strings or {}
        use.strings[name] = member
      elseif member.members and not member.is_materialized then
        use.nested = use.nested or {}
        use.nested[name] = create_usage(member, is_resolved)
      end
    end
  end
  table.sort(use.fields, is_key_less)
  for name in pairs(record.assigned or {}) do
    use.assigned_fields = use.assigned_fields or {}
    table.insert(use.assigned_fields, name)
  end
  table.sort(use.assigned_fields or {})
  return use
end

---@param prototype sinter.Prototype
---@param variable_info table<integer|string, sinter.FreeVariable>
---@param summarize_callee fun(f: function): sinter.FunctionSummary
---@param string_paths sinter.ParameterPath[]
---@param result_usage sinter.ResultUsage
---@return sinter.FunctionSummary
local function compute_summary(
  prototype,
  variable_info,
  summarize_callee,
  string_paths,
  result_usage
)
  local flow = run_dataflow(prototype, variable_info, summarize_callee, string_paths)
  if not flow then
    return UNKNOWN
  end
  local arity, resolved, is_resolved, stops_at_nil = return_values.resolve(flow, result_usage)
  for _, text in ipairs(flow.strings) do
    string_analysis.finalize(text)
  end
  local uses = {}
  local is_pure = not flow.stateful and not flow.mutates_tables
  for i, parameter in ipairs(flow.parameters) do
    uses[i] = create_usage(parameter, is_resolved)
  end
  return {
    result_usage = result_usage,
    parameters = prototype.parameters,
    vararg = prototype.vararg,
    arity = arity,
    stops_at_nil = stops_at_nil,
    uses = uses,
    results = resolved,
    allocates_tables = next(flow.allocation_sites) ~= nil,
    body = is_pure and find_return_expressions(prototype, variable_info) or nil,
    mutates_tables = flow.mutates_tables,
    stateful = flow.stateful,
    mutates_upvalues = flow.mutates_upvalues or flow.stateful and flow.mutates_without_emit or nil,
    mutates_without_emit = flow.mutates_without_emit or nil,
    stores = flow.stores,
    assumes_strings = flow.assumes_strings,
    accesses = flow.accesses,
    reads_variables = next(flow.accesses) ~= nil or flow.callee_reads_variables or false,
    emits = flow.emits,
    has_arithmetic = flow.has_arithmetic,
    ends_in_gsub = flow.ends_in_gsub,
    is_compilable = not flow.jit_abort_reason,
    jit_abort_reason = flow.jit_abort_reason,
    strings = flow.strings[1] and flow.strings,
  }
end

--- The latest summary for each prototype and cache key, with the signature that it is valid for.
---@type table<sinter.Prototype, table<string, {summary: sinter.FunctionSummary, signature: table}>>
local summary_cache = setmetatable({}, { __mode = "k" })

--- Callees nested deeper than this are not analysed.
local MAX_CALL_DEPTH = 16

--- Describes the free variables in a form that is comparable across deserializations, and that
--- keeps no captured object alive.
---@param prototype sinter.Prototype
---@param variable_info table<integer|string, sinter.FreeVariable>
---@param summarize_callee fun(f: function): sinter.FunctionSummary
---@return table[] signature, boolean has_user_function
local function create_signature(prototype, variable_info, summarize_callee)
  local signature, has_user_function = {}, false
  for i = 1, #prototype.upvalues + #prototype.read_globals do
    local variable = variable_info[i]
      or variable_info[prototype.read_globals[i - #prototype.upvalues]]
    local is_user_function = type(variable.value) == "function"
      and not builtins.is_library_value(variable.value)
    signature[i] = is_user_function and summarize_callee(variable.value) or variable
    has_user_function = has_user_function or is_user_function
  end
  return signature, has_user_function
end

---@param signature table[]
---@param other table[]
---@return boolean
local function is_same_signature(signature, other)
  for i, variable in ipairs(signature) do
    local old, value = other[i], variable.value
    local is_equal = old.is_constant and variable.is_constant and old.value == value
    if old ~= variable and not (is_equal and (value ~= 0 or 1 / value == 1 / old.value)) then
      return false
    end
  end
  return true
end

---@param f function
---@param string_paths sinter.ParameterPath[]
---@param result_usage sinter.ResultUsage
---@param callee_summaries table<function, sinter.FunctionSummary> The functions visited so far.
--- Each is UNKNOWN while its analysis is in progress.
---@param depth integer
---@return sinter.FunctionSummary
local function get_summary(f, string_paths, result_usage, callee_summaries, depth)
  callee_summaries[f] = UNKNOWN
  local prototype = depth <= MAX_CALL_DEPTH and not builtins.find(f) and bytecode.get_analyzable(f)
  if not prototype then
    return UNKNOWN
  end
  local function summarize_callee(callee)
    callee_summaries[callee] = callee_summaries[callee]
      or get_summary(callee, {}, "values", callee_summaries, depth + 1)
    return callee_summaries[callee]
  end
  local summaries, cache_key = summary_cache[prototype] or {}, result_usage
  for _, path in ipairs(string_paths) do
    for _, key in ipairs(path) do
      cache_key = cache_key .. (type(key) == "string" and "%q" or "[%d]"):format(key)
    end
    cache_key = cache_key .. ","
  end
  local variable_info, cached = free_variables.classify_all(f, prototype), summaries[cache_key]
  local signature, has_user_function = create_signature(prototype, variable_info, summarize_callee)
  if cached and is_same_signature(signature, cached.signature) then
    return cached.summary
  end
  local result =
    compute_summary(prototype, variable_info, summarize_callee, string_paths, result_usage)
  if not (has_user_function and result.body) then -- `body` refers to this instance's callees
    summaries[cache_key], summary_cache[prototype] =
      { summary = result, signature = signature }, summaries
  end
  return result
end

--- Summarizes `f` for a caller that passes strings at `string_paths`. Such a string has
--- `is_materialized` only if it must be a Lua string, and `results` may refer to tracked strings.
---@param f function
---@param string_paths sinter.ParameterPath[]
---@param result_usage sinter.ResultUsage
---@return sinter.FunctionSummary
function function_summary.specialize(f, string_paths, result_usage)
  return type(f) == "function" and get_summary(f, string_paths, result_usage, {}, 0) or UNKNOWN
end

---@param f function
---@return sinter.FunctionSummary
function function_summary.summarize(f)
  return function_summary.specialize(f, {}, "values")
end

jit.off(true, true) -- runs once per closure, too rarely to benefit from compilation

return function_summary
