--- Reads the IR of a compiled trace through `jit.util`.
---
--- A reference is the index of an instruction, from 1, or of a constant, from -1 downwards. In a
--- trace with a LOOP instruction, the instructions before it are the first iteration (the
--- pre-roll), and those after it are an optimised copy (the loop body).
local ffi = require("ffi")
local new_table = require("table.new")
---@type table<string, function>
local util = require("jit.util")

---@class sinter.Trace
---@field number integer
---@field length integer The reference of the last instruction.
---@field constant_count integer
---@field loop_reference? integer
---@field opcodes string[]
---@field types integer[]
---@field left integer[] Each instruction's first operand.
---@field right integer[] Each instruction's second operand.
---@field is_sunk table<integer, boolean> Allocations and stores that happen only on a trace exit.
---@field references table<string, integer[]> By opcode, in ascending order.
local Trace = {}
Trace.__index = Trace

--- The names from 0, as in `jit.vmdef`, which need not be installed.
Trace.OPCODES = {}
local opcode_count = 0
for name in
  ([[LT GE LE GT ULT UGE ULE UGT EQ NE ABC RETF NOP BASE PVAL GCSTEP HIOP LOOP USE PHI RENAME PROF
  KPRI KINT KGC KPTR KKPTR KNULL KNUM KINT64 KSLOT BNOT BSWAP BAND BOR BXOR BSHL BSHR BSAR BROL BROR
  ADD SUB MUL DIV MOD POW NEG ABS LDEXP MIN MAX FPMATH ADDOV SUBOV MULOV AREF HREFK HREF NEWREF
  UREFO UREFC FREF TMPREF STRREF LREF ALOAD HLOAD ULOAD FLOAD XLOAD SLOAD VLOAD ALEN ASTORE HSTORE
  USTORE FSTORE XSTORE SNEW XSNEW TNEW TDUP CNEW CNEWI BUFHDR BUFPUT BUFSTR TBAR OBAR XBAR CONV
  TOBIT TOSTR STRTO CALLN CALLA CALLL CALLS CALLXS CARG]]):gmatch("%S+")
do
  Trace.OPCODES[opcode_count], opcode_count = name, opcode_count + 1
end

local TYPES = {
  NIL = 0,
  TRUE = 2,
  STRING = 4,
  POINTER = 9,
  NUMBER = 14,
  INTEGER = 19,

  INT64 = 21,
  UINT64 = 22,
}
Trace.TYPES = TYPES

local REGISTER_SUNK, REGISTER_SINK = 253, 254
local REFERENCE_BIAS = 0x8000
local POINTER_WIDTH = ffi.abi("gc64") and 2 or 1
local EMPTY = {}

---@param number integer
---@return sinter.Trace
function Trace.read(number)
  local info, read_instruction, names = util.traceinfo(number), util.traceir, Trace.OPCODES
  local size = info.nins + 1
  local opcodes, types = new_table(size, 0), new_table(size, 0)
  local left, right, is_sunk, references =
    new_table(size, 0), new_table(size, 0), {}, new_table(0, 32)
  for reference = 1, info.nins do
    local _, opcode_and_type, first, second, location = read_instruction(number, reference)
    local opcode = names[(opcode_and_type - opcode_and_type % 256) / 256] or "UNKNOWN"
    local register, list = location % 256, references[opcode] or {}
    opcodes[reference], types[reference] = opcode, opcode_and_type % 32
    left[reference], right[reference] = first, second
    if register == REGISTER_SUNK or register == REGISTER_SINK then
      is_sunk[reference] = true
    end
    references[opcode], list[#list + 1] = list, reference
  end
  return setmetatable({
    number = number,
    length = info.nins,
    constant_count = info.nk,
    loop_reference = references.LOOP and references.LOOP[1],
    opcodes = opcodes,
    types = types,
    left = left,
    right = right,
    is_sunk = is_sunk,
    references = references,
  }, Trace)
end

--- Iterates over the instructions with `opcode`, giving an index and a reference.
---@param opcode string
function Trace:find_all(opcode)
  return ipairs(self.references[opcode] or EMPTY)
end

---@param reference integer
---@return any value, integer type
function Trace:get_constant(reference)
  return util.tracek(self.number, reference)
end

--- Returns the set of the functions and 32-bit integers among the constants, which include those
--- that only eliminated instructions used.
---@return table<function|integer, true>
function Trace:collect_constants()
  local constants, reference = {}, -self.constant_count
  while reference < 0 do
    local value, value_type, hash_slot = util.tracek(self.number, reference)
    local width = POINTER_WIDTH -- a 64-bit payload occupies the next reference
    if value_type == TYPES.INTEGER or type(value) == "function" then
      constants[value] = true
    end
    if hash_slot or value_type <= TYPES.TRUE or value_type == TYPES.INTEGER then
      width = 1
    elseif value_type == TYPES.NUMBER or value_type == TYPES.INT64 then
      width = 2
    elseif rawequal(value, 0) then -- a null pointer
      width = 1
    end
    reference = reference + width
  end
  return constants
end

--- Returns the reference that each modified stack slot holds at the end of the pre-roll.
---@return table<integer, integer>
function Trace:get_loop_slots()
  local slots = {}
  for index = 0, util.traceinfo(self.number).nexit - 1 do
    local snapshot = util.tracesnap(self.number, index)
    for i = 2, snapshot[0] == self.loop_reference and #snapshot - 1 or 0 do
      slots[bit.rshift(snapshot[i], 24)] = snapshot[i] % 0x10000 - REFERENCE_BIAS
    end
  end
  return slots
end

--- Returns the table that an AREF, HREFK, HREF or NEWREF instruction indexes.
---@param address integer
---@return integer reference
function Trace:get_table(address)
  local opcode, base = self.opcodes[address], self.left[address]
  return (opcode == "AREF" or opcode == "HREFK") and self.left[base] or base
end

---@param reference integer
---@return boolean
function Trace:is_new_table(reference)
  return self.opcodes[reference] == "TNEW" or self.opcodes[reference] == "TDUP"
end

jit.off(true, true) -- it runs inside the JIT's event handler

return Trace
