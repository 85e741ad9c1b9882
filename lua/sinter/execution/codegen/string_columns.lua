--- Runs string operations on the columns of a loop's batch.
local C = require("sinter.util.core").C

local string_columns = {}

--- The output columns of a string operation.
---@class sinter.OperationColumns
---@field [integer] sinter.Input A column for each result.
---@field results any The `text_results` that stores the columns.

--- Applies `operation` to `source` for each batch. Returns nil if it cannot handle the current
--- batch.
---@param code sinter.FunctionBuilder
---@param operator sinter.Operator Owns the output memory.
---@param source sinter.Input A string column.
---@param operation sinter.Operation
---@return sinter.OperationColumns?
function string_columns.apply_operation(code, operator, source, operation)
  local results
  local first = code.loop:derive(source, function(column, count)
    results = results or operator:add_resource(C.text_results_create(), C.text_results_destroy)
    return operation.run(results, column, count) ~= false and results.columns + 0 or nil
  end, operation.key)
  if first and results then
    first.operation_columns = { first, results = results }
    for i = 2, #operation.types do
      first.operation_columns[i] = code.loop:derive(first, function()
        return results.columns + (i - 1)
      end)
    end
  end
  return first and first.operation_columns
end

--- Whether a search found a match in every row of this batch.
---@param code sinter.FunctionBuilder
---@param operation_columns sinter.OperationColumns
---@return boolean
function string_columns.all_found(code, operation_columns)
  return code.loop:derive(operation_columns[1], function(column)
    return operation_columns.results.all_found and column or nil
  end, "all found") ~= nil
end

return string_columns
