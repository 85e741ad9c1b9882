--- Evaluates a closure's return expressions on whole columns, which avoids calling the closure.
local builtins = require("sinter.analysis.environment.builtins")
local execution_context = require("sinter.execution.codegen.execution_context")
local operands = require("sinter.execution.codegen.operands")

local C = require("sinter.util.core").C

local intrinsics = {}

local USES_STRING_COLUMNS = C.switch_is_on("string_columns")
local USES_SPLITTERS = C.switch_is_on("splitters")

--- Returns the string operand of a builtin `call` and its other arguments, if those are constants.
---@param code sinter.FunctionBuilder
---@param operator sinter.Operator
---@param call sinter.Expr
---@param arguments sinter.Operand[]
---@return sinter.Operand? text, any[] constants
local function get_string_and_constants(code, operator, call, arguments)
  local constants = {}
  for i = 2, #call.arguments do
    if call.arguments[i].kind ~= "constant" then
      return nil, constants
    end
    constants[i - 1] = call.arguments[i].value
  end
  local text = call.arguments[1]
    and intrinsics.evaluate(code, operator, call.arguments[1], arguments)
  return text and text.type == "string" and text or nil, constants
end

---@param call sinter.Expr
---@return sinter.Builtin?
local function get_called_builtin(call)
  return call.method and builtins.find_string_method(call.method) or builtins.find(call.callee)
end

--- Evaluates a call such as `line:lower()`, which maps every string to one string.
---@param code sinter.FunctionBuilder
---@param operator sinter.Operator
---@param call sinter.Expr
---@param arguments sinter.Operand[]
---@return sinter.Operand?
local function evaluate_call(code, operator, call, arguments)
  local builtin = get_called_builtin(call)
  if not (builtin and builtin.result_kind == "string") then
    return nil
  end
  local string_operations = require("sinter.expression.string_operations")
  local name = string_operations.get_name(builtin)
  local text, constants = get_string_and_constants(code, operator, call, arguments)
  local input = text and text.input
  local operation = name and input and string_operations.create(name, constants)
  local operation_columns = input
    and operation
    and require("sinter.execution.codegen.string_columns").apply_operation(
      code,
      operator,
      input,
      operation
    )
  if operation_columns then
    C.switch_record_use("string_columns")
    return operands.from_input(operation_columns[1])
  end
end

--- Returns the operand that `expression` evaluates to, or nil if the closure must be called. Emits
--- no code.
---@param code sinter.FunctionBuilder
---@param operator sinter.Operator Owns the memory of derived columns.
---@param expression table See `sinter.analysis.function_summary`.
---@param arguments sinter.Operand[]
---@return sinter.Operand?
function intrinsics.evaluate(code, operator, expression, arguments)
  local kind = expression.kind
  if kind == "parameter" then
    return arguments[expression.index] or operands.constant(nil)
  elseif kind == "constant" then
    return operands.constant(expression.value)
  elseif kind == "field" then
    local owner = intrinsics.evaluate(code, operator, expression.of, arguments)
    return owner and operands.field(code, owner, expression.name)
  elseif kind == "list" then
    local items = intrinsics.evaluate_all(code, operator, expression.items, arguments)
    return items and operands.list(items)
  elseif kind == "call" and USES_STRING_COLUMNS then
    return evaluate_call(code, operator, expression, arguments)
  end
end

--- Evaluates each of `expressions`. Returns nil if any cannot be evaluated.
---@param code sinter.FunctionBuilder
---@param operator sinter.Operator
---@param expressions table[]
---@param arguments sinter.Operand[]
---@return sinter.Operand[]?
function intrinsics.evaluate_all(code, operator, expressions, arguments)
  local results = {}
  for i, expression in ipairs(expressions) do
    results[i] = intrinsics.evaluate(code, operator, expression, arguments)
    if not results[i] then
      return nil
    end
  end
  return results
end

---@param operator sinter.Operator
---@param source any
---@return function?
local function compile_match_splitter(operator, source)
  local program = type(source) == "string" and C.pattern_compile(source, #source, C.PATTERN_GMATCH)
  if program and program ~= nil then
    operator:add_resource(program, C.pattern_destroy)
    return function()
      return C.splitter_create_gmatch(program)
    end
  end
end

--- By builtin name: takes the call's constant argument, and returns a kernel constructor or nil.
---@type table<string, fun(operator: sinter.Operator, constant: any): function?>
local SPLITTERS = {
  ["string.gmatch"] = compile_match_splitter,
  ["sinter.text.words"] = function(operator)
    return compile_match_splitter(operator, "%S+")
  end,
  ["sinter.text.split"] = function(_, separator)
    if type(separator) == "string" and separator ~= "" then
      return function()
        return C.splitter_create_separator(separator, #separator)
      end
    end
  end,
}

---@param column any
---@param count integer
---@return any? column
local function check_only_lists(column, count)
  return C.field_contains_only_lists(column, count) and column or nil
end

--- Returns the operand that `expression` evaluates to, if it is a column of packed lists.
---@param code sinter.FunctionBuilder
---@param operator sinter.Operator
---@param expression sinter.Expr
---@param arguments sinter.Operand[]
---@return sinter.Operand?
local function find_packed_lists(code, operator, expression, arguments)
  local lists = intrinsics.evaluate(code, operator, expression, arguments)
  local input = lists and not lists.code and lists.input
  return input
      and input.type == C.COLUMN_PACKED
      and code.loop:derive(input, check_only_lists)
      and lists
    or nil
end

--- If a `flatMap` closure only splits a string or returns a list field, returns that operand and
--- the constructor of a kernel that splits it.
---@param code sinter.FunctionBuilder
---@param callee sinter.ClosureCall
---@param arguments sinter.Operand[]
---@return sinter.Operand?, (fun(): any)?
function intrinsics.find_splitter(code, callee, arguments)
  local body = callee.summary.body
  local call = body and #body == 1 and body[1]
    or { kind = "call", callee = callee.f, arguments = { { kind = "parameter", index = 1 } } }
  local builtin = USES_SPLITTERS and call.kind == "call" and get_called_builtin(call)
  local splitter = builtin and SPLITTERS[builtin.name]
  if splitter and (body or #arguments == 1) then
    C.switch_record_use("splitters")
    local text, constants = get_string_and_constants(code, callee.operator, call, arguments)
    return text, text and splitter(callee.operator, constants[1])
  -- List items have no input location.
  elseif USES_SPLITTERS and call.kind ~= "call" and not execution_context.tracks_error_context then
    return find_packed_lists(code, callee.operator, call, arguments), C.field_create_unnest_kernel
  end
end

return intrinsics
