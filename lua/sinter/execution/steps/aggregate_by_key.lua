--- `reduceByKey` and `foldByKey`: one accumulator for each key.
local Aggregation = require("sinter.execution.aggregation")
local buffering = require("sinter.execution.operator.buffering")

local aggregate_by_key = {}

---@param operator sinter.Operator
---@param step table
function aggregate_by_key.install(operator, step)
  Aggregation.install(operator, step)
  buffering.register_closures(operator, { step.f, step.create })
end

return aggregate_by_key
