--- The transfer function of each vectorizable opcode on a `sinter.VectorizerFrame`. A function
--- returns the next pc if control does not fall through.
local bytecode = require("sinter.bytecode")
local nodes = require("sinter.expression.nodes")

---@alias sinter.NodeFactory
---| fun(frame: sinter.VectorizerFrame, i: sinter.Instruction): sinter.ExpressionNode

---@alias sinter.VectorizerTransfer
---| fun(frame: sinter.VectorizerFrame, i: sinter.Instruction, pc: integer): number?

---@type table<string, sinter.VectorizerTransfer>
local TRANSFER_FUNCTIONS = {}

local get_jump_target = bytecode.get_jump_target

--- Completes a test. The next instruction is a jump, which is skipped if `predicate` is false.
---@param frame sinter.VectorizerFrame
---@param predicate sinter.ExpressionNode
---@param pc integer
---@return integer next_pc
local function branch_on_predicate(frame, predicate, pc)
  if predicate.kind == "constant" then
    return predicate.value and pc + 1 or pc + 2
  end
  local if_true, if_false = frame.path_queue:split(frame.path, predicate)
  frame.path_queue:enqueue(pc + 2, if_false)
  frame.path = if_true
  return pc + 1
end

--- Defines a test opcode and its negation.
---@param name string
---@param opposite string
---@param create_predicate sinter.NodeFactory
local function define_tests(name, opposite, create_predicate)
  TRANSFER_FUNCTIONS[name] = function(frame, i, pc)
    return branch_on_predicate(frame, create_predicate(frame, i), pc)
  end
  TRANSFER_FUNCTIONS[opposite] = function(frame, i, pc)
    return branch_on_predicate(frame, frame.graph:add_negation(create_predicate(frame, i)), pc)
  end
end

define_tests("ISLT", "ISGE", function(frame, i)
  return frame.graph:add_arithmetic("LESS", frame:get_slot(i.a), frame:get_slot(i.d))
end)

define_tests("ISLE", "ISGT", function(frame, i)
  return frame.graph:add_arithmetic("LESS_EQUAL", frame:get_slot(i.a), frame:get_slot(i.d))
end)

define_tests("ISEQV", "ISNEV", function(frame, i)
  return frame.graph:add_equality(frame:get_slot(i.a), frame:get_slot(i.d))
end)

for kind, load in pairs({ S = "KSTR", N = "KNUM", P = "KPRI" }) do
  define_tests("ISEQ" .. kind, "ISNE" .. kind, function(frame, i)
    local constant = bytecode.get_constant(frame.prototype, { op = load, d = i.d })
    return frame.graph:add_equality(frame:get_slot(i.a), frame.graph:add_constant(constant))
  end)
end

define_tests("IST", "ISF", function(frame, i)
  return frame.graph:add_truth_test(frame:get_slot(i.d))
end)

for name, plain in pairs({ ISTC = "IST", ISFC = "ISF" }) do
  TRANSFER_FUNCTIONS[name] = function(frame, i, pc)
    local next_pc = TRANSFER_FUNCTIONS[plain](frame, i, pc)
    if next_pc == pc + 1 then
      frame:set_slot(i.a, frame:get_slot(i.d))
    end
    return next_pc
  end
end

--- Defines opcodes that store one value in slot `a`.
---@param names string
---@param create_value sinter.NodeFactory
local function define_values(names, create_value)
  for name in names:gmatch("%S+") do
    TRANSFER_FUNCTIONS[name] = function(frame, i)
      frame:set_slot(i.a, create_value(frame, i))
    end
  end
end

local OPERATORS =
  { ADD = "ADD", SUB = "SUBTRACT", MUL = "MULTIPLY", DIV = "DIVIDE", MOD = "MODULO" }

---@param frame sinter.VectorizerFrame
---@param index integer
---@return sinter.ExpressionNode
local function load_number(frame, index)
  return frame.graph:add_constant(frame.prototype.numbers[index])
end

for name, op in pairs(OPERATORS) do
  define_values(name .. "VV", function(frame, i)
    return frame.graph:add_arithmetic(op, frame:get_slot(i.b), frame:get_slot(i.c))
  end)
  define_values(name .. "VN", function(frame, i)
    return frame.graph:add_arithmetic(op, frame:get_slot(i.b), load_number(frame, i.c))
  end)
  define_values(name .. "NV", function(frame, i)
    return frame.graph:add_arithmetic(op, load_number(frame, i.c), frame:get_slot(i.b))
  end)
end

define_values("POW", function(frame, i)
  return frame.graph:add_arithmetic("POWER", frame:get_slot(i.b), frame:get_slot(i.c))
end)

define_values("UNM", function(frame, i)
  return frame.graph:add_arithmetic("NEGATE", frame:get_slot(i.d))
end)

define_values("NOT", function(frame, i)
  return frame.graph:add_negation(frame.graph:add_truth_test(frame:get_slot(i.d)))
end)

define_values("MOV", function(frame, i)
  return frame:get_slot(i.d)
end)

define_values("LEN", function(frame, i)
  return frame:get_length(frame:get_slot(i.d))
end)

define_values("KSTR KSHORT KNUM KPRI", function(frame, i)
  return frame.graph:add_constant(bytecode.get_constant(frame.prototype, i))
end)

define_values("UGET", function(frame, i)
  local _, value = debug.getupvalue(frame.f, i.d + 1)
  return frame:load_variable(value, frame.prototype.upvalues[i.d + 1].immutable)
end)

define_values("GGET", function(frame, i)
  local value = rawget(getfenv(frame.f), frame.prototype.objects[i.d])
  return type(value) == "nil" and nodes.raise_unsupported() or frame:load_variable(value)
end)

define_values("TGETV", function(frame, i)
  return frame:read_field(frame:get_slot(i.b), frame:get_slot(i.c))
end)

define_values("TGETS TGETB", function(frame, i)
  local key = i.op == "TGETS" and frame.prototype.objects[i.c] or i.c
  return frame:read_field(frame:get_slot(i.b), frame.graph:add_constant(key))
end)

function TRANSFER_FUNCTIONS.KNIL(frame, i)
  for slot = i.a, i.d do
    frame:set_slot(slot, frame.graph:add_constant(nil))
  end
end

---@param frame sinter.VectorizerFrame
---@param base integer
---@param count integer The number of fixed arguments.
---@param has_multres boolean
---@return sinter.ExpressionNode[]
local function call_slot(frame, base, count, has_multres)
  local arguments = frame:get_slots(base + frame.prototype.call_gap, count, has_multres)
  return frame:call(frame:get_slot(base), arguments)
end

---@param frame sinter.VectorizerFrame
---@param i sinter.Instruction
---@param results sinter.ExpressionNode[]
local function store_results(frame, i, results)
  frame.open = results
  for n = 1, i.b - 1 do
    frame:set_slot(i.a + n - 1, results[n] or frame.graph:add_constant(nil))
  end
end

function TRANSFER_FUNCTIONS.CALL(frame, i)
  store_results(frame, i, call_slot(frame, i.a, i.c - 1, false))
end

function TRANSFER_FUNCTIONS.CALLM(frame, i)
  store_results(frame, i, call_slot(frame, i.a, i.c, true))
end

function TRANSFER_FUNCTIONS.ITERC(frame, i)
  store_results(frame, i, frame:call(frame:get_slot(i.a - 3), frame:get_slots(i.a - 2, 2)))
end

function TRANSFER_FUNCTIONS.CALLT(frame, i)
  return frame:return_values(call_slot(frame, i.a, i.d - 1, false))
end

function TRANSFER_FUNCTIONS.CALLMT(frame, i)
  return frame:return_values(call_slot(frame, i.a, i.d, true))
end

function TRANSFER_FUNCTIONS.RETM(frame, i)
  return frame:return_values(frame:get_slots(i.a, i.d, true))
end

function TRANSFER_FUNCTIONS.RET(frame, i)
  return frame:return_values(frame:get_slots(i.a, i.d - 1))
end
TRANSFER_FUNCTIONS.RET0, TRANSFER_FUNCTIONS.RET1 = TRANSFER_FUNCTIONS.RET, TRANSFER_FUNCTIONS.RET

--- Returns whether a numeric `for` runs another iteration. Its bounds must not depend on the row.
---@param frame sinter.VectorizerFrame
---@param base integer
---@return boolean
local function begin_iteration(frame, base)
  local index, limit, step =
    frame:get_slot(base).value, frame:get_slot(base + 1).value, frame:get_slot(base + 2).value
  if type(index) ~= "number" or type(limit) ~= "number" or type(step) ~= "number" or step == 0 then
    nodes.raise_unsupported()
  end
  frame:set_slot(base + 3, frame:get_slot(base))
  return step > 0 and index <= limit or step < 0 and index >= limit
end

function TRANSFER_FUNCTIONS.FORI(frame, i, pc)
  return not begin_iteration(frame, i.a) and get_jump_target(i, pc) or nil
end

function TRANSFER_FUNCTIONS.FORL(frame, i, pc)
  frame:set_slot(
    i.a,
    frame.graph:add_arithmetic("ADD", frame:get_slot(i.a), frame:get_slot(i.a + 2))
  )
  return begin_iteration(frame, i.a) and get_jump_target(i, pc) or nil
end

function TRANSFER_FUNCTIONS.ITERL(frame, i, pc)
  frame:set_slot(i.a - 1, frame:get_slot(i.a))
  local has_ended =
    frame.graph:add_equality(frame:get_slot(i.a), frame.graph:add_constant(nil)).value
  return not has_ended and get_jump_target(i, pc) or nil
end

function TRANSFER_FUNCTIONS.JMP(_, i, pc)
  return get_jump_target(i, pc)
end

function TRANSFER_FUNCTIONS.LOOP() end

jit.off(true, true) -- runs once per closure, too rarely to benefit from compilation

return TRANSFER_FUNCTIONS
