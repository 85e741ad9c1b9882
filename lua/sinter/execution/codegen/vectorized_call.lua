--- Evaluates a purely arithmetic closure on whole columns, which avoids calling it.
local Program = require("sinter.expression.program")
local aliases = require("sinter.execution.codegen.aliases")
local nodes = require("sinter.expression.nodes")
local operands = require("sinter.execution.codegen.operands")
local vectorize = require("sinter.analysis.vectorizer")

local C = require("sinter.util.core").C

local MIN_STEPS = 8 -- below this, calling the compiled closure is as fast
local STEPS_PER_INSTRUCTION = 4 -- vector steps that cost one scalar instruction

--- Whether calling the closure would require decoding a table.
---@param summary sinter.FunctionSummary
---@param arguments sinter.Operand[]
---@return boolean
local function needs_unpacking(summary, arguments)
  for i, use in ipairs(summary.uses) do
    if use.is_materialized and arguments[i] and not (arguments[i].code or arguments[i].type) then
      return true
    end
  end
  return false
end

--- Whether a result node can be represented as an operand.
---@param node sinter.ExpressionNode
---@param is_test? boolean
---@return boolean
local function can_return(node, is_test)
  if node.kind == "constant" then
    local kind = type(node.value)
    return not is_test and (kind == "number" or kind == "string" or kind == "boolean")
  end
  return node.kind ~= "predicate" or is_test == true
end

---@param loop sinter.BatchLoop
---@param program sinter.Program
---@param results sinter.ExpressionNode[]
---@return sinter.Operand[]
local function add_inputs(loop, program, results)
  C.switch_record_use("vectorized_expressions")
  local record, has_run = {}, false
  for i, node in ipairs(results) do
    local column, runs = program.columns[node], not has_run
    if column then
      has_run = true
      record[i] = operands.from_input(loop:add_input(function(_, count)
        if runs then
          program:run(count)
        end
        return column
      end))
    else
      record[i] = node.operand or operands.constant(node.value)
    end
  end
  return record
end

jit.off(true, true) -- runs at most once per batch, too rarely to benefit from compilation

--- Returns the closure's results, or nil if it must be called. With `is_test`, the one result is 1
--- or 0.
---@param code sinter.FunctionBuilder
---@param callee sinter.ClosureCall
---@param arguments sinter.Operand[]
---@param carried sinter.Operand[] The operands that are output along with the results.
---@param is_test? boolean
---@return sinter.Operand[]?
return function(code, callee, arguments, carried, is_test)
  local builder, argument_nodes = nodes.new(), {}
  for i, argument in ipairs(arguments) do
    argument_nodes[i] = builder:add_input(argument)
  end
  local ok, results, cost = pcall(vectorize, callee.f, argument_nodes, builder, {
    field = function(operand, key)
      return operands.field(code, operand, key)
    end,
    length = function(operand)
      return operands.length(code, operand)
    end,
  }, is_test)
  if not ok then
    return results ~= nodes.UNSUPPORTED and error(results, 0) or nil
  end
  local passed_on = { unpack(carried) }
  for _, node in ipairs(results) do
    if not can_return(node, is_test) then
      return nil
    end
    passed_on[#passed_on + 1] = node.operand
  end
  local program = Program.new(builder.list, results)
  -- Every row evaluates all branches.
  local is_profitable = #program.needed <= STEPS_PER_INSTRUCTION * cost
    and (#program.needed >= MIN_STEPS or needs_unpacking(callee.summary, arguments))
  if is_profitable and not aliases.has_aliased_table(code, passed_on) then
    return program:assemble() and add_inputs(code.loop, program, results) or nil
  end
end
