--- Converts a function to vectorized expression nodes by symbolic execution. Loops are unrolled,
--- captured values become constants, and branches become selects (if-conversion).
local PathQueue = require("sinter.analysis.vectorizer.predicated_paths")
local TRANSFER_FUNCTIONS = require("sinter.analysis.vectorizer.transfer_functions")
local builtins = require("sinter.analysis.environment.builtins")
local bytecode = require("sinter.bytecode")
local decoder = require("sinter.serializer.decoder")
local handle = require("sinter.util.handle")
local module_registry = require("sinter.serializer.module_registry")
local nodes = require("sinter.expression.nodes")

local MAX_INSTRUCTIONS = 50000
local MAX_NODES = 20000
local MAX_CALL_DEPTH = 16
local MAX_LIST_INDEX = 2 ^ 32 - 1 -- the largest index into an encoded list
local RETURNED = math.huge -- the pc of a path that has returned

--- Resolves field reads and lengths of input operands.
---@class sinter.InputAccessors
---@field field fun(operand: sinter.Operand, key: string|integer): sinter.Operand?
---@field length fun(operand: sinter.Operand): integer?

---@class sinter.VectorizerContext
---@field graph sinter.ExpressionGraph
---@field input_accessors sinter.InputAccessors
---@field instruction_count integer The total executed on all paths.

---@class sinter.VectorizerFrame
---@field context sinter.VectorizerContext
---@field graph sinter.ExpressionGraph
---@field f function
---@field prototype sinter.Prototype
---@field depth integer
---@field path_queue sinter.PathQueue
---@field path sinter.PredicatedPath The path that is executing.
---@field open sinter.ExpressionNode[] The results of the latest multi-result call.
---@field is_test? boolean Only the truth value of the first result is needed.
---@field arity? integer
local Frame = {}
Frame.__index = Frame

---@param slot integer
---@return sinter.ExpressionNode
function Frame:get_slot(slot)
  return self.path.slots[slot] or nodes.raise_unsupported()
end

---@param slot integer
---@param node sinter.ExpressionNode
function Frame:set_slot(slot, node)
  self.path.slots[slot] = node
end

---@param first integer
---@param count integer
---@param has_multres? boolean
---@return sinter.ExpressionNode[]
function Frame:get_slots(first, count, has_multres)
  local list = {}
  for i = 1, count do
    list[i] = self:get_slot(first + i - 1)
  end
  return has_multres and table.move(self.open, 1, #self.open, count + 1, list) or list
end

--- Converts the value of an upvalue or global to a constant node. A deserialized closure owns its
--- variables, but a module's function shares them with code that may run between two records.
---@param value any
---@param is_constant? boolean
---@return sinter.ExpressionNode
function Frame:load_variable(value, is_constant)
  local is_deserialized = decoder.assigned_globals[getfenv(self.f)]
  local is_immutable = is_deserialized
    or builtins.is_library_value(value)
    or is_constant and type(value) ~= "table"
  return is_immutable and self.graph:add_constant(value) or nodes.raise_unsupported()
end

--- Returns the captured table in `node`. Raises `nodes.UNSUPPORTED` if other code may mutate it.
---@param node sinter.ExpressionNode
---@return table
local function get_immutable_table(node)
  local value = handle.unwrap(node.value)
  local is_immutable = type(value) == "table"
    and (value == math or value == package.loaded.math or not module_registry.members[value])
  return is_immutable and value or nodes.raise_unsupported()
end

---@param key any
---@return boolean
local function is_list_index(key)
  return type(key) == "number" and key % 1 == 0 and key >= 1 and key <= MAX_LIST_INDEX
end

---@param owner sinter.ExpressionNode
---@param key sinter.ExpressionNode
---@return sinter.ExpressionNode
function Frame:read_field(owner, key)
  local name = key.value
  if type(name) ~= "string" and not is_list_index(name) then
    nodes.raise_unsupported()
  elseif owner.kind == "input" then
    return self.graph:add_input(
      self.context.input_accessors.field(owner.operand, name) or nodes.raise_unsupported()
    )
  end
  local items = get_immutable_table(owner)
  local metatable = debug.getmetatable(items)
  local is_missing = type(rawget(items, name)) == "nil"
  if metatable and is_missing and rawget(metatable, "__lazy_field") ~= name then
    nodes.raise_unsupported()
  end
  return self.graph:add_constant(items[name])
end

---@param owner sinter.ExpressionNode
---@return sinter.ExpressionNode
function Frame:get_length(owner)
  if owner.kind == "input" then
    return self.graph:add_constant(
      self.context.input_accessors.length(owner.operand) or nodes.raise_unsupported()
    )
  end
  local items = get_immutable_table(owner)
  return debug.getmetatable(items) and nodes.raise_unsupported() or self.graph:add_constant(#items)
end

---@param results sinter.ExpressionNode[]
---@return number next_pc
function Frame:return_values(results)
  if self.is_test then
    results = { self.graph:add_truth_test(results[1] or self.graph:add_constant(nil)) }
  end
  if (self.arity or #results) ~= #results then
    nodes.raise_unsupported()
  end
  self.arity, self.path.slots = #results, results
  return RETURNED
end

--- The library functions that can be vectorized, by name.
---@type table<string, fun(frame: sinter.VectorizerFrame, arguments: table): table>
local BUILTIN_MODELS = {}

for _, name in ipairs({ "abs", "floor", "ceil", "sqrt" }) do
  BUILTIN_MODELS["math." .. name] = function(frame, arguments)
    return { frame.graph:add_arithmetic(name:upper(), arguments[1]) }
  end
end

for _, name in ipairs({ "min", "max" }) do
  BUILTIN_MODELS["math." .. name] = function(frame, arguments)
    local result = arguments[1]
    for i = math.min(2, #arguments), #arguments do
      result = frame.graph:add_arithmetic(name:upper(), result, arguments[i])
    end
    return { result }
  end
end

local next_item = ipairs({})

BUILTIN_MODELS["_G.ipairs"] = function(frame, arguments)
  return { frame.graph:add_constant(next_item), arguments[1], frame.graph:add_constant(0) }
end

---@param frame sinter.VectorizerFrame
---@param arguments sinter.ExpressionNode[] The list and the previous index.
---@return sinter.ExpressionNode[]
local function step_ipairs(frame, arguments)
  local index =
    frame.graph:add_arithmetic("ADD", frame.graph:add_constant(1), arguments[2] or arguments[1])
  if arguments[1].kind == "input" and index.value == frame:get_length(arguments[1]).value + 1 then
    return {}
  end
  local item = frame:read_field(arguments[1], index)
  return frame.graph:add_equality(item, frame.graph:add_constant(nil)).value and {}
    or { index, item }
end

---@param context sinter.VectorizerContext
---@param f any
---@param arguments sinter.ExpressionNode[]
---@param depth integer
---@param is_test? boolean
---@return sinter.ExpressionNode[] results, integer cost
local function vectorize_call(context, f, arguments, depth, is_test)
  local prototype = type(f) == "function" and depth <= MAX_CALL_DEPTH and bytecode.get_analyzable(f)
    or nodes.raise_unsupported()
  local frame = setmetatable({
    context = context,
    graph = context.graph,
    f = f,
    prototype = prototype,
    depth = depth,
    path_queue = PathQueue.new(context.graph),
    is_test = is_test,
  }, Frame)
  local pc = 1
  frame.path = { rows = { depth = 0 }, slots = {}, cost = 0 }
  for i = 1, prototype.parameters do
    frame:set_slot(i - 1, arguments[i] or frame.graph:add_constant(nil))
  end
  while pc ~= RETURNED do
    local instruction = prototype.code[pc]
    context.instruction_count = context.instruction_count + 1
    local is_within_limits = context.instruction_count <= MAX_INSTRUCTIONS
      and #context.graph.list <= MAX_NODES
    local step = is_within_limits and TRANSFER_FUNCTIONS[instruction.op]
    frame.path.cost = frame.path.cost + 1
    frame.path_queue:enqueue(
      (step or nodes.raise_unsupported)(frame, instruction, pc) or pc + 1,
      frame.path
    )
    pc, frame.path = frame.path_queue:dequeue()
  end
  return frame:get_slots(1, frame.arity), frame.path.cost
end

---@param callee sinter.ExpressionNode
---@param arguments sinter.ExpressionNode[]
---@return sinter.ExpressionNode[]
function Frame:call(callee, arguments)
  local builtin = type(callee.value) == "function" and builtins.find(callee.value)
  local model = builtin and BUILTIN_MODELS[builtin.name]
    or callee.value == next_item and step_ipairs
  if model and arguments[1] then
    return model(self, arguments)
  end
  local results, cost = vectorize_call(self.context, callee.value, arguments, self.depth + 1)
  self.path.cost = self.path.cost + cost
  return results
end

jit.off(true, true) -- runs once per closure, too rarely to benefit from compilation

--- Returns the result nodes of `f`, or raises `nodes.UNSUPPORTED`. `cost` is the minimum number of
--- instructions that a call executes.
---@param f function
---@param arguments sinter.ExpressionNode[]
---@param graph sinter.ExpressionGraph
---@param input_accessors sinter.InputAccessors
---@param is_test? boolean Returns only the truth value of the first result.
---@return sinter.ExpressionNode[] results, integer cost
return function(f, arguments, graph, input_accessors, is_test)
  return vectorize_call(
    { graph = graph, input_accessors = input_accessors, instruction_count = 0 },
    f,
    arguments,
    0,
    is_test
  )
end
