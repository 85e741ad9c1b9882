--- Stores an aggregation's accumulators in Lua arrays indexed by slot, and generates the accesses.
---
--- An accumulator has one or more values, each with its own array. A small table with fixed keys is
--- split instead, into one array per field, so that no table is allocated, collected or packed per
--- key. The first table with other keys ends the split: the fields are merged back into tables, and
--- `layout_version` changes.
local FunctionBuilder = require("sinter.execution.codegen.function_builder")
local clear_table = require("table.clear")
local size_estimator = require("sinter.execution.operator.size_estimator")
local operands = require("sinter.execution.codegen.operands")
local scalar_replacement = require("sinter.execution.codegen.scalar_replacement")

local MAX_BOUND_ARRAYS = 6 -- limited by a function's upvalues
local MAX_SPLIT_VALUES = 3 -- limited by a function's locals
local MAX_PREFETCHED_FIELDS = 4

--- The storage of one accumulator value: its arrays, and their keys if the value is split.
---@class sinter.Arrays
---@field [integer] any[]
---@field keys? (string|integer)[]

---@class sinter.Accumulators
---@field [integer] sinter.Arrays
---@field layout_version integer Generated code is valid until this changes.
---@field private has_split_fields? true
---@field private prefetcher? { layout_version: integer, loop?: fun(count: integer, slots: any) }
local Accumulators = {}
Accumulators.__index = Accumulators

---@return sinter.Accumulators
function Accumulators.new()
  return setmetatable({ layout_version = 0 }, Accumulators)
end

--- Reinitialises the storage for accumulators of `width` values.
---@param width integer
function Accumulators:set_width(width)
  for i = 1, math.max(width, #self) do
    self[i] = i <= width and { {} } or nil
  end
  self.layout_version, self.has_split_fields = self.layout_version + 1, nil
end

--- Splits the values that are small tables in the first accumulator, `values`. The storage must be
--- empty.
---@param code sinter.FunctionBuilder
---@param values sinter.Operand[]
function Accumulators:split_into_fields(code, values)
  for i = 1, math.min(#values, MAX_SPLIT_VALUES) do
    local storage, keys = self[i], scalar_replacement.keys(code, values[i])
    if keys and not storage.keys then
      for field = 2, #keys do
        storage[field] = {}
      end
      storage.keys, self.layout_version, self.has_split_fields = keys, self.layout_version + 1, true
    end
  end
end

--- Merges the field arrays of value `index` into one table per slot.
---@param index integer
---@param slot_count integer
function Accumulators:merge_fields(index, slot_count)
  local storage = self[index]
  if not storage.keys then
    return
  end
  for slot = 0, slot_count - 1 do
    local whole = {}
    for field, key in ipairs(storage.keys) do
      whole[key] = storage[field][slot]
    end
    storage[1][slot] = whole
  end
  for field = 2, #storage do
    clear_table(storage[field])
  end
  self[index], self.layout_version = { storage[1] }, self.layout_version + 1
end

--- Returns an expression for one slot of one array.
---@private
---@param code sinter.FunctionBuilder
---@param index integer
---@param field integer
---@param slot string
---@return string
function Accumulators:format_cell(code, index, field, slot)
  if index * #self[index] <= MAX_BOUND_ARRAYS then
    return ("%s[%s]"):format(code:bind(self[index][field]), slot)
  end
  return ("%s[%d][%d][%s]"):format(code:bind(self), index, field, slot)
end

---@param code sinter.FunctionBuilder
---@param slot string
---@return sinter.Operand[]
function Accumulators:write_fetch(code, slot)
  local values = {}
  for index, storage in ipairs(self) do
    local items = {}
    for field = 1, #storage do
      items[field] = { code = code:let("%s", self:format_cell(code, index, field, slot)) }
    end
    values[index] = storage.keys and operands.table(storage.keys, items) or items[1]
  end
  return values
end

--- Emits the store of one value. Returns false if the value is split and `value` has other keys.
---@param code sinter.FunctionBuilder
---@param slot string
---@param index integer
---@param value sinter.Operand
---@return boolean fits
function Accumulators:write_store(code, slot, index, value)
  local keys = self[index].keys
  local items = keys and scalar_replacement.items(code, value, keys)
  if keys and not items then
    return false
  end
  for field, item in ipairs(items or { value }) do
    code:line("%s = %s", self:format_cell(code, index, field, slot), operands.load(code, item))
  end
  return true
end

--- Returns a loop that reads fields of the first table-typed value, or nil if there is none.
---@private
---@param uses sinter.ParameterUsage[]
---@return function?
function Accumulators:create_prefetch_loop(uses)
  for index, storage in ipairs(self) do
    if not storage.keys and type(storage[1][0]) == "table" then
      local code, fields = FunctionBuilder.new(), uses[index] and uses[index].fields or {}
      local value = code:let("%s[slots[j]]", code:bind(storage[1]))
      code:write_if(('type(%s) == "table"'):format(value), function()
        for i = 1, math.max(1, math.min(#fields, MAX_PREFETCHED_FIELDS)) do
          local key = operands.load(code, operands.constant(fields[i] or 1))
          code:let("%s(%s, %s)", code:bind(rawget), value, key)
        end
      end)
      return code:load(
        "(count, slots) for j = 0, count - 1 do",
        "end " .. FunctionBuilder.END_TRACE
      )
    end
  end
end

--- Prefetches the tables in `slots`. The cache misses overlap here, whereas a reducer that branches
--- on the loaded values would stall on each.
---@param slots any
---@param count integer
---@param uses sinter.ParameterUsage[] The reducer's use of each value.
function Accumulators:prefetch_slots(slots, count, uses)
  if not (self.prefetcher and self.prefetcher.layout_version == self.layout_version) then
    self.prefetcher =
      { layout_version = self.layout_version, loop = self:create_prefetch_loop(uses) }
  end
  if self.prefetcher.loop then
    self.prefetcher.loop(count, slots)
  end
end

---@private
---@return any[][]
function Accumulators:list_arrays()
  local arrays = {}
  for _, storage in ipairs(self) do
    arrays = operands.concat(arrays, storage)
  end
  return arrays
end

--- Returns the mean bytes per slot, and the number of values visited.
---@param slot_count integer
---@return number bytes, integer work
function Accumulators:measure(slot_count)
  return size_estimator.estimate_slot_size(self:list_arrays(), slot_count)
end

--- Empties the arrays in place, since generated code references them.
function Accumulators:clear()
  for _, storage in ipairs(self) do
    for _, array in ipairs(storage) do
      clear_table(array)
    end
  end
end

--- Undoes any split, so that the next partition does not depend on this one's tables.
function Accumulators:reset()
  if self.has_split_fields then
    self:set_width(#self)
  end
end

jit.off(true, true) -- it runs once a batch at most, which never repays a trace

return Accumulators
