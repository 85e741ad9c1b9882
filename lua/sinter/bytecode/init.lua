--- Reads a Lua function's bytecode.
---
--- Instructions come from `string.dump`, which undoes the patches that the JIT makes to running
--- code, and constants from `jit.util`. A dump is a header, then each prototype after its children:
---
---     size  flags parameters frame upvalues  objects numbers instructions  debug [line lines]
---     uleb  u8    u8         u8    u8        uleb    uleb    uleb          uleb   uleb uleb
---     then: u32 per instruction, u16 per upvalue, constants, debug information
local bit = require("bit")
local util = require("jit.util")

local band, byte = bit.band, string.byte

local bytecode = {}

--- The opcode names by 1-based index, and each name's 0-based opcode. A later LuaJIT appends
--- opcodes, such as those of the bit operators, which are read as "UNKNOWN".
local OPCODES = {}
for name in
  ([[ISLT ISGE ISLE ISGT ISEQV ISNEV ISEQS ISNES ISEQN ISNEN ISEQP ISNEP ISTC ISFC IST ISF ISTYPE
  ISNUM MOV NOT UNM LEN ADDVN SUBVN MULVN DIVVN MODVN ADDNV SUBNV MULNV DIVNV MODNV ADDVV SUBVV
  MULVV DIVVV MODVV POW CAT KSTR KCDATA KSHORT KNUM KPRI KNIL UGET USETV USETS USETN USETP UCLO
  FNEW TNEW TDUP GGET GSET TGETV TGETS TGETB TGETR TSETV TSETS TSETB TSETM TSETR CALLM CALL CALLMT
  CALLT ITERC ITERN VARG ISNEXT RETM RET RET0 RET1 FORI JFORI FORL IFORL JFORL ITERL IITERL JITERL
  LOOP ILOOP JLOOP JMP]]):gmatch("%S+")
do
  OPCODES[name], OPCODES[#OPCODES + 1] = #OPCODES, name
end

local DUMP_STRIPPED, DUMP_TWO_SLOT_FRAMES = 2, 8
local PRIMITIVES = { false, true } -- and nil at 0
local PROTOTYPE_VARARG = 2
local UPVALUE_LOCAL, UPVALUE_IMMUTABLE = 0x80, 0x40 -- in the high byte

--- `d` overlays `b` and `c`.
---@class sinter.Instruction
---@field op string
---@field a integer
---@field b integer
---@field c integer
---@field d integer

---@class sinter.Upvalue
---@field is_local boolean Whether `index` is a slot of the parent, or else one of its upvalues.
---@field index integer The 0-based slot or upvalue index.
---@field immutable boolean The upvalue is known never to be assigned.

--- A parsed function. Its sets and lists of names include those of its nested functions.
---@class sinter.Prototype
---@field dump string Only on the outermost prototype.
---@field parameters integer
---@field vararg boolean
---@field call_gap integer The slot distance from a callee to its first argument.
---@field code sinter.Instruction[]
---@field objects table<integer, any> Strings, template tables and prototypes, from 0.
---@field has_templates? boolean
---@field is_opaque? boolean The function has an unknown opcode, so it must not be analysed or
--- rewritten.
---@field numbers table<integer, number> The number constants, by 0-based index.
---@field upvalues sinter.Upvalue[]
---@field upvalues_at integer The position of the upvalue descriptors in the dump.
---@field size_at integer
---@field code_size_at integer
---@field debug_size integer
---@field first_line integer
---@field line_count integer
---@field assigned_upvalues table<integer, true> A set of 1-based upvalue indexes.
---@field read_globals string[]
---@field assigned_globals table<string, true>
---@field fields table<string, true> The constant keys that the function indexes with.
---@field required string[] The constant module names that the function passes to `require`.

---@param dump string
---@param position integer
---@return integer value, integer next
local function read_uleb(dump, position)
  local value, scale = 0, 1
  repeat
    local part = byte(dump, position)
    value, scale, position = value + band(part, 127) * scale, scale * 128, position + 1
  until part < 128
  return value, position
end

---@param prototype sinter.Prototype
---@param name string
local function add_read_global(prototype, name)
  for _, existing in ipairs(prototype.read_globals) do
    if existing == name then
      return
    end
  end
  table.insert(prototype.read_globals, name)
end

---@param prototype sinter.Prototype
---@param child sinter.Prototype
local function inherit_names(prototype, child)
  for index in pairs(child.assigned_upvalues) do
    local upvalue = child.upvalues[index]
    if not upvalue.is_local then
      prototype.assigned_upvalues[upvalue.index + 1] = true
    end
  end
  for _, name in ipairs(child.read_globals) do
    add_read_global(prototype, name)
  end
  for name in pairs(child.assigned_globals) do
    prototype.assigned_globals[name] = true
  end
  for name in pairs(child.fields) do
    prototype.fields[name] = true
  end
  for _, name in ipairs(child.required) do
    table.insert(prototype.required, name)
  end
end

---@param prototype sinter.Prototype
local function collect_names(prototype)
  local code, objects = prototype.code, prototype.objects
  for pc, instruction in ipairs(code) do
    local op, object = instruction.op, objects[instruction.d]
    if op == "GGET" then
      add_read_global(prototype, object)
      if object == "require" and code[pc + 1].op == "KSTR" then
        table.insert(prototype.required, objects[code[pc + 1].d])
      end
    elseif op == "GSET" then
      prototype.assigned_globals[object] = true
    elseif op == "TGETS" then
      prototype.fields[objects[instruction.c]] = true
    elseif op == "FNEW" then
      inherit_names(prototype, object)
      prototype.has_templates = prototype.has_templates or object.has_templates
    elseif op == "TDUP" then
      prototype.has_templates = true
    elseif op == "UNKNOWN" then
      prototype.is_opaque = true
    elseif op:sub(1, 4) == "USET" then
      prototype.assigned_upvalues[instruction.a + 1] = true
    end
  end
end

---@param dump string
---@param position integer
---@param count integer
---@return sinter.Instruction[]
local function read_code(dump, position, count)
  local code = {}
  for pc = 1, count do
    local op, a, c, b = byte(dump, position + 4 * pc - 4, position + 4 * pc - 1)
    code[pc] = { op = OPCODES[op + 1] or "UNKNOWN", a = a, b = b, c = c, d = b * 256 + c }
  end
  return code
end

---@param dump string
---@param position integer
---@param count integer
---@return sinter.Upvalue[]
local function read_upvalues(dump, position, count)
  local upvalues = {}
  for i = 1, count do
    local index, flags = byte(dump, position + 2 * i - 2, position + 2 * i - 1)
    upvalues[i] = {
      index = index,
      is_local = band(flags, UPVALUE_LOCAL) ~= 0,
      immutable = band(flags, UPVALUE_IMMUTABLE) ~= 0,
    }
  end
  return upvalues
end

--- Reads the prototype of `f`, whose children start at `position`.
---@param f any A function or a prototype object.
---@param dump string
---@param dump_flags integer
---@param position integer
---@return sinter.Prototype, integer next
local function read_prototype(f, dump, dump_flags, position)
  ---@type any
  local info = util.funcinfo(f)
  local objects, numbers = {}, {}
  for i = 0, info.gcconsts - 1 do
    objects[i] = util.funck(f, -1 - i)
    if type(objects[i]) == "proto" then
      objects[i], position = read_prototype(objects[i], dump, dump_flags, position)
    end
  end
  for i = 0, info.nconsts - 1 do
    numbers[i] = util.funck(f, i)
  end

  local size_at, size, start = position, read_uleb(dump, position)
  local code_size_at = select(2, read_uleb(dump, select(2, read_uleb(dump, start + 4))))
  local count
  local debug_size, first_line, line_count = 0, 0, 0
  count, position = read_uleb(dump, code_size_at)
  if band(dump_flags, DUMP_STRIPPED) == 0 then
    debug_size, position = read_uleb(dump, position)
    if debug_size > 0 then
      first_line, position = read_uleb(dump, position)
      line_count, position = read_uleb(dump, position)
    end
  end

  local prototype = {
    parameters = info.params,
    vararg = band(byte(dump, start), PROTOTYPE_VARARG) ~= 0,
    call_gap = band(dump_flags, DUMP_TWO_SLOT_FRAMES) ~= 0 and 2 or 1,
    code = read_code(dump, position, count),
    objects = objects,
    numbers = numbers,
    upvalues = read_upvalues(dump, position + 4 * count, info.upvalues),
    upvalues_at = position + 4 * count,
    size_at = size_at,
    code_size_at = code_size_at,
    debug_size = debug_size,
    first_line = first_line,
    line_count = line_count,
    assigned_upvalues = {},
    read_globals = {},
    assigned_globals = {},
    fields = {},
    required = {},
  }
  collect_names(prototype)
  return prototype, start + size
end

---@type table<string, sinter.Prototype>
local by_dump, cached_bytes = {}, 0

---@type table<function, sinter.Prototype>
local by_function = setmetatable({}, { __mode = "kv" })

--- The cache is cleared when its dumps exceed this size.
local MAX_CACHED_BYTES = 256 * 1024

--- Returns the prototype of `f`, or nil for a C function. It is shared, and must not be modified.
---@param f function
---@return sinter.Prototype?
function bytecode.get_prototype(f)
  if by_function[f] then
    return by_function[f]
  end
  local is_lua_function, dump = pcall(string.dump, f)
  if not is_lua_function then
    return nil
  end
  local prototype = by_dump[dump]
  if not prototype then
    local flags, position = read_uleb(dump, 5)
    if band(flags, DUMP_STRIPPED) == 0 then
      local name_size, name_position = read_uleb(dump, position)
      position = name_position + name_size
    end
    prototype = read_prototype(f, dump, flags, position)
    prototype.dump = dump
    if cached_bytes > MAX_CACHED_BYTES then
      by_dump, cached_bytes = {}, 0
    end
    by_dump[dump], cached_bytes = prototype, cached_bytes + #dump
  end
  by_function[f] = prototype
  return prototype
end

--- As `bytecode.get_prototype`, but also returns nil for an opaque function.
---@param f function
---@return sinter.Prototype?
function bytecode.get_analyzable(f)
  local prototype = bytecode.get_prototype(f)
  return prototype and not prototype.is_opaque and prototype or nil
end

bytecode.read_uleb = read_uleb

---@param number integer
---@return string
function bytecode.encode_uleb(number)
  return number < 128 and string.char(number)
    or string.char(number % 128 + 128) .. bytecode.encode_uleb(math.floor(number / 128))
end

---@param name string
---@return integer
function bytecode.get_opcode(name)
  return OPCODES[name]
end

--- Returns the pc to which the `instruction` at `pc` jumps.
---@param instruction sinter.Instruction
---@param pc integer
---@return integer
function bytecode.get_jump_target(instruction, pc)
  return pc + 1 + instruction.d - 0x8000
end

--- Returns the constant that a KSTR, KSHORT, KNUM or KPRI instruction loads.
---@param prototype sinter.Prototype
---@param instruction { op: string, d: integer }
---@return string|number|boolean|nil
function bytecode.get_constant(prototype, instruction)
  local op, d = instruction.op, instruction.d
  if op == "KSTR" then
    return prototype.objects[d]
  elseif op == "KSHORT" then
    return d < 0x8000 and d or d - 0x10000
  elseif op == "KNUM" then
    return prototype.numbers[d]
  end
  return PRIMITIVES[d]
end

--- The dump of `prototype`, with just the chosen upvalues marked as immutable. The JIT treats those
--- as constants. `string.dump` loses the mark on an upvalue that is not a local of the enclosing
--- function.
---@param prototype sinter.Prototype
---@param is_immutable fun(index: integer): boolean
---@return string
function bytecode.dump(prototype, is_immutable)
  local dump = prototype.dump
  for i, upvalue in ipairs(prototype.upvalues) do
    if upvalue.immutable ~= is_immutable(i) then
      local position = prototype.upvalues_at + 2 * i - 1
      local flags = string.char(bit.bxor(byte(dump, position), UPVALUE_IMMUTABLE))
      dump = dump:sub(1, position - 1) .. flags .. dump:sub(position + 1)
    end
  end
  return dump
end

return bytecode
