--- Passes a closure a table of only the fields that it reads. The JIT then sinks that allocation.
local csv_rows = require("sinter.value.csv_rows")
local operands = require("sinter.execution.codegen.operands")

local projection = {}

local MAX_LOCALS = 100 -- a field needs up to two, and a function may have 200

--- The key of a marker field that identifies a projection. Comparing the table's identity would
--- prevent the JIT from sinking it.
local MARK = "\0"

--- The fields to put in the table, in the order of `use.fields`.
---@class sinter.Projection
---@field [integer] { name: any, operand: sinter.Operand, inner?: sinter.Projection }
---@field use sinter.ParameterUsage
---@field name? string The local that holds the table.

---@param code sinter.FunctionBuilder
---@param table_operand sinter.Operand
---@param use sinter.ParameterUsage
---@param may_write boolean
---@param capacity { locals: integer }
---@return sinter.Projection?
local function plan_fields(code, table_operand, use, may_write, capacity)
  local fields = { use = use }
  capacity.locals = capacity.locals - 2 * #use.fields - #(use.assigned_fields or {})
  for _, name in ipairs(use.assigned_fields or {}) do
    if csv_rows.find_other_spelling(name, use.assigned_fields) then
      return nil
    end
  end
  for i, name in ipairs(use.fields) do
    local field = capacity.locals >= 0
      and not (use.assigned_fields and csv_rows.find_other_spelling(name, use.assigned_fields))
      and operands.field(code, table_operand, name)
    local inner_use = use.nested and use.nested[name]
    local inner = field and inner_use and plan_fields(code, field, inner_use, may_write, capacity)
      or nil
    -- A mutation of a separately decoded field would be missing from the output record.
    if
      not field
      or may_write
        and not (inner or table_operand.items or field.code or operands.is_scalar(code, field))
    then
      return nil
    end
    fields[i] = { name = name, operand = field, inner = inner }
  end
  return fields
end

--- Plans the projection of `table_operand`. Returns nil if this batch requires the whole table.
--- Emits no code.
---@param code sinter.FunctionBuilder
---@param table_operand sinter.Operand
---@param summary sinter.FunctionSummary
---@param position integer The index of the parameter that receives `table_operand`.
---@return sinter.Projection?
function projection.plan(code, table_operand, summary, position)
  local use, capacity = summary.uses[position], { locals = MAX_LOCALS - code.local_count }
  -- Only a field read proves that the argument is a table that can be assigned to.
  if
    use
    and not (use.is_materialized or table_operand.code or use.assigned_fields and #use.fields == 0)
  then
    -- When all results are materialised, they are the only output, so they include any mutation.
    return plan_fields(
      code,
      table_operand,
      use,
      summary.result_usage ~= "materialized" and (summary.mutates_tables or summary.stateful),
      capacity
    )
  end
end

--- Appends the fields that are string columns to `found`, each with its path.
---@param fields sinter.Projection
---@param path any[] The path of the projected table.
---@param found sinter.StringSource[]
function projection.list_strings(fields, path, found)
  for _, field in ipairs(fields) do
    local own_path = operands.concat(path, { field.name })
    if field.inner then
      projection.list_strings(field.inner, own_path, found)
    elseif field.operand.input and field.operand.type == "string" then
      found[#found + 1] = { path = own_path, input = field.operand.input }
    end
  end
end

--- Emits stores into one reused table, because the JIT never sinks a table nested in another.
---@param code sinter.FunctionBuilder
---@param names any[]
---@param values string[]
---@return string
local function write_table_refill(code, names, values)
  local inner = code:allocate_table()
  for i, name in ipairs(names) do
    code:line("%s%s = %s", inner, operands.format_subscript(name), values[i])
  end
  return inner
end

---@param code sinter.FunctionBuilder
---@param fields sinter.Projection
---@param proxied? sinter.ProxiedClosure
---@param may_be_buffered? boolean
---@return any[] names, string[] values
local function load_fields(code, fields, proxied, may_be_buffered)
  local names, values, strings = {}, {}, fields.use.strings or {}
  for i, field in ipairs(fields) do
    names[i] = field.name
    if field.inner then
      local keys, items = load_fields(code, field.inner, proxied, may_be_buffered)
      values[i] = may_be_buffered and operands.constructor(keys, items)
        or write_table_refill(code, keys, items)
    else
      values[i] = proxied and strings[field.name] and proxied.write_proxy(strings[field.name])
        or operands.load(code, field.operand)
    end
  end
  return names, values
end

--- Loads the fields, and returns an expression for the table.
---@param code sinter.FunctionBuilder
---@param fields sinter.Projection
---@param proxied? sinter.ProxiedClosure
---@param may_be_buffered? boolean The table may be buffered while later records are processed.
---@return string
function projection.write(code, fields, proxied, may_be_buffered)
  local names, values = load_fields(code, fields, proxied, may_be_buffered)
  if fields.use.may_be_returned then
    names[#fields + 1], values[#fields + 1] = MARK, code:bind(fields)
  end
  return operands.constructor(names, values)
end

--- Emits the code after a call: copies the assigned fields from the projection to `table_operand`,
--- and replaces the projection with `table_operand` in `results`.
---@param code sinter.FunctionBuilder
---@param fields sinter.Projection
---@param table_operand sinter.Operand
---@param results string[] The locals that may hold the projection.
function projection.write_results(code, fields, table_operand, results)
  local use = fields.use
  if use.assigned_fields then
    local changes = {}
    for i, name in ipairs(use.assigned_fields) do
      changes[i] = { code = code:let("%s%s", fields.name, operands.format_subscript(name)) }
    end
    operands.assign(table_operand, use.assigned_fields, changes)
  end
  for _, result in ipairs(use.may_be_returned and results or {}) do
    local mark = ("%s(%s, %q)"):format(code:bind(rawget), result, MARK)
    code:line('if type(%s) == "table" and %s == %s then', result, mark, code:bind(fields))
    code:line("%s = %s end", result, operands.load(code, operands.copy({ table_operand })[1]))
  end
end

--- Appends the fields that the closure receives whole to `found`.
---@param fields sinter.Projection
---@param found sinter.Operand[]
function projection.list_leaves(fields, found)
  for _, field in ipairs(fields) do
    if field.inner then
      projection.list_leaves(field.inner, found)
    else
      found[#found + 1] = field.operand
    end
  end
end

return projection
