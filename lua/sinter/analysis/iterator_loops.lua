--- Analyses the generic `for` loops of a function over an iterator that it receives as a parameter.
local bytecode = require("sinter.bytecode")
local string_set = require("sinter.util.string_set")

local iterator_loops = {}

local RETURNS = string_set("RET RET0 RET1 RETM CALLT CALLMT")
local UNCONDITIONAL_JUMPS = string_set("JMP ISNEXT UCLO")
local LOOP_BRANCHES = string_set("FORI FORL ITERL")

--- The instructions, other than tests and returns, that do not assign the slot in operand `a`.
local PRESERVES_A = string_set("JMP LOOP UCLO GSET TSETV TSETS TSETB USETV USETS USETN USETP")

---@param instruction sinter.Instruction
---@return boolean
local function is_test(instruction)
  return instruction.op:sub(1, 2) == "IS" and instruction.op ~= "ISNEXT"
end

---@param prototype sinter.Prototype
---@param slot integer
---@return boolean
local function is_assigned(prototype, slot)
  for _, instruction in ipairs(prototype.code) do
    local op = instruction.op
    local is_copying_test = op == "ISTC" or op == "ISFC"
    local preserves_a = PRESERVES_A[op]
      or RETURNS[op]
      or is_test(instruction) and not is_copying_test
    if instruction.a == slot and not preserves_a then
      return true
    end
    for _, upvalue in ipairs(op == "FNEW" and prototype.objects[instruction.d].upvalues or {}) do
      if upvalue.is_local and upvalue.index == slot and not upvalue.immutable then
        return true
      end
    end
  end
  return false
end

--- Returns the ITERC instruction of each loop `for ... in parameter do`, by its index.
---@param prototype sinter.Prototype
---@param slot integer
---@return table<integer, sinter.Instruction>
local function find_loops(prototype, slot)
  local loops, code, is_jump_target = {}, prototype.code, {}
  for pc, instruction in ipairs(code) do
    if instruction.op == "JMP" then
      is_jump_target[bytecode.get_jump_target(instruction, pc)] = true
    end
  end
  for pc = 1, #code - 2 do
    local move, clear, jump = code[pc], code[pc + 1], code[pc + 2]
    if move.op == "MOV" and move.d == slot and clear.op == "KNIL" and jump.op == "JMP" then
      local target = bytecode.get_jump_target(jump, pc + 2)
      local is_loop = code[target].op == "ITERC" and code[target].a == move.a + 3
      loops[target] = is_loop and not is_jump_target[pc + 1] and code[target] or nil
    end
  end
  return loops
end

--- Whether the function can return without having run one of `loops` to its end.
---@param prototype sinter.Prototype
---@param loops table<integer, sinter.Instruction>
---@return boolean
local function can_return_early(prototype, loops)
  local pending, is_visited = { 1 }, { true }
  local function visit(pc)
    pending[#pending + 1], is_visited[pc] = not is_visited[pc] and pc or nil, true
  end
  for _, pc in ipairs(pending) do
    local instruction = prototype.code[pc]
    local op = instruction.op
    if RETURNS[op] then
      return true
    elseif UNCONDITIONAL_JUMPS[op] or LOOP_BRANCHES[op] then
      visit(bytecode.get_jump_target(instruction, pc))
    elseif is_test(instruction) then
      visit(pc + 2)
    end
    if not (UNCONDITIONAL_JUMPS[op] or loops[pc - 1]) then -- the ITERL after an ITERC ends its loop
      visit(pc + 1)
    end
  end
  return false
end

---@class sinter.IteratorUse
---@field is_drained boolean The function reads the iterator to its end, unless it raises an error.
---@field variable_count integer The maximum variable count of any loop over the iterator.

---@param f function
---@param index integer The index of the parameter, from 1.
---@return sinter.IteratorUse
function iterator_loops.analyze(f, index)
  local prototype, use = bytecode.get_analyzable(f), { is_drained = false, variable_count = 0 }
  if prototype and index <= prototype.parameters and not is_assigned(prototype, index - 1) then
    local loops = find_loops(prototype, index - 1)
    for _, call in pairs(loops) do
      use.variable_count = math.max(use.variable_count, call.b - 1)
    end
    use.is_drained = not can_return_early(prototype, loops)
  end
  return use
end

jit.off(true, true) -- runs once per partition, too rarely to benefit from compilation

return iterator_loops
