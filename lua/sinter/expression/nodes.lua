--- The nodes of a vectorised expression: constants, inputs, and operations evaluated for each row.
---
--- Nodes are interned, so equal nodes are one table. `list` is in topological order.
local nodes = {}

---@class sinter.ExpressionNode
---@field kind "constant"|"number"|"predicate"|"input" An input is any other record value.
---@field value? any The value of a constant.
---@field op? string An `evaluator_opcode`, without its prefix.
---@field [integer] sinter.ExpressionNode The operation's arguments.
---@field operand? sinter.Operand For an input or a LOAD.
---@field id integer

--- The error value for an operation that cannot be vectorised.
nodes.UNSUPPORTED = {}

---@return any never
function nodes.raise_unsupported()
  error(nodes.UNSUPPORTED)
end

---@class sinter.ExpressionGraph
---@field list sinter.ExpressionNode[]
---@field private by_key table<any, sinter.ExpressionNode>
---@field private constants table<any, sinter.ExpressionNode>
local Graph = {}
Graph.__index = Graph

local NIL, NAN, MINUS_ZERO = {}, {}, {}

--- Constant folding, by opcode.
---@type table<string, fun(a: number, b: number): number|boolean>
local FOLDS = {
  ADD = function(a, b)
    return a + b
  end,
  SUBTRACT = function(a, b)
    return a - b
  end,
  MULTIPLY = function(a, b)
    return a * b
  end,
  DIVIDE = function(a, b)
    return a / b
  end,
  MODULO = function(a, b)
    return a % b
  end,
  POWER = function(a, b)
    return a ^ b
  end,
  NEGATE = function(a)
    return -a
  end,
  LESS = function(a, b)
    return a < b
  end,
  LESS_EQUAL = function(a, b)
    return a <= b
  end,
  EQUAL = function(a, b)
    return a == b
  end,
  MIN = math.min,
  MAX = math.max,
  ABS = math.abs,
  FLOOR = math.floor,
  CEIL = math.ceil,
  SQRT = math.sqrt,
}

local IS_COMPARISON = { LESS = true, LESS_EQUAL = true, EQUAL = true }

---@return sinter.ExpressionGraph
function nodes.new()
  return setmetatable({ list = {}, by_key = {}, constants = {} }, Graph)
end

--- Returns the Lua type of `node`, or nil if it is not known.
---@param node sinter.ExpressionNode
---@return string?
local function get_type(node)
  return node.kind == "constant" and type(node.value)
    or node.kind == "predicate" and "boolean"
    or node.kind == "number" and "number"
    or node.operand.type
end

---@private
---@param index table<any, sinter.ExpressionNode>
---@param key any
---@param node table
---@return sinter.ExpressionNode
function Graph:intern(index, key, node)
  if not index[key] then
    node.id = #self.list + 1
    self.list[node.id], index[key] = node, node
  end
  return index[key]
end

---@param value any
---@return sinter.ExpressionNode
function Graph:add_constant(value)
  local key = value
  if type(value) == "nil" then
    key = NIL
  elseif type(value) == "number" then
    key = value ~= value and NAN or value == 0 and 1 / value < 0 and MINUS_ZERO or value
  end
  return self:intern(self.constants, key, { kind = "constant", value = value })
end

--- Returns the node for a value of the input record.
---@param operand sinter.Operand
---@return sinter.ExpressionNode
function Graph:add_input(operand)
  if operand.constant then
    return self:add_constant(operand.value)
  elseif operand.type == "number" and operand.input then
    local node = { kind = "number", op = "LOAD", operand = operand }
    return self:intern(self.by_key, operand.input, node)
  end
  return self:intern(self.by_key, operand, { kind = "input", operand = operand })
end

---@private
---@param kind "number"|"predicate"
---@param op string
---@param a sinter.ExpressionNode
---@param b? sinter.ExpressionNode
---@param c? sinter.ExpressionNode
---@return sinter.ExpressionNode
function Graph:add_operation(kind, op, a, b, c)
  local key = ("%s %d %d %d"):format(op, a.id, (b or a).id, (c or a).id)
  return self:intern(self.by_key, key, { kind = kind, op = op, a, b, c })
end

---@param node sinter.ExpressionNode
---@return boolean
local function is_number(node)
  return node.kind == "number" or type(node.value) == "number"
end

---@param node sinter.ExpressionNode
---@return boolean
local function is_predicate(node)
  return node.kind == "predicate" or type(node.value) == "boolean"
end

--- Returns the node for the arithmetic or comparison `op` on one or two numbers.
---@param op string
---@param a sinter.ExpressionNode
---@param b? sinter.ExpressionNode
---@return sinter.ExpressionNode
function Graph:add_arithmetic(op, a, b)
  local last = b or a
  if not (is_number(a) and is_number(last)) then
    return nodes.raise_unsupported()
  elseif a.kind == "constant" and last.kind == "constant" then
    return self:add_constant(FOLDS[op](a.value, last.value))
  elseif op == "POWER" then -- the JIT squares in this way too
    return last.value == 2 and self:add_operation("number", "MULTIPLY", a, a)
      or nodes.raise_unsupported()
  elseif op == "ADD" and (a.op == "MULTIPLY" or last.op == "MULTIPLY") then
    local product, addend = last.op == "MULTIPLY" and last or a, last.op == "MULTIPLY" and a or last
    return self:add_operation("number", "MULTIPLY_ADD", product[1], product[2], addend)
  end
  return self:add_operation(IS_COMPARISON[op] and "predicate" or "number", op, a, b)
end

---@param a sinter.ExpressionNode
---@param b sinter.ExpressionNode
---@return sinter.ExpressionNode
function Graph:add_equality(a, b)
  local type_a, type_b = get_type(a), get_type(b)
  if not (type_a and type_b) or type_a == "cdata" or type_b == "cdata" then
    nodes.raise_unsupported()
  elseif type_a ~= type_b then
    return self:add_constant(false)
  elseif a.kind == "constant" and b.kind == "constant" and type_a ~= "table" then
    return self:add_constant(a.value == b.value)
  end
  return self:add_arithmetic("EQUAL", a, b)
end

--- Returns a predicate that holds where `node` is neither nil nor false.
---@param node sinter.ExpressionNode
---@return sinter.ExpressionNode
function Graph:add_truth_test(node)
  if node.kind == "predicate" then
    return node
  elseif node.kind == "constant" then
    return self:add_constant(not not node.value)
  end
  local kind = get_type(node)
  return kind and kind ~= "boolean" and self:add_constant(true) or nodes.raise_unsupported()
end

---@param predicate sinter.ExpressionNode
---@return sinter.ExpressionNode
function Graph:add_negation(predicate)
  return assert(self:add_select(predicate, self:add_constant(false), self:add_constant(true)))
end

--- Returns a node that is `a` where `predicate` holds and `b` elsewhere. Returns nil unless both
--- are numbers or both are predicates.
---@param predicate sinter.ExpressionNode
---@param a sinter.ExpressionNode
---@param b sinter.ExpressionNode
---@return sinter.ExpressionNode?
function Graph:add_select(predicate, a, b)
  if a == b or predicate.kind == "constant" then
    return predicate.value and a or b
  elseif a.value == true and b.value == false then
    return predicate
  elseif
    predicate.op == "SELECT"
    and predicate[2].value == false
    and predicate[3].value == true
  then
    return self:add_select(predicate[1], b, a)
  elseif is_number(a) and is_number(b) then
    return self:add_operation("number", "SELECT", predicate, a, b)
  elseif is_predicate(a) and is_predicate(b) then
    return self:add_operation("predicate", "SELECT", predicate, a, b)
  end
end

jit.off(true, true) -- runs once per closure, too rarely to benefit from compilation

return nodes
