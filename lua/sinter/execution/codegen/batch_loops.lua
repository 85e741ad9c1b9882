--- The generated loops that run one segment of a pipeline over batches.
---
--- A loop is specialised for a batch's width and for the type of each column that its code uses,
--- derived columns included. A later batch reuses the loop if its types match, and otherwise gets a
--- new loop.
local FunctionBuilder = require("sinter.execution.codegen.function_builder")
local execution_context = require("sinter.execution.codegen.execution_context")
local operands = require("sinter.execution.codegen.operands")

local C = require("sinter.util.core").C

local UNAVAILABLE = -1
local MAX_SPECIALIZED_LOOPS = 4
local SMALL_BATCH_ROWS = 64
local HOT_LOOP_ITERATIONS = 200

--- A column that a loop uses.
---@class sinter.Input
---@field fetch fun(batch: any, count: integer): any Returns the column for a batch, or nil.
---@field type integer The `column_type` that the loop is specialised for, or UNAVAILABLE.
---@field column any The column of the current batch.
---@field name? string The local that points to the column's cells, if the code reads them.
---@field operation_columns? sinter.OperationColumns Set on the first result of a string operation.
---@field source? sinter.Input The column that this one is derived from.
---@field key? any The key of this column in `source.derived`.
---@field derived table<any, sinter.Input>

---@class sinter.BatchLoop
---@field code sinter.FunctionBuilder
---@field batch any The batch that the loop is being generated for.
---@field width integer
---@field may_specialize boolean Fewer than MAX_SPECIALIZED_LOOPS exist, so the loop may be
--- specialised on table shapes.
---@field is_small boolean The batch has too few rows to justify specialising on table shapes.
---@field inputs sinter.Input[]
---@field run fun(count: integer, context: any)
---@field fast_path? fun(count: integer) Replaces the generated loop when no per-row code is needed.
local BatchLoop = {}
BatchLoop.__index = BatchLoop

---@param column any
---@return integer
local function get_column_type(column)
  return column ~= nil and tonumber(column.type) or UNAVAILABLE
end

---@param fetch fun(batch: any, count: integer): any
---@return sinter.Input
function BatchLoop:add_input(fetch)
  local column = fetch(self.batch, self.batch.count)
  local input = { fetch = fetch, column = column, type = get_column_type(column), derived = {} }
  self.inputs[#self.inputs + 1] = input
  return input
end

--- Returns an operand for the batch's column at the 0-based `index`.
---@param index integer
---@return sinter.Operand
function BatchLoop:column(index)
  return operands.from_input(self:add_input(function(batch)
    return batch.columns + index
  end))
end

--- Adds a column that `compute` derives from `source` for each batch. Returns nil if `compute`
--- returns nil for the current batch.
---@param source sinter.Input
---@param compute fun(column: any, count: integer): any
---@param key? any Derivations with equal `source` and `key` are shared.
---@return sinter.Input?
function BatchLoop:derive(source, compute, key)
  key = key or compute
  local input = source.derived[key]
    or self:add_input(function(_, count)
      return compute(source.column, count)
    end)
  source.derived[key], input.source, input.key = input, source, key
  return input.type ~= UNAVAILABLE and input or nil
end

--- Restricts the loop to batches for which `condition()` is true.
---@param condition fun(): boolean
function BatchLoop:assume(condition)
  local proof = { type = C.COLUMN_NUMBERS }
  self:add_input(function()
    return condition() and proof or nil
  end)
end

--- Calls `plan`, which must not emit code. If it returns nil, removes the inputs that it added.
---@generic T
---@param plan fun(): T?
---@return T?
function BatchLoop:try_plan(plan)
  local count = #self.inputs
  local result = plan()
  while not result and #self.inputs > count do
    local input = table.remove(self.inputs)
    if input.source then
      input.source.derived[input.key] = nil
    end
  end
  return result
end

--- Returns an expression for the current row's cell of `input`: a number or a `slice`.
---@param input sinter.Input
---@return string
function BatchLoop:cell(input)
  return self:cells(input) .. "[i]"
end

--- Returns an expression for the cell array of `input`.
---@param input sinter.Input
---@return string
function BatchLoop:cells(input)
  input.name = input.name or self.code:name()
  return input.name
end

--- Points the inputs at the columns of `batch`. Returns false if their types differ from the
--- loop's.
---@param batch any
---@return boolean
function BatchLoop:matches_batch(batch)
  if batch.width ~= self.width then
    return false
  end
  local count = batch.count
  for _, input in ipairs(self.inputs) do
    input.column = input.fetch(batch, count)
    if get_column_type(input.column) ~= input.type then
      return false
    end
  end
  return true
end

---@param header string
function BatchLoop:load(header)
  local code, head = self.code, { "(count, context)" }
  local inputs = code:bind(self.inputs)
  for index, input in ipairs(self.inputs) do
    if input.name then
      local cells = input.type == C.COLUMN_NUMBERS and "numbers" or "slices"
      head[#head + 1] = ("local %s = %s[%d].column.%s"):format(input.name, inputs, index, cells)
    end
  end
  head[#head + 1] = header
  if execution_context.tracks_error_context then
    head[#head + 1] = code:bind(execution_context) .. ".row = i"
  end
  self.run = self.fast_path
    or code:load(table.concat(head, "\n"), "end " .. FunctionBuilder.END_TRACE)
end

---@class sinter.BatchLoops
---@field private write_body fun(code: sinter.FunctionBuilder)
---@field private header? string
---@field private generated_loops sinter.BatchLoop[] The loops of the current partition, most
--- recently used first.
---@field private partition_serial? integer The `execution_context.partition_serial` of
--- `generated_loops`.
---@field private cached_loop? sinter.BatchLoop The latest loop generated for a small first batch of
--- a partition.
local BatchLoops = {}
BatchLoops.__index = BatchLoops

--- `header` opens a loop over `count` and `context` that sets `i` to a row index. The default
--- header visits every row in order.
---@param write_body fun(code: sinter.FunctionBuilder)
---@param header? string
---@return sinter.BatchLoops
function BatchLoops.new(write_body, header)
  return setmetatable({ write_body = write_body, header = header }, BatchLoops)
end

---@private
---@param batch any
---@return sinter.BatchLoop
function BatchLoops:generate_loop(batch)
  local code = FunctionBuilder.new()
  local loop = setmetatable({
    code = code,
    batch = batch,
    width = batch.width,
    inputs = {},
    may_specialize = #self.generated_loops < MAX_SPECIALIZED_LOOPS,
    is_small = batch.count < SMALL_BATCH_ROWS,
  }, BatchLoop)
  code.loop, code.once_per_row = loop, self.header == nil
  self.write_body(code)
  loop:load(self.header or "for i = 0, count - 1 do")
  return loop
end

--- Reuses an earlier partition's loop only where an identical loop would be generated, so that a
--- partition's output batches never depend on what the worker ran before.
---@private
---@param batch any
---@return sinter.BatchLoop
function BatchLoops:get_first_loop(batch)
  local cached = self.cached_loop
  self.partition_serial, self.generated_loops = execution_context.partition_serial, {}
  local loop = cached and batch.count < SMALL_BATCH_ROWS and cached:matches_batch(batch) and cached
    or self:generate_loop(batch)
  self.generated_loops[1], self.cached_loop = loop, loop.is_small and loop or cached
  return loop
end

---@private
---@param batch any
---@return sinter.BatchLoop
function BatchLoops:get_loop(batch)
  if self.partition_serial ~= execution_context.partition_serial then
    return self:get_first_loop(batch)
  end
  local generated_loops = self.generated_loops
  for i, loop in ipairs(generated_loops) do
    if loop:matches_batch(batch) then
      generated_loops[1], generated_loops[i] = loop, generated_loops[1]
      return loop
    end
  end
  table.insert(generated_loops, 1, self:generate_loop(batch))
  return generated_loops[1]
end

--- Runs `count` iterations of the loop that matches `batch`.
---@param batch any
---@param count integer
---@param locate? sinter.Locator
---@param context? any
function BatchLoops:run(batch, count, locate, context)
  local run = self:get_loop(batch).run
  local outer_locate, outer_row = execution_context.locate, execution_context.row
  execution_context.locate, execution_context.has_hot_loop =
    locate, execution_context.has_hot_loop or count > HOT_LOOP_ITERATIONS
  run(count, context)
  execution_context.locate, execution_context.row, execution_context.record =
    outer_locate, outer_row, nil
end

jit.off(true, true) -- runs at most once per batch, too rarely to benefit from compilation

return BatchLoops
