--- The registers that an instruction reads and writes, and the instructions that may follow it.
local bytecode = require("sinter.bytecode")
local string_set = require("sinter.util.string_set")

local registers = {}

local READS_A =
  string_set([[ISLT ISGE ISLE ISGT ISEQV ISNEV ISEQS ISNES ISEQN ISNEN ISEQP ISNEP GSET
  TSETV TSETS TSETB RET1 ITERL CALL CALLM CALLT CALLMT]])
local READS_B = string_set([[ADDVN SUBVN MULVN DIVVN MODVN ADDNV SUBNV MULNV DIVNV MODNV ADDVV SUBVV
  MULVV DIVVV MODVV POW TGETV TGETS TGETB TSETV TSETS TSETB]])
local READS_C = string_set("ADDVV SUBVV MULVV DIVVV MODVV POW TGETV TSETV")
local READS_D =
  string_set("ISLT ISGE ISLE ISGT ISEQV ISNEV ISTC ISFC IST ISF MOV NOT UNM LEN USETV")
local WRITES_A = string_set([[MOV NOT UNM LEN ADDVN SUBVN MULVN DIVVN MODVN ADDNV SUBNV MULNV DIVNV
  MODNV ADDVV SUBVV MULVV DIVVV MODVV POW CAT KSTR KCDATA KSHORT KNUM KPRI UGET FNEW TNEW TDUP GGET
  TGETV TGETS TGETB]])
local IS_JUMP, IS_LOOP_BRANCH = string_set("JMP UCLO ISNEXT"), string_set("FORI FORL ITERL")
local IS_EXIT = string_set("RET RET0 RET1 RETM CALLT CALLMT")

--- The first and last of the consecutive registers that `instruction` reads as a list.
---@param instruction sinter.Instruction
---@param call_gap integer
---@return integer first, integer last
local function get_list_operands(instruction, call_gap)
  local op, a = instruction.op, instruction.a
  if op:find("^CALL") then
    local count = op:find("T$") and instruction.d or instruction.c
    return a + call_gap, a + call_gap + count - (op:find("M") and 1 or 2)
  elseif op == "RET" or op == "RETM" then
    return a, a + instruction.d - (op == "RET" and 2 or 1)
  elseif op == "CAT" then
    return instruction.b, instruction.c
  elseif op == "ITERC" or op == "ITERN" then
    return a - 3, a - 1
  elseif op == "FORI" or op == "FORL" then
    return a, a + 2
  end
  return a - 1, op == "TSETM" and a - 1 or a - 2
end

--- The registers that the instruction at `pc` reads, except for a variable number of results.
---@param prototype sinter.Prototype
---@param pc integer
---@return integer[]
function registers.list_reads(prototype, pc)
  local instruction, reads = prototype.code[pc], {}
  reads[#reads + 1] = READS_A[instruction.op] and instruction.a or nil
  reads[#reads + 1] = READS_B[instruction.op] and instruction.b or nil
  reads[#reads + 1] = READS_C[instruction.op] and instruction.c or nil
  reads[#reads + 1] = READS_D[instruction.op] and instruction.d or nil
  local first, last = get_list_operands(instruction, prototype.call_gap)
  for register = first, last do
    reads[#reads + 1] = register
  end
  return reads
end

--- The range of registers that `instruction` writes, which may be empty. It omits the conditional
--- copy of ISTC and ISFC.
---@param instruction sinter.Instruction
---@return integer first, integer last
function registers.get_written_range(instruction)
  local op, a = instruction.op, instruction.a
  if op == "CALL" or op == "CALLM" or op == "ITERC" or op == "ITERN" or op == "VARG" then
    return a, a + instruction.b - 2
  elseif op == "FORI" or op == "FORL" then
    return a + 3, a + 3
  end
  return a, op == "KNIL" and instruction.d or WRITES_A[op] and a or a - 1
end

--- For a test, the first successor is its jump, and the second follows that jump.
---@param instruction sinter.Instruction
---@param pc integer
---@return integer[]
function registers.list_successors(instruction, pc)
  local op = instruction.op
  if IS_JUMP[op] or IS_LOOP_BRANCH[op] then
    return { bytecode.get_jump_target(instruction, pc), IS_LOOP_BRANCH[op] and pc + 1 or nil }
  end
  return IS_EXIT[op] and {} or { pc + 1, op:find("^IS") and pc + 2 or nil }
end

--- Whether a path from `start_pc` reads `register` before it writes it.
---@param prototype sinter.Prototype
---@param start_pc integer
---@param register integer
---@return boolean
function registers.is_live(prototype, start_pc, register)
  local pending, visited = { start_pc }, { [start_pc] = true }
  for _, pc in ipairs(pending) do
    for _, operand in ipairs(registers.list_reads(prototype, pc)) do
      if operand == register then
        return true
      end
    end
    local first, last = registers.get_written_range(prototype.code[pc])
    if register < first or register > last then
      for _, successor in ipairs(registers.list_successors(prototype.code[pc], pc)) do
        pending[#pending + 1], visited[successor] =
          not visited[successor] and successor or nil, true
      end
    end
  end
  return false
end

jit.off(true, true) -- runs once per function, too rarely to benefit from compilation

return registers
