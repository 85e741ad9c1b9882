--- Fails a step that may format an integer of over 14 digits from its record. Lua would round it,
--- so that different ids give one string, and `..` cannot be overloaded for numbers.
---
--- Columns are scanned once per batch in C. Only Lua values, and the rows of a column that holds
--- such an integer, get code in the loop.
local FunctionBuilder = require("sinter.execution.codegen.function_builder")
local buffering = require("sinter.execution.operator.buffering")
local clear_table = require("table.clear")
local core = require("sinter.util.core")
local format = require("sinter.value.format")
local list_buffer_reuse = require("sinter.value.list_buffer_reuse")
local operands = require("sinter.execution.codegen.operands")
local paths = require("sinter.analysis.taint.paths")
local prefilter = require("sinter.analysis.taint.prefilter")
local execution_context = require("sinter.execution.codegen.execution_context")

local C, is_long_integer = core.C, paths.is_long_integer

local digit_check = {}

--- Loaded on first use: most closures pass the prefilter.
local function load_taint()
  return require("sinter.analysis.taint")
end

local PER_RECORD, PER_VALUE = { style = "record" }, { style = "record", is_keyed = true }

--- For the steps that do not call `f` on the whole record.
---@type table<string, sinter.CallingConvention>
local CONVENTIONS = {
  mapValues = PER_VALUE,
  flatMapValues = PER_VALUE,
  foreach = { style = "record", prints_results = true },
  mapMulti = { style = "emit" },
  reduce = { style = "reduce" },
  reduceByKey = { style = "reduce", is_keyed = true },
  fold = { style = "fold" },
  foldByKey = { style = "fold", is_keyed = true },
}

local MESSAGE = "%s is %s, and the function may turn it into text with `..`, tostring, "
  .. "table.concat or %%s, which keep only 14 digits (%s); read a CSV column as text with "
  .. 'types = { %s = "string" }, format the number with ("%%d"):format(x), or use a list as the key'

---@param column any
---@param count integer
---@return any? column
local function check_no_long_integers(column, count)
  return not C.column_has_long_integer(column, count) and column or nil
end

---@param keys any[] The index of a value in the record, then the keys that lead into it.
---@param number number
local function raise_rounding_error(keys, number)
  local subject, column = "", "id"
  for index = 2, #keys do
    local key = keys[index]
    local is_name = type(key) == "string" and key:find("^[%a_][%w_]*$")
    local format_subscript = is_name and key or ("[%s]"):format(format.describe(key))
    subject = subject .. (is_name and index > 2 and "." or "") .. format_subscript
    column = type(key) == "string" and format_subscript or column
  end
  local prefix = type(keys[1]) == "number" and "" or "the captured "
  subject = #keys > 1 and ("%sfield '%s'"):format(prefix, subject)
    or ("value %d of the record"):format(keys[1])
  core.raise_input_error(MESSAGE, subject, ("%.0f"):format(number), tostring(number), column)
end

--- Returns a function that raises an error if `step` may format the long integer that it is given.
---@param step table
---@param convention sinter.CallingConvention
---@param width integer
---@param operator? sinter.Operator
---@return fun(number: number, keys: any[])
local function create_visitor(step, convention, width, operator)
  local may_format
  return function(number, keys)
    may_format = may_format or load_taint().create_format_test(step, convention, width)
    if may_format(number, keys) then
      if operator then
        execution_context.running[0] = operator.id
      end
      raise_rounding_error(keys, number)
    end
  end
end

--- Wraps `visit`, so that it skips the floats that the `map` step `producer` computes.
---@param visit fun(number: number, keys: any[])
---@param producer table
---@return fun(number: number, keys: any[])
local function skip_computed_floats(visit, producer)
  local is_float
  return function(number, keys)
    is_float = is_float or load_taint().create_float_test(producer)
    if not is_float(keys) then
      visit(number, keys)
    end
  end
end

--- By generated loop, the latest `map` step in it, and the operator that receives its results.
---@type table<any, { step: table, consumer: sinter.Operator }>
local producers = setmetatable({}, { __mode = "k" })

--- Returns a function that visits the long integers that a value holds at `path`, from `index` on.
---@param path sinter.RecordPath
---@param index integer
---@param visit fun(number: number, keys: any[])
---@return fun(value: any)
local function create_checker(path, index, visit)
  local keys = { unpack(path, 1, index - 1) }
  return function(value)
    for depth = #keys, index, -1 do -- left by an error
      keys[depth] = nil
    end
    paths.visit_long_integers(value, path, index, keys, visit)
  end
end

--- Whether `value` has more entries than any list that a decoder reuses.
---@param value table
---@return boolean
local function is_large_table(value)
  local entry_count = 0
  for _ in next, value do
    entry_count = entry_count + 1
    if entry_count > list_buffer_reuse.MAX_RETAINED_LENGTH then
      return true
    end
  end
  return false
end

--- Like `create_checker`, for a path with a wildcard. Many records may reference one large table,
--- so one that holds no long integer is scanned once per partition, unless a closure may mutate it.
---@param path sinter.RecordPath
---@param index integer
---@param visit fun(number: number, keys: any[])
---@param operator sinter.Operator
---@return fun(value: any)
local function create_caching_checker(path, index, visit, operator)
  local wildcard_index, has_long_integer = index, false
  while type(path[wildcard_index]) ~= "table" do
    wildcard_index = wildcard_index + 1
  end
  local check = create_checker(path, wildcard_index, function(number, keys)
    has_long_integer = true
    visit(number, keys)
  end)
  local clean_tables = setmetatable({}, { __mode = "k" })
  operator:add_reset_callback(function()
    clear_table(clean_tables)
  end)
  return function(value)
    for key_index = index, wildcard_index - 1 do
      value = paths.get_field(value, path[key_index] --[[@as string|number]])
    end
    if operator.receives_reused_tables or not clean_tables[value] then
      has_long_integer = false
      check(value)
      local is_cacheable = type(value) == "table"
        and not (has_long_integer or operator.receives_reused_tables)
        and is_large_table(value)
        and not buffering.may_mutate_downstream(operator)
      if is_cacheable then
        clean_tables[value] = true
      end
    end
  end
end

--- By broadcast, the paths that hold no long integer. A worker scans each only once.
---@type table<any, table<sinter.RecordPath, true>>
local clean_paths = setmetatable({}, { __mode = "k" })

--- Checks the captured tables and broadcasts that `step` may format, and returns the other paths.
---@param step table
---@param convention sinter.CallingConvention
---@param width integer
---@param visit fun(number: number, keys: any[])
---@return sinter.RecordPath[]
local function check_captured_values(step, convention, width, visit)
  if prefilter.is_trivially_safe(step) then
    return {}
  end
  local formatted, objects = load_taint().find_formatted_paths(step, convention, width)
  local record_paths = {}
  for _, path in ipairs(formatted) do
    local object = objects[-path[1]]
    if not object then
      record_paths[#record_paths + 1] = path
    else
      local broadcast_value = type(object) == "userdata" and paths.get_field(object, "value")
      local cache_key = type(broadcast_value) == "table" and broadcast_value or {}
      local is_clean = clean_paths[cache_key] or {}
      if not is_clean[path] then
        local has_long_integer = false
        paths.visit_long_integers(object, path, 2, { object }, function(number, keys)
          has_long_integer = true
          visit(number, keys)
        end)
        clean_paths[cache_key], is_clean[path] = is_clean, not has_long_integer or nil
      end
    end
  end
  return record_paths
end

--- What the loop must check for each row: `operand` at `path`, from `index` on.
---@alias sinter.DigitCheck { operand: sinter.Operand, path: sinter.RecordPath, index: integer }

--- Adds to `checks` what the types and columns of the batch leave unproven. It writes no code.
---@param code sinter.FunctionBuilder
---@param operand sinter.Operand
---@param path sinter.RecordPath
---@param index integer
---@param checks sinter.DigitCheck[]
local function plan_checks(code, operand, path, index, checks)
  local key = path[index]
  local may_be_number = key == nil or key == paths.ANY_DESCENDANT
  local known_type = operand.type or operands.is_unparsed(operand) and key == nil and "table"
  if
    known_type and not (known_type == "number" and may_be_number or known_type == "table" and key)
  then
    return
  end
  local field = key and type(key) ~= "table" and operands.field(code, operand, key)
  if field then
    return plan_checks(code, field, path, index + 1, checks)
  elseif operand.items then
    for position, own_key in ipairs(operand.keys) do
      if key ~= paths.ANY_KEY and (key ~= paths.ANY_ITEM or type(own_key) == "number") then
        local own_path = { unpack(path) }
        own_path[index], own_path[index + 1] = own_key, may_be_number and key or path[index + 1]
        plan_checks(code, operand.items[position], own_path, index + 1, checks)
      end
    end
    return
  end
  operand = operands.copy({ operand })[1] -- the step still gets the original unloaded
  operands.parse(code, operand)
  if not (operand.input and code.loop:derive(operand.input, check_no_long_integers)) then
    checks[#checks + 1] = { operand = operand, path = path, index = index }
  end
end

---@param code sinter.FunctionBuilder
---@param checks sinter.DigitCheck[]
---@param visit fun(number: number, keys: any[])
---@param operator sinter.Operator
local function write_checks(code, checks, visit, operator)
  local checkers = {} -- in one upvalue, however many there are
  for position, check in ipairs(checks) do
    local path, index = check.path, check.index
    local has_wildcard = paths.has_wildcard(path, index)
    checkers[position] = has_wildcard and create_caching_checker(path, index, visit, operator)
      or create_checker(path, index, visit)
    code:line("do")
    local value = operands.load(code, check.operand, true)
    local call = ("%s[%d](%s)"):format(code:bind(checkers), position, value)
    if has_wildcard then
      code:line("%s", call)
    else
      for key_index = index, #path do
        value = ("%s(%s, %s)"):format(
          code:bind(paths.get_field),
          value,
          operands.load(code, operands.constant(path[key_index]))
        )
      end
      code:line(
        "if %s(%s) then %s %s end",
        code:bind(is_long_integer),
        value,
        FunctionBuilder.END_TRACE,
        call
      )
    end
    code:line("end")
  end
end

--- Has `operator` check each record before its own code runs.
---@param operator sinter.Operator
---@param step table
---@param convention sinter.CallingConvention
local function install_check(operator, step, convention)
  local generate, paths_by_width, visitors = operator.generate, {}, {}
  function operator.generate(code, record)
    local checks, width, loop = {}, #record, code.loop or code
    if not paths_by_width[width] then
      visitors[width] = create_visitor(step, convention, width, operator)
      paths_by_width[width] = check_captured_values(step, convention, width, visitors[width])
    end
    for _, path in ipairs(paths_by_width[width]) do
      plan_checks(code, record[path[1]], path, 2, checks)
    end
    if checks[1] then
      operands.track_record(code, operator, record)
      local producer, visit = producers[loop], visitors[width]
      if producer and producer.consumer == operator then
        visit = skip_computed_floats(visit, producer.step)
      end
      write_checks(code, checks, visit, operator)
    end
    local is_producer = step.op == "map" and type(step.f) == "function"
    local previous = producers[loop]
    producers[loop] = is_producer and { step = step, consumer = operator.next } or nil
    generate(code, record)
    producers[loop] = previous
  end
end

--- Checks the records of a step, if it passes them to a closure.
---@param operator sinter.Operator
---@param step table
function digit_check.guard_step(operator, step)
  if step.f and step.op ~= "append" then
    install_check(operator, step, CONVENTIONS[step.op] or PER_RECORD)
  end
end

--- Checks the records that `sink` collects for the iterator that is argument `index` of `plan.f`.
---@param sink sinter.Operator
---@param plan table
---@param index integer
function digit_check.guard_iterator(sink, plan, index)
  local prints_results = plan.has_side_effects
  install_check(
    sink,
    plan,
    { style = "iterators", iterator_index = index, prints_results = prints_results }
  )
end

--- Returns a function that checks its two arguments and then calls `merge`, for a merge function
--- that is called outside a step.
---@param merge fun(a: any, b: any): any
---@return fun(a: any, b: any): any
function digit_check.guard_merge(merge)
  local step, checkers = { f = merge }, nil
  return function(...)
    if not checkers then
      local visit, created = create_visitor(step, PER_RECORD, 2), {}
      for _, path in ipairs(check_captured_values(step, PER_RECORD, 2, visit)) do
        table.insert(created, { argument_index = path[1], check = create_checker(path, 2, visit) })
      end
      checkers = created
    end
    for _, checker in ipairs(checkers) do
      checker.check((select(checker.argument_index, ...)))
    end
    return merge(...)
  end
end

jit.off(true, true) -- it runs once a batch at most, which never repays a trace
jit.on(create_visitor, true)
jit.on(skip_computed_floats, true)
jit.on(digit_check.guard_merge, true)
jit.on(create_checker, true)
jit.on(create_caching_checker, true)
jit.on(is_large_table)

return digit_check
