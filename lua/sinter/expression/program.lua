--- Compiles expression nodes to evaluator instructions: see runtime/expression/evaluator.h.
local ffi = require("ffi")

local C = require("sinter.util.core").C

---@class sinter.Program
---@field needed sinter.ExpressionNode[] In evaluation order.
---@field private last_user table<sinter.ExpressionNode, sinter.ExpressionNode>
---@field private instructions any
---@field private instruction_count integer
---@field private loads { instruction: any, input: sinter.Input }[]
---@field private buffers any[]
---@field columns table<sinter.ExpressionNode, any> For each result.
local Program = {}
Program.__index = Program

---@param nodes sinter.ExpressionNode[] In topological order.
---@param results sinter.ExpressionNode[]
---@return sinter.Program
function Program.new(nodes, results)
  local last_user, needed = {}, {}
  for _, result in ipairs(results) do
    last_user[result] = result
  end
  for id = #nodes, 1, -1 do
    for _, argument in ipairs(last_user[nodes[id]] and nodes[id] or {}) do
      last_user[argument] = last_user[argument] or nodes[id]
    end
  end
  for _, node in ipairs(nodes) do
    needed[#needed + 1] = last_user[node] and node.op and node or nil
  end
  local self = { needed = needed, last_user = last_user, loads = {}, buffers = {}, columns = {} }
  return setmetatable(self, Program)
end

---@private
---@param op string
---@param arguments sinter.ExpressionNode[]
---@param registers table<sinter.ExpressionNode, integer>
---@return any instruction
function Program:add_instruction(op, arguments, registers)
  local instruction = self.instructions[self.instruction_count]
  self.instruction_count, instruction.op = self.instruction_count + 1, C["EVALUATOR_" .. op]
  for i = 1, 3 do
    local argument = arguments[i] or arguments[1] or {} -- a register is quicker than a constant
    instruction.sources[i - 1] = registers[argument] or C.EVALUATOR_CONSTANT
    instruction.constants[i - 1] = argument.value == true and 1 or argument.value or 0
  end
  return instruction
end

---@private
---@param node sinter.ExpressionNode
---@param registers table<sinter.ExpressionNode, integer>
function Program:store(node, registers)
  local numbers, column = ffi.new("double[?]", C.BATCH_ROWS), ffi.new("column") --[[@as any]]
  column.type, column.numbers = C.COLUMN_NUMBERS, numbers
  self:add_instruction("STORE", { node }, registers).stored = numbers
  self.buffers[#self.buffers + 1], self.columns[node] = numbers, column
end

--- Emits the instructions. Returns false if they need too many registers.
---@return boolean
function Program:assemble()
  local free_registers, registers = {}, {}
  for i = 1, C.EVALUATOR_REGISTER_COUNT do
    free_registers[i] = C.EVALUATOR_REGISTER_COUNT - i
  end
  self.instructions, self.instruction_count =
    ffi.new("evaluator_instruction[?]", 2 * #self.needed), 0
  for _, node in ipairs(self.needed) do
    registers[node] = table.remove(free_registers)
    if not registers[node] then
      return false
    end
    local instruction = self:add_instruction(node.op, node, registers)
    instruction.target = registers[node]
    if node.op == "LOAD" then
      table.insert(self.loads, { instruction = instruction, input = node.operand.input })
    elseif self.last_user[node] == node then
      self:store(node, registers)
    end
    for _, argument in ipairs(node) do
      if self.last_user[argument] == node then
        free_registers[#free_registers + 1], registers[argument] = registers[argument], nil
      end
    end
  end
  return true
end

--- Fills the `columns` from the batch that the inputs point at.
---@param count integer
function Program:run(count)
  for _, load in ipairs(self.loads) do
    load.instruction.loaded = load.input.column.numbers
  end
  C.evaluator_run(self.instructions, self.instruction_count, count)
end

jit.off(true, true) -- runs at most once per batch, too rarely to benefit from compilation

return Program
