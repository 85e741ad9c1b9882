--- The current position of a task's loops. Generated code always stores the running operator's id,
--- which costs one store. When `tracks_error_context` is set, it also stores the current record and
--- its location in the input.
local ffi = require("ffi")

---@class sinter.ExecutionContext
---@field operators table<integer, sinter.Operator> The open operators, by id.
---@field plans table[] The decoded plans of the running partition.
---@field running any The running operator's id, in C memory, which a trace reads with no guard.
---@field last_id integer Ids restart in each partition, so that the generated source is identical.
---@field partition_serial integer Incremented for each partition.
---@field tracks_error_context boolean
---@field has_hot_loop boolean A loop has run enough iterations to be compiled.
---@field record? fun(): ... Returns the values of the current record.
---@field limit_signal? table The value that `limit` raised on reaching its count.
---@field row integer The row index in the innermost batch loop.
---@field locate? sinter.Locator Maps `row` to an input location.
---@field [integer] any The materialised values of the current record.
local execution_context = {
  operators = {},
  plans = {},
  running = ffi.new("int32_t[1]"),
  tracks_error_context = false,
  last_id = 0,
  partition_serial = 0,
  row = 0,
  has_hot_loop = false,
}

--- Returns a row's location in the input, such as "a.csv, line 12", or nil if it is unknown.
---@alias sinter.Locator fun(row: integer): string?

--- Releases all references to the finished partition.
function execution_context.reset()
  execution_context.operators, execution_context.last_id = {}, 0
  execution_context.running[0], execution_context.limit_signal = 0, nil
  execution_context.record, execution_context.locate, execution_context.plans = nil, nil, {}
  execution_context.partition_serial = execution_context.partition_serial + 1
  for slot in pairs(execution_context) do
    if type(slot) == "number" then
      execution_context[slot] = nil
    end
  end
end

return execution_context
