--- Evaluates branch conditions for one long integer of a record, the witness. On a branch that the
--- witness cannot take, the tested input is some other value, and may be formatted.
---
--- Each evaluated condition is logged as a guard, so the analysis holds for every other witness on
--- which the guards have the same outcomes.
local paths = require("sinter.analysis.taint.paths")
local sets = require("sinter.analysis.taint.sets")

--- Takes the witness and the keys that lead to it.
---@alias sinter.WitnessFunction fun(number: number, keys: any[]): any

--- The value of a register, provided that `subjects` holds the witness.
---@class sinter.WitnessExpression
---@field evaluate sinter.WitnessFunction
---@field subjects? sinter.TaintSet Absent for a constant.

---@alias sinter.WitnessGuard { test: sinter.WitnessFunction, outcome: boolean }

---@class sinter.Witness
---@field number number
---@field keys any[]
---@field guards sinter.WitnessGuard[]
local Witness = {}
Witness.__index = Witness

--- By opcode prefix or library name.
---@type table<string, fun(a: any, b: any): any>
local OPERATIONS = { ["math.floor"] = math.floor, ["math.ceil"] = math.ceil }
OPERATIONS["math.abs"], OPERATIONS["math.fmod"] = math.abs, math.fmod
for name, symbol in ("ADD+ SUB- MUL* DIV/ MOD% POW^ LT< LE<= EQ=="):gmatch("(%u+)(%p+)") do
  OPERATIONS[name] = assert(load(("local a, b = ... return a %s b"):format(symbol)))
end

---@param number number
---@param keys any[]
---@return sinter.Witness
function Witness.new(number, keys)
  return setmetatable({ number = number, keys = keys, guards = {} }, Witness)
end

---@param value any
---@return sinter.WitnessExpression
function Witness.create_constant(value)
  return {
    evaluate = function()
      return value
    end,
  }
end

local function get_number(number)
  return number
end

--- Returns the expression for a register that holds `set`, if there is one.
---@param set sinter.TaintSet
---@return sinter.WitnessExpression?
function Witness.get_expression(set)
  local first = set[1] or sets.EMPTY
  if first.expression then
    return #set == first.set_size and first.expression or nil
  elseif #set == 1 and first.kind == "constant" then
    first.is_inspected = true
    return Witness.create_constant(first.value)
  elseif #set == 1 and first.key == paths.ANY_KEY then -- the key in a `pairs` loop
    local field = first.parent.children[paths.ANY_FIELD]
    local function get_key(_, keys)
      return keys[first.depth]
    end
    return field and { subjects = field.set, evaluate = get_key }
  end
  return { subjects = set, evaluate = get_number }
end

--- Applies `operation` to two expressions of at most one subject.
---@param operation string|function A function, or a key of OPERATIONS.
---@param left? sinter.WitnessExpression
---@param right? sinter.WitnessExpression
---@return sinter.WitnessExpression?
function Witness.combine_expressions(operation, left, right)
  ---@type any
  local apply = type(operation) == "function" and operation or OPERATIONS[operation]
  if not (apply and left and right) then
    return nil
  elseif left.subjects and right.subjects and left.subjects ~= right.subjects then
    return nil
  end
  local evaluate_left, evaluate_right = left.evaluate, right.evaluate
  local needs_numbers = apply ~= operation and operation ~= "EQ"
  local function evaluate(number, keys)
    local a, b = evaluate_left(number, keys), evaluate_right(number, keys)
    if not needs_numbers or type(a) == "number" and type(b) == "number" then
      return apply(a, b)
    end
    return Witness -- undefined
  end
  return { subjects = left.subjects or right.subjects, evaluate = evaluate }
end

--- Returns `set` with a first member that carries `expression`.
---@param site table
---@param set sinter.TaintSet
---@param expression? sinter.WitnessExpression
---@return sinter.TaintSet
function Witness.attach_expression(site, set, expression)
  site.carrier = site.carrier or sets.new_value({ kind = "number" })
  set = sets.union(site.carrier.set, set)
  site.carrier.expression, site.carrier.set_size = expression, #set
  return set
end

--- Returns true or false, or nil if the condition is undefined for this witness.
---@param test sinter.WitnessFunction
---@param number number
---@param keys any[]
---@return boolean?
local function run_test(test, number, keys)
  local value = test(number, keys)
  if not rawequal(value, Witness) then
    return not not value
  end
end

--- Evaluates `condition` for the witness, and logs it as a guard.
---@param condition sinter.WitnessExpression
---@return boolean? outcome Nil if undefined.
function Witness:decide_condition(condition)
  local outcome = run_test(condition.evaluate, self.number, self.keys)
  table.insert(self.guards, { test = condition.evaluate, outcome = outcome })
  return outcome
end

---@param guards sinter.WitnessGuard[]
---@param number number
---@param keys any[]
---@return boolean
function Witness.satisfies_guards(guards, number, keys)
  for _, guard in ipairs(guards) do
    if run_test(guard.test, number, keys) ~= guard.outcome then
      return false
    end
  end
  return true
end

return Witness
