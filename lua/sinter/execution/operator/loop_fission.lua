--- Splits a loop in two around a closure that does not compile, so that the JIT compiles the rest.
local BatchLoops = require("sinter.execution.codegen.batch_loops")
local Collector = require("sinter.execution.operator.collector")
local Operator = require("sinter.execution.operator")
local execution_context = require("sinter.execution.codegen.execution_context")
local operands = require("sinter.execution.codegen.operands")

local loop_fission = {}

--- Creates an operator that buffers records as Lua values, and runs a new loop over them.
---@param operator_context sinter.OperatorContext
---@param downstream sinter.Operator
---@param is_sole_operator? boolean Another boundary directly follows `downstream`.
---@param reader? sinter.ClosureCall The only closure that receives the records.
---@return sinter.Operator
function loop_fission.create_boundary(operator_context, downstream, is_sole_operator, reader)
  local operator = Operator.new(operator_context, downstream)
  operator.is_stateless = true
  local collector = Collector.new(operator, "lua", function(layout, count)
    layout.state.loops = layout.state.loops
      or BatchLoops.new(function(code)
        code.sole_operator = is_sole_operator and downstream or nil
        downstream:write(code, layout:operands(code))
      end)
    downstream:enter()
    layout.state.loops:run(layout.batch, count, layout.locate)
    downstream:end_batch()
  end)

  local function write_buffered(code, record)
    collector:write(
      code,
      reader
          and not execution_context.tracks_error_context
          and reader:project_arguments(code, record)
        or record
    )
  end

  local function write_unbuffered(code, record)
    collector:write_flush(code)
    downstream:write(code, record)
  end

  function operator.generate(code, record)
    local mutable_test = operator.receives_mutable_aliases
      and operands.write_mutable_test(code, operands.find_mutable_parts(operands.list(record)))
    if operator.is_unbuffered then
      write_unbuffered(code, record)
    elseif not mutable_test then
      write_buffered(code, record)
    else
      local is_mutable = code:let("%s", mutable_test)
      code:write_if("not " .. is_mutable, function()
        write_buffered(code, operands.copy(record))
      end)
      code:write_if(is_mutable, function()
        write_unbuffered(code, record)
      end)
    end
  end

  function operator.flush()
    collector:flush()
    downstream:end_batch()
  end
  operator.ends_loop, operator.is_loop_boundary = true, true
  return operator
end

return loop_fission
