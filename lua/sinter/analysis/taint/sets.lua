--- Immutable sets of abstract values, and tuples of sets for arguments and results.
local copy_table = require("sinter.util.copy_table")

local sets = {}

--- Lists its members in order, and maps each to true. Nil and booleans have no abstract value.
---@alias sinter.TaintSet table

--- A set for each leading value, and `rest` for all later ones.
---@alias sinter.TaintTuple { [integer]: sinter.TaintSet, rest?: sinter.TaintSet }

local EMPTY = {}
sets.EMPTY = EMPTY

--- Bounds the tuples of a recursive vararg function.
local MAX_TUPLE_LENGTH = 100

--- Gives `value` its `set`, which holds only itself.
---@param value table
---@return sinter.TaintValue
function sets.new_value(value)
  value.set = { value, [value] = true }
  return value
end

--- Returns `first` itself if `second` adds nothing to it.
---@param first sinter.TaintSet
---@param second sinter.TaintSet
---@return sinter.TaintSet
function sets.union(first, second)
  if first == second or not first[1] and second[1] then
    return second
  end
  local result = first
  for _, value in ipairs(second) do
    if not first[value] then
      result = result == first and copy_table(first) or result
      result[#result + 1], result[value] = value, true
    end
  end
  return result
end

--- The union of the sets that `transform` returns for the members.
---@param set sinter.TaintSet
---@param transform fun(value: sinter.TaintValue): sinter.TaintSet?
---@return sinter.TaintSet
function sets.flat_map(set, transform)
  if #set <= 1 then
    return set[1] and transform(set[1]) or EMPTY
  end
  local result = {}
  for _, value in ipairs(set) do
    for _, member in ipairs(transform(value) or EMPTY) do
      if not result[member] then
        result[#result + 1], result[member] = member, true
      end
    end
  end
  return result
end

---@param tuple sinter.TaintTuple
---@param index integer
---@return sinter.TaintSet
function sets.get_item(tuple, index)
  return tuple[index] or tuple.rest or EMPTY
end

--- The union of the items from index `first` on.
---@param tuple sinter.TaintTuple
---@param first integer
---@return sinter.TaintSet
function sets.union_from(tuple, first)
  local result = tuple.rest or EMPTY
  for index = first, #tuple do
    result = sets.union(result, tuple[index])
  end
  return result
end

---@param tuple sinter.TaintTuple
---@param first integer
---@return sinter.TaintTuple
function sets.slice_from(tuple, first)
  return { rest = tuple.rest, unpack(tuple, first) }
end

---@param head sinter.TaintSet[]
---@param tail sinter.TaintTuple
---@return sinter.TaintTuple
function sets.concat_tuples(head, tail)
  return table.move(tail, 1, #tail, #head + 1, { rest = tail.rest, unpack(head) })
end

--- Adds the values of `source` to `target`. Returns true if `target` grew.
---@param target sinter.TaintTuple
---@param source sinter.TaintTuple
---@return boolean
function sets.merge_tuple(target, source)
  local has_grown, rest = false, target.rest or EMPTY
  for index = 1, math.min(math.max(#target, #source), MAX_TUPLE_LENGTH) do
    local before = target[index] or rest
    target[index] = sets.union(before, sets.get_item(source, index))
    has_grown = has_grown or target[index] ~= before
  end
  target.rest = sets.union(rest, sets.union_from(source, MAX_TUPLE_LENGTH + 1))
  return has_grown or target.rest ~= rest
end

jit.off(true, true) -- runs once per closure, too rarely to benefit from compilation

return sets
