--- Runs one function's bytecode on abstract values, for one call site. A pass visits the
--- instructions in order, and merges the registers at each branch target.
local Heap = require("sinter.analysis.taint.heap")
local Witness = require("sinter.analysis.taint.witness")
local bytecode = require("sinter.bytecode")
local copy_table = require("sinter.util.copy_table")
local paths = require("sinter.analysis.taint.paths")
local sets = require("sinter.analysis.taint.sets")
local string_set = require("sinter.util.string_set")

local EMPTY, flat_map, get_item, union = sets.EMPTY, sets.flat_map, sets.get_item, sets.union
local FLOAT, NUMBER, UNKNOWN, mark_used = Heap.FLOAT, Heap.NUMBER, Heap.UNKNOWN, Heap.mark_used

local TRUTHY_OPCODES = string_set("CAT KSTR")

--- Library functions and string methods that always return a string.
local TRUTHY_FUNCTIONS = string_set("string.format format _G.tostring table.concat")

--- A variable that closures share. `is_external` if it outlives the call.
---@alias sinter.TaintCell { values?: sinter.TaintSet, is_external?: boolean }

---@class sinter.TaintState
---@field registers table<integer, sinter.TaintSet>
---@field captured table<integer, true> The registers whose values are in cells.
---@field must_facts table<sinter.TaintValue, true> On every path: each `non_number` that a type
--- test has established, and each input that has been overwritten.

---@class sinter.TaintFrame
---@field analysis sinter.TaintAnalysis
---@field heap sinter.TaintHeap
---@field callee sinter.TaintValue
---@field prototype sinter.Prototype
---@field caller? sinter.TaintFrame
---@field arguments sinter.TaintTuple
---@field results sinter.TaintTuple
---@field pass? integer The latest pass that ran it.
---@field pc integer
---@field truthy_call_pc? integer The latest call whose first result is never nil or false.
---@field may_return_falsy? boolean
---@field state sinter.TaintState
---@field open sinter.TaintTuple The results of the latest call or `...` that keeps them all.
---@field entries table<integer, sinter.TaintState> By branch target.
---@field sites table<integer, table> By instruction.
---@field cells table<integer, sinter.TaintCell> By register.
local Frame = {}
Frame.__index = Frame

---@param analysis sinter.TaintAnalysis
---@param callee sinter.TaintValue
---@param caller? sinter.TaintFrame
---@return sinter.TaintFrame
function Frame.new(analysis, callee, caller)
  return setmetatable({
    analysis = analysis,
    heap = analysis.heap,
    callee = callee,
    prototype = callee.prototype,
    caller = caller,
    arguments = {},
    results = {},
    entries = {},
    sites = {},
    cells = {},
  }, Frame)
end

---@param state sinter.TaintState
---@return sinter.TaintState
local function copy_state(state)
  return {
    registers = copy_table(state.registers),
    captured = copy_table(state.captured),
    must_facts = copy_table(state.must_facts),
  }
end

---@param register integer
---@return sinter.TaintSet
function Frame:read_register(register)
  local state = self.state
  local set = state.registers[register] or EMPTY
  set = state.captured[register] and union(set, self.cells[register].values) or set
  return #set == 1 and state.must_facts[set[1].non_number] and set[1].non_number.set or set
end

---@param register integer
---@param set sinter.TaintSet
function Frame:write_register(register, set)
  self.state.registers[register] = set
  if self.state.captured[register] then
    self.heap:add_values(self.cells[register], "values", set)
  end
end

---@param first integer
---@param count integer
---@param tail? sinter.TaintTuple
---@return sinter.TaintTuple
function Frame:read_registers(first, count, tail)
  local tuple = {}
  for index = 1, count do
    tuple[index] = self:read_register(first + index - 1)
  end
  return tail and sets.concat_tuples(tuple, tail) or tuple
end

--- Stores the `b - 1` results of `instruction`, or keeps them all open.
---@param instruction sinter.Instruction
---@param results sinter.TaintTuple
function Frame:write_results(instruction, results)
  self.open = results
  for index = 1, instruction.b - 1 do
    self:write_register(instruction.a + index - 1, get_item(results, index))
  end
end

--- Merges `state` into the state at `target`.
---@param target integer
---@param state sinter.TaintState
function Frame:merge_state(target, state)
  local entry = self.entries[target]
  local has_grown = not entry
  entry = entry or copy_state(state)
  for register, set in pairs(state.registers) do
    local before = entry.registers[register] or EMPTY
    entry.registers[register] = union(before, set)
    has_grown = has_grown or entry.registers[register] ~= before
  end
  for register in pairs(state.captured) do
    has_grown, entry.captured[register] = has_grown or not entry.captured[register], true
  end
  for fact in pairs(entry.must_facts) do
    has_grown, entry.must_facts[fact] =
      has_grown or not state.must_facts[fact], state.must_facts[fact]
  end
  self.entries[target] = entry
  self.heap.has_grown = self.heap.has_grown or has_grown and target <= self.pc
end

--- Ends a test instruction, whose jump is the next instruction.
---@param taken sinter.TaintState
---@param skipped sinter.TaintState
---@return true
function Frame:branch_on_test(taken, skipped)
  self:merge_state(self.pc + 1, taken)
  self:merge_state(self.pc + 2, skipped)
  return true
end

---@return table
function Frame:get_site()
  self.sites[self.pc] = self.sites[self.pc] or { frame = self }
  return self.sites[self.pc]
end

---@param f function
---@param index integer
---@return any
local function get_upvalue(f, index)
  return (select(2, debug.getupvalue(f, index)))
end

---@param index integer From 0.
---@return sinter.TaintCell
function Frame:get_upvalue_cell(index)
  local callee, shared = self.callee, self.analysis.external_cells
  if not callee.cells[index] then
    local values =
      self.heap:abstract_value(self.heap.log:read(get_upvalue, callee.value, index + 1))
    local id = debug.upvalueid(callee.value, index + 1)
    shared[id] = shared[id] or { values = values, is_external = true }
    callee.cells[index] = shared[id]
  end
  return callee.cells[index]
end

---@return sinter.TaintSet
function Frame:get_environment()
  local owner = self.callee.outermost or self.callee
  owner.environment = owner.environment
    or self.heap:abstract_value(self.heap.log:read(debug.getfenv, owner.value))
  return owner.environment
end

--- The input that `owners[key]` names, if that is exactly one field of the record.
---@param owners sinter.TaintSet
---@param key string|integer
---@return sinter.TaintValue?
function Frame:get_exact_input(owners, key)
  local owner = #owners == 1 and owners[1].kind == "input" and owners[1]
  return owner and self.heap:get_child(owner, key) or nil
end

---@param results sinter.TaintTuple
---@param is_truthy? boolean The first result is never nil or false.
---@return true
function Frame:return_values(results, is_truthy)
  if not (is_truthy or self.may_return_falsy) then
    self.may_return_falsy, self.heap.has_grown = true, true
  end
  self.heap.has_grown = sets.merge_tuple(self.results, results) or self.heap.has_grown
  return true
end

--- Each returns true if control does not pass to the next instruction.
---@type table<string, fun(frame: sinter.TaintFrame, instruction: sinter.Instruction): boolean?>
local handlers = {}

---@param names string
---@param handler fun(frame: sinter.TaintFrame, instruction: sinter.Instruction): boolean?
local function define_handlers(names, handler)
  for name in names:gmatch("%S+") do
    handlers[name] = handler
  end
end

define_handlers("LOOP ISTYPE ISNUM USETP", function() end)

--- A copy of `state` for a branch on which `subjects` holds no number, or is not the witness.
---@param state sinter.TaintState
---@param subjects sinter.TaintSet
---@return sinter.TaintState
local function exclude_numbers(state, subjects)
  local narrowed = copy_state(state)
  local non_numbers = flat_map(subjects, function(subject)
    return (subject.non_number or subject).set
  end)
  for register, set in pairs(state.registers) do
    narrowed.registers[register] = set == subjects and non_numbers or set
  end
  if #subjects == 1 and subjects[1].non_number and subjects[1].key ~= paths.ANY_DESCENDANT then
    narrowed.must_facts[non_numbers[1]] = true -- for a field that is read again
  end
  return narrowed
end

--- Ends a test that jumps if `condition` equals `jumps_if`. The witness takes only one branch.
---@param condition? sinter.WitnessExpression
---@param jumps_if boolean
---@param taken? sinter.TaintState Default: the current state.
---@param skipped? sinter.TaintState Default: the current state.
---@return true
function Frame:branch_on_condition(condition, jumps_if, taken, skipped)
  taken, skipped = taken or self.state, skipped or self.state
  if condition and condition.subjects then
    local outcome = self.heap.witness:decide_condition(condition)
    taken = outcome == not jumps_if and exclude_numbers(taken, condition.subjects) or taken
    skipped = outcome == jumps_if and exclude_numbers(skipped, condition.subjects) or skipped
  end
  return self:branch_on_test(taken, skipped)
end

--- Returns nil if the analysis has no witness.
---@param register integer
---@return sinter.WitnessExpression?
function Frame:get_expression(register)
  return self.heap.witness and Witness.get_expression(self:read_register(register))
end

--- For each comparison: its operation, and the outcome on which it jumps.
---@type table<string, any[]>
local COMPARISONS = {
  ISLT = { "LT", true },
  ISGE = { "LT", false },
  ISLE = { "LE", true },
  ISGT = { "LE", false },
  ISEQ = { "EQ", true },
  ISNE = { "EQ", false },
}

---@param instruction sinter.Instruction
---@param right? sinter.WitnessExpression
---@return true
function Frame:branch_on_comparison(instruction, right)
  local operation, jumps_if = unpack(COMPARISONS[instruction.op:sub(1, 4)])
  local left = self:get_expression(instruction.a)
  return self:branch_on_condition(Witness.combine_expressions(operation, left, right), jumps_if)
end

define_handlers("ISLT ISGE ISLE ISGT ISEQV ISNEV", function(frame, instruction)
  mark_used(union(frame:read_register(instruction.a), frame:read_register(instruction.d)))
  return frame:branch_on_comparison(instruction, frame:get_expression(instruction.d))
end)

define_handlers("ISEQN ISNEN", function(frame, instruction)
  local constant = Witness.create_constant(frame.prototype.numbers[instruction.d])
  return frame:branch_on_comparison(instruction, constant)
end)

define_handlers("ISEQP ISNEP", function(frame)
  return frame:branch_on_test(frame.state, frame.state)
end)

define_handlers("ISEQS ISNES", function(frame, instruction)
  local operand, constant =
    frame:read_register(instruction.a), frame.prototype.objects[instruction.d]
  local subjects = #operand == 1 and operand[1].subjects
  mark_used(operand)
  if not subjects then
    return frame:branch_on_comparison(instruction, Witness.create_constant(constant))
  end
  local narrowed = exclude_numbers(frame.state, subjects)
  if (instruction.op == "ISEQS") == (constant == "number") then
    return frame:branch_on_test(frame.state, narrowed)
  end
  return frame:branch_on_test(narrowed, frame.state)
end)

--- Whether the previous instruction, on every path, left neither nil nor false in `register`.
---@param register integer
---@return boolean
function Frame:is_truthy(register)
  local previous = self.prototype.code[self.pc - 1]
  return previous ~= nil
    and previous.a == register
    and not self.entries[self.pc]
    and (TRUTHY_OPCODES[previous.op] or self.truthy_call_pc == self.pc - 1)
end

define_handlers("IST ISF ISTC ISFC", function(frame, instruction)
  local jumps_if, skipped = instruction.op:sub(3, 3) == "T", copy_state(frame.state)
  local tested, is_truthy = frame:read_register(instruction.d), frame:is_truthy(instruction.d)
  local condition = tested[1] and tested[1].expression and frame:get_expression(instruction.d)
  if #instruction.op == 4 then
    frame:write_register(instruction.a, jumps_if and tested or EMPTY) -- ISFC copies nil or false
  end
  if is_truthy then
    frame:merge_state(frame.pc + (jumps_if and 1 or 2), jumps_if and frame.state or skipped)
    return true
  end
  return frame:branch_on_condition(condition, jumps_if, frame.state, skipped)
end)

define_handlers("JMP ISNEXT UCLO", function(frame, instruction)
  for register in pairs(instruction.op == "UCLO" and frame.state.captured or EMPTY) do
    if register >= instruction.a then
      frame.state.registers[register] = frame:read_register(register) -- a return may follow
      frame.state.captured[register] = nil
    end
  end
  frame:merge_state(bytecode.get_jump_target(instruction, frame.pc), frame.state)
  return true
end)

define_handlers("FORI FORL", function(frame, instruction)
  local first, last = frame:read_register(instruction.a), frame:read_register(instruction.a + 1)
  frame:write_register(instruction.a + 3, frame.heap:get_index_range(first, last))
  frame:merge_state(bytecode.get_jump_target(instruction, frame.pc), frame.state)
end)

function handlers.ITERL(frame, instruction)
  frame:write_register(instruction.a - 1, frame:read_register(instruction.a))
  frame:merge_state(bytecode.get_jump_target(instruction, frame.pc), frame.state)
end

function handlers.MOV(frame, instruction)
  frame:write_register(instruction.a, frame:read_register(instruction.d))
end

define_handlers("NOT KPRI", function(frame, instruction)
  frame:write_register(instruction.a, EMPTY)
end)

function handlers.KNIL(frame, instruction)
  for register = instruction.a, instruction.d do
    frame:write_register(register, EMPTY)
  end
end

define_handlers("KSTR KSHORT KNUM", function(frame, instruction)
  local constant = bytecode.get_constant(frame.prototype, instruction)
  frame:write_register(instruction.a, frame.heap:abstract_value(constant))
end)

function handlers.KCDATA(frame, instruction)
  frame:write_register(instruction.a, UNKNOWN)
end

define_handlers("UNM LEN", function(frame, instruction)
  mark_used(frame:read_register(instruction.d))
  frame:write_register(instruction.a, NUMBER)
end)

define_handlers(
  "ADDVN SUBVN MULVN DIVVN MODVN ADDNV SUBNV MULNV DIVNV MODNV ADDVV SUBVV MULVV DIVVV MODVV POW",
  function(frame, instruction)
    local operation, form = instruction.op:sub(1, 3), instruction.op:sub(4)
    local has_constant, operands = form:find("N"), frame:read_register(instruction.b)
    operands = has_constant and operands or union(operands, frame:read_register(instruction.c))
    mark_used(operands)
    local result = (operation == "DIV" or operands[FLOAT[1]]) and FLOAT or NUMBER
    if frame.heap.witness then
      local left = frame:get_expression(instruction.b)
      local right = has_constant and Witness.create_constant(frame.prototype.numbers[instruction.c])
        or not has_constant and frame:get_expression(instruction.c)
        or nil
      if form == "NV" then
        left, right = right, left
      end
      local expression = Witness.combine_expressions(operation, left, right)
      result = Witness.attach_expression(frame:get_site(), EMPTY, expression)
    end
    frame:write_register(instruction.a, result)
  end
)

function handlers.CAT(frame, instruction)
  local operands = frame:read_registers(instruction.b, instruction.c - instruction.b + 1)
  frame:write_register(instruction.a, Heap.convert_to_text(sets.union_from(operands, 1)))
end

function handlers.UGET(frame, instruction)
  frame:write_register(instruction.a, frame:get_upvalue_cell(instruction.d).values or EMPTY)
end

define_handlers("USETV USETS USETN", function(frame, instruction)
  local cell = frame:get_upvalue_cell(instruction.a)
  local values = instruction.op == "USETV" and frame:read_register(instruction.d)
    or instruction.op == "USETS" and frame.heap:abstract_value(
      frame.prototype.objects[instruction.d]
    )
    or NUMBER
  frame.heap:add_values(cell, "values", values)
  frame.analysis:mark_escaped(cell.is_external and values or EMPTY)
end)

function handlers.FNEW(frame, instruction)
  local site, prototype = frame:get_site(), frame.prototype.objects[instruction.d]
  site.closure = site.closure
    or sets.new_value({
      kind = "function",
      prototype = prototype,
      creator = frame,
      outermost = frame.callee.outermost or frame.callee,
      cells = {},
    })
  frame:write_register(instruction.a, site.closure.set)
  for number, upvalue in ipairs(prototype.upvalues) do
    local index = upvalue.index
    if upvalue.is_local then
      frame.cells[index] = frame.cells[index] or {}
      frame.heap:add_values(frame.cells[index], "values", frame.state.registers[index] or EMPTY)
      frame.state.captured[index] = true
    end
    site.closure.cells[number - 1] = upvalue.is_local and frame.cells[index]
      or frame:get_upvalue_cell(index)
  end
end

define_handlers("TNEW TDUP", function(frame, instruction)
  local site = frame:get_site()
  if not site.table then
    site.table = sets.new_value({ kind = "table" })
    if instruction.op == "TDUP" then
      frame.heap:store_template(site.table, frame.prototype.objects[instruction.d])
    end
  end
  frame:write_register(instruction.a, site.table.set)
end)

function handlers.GGET(frame, instruction)
  local name = frame.prototype.objects[instruction.d]
  frame:write_register(instruction.a, frame.heap:get_field(frame:get_environment(), name))
end

function handlers.GSET(frame, instruction)
  local name = frame.heap:abstract_value(frame.prototype.objects[instruction.d])
  frame.analysis:assign_field(frame:get_environment(), name, frame:read_register(instruction.a))
end

--- The key of a TGETS, TSETS, TGETB or TSETB.
---@param frame sinter.TaintFrame
---@param instruction sinter.Instruction
---@return string|integer
local function get_constant_key(frame, instruction)
  return instruction.op:sub(-1) == "S" and frame.prototype.objects[instruction.c] or instruction.c
end

define_handlers("TGETS TGETB", function(frame, instruction)
  local owners, key = frame:read_register(instruction.b), get_constant_key(frame, instruction)
  local is_overwritten = frame.state.must_facts[frame:get_exact_input(owners, key)]
  local field = is_overwritten
      and union(frame.heap:get_stored(owners[1], key), frame.heap:get_method(key))
    or frame.heap:get_field(owners, key)
  frame:write_register(instruction.a, field)
end)

define_handlers("TSETS TSETB", function(frame, instruction)
  local owners, key = frame:read_register(instruction.b), get_constant_key(frame, instruction)
  local values, input = frame:read_register(instruction.a), frame:get_exact_input(owners, key)
  frame.analysis:assign_field(owners, frame.heap:abstract_value(key), values)
  if input and input.key ~= paths.ANY_DESCENDANT then
    frame.state.must_facts[input] = true
  end
end)

define_handlers("TGETV TGETR", function(frame, instruction)
  local owners, keys = frame:read_register(instruction.b), frame:read_register(instruction.c)
  local fields, captured = frame.heap:index_tables(owners, keys), #owners == 1 and owners[1]
  local is_constant_table = captured
    and captured.kind == "table"
    and captured.value
    and not (captured.stored or debug.getmetatable(captured.value))
  if frame.heap.witness and is_constant_table and not fields[1] then -- as in `skipped[key]`
    local owner, key = Witness.create_constant(owners[1].value), Witness.get_expression(keys)
    local lookup = Witness.combine_expressions(rawget, owner, key)
    fields = Witness.attach_expression(frame:get_site(), EMPTY, lookup)
  end
  frame:write_register(instruction.a, fields)
end)

define_handlers("TSETV TSETR", function(frame, instruction)
  local owners, keys = frame:read_register(instruction.b), frame:read_register(instruction.c)
  frame.analysis:assign_field(owners, keys, frame:read_register(instruction.a))
end)

function handlers.TSETM(frame, instruction)
  local first_index = frame.prototype.numbers[instruction.d] % 2 ^ 32 -- it is biased by 2^52
  frame.analysis:assign_items(frame:read_register(instruction.a - 1), first_index, frame.open)
end

define_handlers("CALL CALLM CALLT CALLMT", function(frame, instruction)
  local is_open, is_tail = instruction.op:find("M"), instruction.op:find("T")
  local count = (is_tail and instruction.d or instruction.c) - (is_open and 0 or 1)
  local first = instruction.a + frame.prototype.call_gap
  local arguments = frame:read_registers(first, count, is_open and frame.open)
  local callees = frame:read_register(instruction.a)
  local results = frame.analysis:call_functions(callees, arguments, frame:get_site())
  local is_truthy = callees[1] ~= nil
  for _, callee in ipairs(callees) do
    local callee_frame = frame:get_site()[callee]
    is_truthy = is_truthy
      and (TRUTHY_FUNCTIONS[callee.name] or callee_frame and not callee_frame.may_return_falsy)
  end
  if is_tail then
    return frame:return_values(results, is_truthy)
  end
  frame.truthy_call_pc = is_truthy and frame.pc or nil
  frame:write_results(instruction, results)
end)

define_handlers("ITERC ITERN", function(frame, instruction)
  local callees, arguments =
    frame:read_register(instruction.a - 3), frame:read_registers(instruction.a - 2, 2)
  frame:write_results(
    instruction,
    frame.analysis:call_functions(callees, arguments, frame:get_site())
  )
end)

function handlers.VARG(frame, instruction)
  frame:write_results(instruction, sets.slice_from(frame.arguments, frame.prototype.parameters + 1))
end

define_handlers("RET RET0 RET1", function(frame, instruction)
  local is_truthy = instruction.op == "RET1" and frame:is_truthy(instruction.a)
  return frame:return_values(frame:read_registers(instruction.a, instruction.d - 1), is_truthy)
end)

function handlers.RETM(frame, instruction)
  return frame:return_values(frame:read_registers(instruction.a, instruction.d, frame.open))
end

--- An opcode of a later LuaJIT may use any of its operands, and may copy one to register `a`.
---@param frame sinter.TaintFrame
---@param instruction sinter.Instruction
local function handle_unknown_opcode(frame, instruction)
  local operands = union(frame:read_register(instruction.b), frame:read_register(instruction.c))
  mark_used(operands)
  frame:write_register(
    instruction.a,
    union(union(frame:read_register(instruction.a), operands), UNKNOWN)
  )
end

function Frame:run_pass()
  self.state, self.open, self.pc = { registers = {}, captured = {}, must_facts = {} }, {}, 0
  for index = 1, self.prototype.parameters do
    self.state.registers[index - 1] = get_item(self.arguments, index)
  end
  self.heap:count_steps(#self.prototype.code)
  local is_reachable = true
  for pc, instruction in ipairs(self.prototype.code) do
    if self.entries[pc] then
      if is_reachable then
        self:merge_state(pc, self.state)
      end
      self.state, is_reachable = copy_state(self.entries[pc]), true
    end
    self.pc = pc
    if is_reachable then
      is_reachable = not (handlers[instruction.op] or handle_unknown_opcode)(self, instruction)
    end
  end
end

jit.off(true, true) -- runs once per closure, too rarely to benefit from compilation

return Frame
