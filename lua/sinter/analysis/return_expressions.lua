--- Decompiles a function that consists of a single `return` into expression trees.
local bytecode = require("sinter.bytecode")
local free_variables = require("sinter.analysis.environment.free_variables")
local null = require("sinter.value.null")

---@class sinter.Expr
---@field kind "parameter"|"field"|"constant"|"call"|"list"|"table"|"text"
---@field index? integer The 1-based index of a parameter.
---@field of? sinter.Expr The table of a field.
---@field name? string|integer The key of a field.
---@field value? any The value of a constant.
---@field callee? function
---@field method? string Set instead of `callee` for a method call.
---@field arguments? sinter.Expr[] With a method's receiver first.
---@field open? boolean Whether a call yields all its results rather than one.
---@field keys? (string|integer)[] The sorted keys of a table. Only in a summary's `results`.
---@field items? sinter.Expr[] The items of a list, or the resolved values of a table by key index.
---@field text? sinter.AbstractString Only in the `results` of `function_summary.specialize`.

--- In `slots`, a function or library is `{ kind = "reference", value }`, which is not an
--- expression.
---@class sinter.Decompiler
---@field prototype sinter.Prototype
---@field variable_info table<integer|string, sinter.FreeVariable>
---@field slots table<integer, table>
---@field open? sinter.Expr
---@field use_counts table<sinter.Expr, integer> For each field, call and list.
---@field has_failed? boolean
---@field body? sinter.Expr[]
local Decompiler = {}
Decompiler.__index = Decompiler

---@param value any
---@return table
local function create_constant(value)
  local kind = type(value)
  local is_scalar = kind ~= "function"
    and kind ~= "table"
    and kind ~= "userdata"
    and not rawequal(value, null)
  return { kind = is_scalar and "constant" or "reference", value = value }
end

--- Registers an expression that the function evaluates, and that must therefore appear in the body.
---@param expression table
---@return sinter.Expr
function Decompiler:track_expression(expression)
  self.use_counts[expression] = 0
  return expression
end

--- Counts a use of `expression` as an operand.
---@param expression table?
---@return sinter.Expr
function Decompiler:use_operand(expression)
  if not expression or expression.kind == "reference" then
    self.has_failed = true
  elseif self.use_counts[expression] then
    self.use_counts[expression] = self.use_counts[expression] + 1
  end
  return expression --[[@as sinter.Expr]]
end

---@param first integer
---@param count integer
---@param has_multres boolean
---@return sinter.Expr[]
function Decompiler:use_range(first, count, has_multres)
  local list = {}
  for i = 1, count do
    list[i] = self:use_operand(self.slots[first + i - 1])
  end
  list[count + 1] = has_multres and self:use_operand(self.open) or nil
  return list
end

---@param base integer
---@param count integer
---@param has_multres boolean
---@param open boolean
---@return sinter.Expr
function Decompiler:create_call(base, count, has_multres, open)
  local callee = self.slots[base] or {}
  local arguments = self:use_range(base + self.prototype.call_gap, count, has_multres)
  local call = self:track_expression({ kind = "call", arguments = arguments, open = open })
  if callee.kind == "reference" and type(callee.value) == "function" then
    call.callee = callee.value
  elseif callee.kind == "field" and callee.of == arguments[1] and self.use_counts[callee] == 0 then
    call.method, self.use_counts[callee] = callee.name, nil
    self.use_counts[callee.of] = self.use_counts[callee.of] and self.use_counts[callee.of] - 1
  else
    self.has_failed = true
  end
  return call
end

---@param slot integer
---@param position integer
---@param item sinter.Expr
function Decompiler:set_item(slot, position, item)
  local list = self.slots[slot] or {}
  if
    list.kind == "list"
    and self.use_counts[list] == 0
    and position > 0
    and not list.items[position]
  then
    list.items[position] = item
  else
    self.has_failed = true
  end
end

---@type table<string, fun(reading: sinter.Decompiler, i: sinter.Instruction): table?>
local TRANSFER_FUNCTIONS = {}

function TRANSFER_FUNCTIONS.MOV(decompiler, i)
  return decompiler.slots[i.d]
end

function TRANSFER_FUNCTIONS.KSTR(decompiler, i)
  return create_constant(bytecode.get_constant(decompiler.prototype, i))
end
TRANSFER_FUNCTIONS.KSHORT, TRANSFER_FUNCTIONS.KNUM, TRANSFER_FUNCTIONS.KPRI =
  TRANSFER_FUNCTIONS.KSTR, TRANSFER_FUNCTIONS.KSTR, TRANSFER_FUNCTIONS.KSTR

function TRANSFER_FUNCTIONS.UGET(decompiler, i)
  local variable =
    decompiler.variable_info[i.op == "UGET" and i.d + 1 or decompiler.prototype.objects[i.d]]
  return variable.is_constant and create_constant(variable.value) or nil
end
TRANSFER_FUNCTIONS.GGET = TRANSFER_FUNCTIONS.UGET

function TRANSFER_FUNCTIONS.TGETS(decompiler, i)
  local owner, name = decompiler.slots[i.b], decompiler.prototype.objects[i.c]
  if owner and owner.kind == "reference" then
    local value = free_variables.get_library_field(owner.value, name)
    return value and create_constant(value)
  end
  return decompiler:track_expression({
    kind = "field",
    of = decompiler:use_operand(owner),
    name = name,
  })
end

function TRANSFER_FUNCTIONS.TNEW(decompiler)
  return decompiler:track_expression({ kind = "list", items = {} })
end

function TRANSFER_FUNCTIONS.TDUP(decompiler, i)
  local items = {}
  for key, value in pairs(decompiler.prototype.objects[i.d]) do
    if type(value) ~= "table" then -- a table is a placeholder for a later store
      items[key] = create_constant(value)
    end
  end
  return decompiler:track_expression({ kind = "list", items = items })
end

function TRANSFER_FUNCTIONS.TSETB(decompiler, i)
  decompiler:set_item(i.b, i.c, decompiler:use_operand(decompiler.slots[i.a]))
  return decompiler.slots[i.a]
end

function TRANSFER_FUNCTIONS.CALL(decompiler, i)
  local has_multres = i.op == "CALLM"
  decompiler.open =
    decompiler:create_call(i.a, has_multres and i.c or i.c - 1, has_multres, i.b == 0)
  return (i.b == 0 or i.b == 2) and decompiler.open or nil
end
TRANSFER_FUNCTIONS.CALLM = TRANSFER_FUNCTIONS.CALL

function TRANSFER_FUNCTIONS.CALLT(decompiler, i)
  local has_multres = i.op == "CALLMT"
  decompiler.body = {
    decompiler:use_operand(
      decompiler:create_call(i.a, has_multres and i.d or i.d - 1, has_multres, true)
    ),
  }
  return decompiler.body
end
TRANSFER_FUNCTIONS.CALLMT = TRANSFER_FUNCTIONS.CALLT

function TRANSFER_FUNCTIONS.RET(decompiler, i)
  local has_multres = i.op == "RETM"
  decompiler.body = decompiler:use_range(i.a, has_multres and i.d or i.d - 1, has_multres)
  return decompiler.body
end
TRANSFER_FUNCTIONS.RET0, TRANSFER_FUNCTIONS.RET1, TRANSFER_FUNCTIONS.RETM =
  TRANSFER_FUNCTIONS.RET, TRANSFER_FUNCTIONS.RET, TRANSFER_FUNCTIONS.RET

---@param items table
---@return boolean
local function is_list(items)
  local count = 0
  for _ in pairs(items) do
    count = count + 1
  end
  for i = 1, count do
    if not items[i] then
      return false
    end
  end
  return true
end

--- Whether evaluating `body` performs every operation of the function, and allocates each table
--- once.
---@return boolean
function Decompiler:is_equivalent()
  for expression, count in pairs(self.use_counts) do
    local is_repeated = count > 1
      and not (expression.kind == "field" and not self.use_counts[expression.of])
    if count == 0 or is_repeated or expression.items and not is_list(expression.items) then
      return false
    end
  end
  return true
end

jit.off(true, true) -- runs once per closure, too rarely to benefit from compilation

--- The caller must have proved that the function's calls have no side effects.
---@param prototype sinter.Prototype
---@param variable_info table<integer|string, sinter.FreeVariable>
---@return sinter.Expr[]?
return function(prototype, variable_info)
  local self = setmetatable(
    { prototype = prototype, variable_info = variable_info, slots = {}, use_counts = {} },
    Decompiler
  )
  for i = 1, prototype.parameters do
    self.slots[i - 1] = { kind = "parameter", index = i }
  end
  for _, instruction in ipairs(prototype.code) do
    local step = TRANSFER_FUNCTIONS[instruction.op]
    self.slots[instruction.a] = step and step(self, instruction)
    if self.has_failed or not self.slots[instruction.a] then
      return nil
    elseif self.body then
      return self:is_equivalent() and self.body or nil
    end
  end
end
