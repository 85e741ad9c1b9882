--- Detects records that hold one table twice, as after `return order, order.items`. Decoding the
--- two values separately would create two copies, and a mutation would reach only one.
local operands = require("sinter.execution.codegen.operands")

local aliases = {}

--- Whether `operand` may be a table that has not been created in Lua yet.
---@param operand sinter.Operand
---@return boolean
local function is_unmaterialized(operand)
  return not (operand.code or operand.constant) and (operand.type or "table") == "table"
end

---@param record sinter.Operand[]
---@return boolean
function aliases.has_unmaterialized_table(record)
  for _, operand in ipairs(record) do
    if is_unmaterialized(operand) then
      return true
    end
  end
  return false
end

---@param values table<integer, sinter.Operand>
---@param pending sinter.Operand[]
---@return sinter.Operand[]
local function list_unmaterialized(values, pending)
  for i = 1, table.maxn(values) do
    if values[i] and is_unmaterialized(values[i]) then
      pending[#pending + 1] = values[i]
      list_unmaterialized(values[i].items or { values[i].base }, pending)
    end
  end
  return pending
end

---@param part sinter.Operand
---@param table_operand sinter.Operand
---@return boolean
local function is_contained_in(part, table_operand)
  local input = part.input
  while input and input ~= table_operand.input do
    input = input.source
  end
  return part == table_operand or input ~= nil
end

--- Whether one of `values` may be a table that is identical to, or nested in, another of `values`.
---@param code sinter.FunctionBuilder
---@param values sinter.Operand[]
---@return boolean
function aliases.has_aliased_table(code, values)
  local pending = list_unmaterialized(values, {})
  for i, part in ipairs(pending) do
    for j, table_operand in ipairs(pending) do
      if i ~= j and is_contained_in(part, table_operand) and not operands.is_scalar(code, part) then
        return true
      end
    end
  end
  return false
end

jit.off(true, true) -- runs at most once per batch, too rarely to benefit from compilation

return aliases
