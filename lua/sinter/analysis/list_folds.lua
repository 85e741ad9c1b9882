--- Decides from bytecode whether a function only folds a list: it reads the length, or makes one
--- in-order pass that updates accumulators. Returns false when in doubt.
local bytecode = require("sinter.bytecode")

--- Marks a slot that holds the list.
local LIST = {}

local MAX_CALL_DEPTH = 3
local JUMP_BIAS = 0x8000

--- Opcodes that may retain items or depend on their order.
local REJECTED_OPCODES =
  { CAT = true, FNEW = true, GSET = true, LOOP = true, TSETV = true, USETV = true }

--- Opcodes that do not write slot `a`.
local PRESERVES_SLOT = { JMP = true, UCLO = true, FORI = true, FORL = true, ITERL = true }

local IS_NUMERIC_BUILTIN = { [tonumber] = true }
for _, f in pairs(math) do
  IS_NUMERIC_BUILTIN[f] = true
end

--- Has one method for each relevant opcode. The method takes the instruction and its `pc`, and
--- returns false if the instruction rules out a fold.
---@class sinter.FoldScanner
---@field f function
---@field prototype sinter.Prototype
---@field depth integer
---@field slots table<integer, any> The list, and the values of upvalues and globals.
---@field loop { first: integer, last: integer, base: integer }?
---@field reads_list boolean
local FoldScanner = {}

---@type fun(f: function, position: integer, depth: integer): boolean
local is_fold

--- A loop-carried variable that is assigned unconditionally, such as `previous`, makes the result
--- depend on item order.
function FoldScanner:MOV(i, pc)
  local loop, previous = self.loop, self.prototype.code[pc - 1]
  self.slots[i.a] = self.slots[i.d]
  local is_carried = loop and pc >= loop.first and pc < loop.last and i.a < loop.base
  return not is_carried or previous.op == "JMP" or previous.op == "CALL"
end

function FoldScanner:UGET(i)
  self.slots[i.a] = select(2, debug.getupvalue(self.f, i.d + 1))
end

function FoldScanner:GGET(i)
  self.slots[i.a] = getfenv(self.f)[self.prototype.objects[i.d]]
end

function FoldScanner:LEN(i)
  self.reads_list = self.reads_list or self.slots[i.d] == LIST
  self.slots[i.a] = nil
end

function FoldScanner:TGETS(i)
  local owner = self.slots[i.b]
  self.slots[i.a] = owner == package.loaded.math and owner[self.prototype.objects[i.c]] or nil
  return owner ~= LIST
end

--- An accumulator may be initialized from the first item.
function FoldScanner:TGETB(i)
  local owner = self.slots[i.b]
  self.slots[i.a] = nil
  return owner ~= LIST or i.c == 1
end

function FoldScanner:TGETV(i)
  local owner = self.slots[i.b]
  self.slots[i.a] = nil
  return owner ~= LIST or self.loop ~= nil and i.c == self.loop.base + 3
end

function FoldScanner:TSETS(i)
  return self.slots[i.a] ~= LIST and self.slots[i.b] ~= LIST
end
FoldScanner.TSETB = FoldScanner.TSETS

---@param self sinter.FoldScanner
---@param callee any
---@param position integer
---@param next_instruction sinter.Instruction?
---@return boolean
local function is_fold_callee(self, callee, position, next_instruction)
  if callee == unpack then
    return next_instruction ~= nil and IS_NUMERIC_BUILTIN[self.slots[next_instruction.a]] == true
  end
  return callee == ipairs or callee == pairs or is_fold(callee, position, self.depth + 1)
end

function FoldScanner:CALL(i, pc)
  local callee, takes_list = self.slots[i.a], false
  local count = (i.op:find("T$") and i.d or i.c) - (i.op:find("M") and 0 or 1)
  for position = 1, count do
    local slot = i.a + self.prototype.call_gap + position - 1
    if self.slots[slot] == LIST then
      if not is_fold_callee(self, callee, position, self.prototype.code[pc + 1]) then
        return false
      end
      takes_list, self.reads_list, self.slots[slot] = true, true, nil
    end
  end
  self.slots[i.a] = nil
  return takes_list
    or IS_NUMERIC_BUILTIN[callee]
    or type(callee) == "function" and bytecode.get_prototype(callee) ~= nil
end
FoldScanner.CALLM, FoldScanner.CALLT, FoldScanner.CALLMT =
  FoldScanner.CALL, FoldScanner.CALL, FoldScanner.CALL

function FoldScanner:RET(i)
  for slot = i.a, i.a + i.d - (i.op == "RETM" and 1 or 2) do
    if self.slots[slot] == LIST then
      return false
    end
  end
end
FoldScanner.RET0, FoldScanner.RET1, FoldScanner.RETM =
  FoldScanner.RET, FoldScanner.RET, FoldScanner.RET

---@param code sinter.Instruction[]
---@return { first: integer, last: integer, base: integer }[]
local function find_loops(code)
  local loops = {}
  for pc, i in ipairs(code) do
    if i.op == "FORL" or i.op == "ITERL" then
      local base = i.op == "FORL" and i.a or i.a - 3
      loops[#loops + 1] = { first = pc + 1 + i.d - JUMP_BIAS, last = pc, base = base }
    end
  end
  return loops
end

function is_fold(f, position, depth)
  local prototype = type(f) == "function" and depth <= MAX_CALL_DEPTH and bytecode.get_analyzable(f)
  if not prototype or position > prototype.parameters then
    return false
  end
  local loops = find_loops(prototype.code)
  local self = { f = f, prototype = prototype, depth = depth, loop = loops[1], reads_list = false }
  self.slots = { [position - 1] = LIST }
  for pc, i in ipairs(prototype.code) do
    if REJECTED_OPCODES[i.op] or FoldScanner[i.op] and FoldScanner[i.op](self, i, pc) == false then
      return false
    elseif not (FoldScanner[i.op] or PRESERVES_SLOT[i.op] or i.op:find("^IS")) then
      self.slots[i.a] = nil
    end
  end
  return self.reads_list and #loops <= 1
end

---@param f function
---@param position integer The index of the parameter that receives the list.
---@return boolean
return function(f, position)
  return is_fold(f, position, 1)
end
