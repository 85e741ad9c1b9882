--- Rewrites a function's bytecode so that the first iterations of its short loops are straight-line
--- code.
---
--- The JIT compiles each inner loop as a separate trace. For a loop of a few iterations, such as
--- one over a vector, entering and leaving that trace costs more than the body, and splits the
--- trace of the enclosing loop. Peeled iterations join the outer trace instead:
---
---     FORI body FORL    becomes    (FORI body ADDVV) * n    FORI body FORL
---
--- Each FORI checks the index against the limit as FORL would have, so no behaviour changes.
local bytecode = require("sinter.bytecode")
local string_set = require("sinter.util.string_set")

local C = require("sinter.util.core").C

local byte, char, read_uleb, encode_uleb =
  string.byte, string.char, bytecode.read_uleb, bytecode.encode_uleb

local MAX_PEELED_ITERATIONS = 16
local MAX_PEELED_INSTRUCTIONS = 400 -- for one loop
local MAX_INSTRUCTIONS = 4000
local JUMP_BIAS = 0x8000
local NAMED_VARIABLE = 7 -- a lower first byte stands for one of a loop's hidden variables

local JUMPS = string_set("JMP UCLO ISNEXT FORI FORL ITERL LOOP")
local CALLS = string_set("CALL CALLM CALLT CALLMT")

--- Whether a loop's body has one path. Each branch in a peeled body would double the traces.
---@param prototype sinter.Prototype
---@param first integer
---@param last integer
---@return boolean
local function is_straight_line(prototype, first, last)
  local math_functions = 0
  for pc = first, last do
    local instruction = prototype.code[pc]
    local op = instruction.op
    if op == "GGET" and prototype.objects[instruction.d] == "math" then
      math_functions = math_functions + 1
    elseif CALLS[op] then
      math_functions = math_functions - 1
    end
    if JUMPS[op] or op == "FNEW" or op:find("^RET") or math_functions < 0 then
      return false
    end
  end
  return true
end

--- The origin of an instruction of the new code.
---@class sinter.InstructionOrigin
---@field pc integer
---@field is_step? boolean The instruction is the ADDVV that replaces the FORL at `pc`.

--- A copy of the old instructions from `first` to `last`, moved forward by `shift`.
---@alias sinter.PeeledIteration { first: integer, last: integer, shift: integer }

--- Returns the origin of each new instruction, the new pc of each old one, and the peeled
--- iterations.
---@param prototype sinter.Prototype
---@return sinter.InstructionOrigin[] origins
---@return integer[] new_pcs
---@return sinter.PeeledIteration[] iterations
local function plan_layout(prototype)
  local origins, new_pcs, iterations = {}, {}, {}
  for pc, instruction in ipairs(prototype.code) do
    local last = instruction.op == "FORI" and pc + instruction.d - JUMP_BIAS
    new_pcs[pc] = #origins + 1
    if last and is_straight_line(prototype, pc + 1, last - 1) then
      local size = last - pc + 1
      for _ = 1, math.min(MAX_PEELED_ITERATIONS, MAX_PEELED_INSTRUCTIONS / size) do
        iterations[#iterations + 1] = { first = pc, last = last, shift = #origins + 1 - pc }
        for copied = pc, last do
          origins[#origins + 1] = { pc = copied, is_step = copied == last }
        end
      end
    end
    origins[#origins + 1] = { pc = pc }
  end
  new_pcs[#prototype.code + 1] = #origins + 1
  return origins, new_pcs, iterations
end

---@param prototype sinter.Prototype
---@param origins sinter.InstructionOrigin[]
---@param new_pcs integer[]
---@return string
local function write_code(prototype, origins, new_pcs)
  local parts = {}
  for new_pc, origin in ipairs(origins) do
    local instruction = prototype.code[origin.pc]
    local op, a, d = instruction.op, instruction.a, instruction.d
    if origin.is_step then
      op, d = "ADDVV", a * 256 + a + 2
    elseif JUMPS[op] then
      d = new_pcs[origin.pc + 1 + d - JUMP_BIAS] - new_pc - 1 + JUMP_BIAS
    end
    parts[new_pc] = char(bytecode.get_opcode(op), a, d % 256, math.floor(d / 256))
  end
  return table.concat(parts)
end

--- Moves the ranges of the local variables, and repeats those inside a loop per iteration.
---@param variables string For each variable: its name, its start pc relative to that of the
--- previous variable, and its length.
---@param new_pcs integer[]
---@param iterations sinter.PeeledIteration[]
---@return string
local function write_variables(variables, new_pcs, iterations)
  local moved, position, start = {}, 1, 0
  local function add_variable(name, from, to)
    moved[#moved + 1] = { name = name, from = from, to = to, order = #moved }
  end
  while byte(variables, position) ~= 0 do
    local is_named = byte(variables, position) >= NAMED_VARIABLE
    local name =
      variables:sub(position, is_named and variables:find("\0", position, true) or position)
    local gap, after_gap = read_uleb(variables, position + #name)
    local length, after = read_uleb(variables, after_gap)
    start, position = start + gap, after
    add_variable(name, new_pcs[start] or 0, new_pcs[start + length])
    for _, iteration in ipairs(iterations) do
      if start > iteration.first and start + length <= iteration.last then
        add_variable(name, start + iteration.shift, start + length + iteration.shift)
      end
    end
  end
  table.sort(moved, function(a, b)
    return a.from < b.from or a.from == b.from and a.order < b.order
  end)
  local parts = {}
  for i, variable in ipairs(moved) do
    local gap = variable.from - (i > 1 and moved[i - 1].from or 0)
    parts[i] = variable.name .. encode_uleb(gap) .. encode_uleb(variable.to - variable.from)
  end
  return table.concat(parts) .. "\0"
end

---@param prototype sinter.Prototype
---@param debug_info string A line for each instruction, the upvalues' names, then the variables.
---@param line_count integer
---@param origins sinter.InstructionOrigin[]
---@return string lines_and_upvalues, string variables
local function write_lines(prototype, debug_info, line_count, origins)
  local width, parts = line_count < 256 and 1 or line_count < 65536 and 2 or 4, {}
  for new_pc, origin in ipairs(origins) do
    parts[new_pc] = debug_info:sub((origin.pc - 1) * width + 1, origin.pc * width)
  end
  local names_position = #prototype.code * width + 1
  local variables_position = names_position
  for _ = 1, #prototype.upvalues do
    variables_position = debug_info:find("\0", variables_position, true) + 1
  end
  local names = debug_info:sub(names_position, variables_position - 1)
  return table.concat(parts) .. names, debug_info:sub(variables_position)
end

---@type table<sinter.Prototype, true>
local has_nothing_to_peel = setmetatable({}, { __mode = "k" })

--- The dump of the same function with its loops peeled. Functions nested in it stay as they are.
---@param prototype sinter.Prototype
---@param dump string The function's dump, whose upvalue flags may differ from those in
--- `prototype.dump`.
---@return string
return function(prototype, dump)
  if prototype.is_opaque or has_nothing_to_peel[prototype] then
    return dump
  end
  local origins, new_pcs, iterations = plan_layout(prototype)
  if #iterations == 0 or #origins > MAX_INSTRUCTIONS or prototype.debug_size == 0 then
    has_nothing_to_peel[prototype] = true
    return dump
  end
  C.switch_record_use("peeling")
  local size, start = read_uleb(dump, prototype.size_at)
  local debug_position = start + size - prototype.debug_size
  local lines, variables = write_lines(
    prototype,
    dump:sub(debug_position, start + size - 1),
    prototype.line_count,
    origins
  )
  local debug_info = lines .. write_variables(variables, new_pcs, iterations)
  local body = table.concat({
    dump:sub(start, prototype.code_size_at - 1),
    encode_uleb(#origins),
    encode_uleb(#debug_info),
    encode_uleb(prototype.first_line),
    encode_uleb(prototype.line_count),
    write_code(prototype, origins, new_pcs),
    dump:sub(prototype.upvalues_at, debug_position - 1),
    debug_info,
  })
  return dump:sub(1, prototype.size_at - 1) .. encode_uleb(#body) .. body .. dump:sub(start + size)
end
