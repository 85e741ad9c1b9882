--- The transfer function of each opcode on a `sinter.Flow`. A function returns true if control does
--- not fall through to the next instruction.
local abstract_values = require("sinter.analysis.dataflow.abstract_values")
local allocations = require("sinter.analysis.dataflow.allocations")
local bytecode = require("sinter.bytecode")
local field_assignments = require("sinter.analysis.dataflow.field_assignments")
local string_analysis = require("sinter.analysis.dataflow.string_analysis")

local mark_truth_tested, mark_materialized =
  abstract_values.mark_truth_tested, abstract_values.mark_materialized

---@type table<string, fun(flow: sinter.Flow, i: sinter.Instruction, pc: integer): boolean?>
local TRANSFER_FUNCTIONS = {}

---@param names string
local function define_opcodes(names, step)
  for name in names:gmatch("%S+") do
    TRANSFER_FUNCTIONS[name] = step
  end
end

local get_jump_target = bytecode.get_jump_target

--- Records an equality comparison of `set` with `other`.
---@param set sinter.AbstractValue[]
---@param other sinter.AbstractValue[]
local function mark_compared(set, other)
  if #other > 1 or other[1].kind ~= "constant" then
    return mark_materialized(set)
  end
  mark_truth_tested(set)
  for _, abstract_value in ipairs(other[1].is_string and set or {}) do
    if abstract_value.calls then
      ---@cast abstract_value sinter.AbstractString
      abstract_value.sizes[#other[1].value] = true
    end
  end
end

local NIL_PRIMITIVE = 0

--- For each truth or nil test, whether it jumps on a non-nil value.
local JUMPS_IF_PRESENT =
  { IST = true, ISTC = true, ISNEP = true, ISF = false, ISFC = false, ISEQP = false }

--- Returns the slots for the fall-through edge and for the jump edge of test `i`.
local function get_branch_slots(flow, i)
  local jumps, is_comparison = JUMPS_IF_PRESENT[i.op], i.op:sub(-1) == "P"
  if jumps == nil or is_comparison and i.d ~= NIL_PRIMITIVE then
    return flow.slots, flow.slots
  end
  local present =
    string_analysis.narrow_to_non_nil(flow.slots, flow.slots[is_comparison and i.a or i.d])
  return jumps and flow.slots or present, jumps and present or flow.slots
end

--- Creates the transfer function of a test. The next instruction is the jump that the test may
--- skip.
local function create_test(mark_operands)
  return function(flow, i, pc)
    mark_operands(flow, i)
    local skipped, taken = get_branch_slots(flow, i)
    flow.slots = skipped
    flow:merge_into(pc + 2)
    flow.slots = taken
    if i.op == "ISTC" then
      flow:set_slot(i.a, flow.slots[i.d])
    elseif i.op == "ISFC" then
      flow:set_slot(
        i.a,
        abstract_values.union(flow:get_constant_set(nil), flow:get_constant_set(false))
      )
    end
  end
end

local function create_operator(...)
  local operands = { ... }
  return function(flow, i)
    flow.has_arithmetic = true
    for _, operand in ipairs(operands) do
      abstract_values.mark_operand(flow.slots[i[operand]])
    end
    flow:set_slot(i.a, flow.sets.unknown)
  end
end

local function mark_order_test(flow, i)
  flow.has_arithmetic = true
  mark_materialized(flow.slots[i.a])
  mark_materialized(flow.slots[i.d])
end

local function mark_equality_test(flow, i)
  mark_compared(flow.slots[i.a], flow.slots[i.d])
  mark_compared(flow.slots[i.d], flow.slots[i.a])
end

local function mark_equality_with_constant_test(flow, i)
  mark_compared(
    flow.slots[i.a],
    flow:get_constant_set(i.op:sub(-1) == "S" and flow.prototype.objects[i.d])
  )
  if i.op:sub(-1) == "P" and i.d == NIL_PRIMITIVE then
    abstract_values.mark_nil_tested(flow.slots[i.a])
  end
end

local function mark_truth_test(flow, i)
  mark_truth_tested(flow.slots[i.d])
  abstract_values.mark_nil_tested(flow.slots[i.d])
end

define_opcodes("ISLT ISGE ISLE ISGT", create_test(mark_order_test))
define_opcodes("ISEQV ISNEV", create_test(mark_equality_test))
define_opcodes("ISEQS ISNES ISEQN ISNEN ISEQP ISNEP", create_test(mark_equality_with_constant_test))
define_opcodes("ISTC ISFC IST ISF", create_test(mark_truth_test))

define_opcodes("NOT LEN", function(flow, i)
  mark_truth_tested(flow.slots[i.d])
  for _, abstract_value in ipairs(flow.slots[i.d]) do
    abstract_value.is_nil_tested = abstract_value.is_nil_tested or i.op == "NOT"
    abstract_value.is_used_as_list = abstract_value.is_used_as_list or i.op == "LEN"
    abstract_value.is_measured = abstract_value.is_measured or i.op == "LEN"
    abstract_value.is_materialized = abstract_value.is_materialized
      or i.op == "LEN" and not abstract_value.calls
  end
  flow:set_slot(i.a, flow.sets.unknown)
end)

define_opcodes("UNM", create_operator("d"))
define_opcodes("ADDVN SUBVN MULVN DIVVN MODVN ADDNV SUBNV MULNV DIVNV MODNV", create_operator("b"))
define_opcodes("ADDVV SUBVV MULVV DIVVV MODVV POW", create_operator("b", "c"))
define_opcodes("KCDATA", create_operator())

define_opcodes("TNEW TDUP", function(flow, i, pc)
  local allocation = allocations.get_empty_table(flow, pc)
  for key, value in pairs(i.op == "TDUP" and flow.prototype.objects[i.d] or {}) do
    if type(value) ~= "table" then -- a table is a placeholder for a later store
      allocation = allocations.store_field(flow, allocation, key, flow:get_constant_set(value))
    end
  end
  flow:set_slot(i.a, allocation.singleton)
end)

define_opcodes("KSTR KSHORT KNUM KPRI", function(flow, i)
  flow:set_slot(i.a, flow:get_constant_set(bytecode.get_constant(flow.prototype, i)))
end)

function TRANSFER_FUNCTIONS.MOV(flow, i)
  flow:set_slot(i.a, flow.slots[i.d])
end

function TRANSFER_FUNCTIONS.CAT(flow, i)
  string_analysis.concatenate(flow:get_slots(i.b, i.c - i.b + 1))
  flow:set_slot(i.a, flow.sets.unknown)
end

function TRANSFER_FUNCTIONS.KNIL(flow, i)
  for slot = i.a, i.d do
    flow:set_slot(slot, flow:get_constant_set(nil))
  end
end

function TRANSFER_FUNCTIONS.UGET(flow, i)
  flow:set_slot(i.a, flow:read_variable(i.d + 1))
end

function TRANSFER_FUNCTIONS.GGET(flow, i)
  flow:set_slot(i.a, flow:read_variable(flow.prototype.objects[i.d]))
end

define_opcodes("USETV USETS USETN USETP GSET", function(flow, i)
  flow.stateful, flow.mutates_upvalues = true, true
  if i.op == "USETV" or i.op == "GSET" then
    flow:mark_escaped(flow.slots[i.op == "GSET" and i.a or i.d])
  end
end)

function TRANSFER_FUNCTIONS.FNEW(flow, i)
  local child = flow.prototype.objects[i.d]
  local has_free_variables = #child.read_globals > 0 or next(child.assigned_globals) ~= nil
  for _, upvalue in ipairs(child.upvalues) do
    has_free_variables = has_free_variables or not upvalue.is_local
  end
  flow.stateful, flow.mutates_tables, flow.mutates_without_emit =
    flow.stateful or has_free_variables, true, true
  flow.mutates_upvalues, flow.stores = flow.mutates_upvalues or has_free_variables, true
  for key in pairs(has_free_variables and flow.variable_info or {}) do
    flow.accesses[key] = flow.accesses[key] or {}
    flow.accesses[key].is_mutated, flow.accesses[key].value_escapes = true, true
  end
  flow.jit_abort_reason = flow.jit_abort_reason or "it creates a function on each call"
  flow:set_slot(i.a, flow.sets.unknown)
end

function TRANSFER_FUNCTIONS.TGETS(flow, i)
  flow:set_slot(i.a, flow:read_field(flow.slots[i.b], flow.prototype.objects[i.c]))
end

define_opcodes("TGETV TGETB", function(flow, i)
  local key = i.op == "TGETV" and flow.slots[i.c]
  local position, result = not key and i.c or key and #key == 1 and key[1].value, {}
  if type(position) == "string" then -- such as a captured column name
    return flow:set_slot(i.a, flow:read_field(flow.slots[i.b], position))
  end
  abstract_values.mark_used_as_list(flow.slots[i.b])
  for _, abstract_value in ipairs(flow.slots[i.b]) do
    ---@type sinter.AbstractValue?
    local member = string_analysis.get_piece(abstract_value, position)
    if not member then
      local is_field = not key and abstract_values.has_fields(abstract_value)
      abstract_value.is_materialized = abstract_value.is_materialized or not is_field
      abstract_value.indexed = abstract_value.indexed or type(position) == "number"
      member = abstract_values.get_member(abstract_value, is_field and i.c or nil)
    end
    result = abstract_values.union(result, member.singleton)
  end
  abstract_values.mark_operand(key or {})
  flow:set_slot(i.a, result)
end)

--- Stores `set` into the table in `slot`. `key` is nil unless it is a constant.
local function store_field(flow, slot, key, set)
  local allocation = key and allocations.get_unaliased(flow, slot)
  if allocation then
    flow:set_slot(slot, allocations.store_field(flow, allocation, key, set).singleton)
    return
  elseif
    flow:has_emitted() or not field_assignments.record_store(flow, flow.slots[slot], key, set)
  then
    flow:mark_mutated(flow.slots[slot])
  end
  flow:mark_escaped(set)
end

define_opcodes("TSETS TSETB", function(flow, i)
  store_field(flow, i.b, i.op == "TSETB" and i.c or flow.prototype.objects[i.c], flow.slots[i.a])
end)

function TRANSFER_FUNCTIONS.TSETV(flow, i)
  store_field(flow, i.b, nil, flow.slots[i.a])
  flow:mark_escaped(flow.slots[i.c])
end

function TRANSFER_FUNCTIONS.TSETM(flow, i)
  local open, first = flow.open, flow.prototype.numbers[i.d] % 2 ^ 32
  if not open.arity then
    return store_field(flow, i.a - 1, nil, abstract_values.union(open.first, open.rest))
  end
  for n = 1, open.arity do
    local set = open.values and open.values[n] or n == 1 and open.first or open.rest
    store_field(flow, i.a - 1, first + n - 1, set)
  end
end

function TRANSFER_FUNCTIONS.CALL(flow, i)
  return flow:store_results(i, flow:call_slot(i.a, i.c - 1, false))
end

function TRANSFER_FUNCTIONS.CALLM(flow, i)
  return flow:store_results(i, flow:call_slot(i.a, i.c, true))
end

function TRANSFER_FUNCTIONS.CALLT(flow, i)
  return flow:record_exit({}, flow:call_slot(i.a, i.d - 1, false))
end

function TRANSFER_FUNCTIONS.CALLMT(flow, i)
  return flow:record_exit({}, flow:call_slot(i.a, i.d, true))
end

define_opcodes("ITERC ITERN", function(flow, i)
  return flow:store_results(i, flow:call(flow.slots[i.a - 3], flow:get_slots(i.a - 2, 2)))
end)

function TRANSFER_FUNCTIONS.VARG(flow, i)
  return flow:store_results(i, { first = flow.sets.unknown, rest = flow.sets.unknown })
end

function TRANSFER_FUNCTIONS.RETM(flow, i)
  return flow:record_exit(flow:get_slots(i.a, i.d), flow.open)
end

define_opcodes("RET RET0 RET1", function(flow, i)
  return flow:record_exit(flow:get_slots(i.a, i.d - 1))
end)

define_opcodes("FORI FORL", function(flow, i, pc)
  for slot = i.a, i.a + 2 do
    mark_materialized(flow.slots[slot])
  end
  flow:set_slot(i.a + 3, flow.sets.unknown)
  flow:merge_into(get_jump_target(i, pc))
end)

function TRANSFER_FUNCTIONS.ITERL(flow, i, pc)
  flow:set_slot(i.a - 1, flow.slots[i.a])
  flow:merge_into(get_jump_target(i, pc))
end

define_opcodes("JMP ISNEXT UCLO", function(flow, i, pc)
  flow:merge_into(get_jump_target(i, pc))
  return true
end)

function TRANSFER_FUNCTIONS.LOOP() end

jit.off(true, true) -- runs once per closure, too rarely to benefit from compilation

return TRANSFER_FUNCTIONS
