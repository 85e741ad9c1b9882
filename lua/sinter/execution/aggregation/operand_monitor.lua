--- Records the kinds of number that reach a reducer's operators. The proof that the reducer is
--- associative does not hold for a minimum or maximum of a NaN, or where a 64-bit integer truncates
--- a fraction.
local ffi = require("ffi")
local operands = require("sinter.execution.codegen.operands")
local paths = require("sinter.analysis.taint.paths")
local reducer_properties = require("sinter.analysis.reducer_properties")
local task = require("sinter.execution.task")

---@class sinter.OperandMonitor
---@field has_nan boolean
---@field has_int64 boolean
---@field fraction_sum any A `double[1]`, since a sum needs no branch.
---@field private inputs sinter.NumericInput[]
local OperandMonitor = {}
OperandMonitor.__index = OperandMonitor

---@param step table A `reduce`, `reduceByKey` or `foldByKey` step.
---@return sinter.OperandMonitor
function OperandMonitor.new(step)
  local is_exempt = step.is_commutative or step.merges_partials -- the map side saw those values
  return setmetatable({
    inputs = is_exempt and {} or reducer_properties.list_numeric_inputs(step),
    fraction_sum = ffi.new("double[1]"),
    has_nan = false,
    has_int64 = false,
  }, OperandMonitor)
end

---@param monitor sinter.OperandMonitor
---@param value any
---@param is_compared boolean
local function observe_value(monitor, value, is_compared)
  if type(value) == "number" then
    monitor.fraction_sum[0] = monitor.fraction_sum[0] + value % 1
    if is_compared and value ~= value then
      monitor.has_nan = true
    end
  elseif type(value) == "cdata" then
    monitor.has_int64 = true
  end
end

--- Emits the code that observes one record's `values`.
---@param code sinter.FunctionBuilder
---@param values sinter.Operand[]
function OperandMonitor:write_observation(code, values)
  for _, input in ipairs(self.inputs) do
    local operand, depth = values[input.index], 1
    while operand and input.path[depth] do
      local field = operands.field(code, operand, input.path[depth])
      if not field then
        break
      end
      operand, depth = field, depth + 1
    end
    local is_integer = operand and type(operand.value) == "number" and operand.value % 1 == 0
    if operand and not is_integer and operand.type ~= "string" then
      code:line("do")
      local value = operands.load(code, operands.copy({ operand })[1], true)
      for index = depth, #input.path do
        local key = operands.load(code, operands.constant(input.path[index]))
        value = ("%s(%s, %s)"):format(code:bind(paths.get_field), value, key)
      end
      code:line(
        "%s(%s, %s, %s)",
        code:bind(observe_value),
        code:bind(self),
        value,
        tostring(input.is_compared)
      )
      code:line("end")
    end
  end
end

---@return boolean
function OperandMonitor:has_fraction()
  return self.fraction_sum[0] ~= 0
end

--- Sends the driver the kinds that the partition held, and resets them.
---@param context sinter.OperatorContext
function OperandMonitor:report_kinds(context)
  local has_fraction = (self.has_int64 or not context.rdd) and self:has_fraction()
  local kinds = (self.has_nan and "nan " or "")
    .. (self.has_int64 and "int64 " or "")
    .. (has_fraction and "fraction" or "")
  if kinds ~= "" then
    task:report("reducer operands", context.rdd, context.partition, kinds)
  end
  self:reset_kinds()
end

function OperandMonitor:reset_kinds()
  self.has_nan, self.has_int64, self.fraction_sum[0] = false, false, 0
end

--- Monitors the records of a `reduce` step.
---@param operator sinter.Operator
---@param step table
function OperandMonitor.guard_reduce(operator, step)
  local monitor, generate, finish = OperandMonitor.new(step), operator.generate, operator.finish
  function operator.generate(code, record)
    monitor:write_observation(code, record)
    generate(code, record)
  end
  function operator.finish()
    assert(finish)()
    monitor:report_kinds(operator.context)
  end
end

jit.off(true, true) -- it runs once a batch at most, which never repays a trace
jit.on(observe_value)

return OperandMonitor
