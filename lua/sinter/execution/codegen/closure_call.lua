--- Generates calls of a user's closure, materialising only the values that its summary says it
--- reads.
local FunctionBuilder = require("sinter.execution.codegen.function_builder")
local aliases = require("sinter.execution.codegen.aliases")
local function_summary = require("sinter.analysis.function_summary")
local intrinsics = require("sinter.execution.codegen.intrinsics")
local operands = require("sinter.execution.codegen.operands")
local parameter_checks = require("sinter.execution.codegen.parameter_checks")
local projection = require("sinter.execution.codegen.projection")
local record_errors = require("sinter.execution.codegen.record_errors")

local C = require("sinter.util.core").C

local USES_LATE_MATERIALIZATION = C.switch_is_on("late_materialization")
local USES_STATIC_ARITY = C.switch_is_on("arity")
local USES_VECTORIZATION = USES_LATE_MATERIALIZATION and C.switch_is_on("vectorized_expressions")
local USES_STRING_PROXIES = USES_LATE_MATERIALIZATION and C.switch_is_on("string_proxies")

--- Emits the code that consumes a call's `results`, along with the `carried` operands.
---@alias sinter.Continuation fun(code: sinter.FunctionBuilder, results: table, carried: table)

---@class sinter.ClosureCall
---@field operator sinter.Operator
---@field f function
---@field summary sinter.FunctionSummary
---@field result_usage? sinter.ResultUsage Set by a step that stops at a nil first result.
---@field proxied? sinter.ProxiedClosure Set if the closure receives string proxies.
local ClosureCall = {}
ClosureCall.__index = ClosureCall

---@param operator sinter.Operator
---@param f function
---@return sinter.ClosureCall
function ClosureCall.new(operator, f)
  return setmetatable(
    { operator = operator, f = f, summary = function_summary.summarize(f) },
    ClosureCall
  )
end

--- Emits checks that the closure's parameters match `record`.
---@param code sinter.FunctionBuilder
---@param record sinter.Operand[]
---@param position integer The index of the parameter that receives the record's first value.
function ClosureCall:write_parameter_checks(code, record, position)
  parameter_checks.write(code, self.summary, record, position)
end

--- Emits the check for `counts:fold(0, add)`, where a function that merges two accumulators would
--- receive only the first of a record's values.
---@param code sinter.FunctionBuilder
---@param width integer The number of arguments after the accumulator.
function ClosureCall:write_merge_check(code, width)
  if width > 1 and self.summary.parameters == 2 and not self.summary.vararg then
    record_errors.write_failure(code, "%s", record_errors.describe_fold_arity(width))
  end
end

--- By parameter index: "resolved" if every field of it that the closure returns is available
--- without the call, and otherwise "needed".
---@alias sinter.Returned table<integer, "resolved"|"needed">

---@private
---@param code sinter.FunctionBuilder
---@param argument sinter.Operand
---@param position integer
---@param returned sinter.Returned
---@param projected table<integer, sinter.Projection> Receives the argument's projection, if any.
---@return string
function ClosureCall:prepare_argument(code, argument, position, returned, projected)
  local summary = self.summary
  local use = summary.uses[position]
  if not use then
    return summary.vararg and operands.load(code, argument) or "nil"
  elseif
    USES_LATE_MATERIALIZATION
    and not use.is_materialized
    and #use.fields == 0
    and not (returned[position] or use.assigned_fields)
  then
    return argument.code or "false"
  end
  local fields = USES_LATE_MATERIALIZATION
    and returned[position] ~= "needed"
    and projection.plan(code, argument, summary, position)
  if fields then
    C.switch_record_use("late_materialization")
    fields.name = code:let("%s", projection.write(code, fields, self.proxied))
    projected[position] = fields
    return fields.name
  end
  return not use.escapes and operands.load_into_reused_list(code, argument)
    or operands.load(
      code,
      argument,
      not (use.escapes and (use.is_materialized or use.may_be_returned or use.assigned_fields))
    )
end

--- Replaces each table in `arguments` with a table of only the fields that the closure reads.
---@param code sinter.FunctionBuilder
---@param arguments sinter.Operand[]
---@return sinter.Operand[]
function ClosureCall:project_arguments(code, arguments)
  local summary, narrowed = function_summary.specialize(self.f, {}, "materialized"), {}
  for position, argument in ipairs(arguments) do
    local fields = USES_LATE_MATERIALIZATION and projection.plan(code, argument, summary, position)
    narrowed[position] = fields
        and fields[1]
        and { code = code:let("%s", projection.write(code, fields, nil, true)), type = "table" }
      or argument
  end
  return narrowed
end

--- Lists the string columns that the closure would need as Lua strings.
---@private
---@param code sinter.FunctionBuilder
---@param arguments sinter.Operand[]
---@return sinter.StringSource[]
function ClosureCall:list_string_sources(code, arguments)
  local sources = {}
  for position = 1, USES_STRING_PROXIES and math.min(#self.summary.uses, #arguments) or 0 do
    local argument = arguments[position]
    if
      self.summary.uses[position].is_materialized
      and argument.input
      and argument.type == "string"
    then
      sources[#sources + 1] = { path = { position }, input = argument.input }
    else
      local fields = projection.plan(code, argument, self.summary, position)
      projection.list_strings(fields or {}, { position }, sources)
    end
  end
  return sources
end

--- Returns a copy whose summary is specialised for `arguments` and for how the results are used.
---@private
---@param code sinter.FunctionBuilder
---@param arguments sinter.Operand[]
---@param result_usage sinter.ResultUsage
---@return sinter.ClosureCall
function ClosureCall:specialize(code, arguments, result_usage)
  local sources = self:list_string_sources(code, arguments)
  local proxied = #sources > 0
    and require("sinter.execution.codegen.string_proxies").create(code, self, sources, result_usage)
  if proxied then
    C.switch_record_use("string_proxies")
  elseif result_usage == "values" then
    return self
  end
  return setmetatable({
    operator = self.operator,
    f = proxied and proxied.f or self.f,
    summary = proxied and proxied.summary or function_summary.specialize(self.f, {}, result_usage),
    proxied = proxied or nil,
  }, ClosureCall)
end

--- Marks `values` as possible CSV rows in which the closure may have cleared a cell. Their next use
--- as whole rows checks for that: see `sinter.value.csv_rows`.
---@private
---@param values sinter.Operand[]
function ClosureCall:mark_may_clear_cells(values)
  for _, value in ipairs(self.summary.stores and not self.operator.ends_loop and values or {}) do
    value.has_unchecked_cells = value.code and (value.type or "table") == "table" or nil
  end
end

--- Returns the call as an expression. Results that `summary.results` describes may be placeholders.
---@private
---@param code sinter.FunctionBuilder
---@param arguments sinter.Operand[]
---@param returned sinter.Returned
---@param projected table<integer, sinter.Projection>
---@return string
function ClosureCall:write_call(code, arguments, returned, projected)
  local expressions = self.proxied and self.proxied.write_arguments() or {}
  for position, argument in ipairs(arguments) do
    expressions[position] = expressions[position]
      or self:prepare_argument(code, argument, position, returned, projected)
  end
  if self.summary.mutates_tables or self.summary.stateful then
    operands.invalidate_columns(code)
  end
  self:mark_may_clear_cells(arguments)
  code:enter(self.operator)
  self.operator.has_called = true
  return ("%s(%s)"):format(code:bind(self.f), table.concat(expressions, ", "))
end

--- Returns the closure's results as columns, or nil if vectorising is impossible or unprofitable.
---@private
---@param code sinter.FunctionBuilder
---@param arguments sinter.Operand[]
---@param carried sinter.Operand[]
---@param is_test? boolean
---@return sinter.Operand[]?
function ClosureCall:try_vectorize(code, arguments, carried, is_test)
  local loop, operator = code.loop, self.operator
  -- A vectorised closure reads its captured values once. A later call of this closure, or of one
  -- that shares its state, may change them.
  local function has_stable_captures()
    return not (self.summary.stateful and operator.has_called or operator.is_unbuffered)
  end
  local is_compatible = USES_VECTORIZATION and self.summary.has_arithmetic and code.once_per_row
  if is_compatible and loop and not loop.is_small and has_stable_captures() then
    return loop:try_plan(function()
      loop:assume(has_stable_captures)
      return require("sinter.execution.codegen.vectorized_call")(
        code,
        self,
        arguments,
        carried,
        is_test
      )
    end)
  end
end

--- Returns a condition that is true if the closure's first result is truthy.
---@param code sinter.FunctionBuilder
---@param arguments sinter.Operand[]
---@return string
function ClosureCall:write_test(code, arguments)
  local predicates = self:try_vectorize(code, arguments, {}, true)
  if predicates then
    return operands.load(code, predicates[1]) .. " ~= 0"
  end
  return self:specialize(code, arguments, "test"):write_call(code, arguments, {}, {})
end

--- Returns the call as an expression whose results are all materialised.
---@param code sinter.FunctionBuilder
---@param arguments sinter.Operand[]
---@return string
function ClosureCall:write_expression(code, arguments)
  return self:specialize(code, arguments, "materialized"):write_call(code, arguments, {}, {})
end

--- Returns an operand for a result that is available without the call, or nil. A table operand
--- lacks the items that are not available.
---@private
---@param code sinter.FunctionBuilder
---@param expression? sinter.Expr
---@param arguments sinter.Operand[]
---@param returned sinter.Returned Updated for the parameter that the result is a field of.
---@return sinter.Operand?
function ClosureCall:resolve_result(code, expression, arguments, returned)
  if not expression then
    return nil
  elseif expression.kind == "table" then
    local items = {}
    for i = 1, #expression.keys do
      items[i] = self:resolve_result(code, expression.items[i], arguments, returned)
    end
    return operands.table(expression.keys, items)
  elseif expression.text then
    return self.proxied.get_column(expression.text)
  end
  local operand, root =
    intrinsics.evaluate(code, self.operator, expression, arguments), expression.of
  while root and root.of do
    root = root.of
  end
  if root and returned[root.index] ~= "needed" then
    returned[root.index] = operand and "resolved" or "needed"
  end
  return operand
end

--- Emits a call with a statically known number of results, and returns an operand for each result.
---@private
---@param code sinter.FunctionBuilder
---@param arguments sinter.Operand[]
---@return sinter.Operand[]
function ClosureCall:write_static_call(code, arguments)
  local summary, resolved, returned, projected = self.summary, {}, {}, {}
  for position = 1, USES_LATE_MATERIALIZATION and summary.arity or 0 do
    resolved[position] = self:resolve_result(code, summary.results[position], arguments, returned)
  end
  local results =
    code:declare_locals(summary.arity, self:write_call(code, arguments, returned, projected))
  local unnamed = {}
  for position, result in ipairs(results) do
    unnamed[#unnamed + 1] = not summary.results[position] and result.code or nil
  end
  for position, argument in ipairs(arguments) do
    if projected[position] then
      projection.write_results(code, projected[position], argument, unnamed)
    end
  end
  local first, may_stop = results[1] and results[1].code, summary.stops_at_nil
  for position = 1, summary.arity do
    local operand, expression = resolved[position], summary.results[position]
    for i, key in ipairs(operand and expression.keys or {}) do
      local item = results[position].code .. operands.format_subscript(key)
      operand.items[i] = operand.items[i]
        or { code = code:let("%s%s", may_stop and first .. " and " or "", item) }
    end
    if operand and position == 1 and may_stop then
      operand.absent = "not " .. first
    end
    results[position] = operand or results[position]
  end
  if may_stop and first then
    results[1].is_only_result_if_nil = true
  end
  self:mark_may_clear_cells(results)
  return results
end

--- Chooses whether the analysis ignores return paths that produce no record. Ignoring them requires
--- materialising the first result.
---@private
---@return sinter.ResultUsage
function ClosureCall:choose_result_usage()
  local summary, result_usage = self.summary, self.result_usage or "values"
  if summary.arity and summary.allocates_tables and not summary.results[1] then
    local first = function_summary.specialize(self.f, {}, result_usage).results[1]
    return first and first.keys and result_usage or "values"
  end
  return summary.arity and "values" or result_usage
end

--- Returns the results of a closure that only rearranges its arguments, without calling it.
---@param code sinter.FunctionBuilder
---@param arguments sinter.Operand[]
---@return sinter.Operand[]?
function ClosureCall:evaluate(code, arguments)
  if USES_LATE_MATERIALIZATION and self.summary.body then
    return intrinsics.evaluate_all(code, self.operator, self.summary.body, arguments)
  end
end

--- Lists the unmaterialised parts of `arguments` that the closure may return.
---@private
---@param code sinter.FunctionBuilder
---@param arguments sinter.Operand[]
---@return sinter.Operand[]
function ClosureCall:list_returned_parts(code, arguments)
  local summary, parts = function_summary.specialize(self.f, {}, self:choose_result_usage()), {}
  for position = 1, summary.arity or 0 do
    parts[#parts + 1] = self:resolve_result(code, summary.results[position], arguments, {})
  end
  for position, argument in ipairs(arguments) do
    projection.list_leaves(projection.plan(code, argument, summary, position) or {}, parts)
  end
  return parts
end

--- Materialises `arguments` if the output record may hold one of their tables twice.
---@private
---@param code sinter.FunctionBuilder
---@param arguments sinter.Operand[]
---@param carried sinter.Operand[]
function ClosureCall:load_if_aliased(code, arguments, carried)
  if USES_LATE_MATERIALIZATION and aliases.has_unmaterialized_table(arguments) then
    local parts = self:evaluate(code, arguments) or self:list_returned_parts(code, arguments)
    if aliases.has_aliased_table(code, operands.concat(parts, carried)) then
      operands.load_all(code, arguments)
    end
  end
end

--- Emits the call, then calls `follow` to emit the code that consumes its results. If the result
--- count is not static, that code is in a separate function and can use only the `carried`
--- operands.
---@param code sinter.FunctionBuilder
---@param arguments sinter.Operand[]
---@param carried sinter.Operand[]
---@param follow sinter.Continuation
function ClosureCall:call(code, arguments, carried, follow)
  self:load_if_aliased(code, arguments, carried)
  local results = self:evaluate(code, arguments) or self:try_vectorize(code, arguments, carried)
  if results then
    return follow(code, results, carried)
  end
  local result_usage = self:choose_result_usage()
  local callee = self:specialize(code, arguments, result_usage)
  if callee.summary.arity and USES_STATIC_ARITY then
    C.switch_record_use("arity")
    follow(code, callee:write_static_call(code, arguments), carried)
  else
    local carried_count = #carried
    local continuation = FunctionBuilder.create_variadic(function(inner, values)
      follow(inner, operands.from(values, carried_count + 1), { unpack(values, 1, carried_count) })
    end)
    local before = operands.load_all(code, carried) .. (carried_count > 0 and ", " or "")
    local call = self:write_expression(code, arguments)
    code:write_tail_call(("%s(%s%s)"):format(code:bind(continuation), before, call))
  end
end

return ClosureCall
