--- Ends a loop's body: buffers its records, and passes them to a consumer one batch at a time.
---
--- Each site in the generated code that outputs records has its own `BufferLayout`, since the
--- operands differ. Only one layout is open at a time, which preserves the order of records.
local BufferLayout = require("sinter.execution.operator.buffer_layout")
local buffering = require("sinter.execution.operator.buffering")
local execution_context = require("sinter.execution.codegen.execution_context")
local operands = require("sinter.execution.codegen.operands")

local C = require("sinter.util.core").C

local MAX_LUA_BUFFER_ROWS = 256

--- Where a collector stores values: all in `columns`, all in `lua`, or the `key` in a column and
--- each other value in its current representation.
---@alias sinter.Placement "columns"|"key"|"lua"

---@class sinter.Collector
---@field private operator sinter.Operator
---@field private placement sinter.Placement
---@field private consume fun(layout: sinter.BufferLayout, count: integer)
---@field private open? sinter.BufferLayout
---@field package used table<sinter.BufferLayout, true> The layouts that this partition has opened.
local Collector = {}
Collector.__index = Collector

---@param operator sinter.Operator
---@param placement sinter.Placement
---@param consume fun(layout: sinter.BufferLayout, count: integer)
---@return sinter.Collector
function Collector.new(operator, placement, consume)
  local self = setmetatable(
    { operator = operator, placement = placement, consume = consume, used = {} },
    Collector
  )
  operator:add_reset_callback(function()
    for layout in pairs(self.used) do
      layout:reset()
      self.used[layout] = nil
    end
  end)
  function operator.flush()
    self:flush()
  end
  return self
end

--- Passes the buffered records to the consumer.
function Collector:flush()
  local layout = self.open
  if not layout then
    return
  end
  local cursor, locate, running =
    layout.cursor, execution_context.locate, execution_context.running[0]
  local count = cursor.count
  layout:update_max_buffered_rows()
  self.open, cursor.limit = nil, 0
  layout.locate = execution_context.tracks_error_context
      and function(row)
        local outer = layout.outer_locate
        return outer and outer(layout.source_rows[row])
      end
    or nil
  self.operator:enter()
  if self.placement == "lua" then
    self.consume(layout, count)
    cursor.count = 0
  else
    layout:finish_batch()
    self.consume(layout, count)
    C.batch_builder_clear(cursor)
  end
  execution_context.locate, execution_context.running[0] = locate, running
end

---@private
---@param layout sinter.BufferLayout
function Collector:open_layout(layout)
  self:flush()
  self.open, self.used[layout] = layout, true
  local max_rows = self.placement == "lua" and MAX_LUA_BUFFER_ROWS or C.BATCH_ROWS
  max_rows = self.operator.is_unbuffered and 0 or max_rows
  layout.cursor.limit = math.min(max_rows, layout.max_buffered_rows or max_rows)
  layout.outer_locate = execution_context.locate
end

--- Emits the handling of a record with a table that a closure may still mutate. An aggregation
--- takes a snapshot. The record is flushed immediately unless the snapshot is independent of the
--- original.
---@private
---@param code sinter.FunctionBuilder
---@param layout sinter.BufferLayout
---@param row string
function Collector:write_alias_check(code, layout, row)
  local cursor = code:bind(layout.cursor)
  for _, binding in ipairs(layout.all) do
    local test = operands.write_mutable_test(code, binding.mutable_parts or {})
    if test then
      code:line("if (%s) and %s.receives_mutable_aliases then", test, code:bind(self.operator))
      if self.placement == "key" then
        local cell = ("%s[%s]"):format(layout:array(code, binding), row)
        local take = code:bind(buffering.take_snapshot)
        code:line("local copy, is_independent = %s(%s, %s)", take, code:bind(self.operator), cell)
        code:line("%s = copy if not is_independent then %s.limit = 0 end", cell, cursor)
      else
        code:line("%s.limit = 0", cursor)
      end
      code:line("end")
    end
  end
end

--- Emits a flush, so that a record which bypasses the buffer stays in order.
---@param code sinter.FunctionBuilder
function Collector:write_flush(code)
  code:write_conditional_call(code:bind(self) .. ".open", function()
    self:flush()
  end)
end

--- Emits the code that buffers `record`.
---@param code sinter.FunctionBuilder
---@param record sinter.Operand[]
function Collector:write(code, record)
  local layout = BufferLayout.new(code, record, self.placement, self.operator)
  local stays_in_c = not layout:has_any("is_written")
  if
    stays_in_c
    and code.once_per_row
    and code:is_empty()
    and not execution_context.tracks_error_context
  then
    function code.loop.fast_path(count)
      self:open_layout(layout)
      layout.cursor.count, layout.cursor.selection[0] = count, 0
    end
    return
  end

  local cursor = code:bind(layout.cursor)
  code:write_conditional_call(("%s.count >= %s.limit"):format(cursor, cursor), function()
    self:open_layout(layout)
  end)
  operands.track_record(code, self.operator, record)
  local row = code:let("%s.count", cursor)
  layout:write_values(code, cursor, row)
  code:line("%s.count = %s + 1", cursor, row)
  self:write_alias_check(code, layout, row)
  if layout:has_any("mutable_parts") or buffering.may_become_unbuffered(self.operator) then
    code:write_conditional_call(cursor .. ".limit == 0", self.operator.flush)
  end
  if layout.size_sample_count then
    code:write_conditional_call(code:bind(layout) .. ".size_sample_count > 0", function()
      if layout:sample_record_size() then
        self:flush()
      end
    end)
  end
end

jit.off(true, true) -- runs at most once per batch, too rarely to benefit from compilation

return Collector
