--- Runs a closure on strings that stay in C memory.
---
--- `sinter.analysis.dataflow.string_analysis` finds the operations that a closure applies to its
--- string parameters and to their results. Each operation runs here on the whole column, before the
--- loop. The closure then runs unchanged, but receives a proxy for each string whose bytes it does
--- not need: a constant object whose methods read the current row's results. The JIT inlines a
--- proxy call to a few loads.
local FunctionBuilder = require("sinter.execution.codegen.function_builder")
local builtins = require("sinter.analysis.environment.builtins")
local bytecode = require("sinter.bytecode")
local execution_context = require("sinter.execution.codegen.execution_context")
local ffi = require("ffi")
local free_variables = require("sinter.analysis.environment.free_variables")
local function_summary = require("sinter.analysis.function_summary")
local operands = require("sinter.execution.codegen.operands")
local string_columns = require("sinter.execution.codegen.string_columns")
local string_operations = require("sinter.expression.string_operations")

local string_proxies = {}

--- Maximum number of calls and results. Each needs up to two of a function's 60 upvalues.
local MAX_PARTS = 27

--- Binds an abstract string to a column of the loop's batch.
---@class sinter.StringBinding
---@field text sinter.AbstractString
---@field input sinter.Input
---@field object? userdata The proxy. If nil, the closure receives a Lua string.

---@class sinter.ProxyCallSite
---@field receiver sinter.StringBinding
---@field operation sinter.Operation
---@field operation_columns sinter.OperationColumns
---@field bindings table<integer, sinter.StringBinding> For the results that are strings.
---@field list? userdata The proxy for the result list, if the operation is a split.

---@class sinter.ProxyBuilder
---@field code sinter.FunctionBuilder
---@field operator sinter.Operator
---@field cursor any Holds the loop's row index.
---@field functions table<string, function> By operation name: replacements that accept proxies.
---@field sites table<string, sinter.ProxyCallSite[]> By the name of the operation.
---@field bindings table<sinter.AbstractString, sinter.StringBinding>
---@field may_return_nil table<sinter.AbstractString, true> The returned strings that may be nil,
--- which a proxy cannot represent.
---@field parts integer
local ProxyBuilder = {}
ProxyBuilder.__index = ProxyBuilder

---@private
---@param code sinter.FunctionBuilder
---@param input sinter.Input
---@param cells "slices"|"numbers"
---@return string
function ProxyBuilder:cell(code, input, cells)
  return ("%s.column.%s[%s[0]]"):format(code:bind(input), cells, code:bind(self.cursor))
end

---@param code sinter.FunctionBuilder
---@param cell string
---@return string
local function write_string(code, cell)
  return ("%s(%s.data, %s.size)"):format(code:bind(ffi.string), cell, cell)
end

--- Returns an expression for the value that the closure receives. A string with the length of a
--- constant that it is compared with is always materialised.
---@param code sinter.FunctionBuilder
---@param binding sinter.StringBinding
---@param cell string
---@return string
local function write_argument_value(code, binding, cell)
  if not binding.object then
    return write_string(code, cell)
  end
  local tests = {}
  for size in pairs(binding.text.sizes) do
    tests[#tests + 1] = ("%s.size == %d"):format(cell, size)
  end
  table.sort(tests)
  local object = code:bind(binding.object)
  return #tests == 0 and object
    or ("(%s) and %s or %s"):format(table.concat(tests, " or "), write_string(code, cell), object)
end

--- By proxy, a function that materialises its string.
---@type table<any, fun(): string>
local readers = setmetatable({}, { __mode = "k" })

local function concatenate(left, right)
  local read_left, read_right = readers[left], readers[right]
  return (read_left and read_left() or left) .. (read_right and read_right() or right)
end

---@param write_result fun(code: sinter.FunctionBuilder): string
---@return function
local function generate_function(write_result)
  local code = FunctionBuilder.new()
  code:line("return %s", write_result(code))
  return code:load("()", "")
end

---@private
---@param text sinter.AbstractString
---@param input sinter.Input
---@return userdata
function ProxyBuilder:new_object(text, input)
  local object = newproxy(true)
  local metatable = getmetatable(object)
  metatable.__index, metatable.__concat = self.functions, concatenate
  metatable.__len = text.is_measured
    and generate_function(function(code)
      return self:cell(code, input, "slices") .. ".size"
    end)
  readers[object] = text.is_concatenated
      and generate_function(function(code)
        return write_string(code, self:cell(code, input, "slices"))
      end)
    or nil
  return object
end

---@private
---@param site sinter.ProxyCallSite A call of `split`.
---@return userdata
function ProxyBuilder:new_list(site)
  local list, code = newproxy(true), FunctionBuilder.new()
  local count = code:let("%s", self:cell(code, site.operation_columns[1], "numbers"))
  for i = 2, #site.operation_columns do
    local binding = site.bindings[i]
    if binding then
      local value = write_argument_value(code, binding, self:cell(code, binding.input, "slices"))
      code:line(
        "if position == %d then return %s >= %d and (%s) or nil end",
        i - 1,
        count,
        i - 1,
        value
      )
    end
  end
  getmetatable(list).__index = code:load("(_, position)", "")
  getmetatable(list).__len = generate_function(function(inner)
    return self:cell(inner, site.operation_columns[1], "numbers")
  end)
  return list
end

--- Returns the operation to run for `call`, and the abstract strings among its results.
---@param call sinter.StringCall
---@return sinter.Operation, table<integer, sinter.AbstractString>
local function plan_operation(call)
  local pieces = call.results[1] and call.results[1].pieces
  if not pieces then
    return call.operation, call.results
  end
  local kept = table.maxn(pieces)
  return string_operations.create_split(call.operation, kept), table.move(pieces, 1, kept, 2, {})
end

---@private
---@param receiver sinter.StringBinding
---@param call sinter.StringCall
---@return boolean
function ProxyBuilder:bind_call(receiver, call)
  local operation, results = plan_operation(call)
  local operation_columns =
    string_columns.apply_operation(self.code, self.operator, receiver.input, operation)
  if not operation_columns then
    return false
  end
  local site = {
    receiver = receiver,
    operation = operation,
    operation_columns = operation_columns,
    bindings = {},
  }
  local is_split = operation ~= call.operation
  for i = 1, #operation.types do
    local result = results[i]
    local is_unsafe = self.may_return_nil[result]
      and not string_columns.all_found(self.code, operation_columns)
    if result and not self:bind_string(result, operation_columns[i], is_unsafe) then
      return false
    end
    site.bindings[i] = self.bindings[result]
    self.parts = self.parts + ((result or not is_split) and 1 or 0)
  end
  self.parts = self.parts + 1
  site.list = is_split and self.parts <= MAX_PARTS and self:new_list(site) or nil
  self.sites[operation.name] = self.sites[operation.name] or {}
  table.insert(self.sites[operation.name], site)
  return self.parts <= MAX_PARTS
end

--- Binds `text`, and every string that the closure derives from it, to columns. Returns false if an
--- operation cannot handle the batch, or if there are more than MAX_PARTS.
---@param text sinter.AbstractString
---@param input sinter.Input
---@param is_materialized? boolean
---@return boolean
function ProxyBuilder:bind_string(text, input, is_materialized)
  local binding = { text = text, input = input }
  self.bindings[text] = binding
  -- Lua's error for a failed concatenation names the variable only if no metamethod ran.
  if
    is_materialized
    or text.is_materialized
    or text.is_concatenated and execution_context.tracks_error_context
  then
    return true
  end
  binding.object = self:new_object(text, input)
  for _, call in ipairs(text.calls) do
    if not self:bind_call(binding, call) then
      return false
    end
  end
  return true
end

---@private
---@param code sinter.FunctionBuilder
---@param site sinter.ProxyCallSite
function ProxyBuilder:write_results(code, site)
  if site.list then
    return code:line("return %s", code:bind(site.list))
  end
  local values = {}
  for i, input in ipairs(site.operation_columns) do
    local binding = site.bindings[i]
    values[i] = binding and write_argument_value(code, binding, self:cell(code, input, "slices"))
      or self:cell(code, input, "numbers")
  end
  if site.operation.may_fail then
    local summary = code:bind(site.operation_columns.results)
    code:line("if not %s.found[%s[0]] then return nil end", summary, code:bind(self.cursor))
  elseif site.operation.name == "tonumber" then
    local text = write_string(code, self:cell(code, site.receiver.input, "slices"))
    values[1] = code:let("%s", values[1])
    code:line("if %s ~= %s then return %s(%s) end", values[1], values[1], code:bind(tonumber), text)
  end
  code:line("return %s", table.concat(values, ", "))
end

--- Generates a replacement for the builtin `name` that accepts proxies.
---@param name string
---@return function
function ProxyBuilder:write_function(name)
  local code = FunctionBuilder.new()
  code:line("local text, c1, c2, c3 = ...")
  for _, site in ipairs(self.sites[name]) do
    local tests = { "text == " .. code:bind(site.receiver.object) }
    for i = 1, string_operations.MAX_CONSTANTS do
      local constant = operands.load(code, operands.constant(site.operation.constants[i]))
      tests[i + 1] = ("c%d == %s"):format(i, constant)
    end
    code:write_if(table.concat(tests, " and "), function()
      self:write_results(code, site)
    end)
  end
  code:line("return %s(...)", code:bind(string_operations.get_builtin(name)))
  return code:load("(...)", "")
end

--- Returns the replacement for a builtin or library `value`, if `functions` overrides any of it.
---@param value any
---@param functions table<string, function>
---@return any
local function find_replacement(value, functions)
  if type(value) ~= "table" then
    return functions[string_operations.get_name(builtins.find(value))]
  end
  local overlay = {}
  for name, replacement in pairs(functions) do
    overlay[name] = rawget(value, name) == string_operations.get_builtin(name) and replacement
      or nil
  end
  return next(overlay) and setmetatable(overlay, { __index = value })
end

--- Returns a clone of `f` that shares its upvalues, but calls `functions` instead of the builtins.
---@param f function
---@param functions table<string, function>
---@return function
local function clone_function(f, functions)
  local prototype = assert(bytecode.get_prototype(f))
  local clone, outer = assert(loadstring(prototype.dump)), getfenv(f)
  require("sinter.bytecode.table_templates")(clone, prototype)
  local environment = setmetatable({}, { __index = outer, __newindex = outer })
  for key, variable in pairs(free_variables.classify_all(f, prototype)) do
    local value = variable.value
    local replacement = find_replacement(value, functions)
    if type(key) == "string" then
      rawset(environment, key, replacement or value)
    elseif replacement then
      debug.setupvalue(clone, key, replacement)
    else
      debug.upvaluejoin(clone, key, f, key)
    end
  end
  return setfenv(clone, environment)
end

--- A string column that a closure receives, as a parameter or as a field of one.
---@class sinter.StringSource
---@field path sinter.ParameterPath
---@field input sinter.Input

--- A closure that is prepared to receive proxies in one loop.
---@class sinter.ProxiedClosure
---@field f function
---@field summary sinter.FunctionSummary
---@field write_arguments fun(): table<integer, string> The arguments that are proxies, by index.
---@field write_proxy fun(text: sinter.AbstractString): string? An expression, or nil if `text` must
--- be materialised.
---@field get_column fun(text: sinter.AbstractString): sinter.Operand? The column behind a returned
--- proxy.

--- Returns nil if no string can be replaced by a proxy. Emits no code.
---@param code sinter.FunctionBuilder
---@param callee sinter.ClosureCall
---@param sources sinter.StringSource[]
---@param result_usage sinter.ResultUsage
---@return sinter.ProxiedClosure?
function string_proxies.create(code, callee, sources, result_usage)
  local paths = {}
  for i, source in ipairs(sources) do
    paths[i] = source.path
  end
  local summary = function_summary.specialize(callee.f, paths, result_usage)
  local self = setmetatable({
    code = code,
    operator = callee.operator,
    cursor = ffi.new("int32_t[1]"),
    functions = {},
    sites = {},
    bindings = {},
    may_return_nil = {},
    parts = 0,
  }, ProxyBuilder)
  for position, result in pairs(summary.results) do
    for _, value in pairs(result.items or { result }) do
      local is_nil_tested = value == result and position == 1 and summary.stops_at_nil
      if value.text and value.text.may_be_nil and not is_nil_tested then
        self.may_return_nil[value.text] = true
      end
    end
  end

  local has_proxy = false
  for i, source in ipairs(sources) do
    local text, input = summary.strings[i], source.input
    if not self:bind_string(text, input) then
      return nil
    end
    has_proxy = has_proxy or self.bindings[text].object ~= nil
  end
  if not has_proxy then
    return nil
  end
  for name in pairs(self.sites) do
    self.functions[name] = self:write_function(name)
  end
  local function write_proxy(text)
    local binding = self.bindings[text]
    return binding.object and write_argument_value(code, binding, code.loop:cell(binding.input))
  end
  return {
    f = clone_function(callee.f, self.functions),
    summary = summary,
    write_proxy = write_proxy,
    write_arguments = function()
      local expressions = {}
      code:line("%s[0] = i", code:bind(self.cursor))
      for _, text in ipairs(summary.strings) do
        if text.index then
          expressions[text.index] = write_proxy(text)
        end
      end
      return expressions
    end,
    get_column = function(text)
      local binding = self.bindings[text]
      local is_column = binding and (binding.object or text.kind ~= "text")
      return is_column and operands.from_input(binding.input)
    end,
  }
end

return string_proxies
