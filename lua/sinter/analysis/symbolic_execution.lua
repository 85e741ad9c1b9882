--- Executes a loop-free function symbolically, and gives each of its results as an expression over
--- its parameters. Branches become `select` expressions. A function with a loop, a side effect
--- other than assigning its own parameters' fields, or an unsupported instruction has no result.
local builtins = require("sinter.analysis.environment.builtins")
local bytecode = require("sinter.bytecode")
local copy_table = require("sinter.util.copy_table")
local free_variables = require("sinter.analysis.environment.free_variables")

local symbolic_execution = {}

--- Maximum instructions executed, over all paths.
local MAX_STEPS = 2000
local MAX_TEXT_LENGTH = 4096

local UNSUPPORTED = {}

--- Two symbols with equal `text` have equal values.
---@class sinter.Symbol
---@field op string `input`, `constant`, `library`, `table`, `select`, an operator or a builtin.
---@field text string
---@field [integer] sinter.Symbol The operands.
---@field parameter? integer An input's 1-based parameter position.
---@field path? any[] The keys that lead from the parameter to an input.
---@field value? any The value of a constant or a library.
---@field reads_first? boolean Whether the symbol depends on the parameter at position 1.

--- One scalar or unchanged table among the results.
---@class sinter.Leaf
---@field input sinter.Symbol The input that has the same position and path.
---@field value sinter.Symbol

---@class sinter.SymbolicResults
---@field count integer
---@field leaves table<string, sinter.Leaf> By the `text` of their `input`.
---@field in_place table<integer, true> Positions that return their own parameter, with assignments.

--- The state of one path.
---@class sinter.SymbolicPath
---@field prototype sinter.Prototype
---@field variable_info table<integer|string, sinter.FreeVariable>
---@field budget { steps: integer } Shared by all paths.
---@field slots table<integer, sinter.Symbol>
---@field fields table<sinter.Symbol, table<any, sinter.Symbol>> The assigned fields of each table.

---@generic T
---@param condition T?
---@return T
local function require_supported(condition)
  return condition or error(UNSUPPORTED)
end

---@param value any
---@return sinter.Symbol
local function make_constant(value)
  local formats = { number = "%a", string = "%q", boolean = "%s", ["nil"] = "%s" }
  local format = formats[type(value)]
  return {
    op = format and "constant" or "library",
    value = value,
    text = (format or "%p"):format(value),
  }
end

---@param parameter integer
---@param path any[]
---@return sinter.Symbol
function symbolic_execution.make_input(parameter, path)
  local text = "$" .. parameter
  for _, key in ipairs(path) do
    text = text .. "." .. make_constant(key).text
  end
  return {
    op = "input",
    text = text,
    parameter = parameter,
    path = path,
    reads_first = parameter == 1,
  }
end

---@param op string
---@param operands sinter.Symbol[]
---@return sinter.Symbol
local function make_operation(op, operands)
  ---@type sinter.Symbol
  local symbol = { op = op, text = "", unpack(operands) }
  local texts = {}
  for index, operand in ipairs(operands) do
    require_supported(operand.op ~= "table" and operand.op ~= "library")
    texts[index], symbol.reads_first = operand.text, symbol.reads_first or operand.reads_first
  end
  symbol.text = ("%s(%s)"):format(op, table.concat(texts, ","))
  require_supported(#symbol.text <= MAX_TEXT_LENGTH)
  return symbol
end

--- Recognises the spellings of `min`, `max`, `or` and `and`.
---@param condition sinter.Symbol
---@param if_true sinter.Symbol
---@param if_false sinter.Symbol
---@return sinter.Symbol
local function make_select(condition, if_true, if_false)
  local is_comparison = condition.op == "<" or condition.op == "<="
  local function simplify_or(branch) -- a value that has been compared is neither nil nor false
    local first = is_comparison and branch.op == "or" and branch[1]
    return first and (first.text == condition[1].text or first.text == condition[2].text) and first
      or branch
  end
  if_true, if_false = simplify_or(if_true), simplify_or(if_false)
  if if_true.text == if_false.text then
    return if_true
  elseif condition.text == if_true.text then
    return make_operation("or", { if_true, if_false })
  elseif condition.text == if_false.text then
    return make_operation("and", { if_false, if_true })
  elseif
    is_comparison
    and condition[1].text == if_true.text
    and condition[2].text == if_false.text
  then
    return make_operation("min", { if_true, if_false })
  elseif
    is_comparison
    and condition[2].text == if_true.text
    and condition[1].text == if_false.text
  then
    return make_operation("max", { if_true, if_false })
  end
  return make_operation("select", { condition, if_true, if_false })
end

---@param path any[]
---@param key any
---@return any[]
local function extend_path(path, key)
  local extended = { unpack(path) }
  extended[#extended + 1] = key
  return extended
end

---@param state sinter.SymbolicPath
---@param owner sinter.Symbol
---@param key string|integer
---@return sinter.Symbol
local function read_field(state, owner, key)
  local assigned = state.fields[owner] and state.fields[owner][key]
  if assigned then
    return assigned
  elseif owner.op == "library" then
    return make_constant(require_supported(free_variables.get_library_field(owner.value, key)))
  end
  require_supported(owner.op == "input")
  return symbolic_execution.make_input(owner.parameter, extend_path(owner.path, key))
end

---@param state sinter.SymbolicPath
---@param owner sinter.Symbol
---@param key string|integer
---@param value sinter.Symbol
local function write_field(state, owner, key, value)
  require_supported(owner.op == "table" or owner.op == "input" and #owner.path == 0)
  state.fields[owner] = state.fields[owner] or {}
  state.fields[owner][key] = value
end

--- Only a function of `math` or `bit` with one result is supported.
---@param state sinter.SymbolicPath
---@param base integer
---@param count integer
---@return sinter.Symbol
local function call_builtin(state, base, count)
  local builtin = require_supported(builtins.find(state.slots[base].value))
  require_supported(
    builtin.arity == 1 and (builtin.name:find("^math%.") or builtin.name:find("^bit%."))
  )
  local first = base + state.prototype.call_gap
  return make_operation(builtin.name, table.move(state.slots, first, first + count - 1, 1, {}))
end

--- By opcode: gives the new value of slot `a`, or nil if the instruction leaves it unchanged.
---@type table<string, fun(state: sinter.SymbolicPath, i: sinter.Instruction): sinter.Symbol?>
local TRANSFER_FUNCTIONS = {}

for name, op in pairs({ ADD = "+", SUB = "-", MUL = "*", DIV = "/", MOD = "%" }) do
  TRANSFER_FUNCTIONS[name .. "VV"] = function(state, i)
    return make_operation(op, { state.slots[i.b], state.slots[i.c] })
  end
  TRANSFER_FUNCTIONS[name .. "VN"] = function(state, i)
    return make_operation(op, { state.slots[i.b], make_constant(state.prototype.numbers[i.c]) })
  end
  TRANSFER_FUNCTIONS[name .. "NV"] = function(state, i)
    return make_operation(op, { make_constant(state.prototype.numbers[i.c]), state.slots[i.b] })
  end
end

function TRANSFER_FUNCTIONS.POW(state, i)
  return make_operation("^", { state.slots[i.b], state.slots[i.c] })
end

function TRANSFER_FUNCTIONS.CAT(state, i)
  return make_operation("..", table.move(state.slots, i.b, i.c, 1, {}))
end

function TRANSFER_FUNCTIONS.LEN(state, i)
  return make_operation(i.op, { state.slots[i.d] })
end
TRANSFER_FUNCTIONS.UNM, TRANSFER_FUNCTIONS.NOT = TRANSFER_FUNCTIONS.LEN, TRANSFER_FUNCTIONS.LEN

function TRANSFER_FUNCTIONS.MOV(state, i)
  return state.slots[i.d]
end

function TRANSFER_FUNCTIONS.KSTR(state, i)
  return make_constant(bytecode.get_constant(state.prototype, i))
end
TRANSFER_FUNCTIONS.KSHORT, TRANSFER_FUNCTIONS.KNUM, TRANSFER_FUNCTIONS.KPRI =
  TRANSFER_FUNCTIONS.KSTR, TRANSFER_FUNCTIONS.KSTR, TRANSFER_FUNCTIONS.KSTR

function TRANSFER_FUNCTIONS.UGET(state, i)
  local variable = state.variable_info[i.op == "UGET" and i.d + 1 or state.prototype.objects[i.d]]
  require_supported(variable.is_constant)
  return make_constant(variable.value)
end
TRANSFER_FUNCTIONS.GGET = TRANSFER_FUNCTIONS.UGET

function TRANSFER_FUNCTIONS.TGETS(state, i)
  return read_field(
    state,
    state.slots[i.b],
    i.op == "TGETB" and i.c or state.prototype.objects[i.c]
  )
end
TRANSFER_FUNCTIONS.TGETB = TRANSFER_FUNCTIONS.TGETS

function TRANSFER_FUNCTIONS.TSETS(state, i)
  local key = i.op == "TSETB" and i.c or state.prototype.objects[i.c]
  write_field(state, state.slots[i.b], key, state.slots[i.a])
end
TRANSFER_FUNCTIONS.TSETB = TRANSFER_FUNCTIONS.TSETS

function TRANSFER_FUNCTIONS.TNEW(state, i)
  local symbol, fields = { op = "table", text = "{}" }, {}
  for key, value in pairs(i.op == "TDUP" and state.prototype.objects[i.d] or {}) do
    fields[key] = type(value) ~= "table" and make_constant(value) or nil -- a table marks a nil
  end
  state.fields[symbol] = fields
  return symbol
end
TRANSFER_FUNCTIONS.TDUP = TRANSFER_FUNCTIONS.TNEW

--- `b` is 0 for a call in the last position of a `return`, and 2 for one result.
function TRANSFER_FUNCTIONS.CALL(state, i)
  require_supported(i.b == 0 or i.b == 2)
  return call_builtin(state, i.a, i.c - 1)
end

--- The condition that a branch instruction tests, and whether it jumps when that is true.
---@param state sinter.SymbolicPath
---@param i sinter.Instruction
---@return sinter.Symbol, boolean
local function read_condition(state, i)
  local op, slots = i.op, state.slots
  if op == "IST" or op == "ISTC" or op == "ISF" or op == "ISFC" then
    require_supported(slots[i.d].op ~= "table" and slots[i.d].op ~= "library")
    return slots[i.d], op == "IST" or op == "ISTC"
  elseif op == "ISLT" or op == "ISGE" then
    return make_operation("<", { slots[i.a], slots[i.d] }), op == "ISLT"
  elseif op == "ISLE" or op == "ISGT" then
    return make_operation("<=", { slots[i.a], slots[i.d] }), op == "ISLE"
  end
  local relation, operand = op:match("^IS(..)([VSNP])$")
  require_supported(relation == "EQ" or relation == "NE")
  local load = { op = ({ S = "KSTR", N = "KNUM", P = "KPRI" })[operand], d = i.d }
  local right = load.op and make_constant(bytecode.get_constant(state.prototype, load))
    or slots[i.d]
  return make_operation("==", { slots[i.a], right }), relation == "EQ"
end

---@param state sinter.SymbolicPath
---@param values sinter.Symbol[]
---@return sinter.SymbolicResults
local function collect_results(state, values)
  local results, visited = { count = #values, leaves = {}, in_place = {} }, {}
  local function add_leaves(input, value)
    local fields = state.fields[value]
    if not fields then
      require_supported(value.op ~= "library")
      results.leaves[input.text] = { input = input, value = value }
      return
    end
    require_supported(next(fields) and not visited[value])
    visited[value] = true
    if value.op == "input" then
      require_supported(value.text == input.text)
      results.in_place[input.parameter] = true
    end
    for key, field in pairs(fields) do
      add_leaves(
        symbolic_execution.make_input(input.parameter, extend_path(input.path, key)),
        field
      )
    end
  end
  for position, value in ipairs(values) do
    add_leaves(symbolic_execution.make_input(position, {}), value)
  end
  for owner in pairs(state.fields) do
    require_supported(visited[owner])
  end
  return results
end

--- Makes `results` in-place wherever `other` is and `results` returns the unchanged parameter.
---@param results sinter.SymbolicResults
---@param other sinter.SymbolicResults
local function align_in_place(results, other)
  for position in pairs(other.in_place) do
    local text = symbolic_execution.make_input(position, {}).text
    local leaf = results.leaves[text]
    require_supported(results.in_place[position] or leaf and leaf.value.text == text)
    results.in_place[position], results.leaves[text] = true, nil
  end
end

---@param condition sinter.Symbol
---@param if_true sinter.SymbolicResults
---@param if_false sinter.SymbolicResults
---@return sinter.SymbolicResults
local function merge_results(condition, if_true, if_false)
  require_supported(if_true.count == if_false.count)
  align_in_place(if_true, if_false)
  align_in_place(if_false, if_true)
  local merged = { count = if_true.count, leaves = {}, in_place = if_true.in_place }
  local function get_value(results, input)
    local leaf = results.leaves[input.text]
    require_supported(leaf or results.in_place[input.parameter] and #input.path == 1)
    return leaf and leaf.value or input
  end
  for _, results in ipairs({ if_true, if_false }) do
    for text, leaf in pairs(results.leaves) do
      local input = leaf.input
      local value = make_select(condition, get_value(if_true, input), get_value(if_false, input))
      merged.leaves[text] = { input = input, value = value }
    end
  end
  return merged
end

---@param state sinter.SymbolicPath
---@return sinter.SymbolicPath
local function fork_state(state)
  local fork = copy_table(state)
  fork.slots, fork.fields = copy_table(state.slots), {}
  for owner, fields in pairs(state.fields) do
    fork.fields[owner] = copy_table(fields)
  end
  return fork
end

--- By return opcode: the result count minus operand `d`. An open call has one result.
local RETURN_OFFSETS = { RET = -1, RET1 = -1, RETM = 1 }

---@param state sinter.SymbolicPath
---@param pc integer
---@return sinter.SymbolicResults
local function execute_from(state, pc)
  local i = state.prototype.code[pc]
  state.budget.steps = state.budget.steps - 1
  require_supported(state.budget.steps > 0 and i.op)
  if i.op == "JMP" then
    return execute_from(state, bytecode.get_jump_target(i, pc))
  elseif i.op == "CALLT" then
    return collect_results(state, { call_builtin(state, i.a, i.d - 1) })
  elseif RETURN_OFFSETS[i.op] then
    local last = i.a + i.d + RETURN_OFFSETS[i.op] - 1
    return collect_results(state, table.move(state.slots, i.a, last, 1, {}))
  elseif i.op:find("^IS") then
    local condition, jumps_if_true = read_condition(state, i)
    local jumping = fork_state(state)
    if i.op == "ISTC" or i.op == "ISFC" then
      jumping.slots[i.a] = condition
    end
    local taken, skipped = execute_from(jumping, pc + 1), execute_from(state, pc + 2)
    return merge_results(
      condition,
      jumps_if_true and taken or skipped,
      jumps_if_true and skipped or taken
    )
  end
  state.slots[i.a] = require_supported(TRANSFER_FUNCTIONS[i.op])(state, i) or state.slots[i.a]
  return execute_from(state, pc + 1)
end

--- The results of `f`, or nil if it is not supported. `math.min` and the like take two parameters.
---@param f function
---@param first_parameter? integer The position to assign to the first parameter of `f`. Default: 1.
---@return sinter.SymbolicResults?
function symbolic_execution.execute(f, first_parameter)
  local builtin = builtins.find(f)
  if builtin then
    return symbolic_execution.execute(function(a, b)
      return f(a, b)
    end, first_parameter)
  end
  local prototype = bytecode.get_prototype(f)
  if not prototype then
    return nil
  end
  local state = {
    prototype = prototype,
    variable_info = free_variables.classify_all(f, prototype),
    budget = { steps = MAX_STEPS },
    slots = {},
    fields = {},
  }
  for slot = 0, prototype.parameters - 1 do
    state.slots[slot] = symbolic_execution.make_input(slot + (first_parameter or 1), {})
  end
  local succeeded, results = pcall(execute_from, state, 1)
  if not succeeded and results ~= UNSUPPORTED then
    error(results, 0)
  end
  return succeeded and results or nil
end

jit.off(true, true) -- runs once per closure, too rarely to benefit from compilation

return symbolic_execution
