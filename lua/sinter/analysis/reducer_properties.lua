--- Proves that regrouping or reordering a reducer's calls changes nothing but float rounding.
--- Each value, or each field of a table, must be combined with its counterpart by one operator.
local symbolic_execution = require("sinter.analysis.symbolic_execution")

local reducer_properties = {}

--- Marks an operator for which `op(zero, op(zero, x))` is `op(zero, x)` with any zero.
local IDEMPOTENT = {}

--- The associative and commutative operators, each with its identity element.
local IDENTITIES = {
  ["+"] = 0,
  ["*"] = 1,
  ["bit.bxor"] = 0,
  ["bit.bor"] = IDEMPOTENT,
  ["bit.band"] = IDEMPOTENT,
  ["math.min"] = IDEMPOTENT,
  ["math.max"] = IDEMPOTENT,
  min = IDEMPOTENT,
  max = IDEMPOTENT,
}

--- If the leaf's value is a commutative operator on its own input, the other operand.
---@param leaf sinter.Leaf
---@return sinter.Symbol?
local function find_other_operand(leaf)
  local value, text = leaf.value, leaf.input.text
  if IDENTITIES[value.op] and #value == 2 then
    return value[1].text == text and value[2] or value[2].text == text and value[1] or nil
  end
end

---@param leaf sinter.Leaf
---@param width integer The number of values in each of the reducer's two operands.
---@return string text The `text` of the second operand's input at the leaf's position and path.
local function get_counterpart(leaf, width)
  return symbolic_execution.make_input(leaf.input.parameter + width, leaf.input.path).text
end

---@param leaf sinter.Leaf
---@param width integer
---@return boolean
local function is_commutative_leaf(leaf, width)
  local other = find_other_operand(leaf)
  return other ~= nil and other.text == get_counterpart(leaf, width)
end

--- Besides the commutative operators: the first, the last, `or`, `and`, and concatenation with a
--- constant separator.
---@param leaf sinter.Leaf
---@param width integer
---@return boolean
local function is_associative_leaf(leaf, width)
  local value, left, right = leaf.value, leaf.input.text, get_counterpart(leaf, width)
  if value.op ~= "or" and value.op ~= "and" and value.op ~= ".." then
    return value.text == left or value.text == right or is_commutative_leaf(leaf, width)
  end
  for index = 2, #value - 1 do
    if value[index].op ~= "constant" then
      return false
    end
  end
  return value[1].text == left and value[#value].text == right
end

---@param results sinter.SymbolicResults?
---@param predicate fun(leaf: sinter.Leaf, width: integer): boolean
---@return boolean
local function holds_for_leaves(results, predicate)
  if not results then
    return false
  end
  for _, leaf in pairs(results.leaves) do
    if not predicate(leaf, results.count) then
      return false
    end
  end
  return true
end

--- Whether applying `op` to the part of `zero` at `path` more than once changes nothing.
---@param zero any
---@param path any[]
---@param op string
---@return boolean
local function is_identity(zero, path, op)
  for _, key in ipairs(path) do
    if type(zero) ~= "table" then
      return false
    end
    zero = zero[key]
  end
  return IDENTITIES[op] == IDEMPOTENT or zero == IDENTITIES[op]
end

--- Whether `f` applies the operators of `merge` to the accumulator and to terms that depend only on
--- the record, and a new accumulator is the identity element or holds those terms.
---@param step table A `foldByKey` step.
---@return boolean
local function is_commutative_fold(step)
  local add, merge = symbolic_execution.execute(step.f), symbolic_execution.execute(step.merge)
  local created = step.create and symbolic_execution.execute(step.create, 2)
  if not add or not merge or step.create and not created then
    return false
  end
  -- A field that only `f` or only `merge` preserves would survive in keys that are never merged.
  local keeps_same_fields = add.in_place[1] == merge.in_place[1]
  local function is_in_both(leaf)
    return add.leaves[leaf.input.text] ~= nil and merge.leaves[leaf.input.text] ~= nil
  end
  local function adds_term(leaf)
    local term, op, text = find_other_operand(leaf), leaf.value.op, leaf.input.text
    if
      not term
      or term.reads_first
      or not is_in_both(leaf)
      or merge.leaves[text].value.op ~= op
    then
      return false
    elseif created then
      return created.leaves[text] ~= nil and created.leaves[text].value.text == term.text
    end
    return is_identity(step.zero, leaf.input.path, op)
  end
  return keeps_same_fields
    and holds_for_leaves(add, adds_term)
    and holds_for_leaves(merge, is_commutative_leaf)
    and holds_for_leaves(merge, is_in_both)
    and (not created or holds_for_leaves(created, is_in_both))
end

--- Whether a step's aggregates are independent of both the order and the grouping of its records.
--- The engine's own reducers declare this with `step.is_commutative`.
---@param step table A `reduce`, `reduceByKey` or `foldByKey` step.
---@return boolean
function reducer_properties.is_commutative(step)
  if step.is_commutative then
    return true
  elseif step.op == "foldByKey" then
    return is_commutative_fold(step)
  end
  -- An in-place reducer keeps the unassigned fields of whichever record came first.
  local results = symbolic_execution.execute(step.f)
  return results ~= nil
    and not next(results.in_place)
    and holds_for_leaves(results, is_commutative_leaf)
end

--- Whether a step may reduce consecutive runs of a key's records separately, and merge them later.
---@param step table A `reduceByKey` or `foldByKey` step.
---@return boolean
function reducer_properties.is_associative(step)
  return step.op == "reduceByKey"
      and holds_for_leaves(symbolic_execution.execute(step.f), is_associative_leaf)
    or reducer_properties.is_commutative(step)
end

--- A part of a record's values that reaches an arithmetic operator of a reducer.
---@class sinter.NumericInput
---@field index integer Among the record's values, without its key.
---@field path any[]
---@field is_compared boolean The operator is a minimum or a maximum.

---@param step table A `reduce`, `reduceByKey` or `foldByKey` step.
---@return sinter.NumericInput[]
function reducer_properties.list_numeric_inputs(step)
  local results, inputs = symbolic_execution.execute(step.f), {}
  local function add_inputs(symbol, is_compared)
    local index = symbol.op == "input" and symbol.parameter - assert(results).count
    if index and index > 0 then
      table.insert(inputs, { index = index, path = symbol.path, is_compared = is_compared })
    end
    for _, operand in ipairs(symbol) do
      add_inputs(operand, is_compared)
    end
  end
  for _, leaf in pairs(results and results.leaves or {}) do
    local term, op = find_other_operand(leaf), leaf.value.op
    if term then
      add_inputs(term, op:find("min$") ~= nil or op:find("max$") ~= nil)
    end
  end
  return inputs
end

--- Describes the operands for which a reducer is not associative, or returns nil.
---@param has_nan boolean
---@param has_int64 boolean
---@param has_fraction boolean
---@return string?
function reducer_properties.describe_hazard(has_nan, has_int64, has_fraction)
  return has_nan and "a NaN in a minimum or maximum"
    or has_int64 and has_fraction and "both 64-bit integers and fractions"
    or nil
end

jit.off(true, true) -- runs once per closure, too rarely to benefit from compilation

return reducer_properties
