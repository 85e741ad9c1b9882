--- Describes how a collector buffers the records from one site in the generated code: each value is
--- written to a batch, passed through from the loop's columns, or stored as a Lua value.
local clear_table = require("table.clear")
local core = require("sinter.util.core")
local execution_context = require("sinter.execution.codegen.execution_context")
local ffi = require("ffi")
local operands = require("sinter.execution.codegen.operands")
local records = require("sinter.value.records")
local size_estimator = require("sinter.execution.operator.size_estimator")

local C = core.C

local USES_COLUMN_PASSTHROUGH = C.switch_is_on("column_passthrough")
local USES_SCALAR_REPLACEMENT = C.switch_is_on("scalar_replacement")
local SIZE_SAMPLE_COUNT = 16
local MAX_BUFFERED_BYTES = 2 * 2 ^ 20 -- of buffered Lua values
local LONG_STRING = MAX_BUFFERED_BYTES / C.BATCH_ROWS

--- How one value of a record is buffered. It is a batch column unless `array` is set.
---@class sinter.ColumnBinding
---@field column integer
---@field operand sinter.Operand
---@field is_written? boolean The loop writes the value for each record.
---@field parts? sinter.ColumnBinding[] The value is a table with these fields, under `keys`.
---@field keys? (string|integer)[]
---@field changed? string[] If set, the last of `parts` is a table, and the others are assigned to
--- these keys of it.
---@field compose? fun(builder: any) Packs the table, if it must be in the batch.
---@field input? sinter.Input The loop's column that the value is passed through from.
---@field constant? sinter.Operand The constant number that the value equals.
---@field array? any[] The Lua values, by row.
---@field mutable_parts? sinter.Operand[] The parts of the value that a closure may still reference.

---@class sinter.BufferLayout
---@field [integer] sinter.ColumnBinding
---@field all sinter.ColumnBinding[] All bindings, with each table's parts before the table.
---@field by_column table<integer, sinter.ColumnBinding>
---@field column_count integer
---@field cursor any Has `count` and `limit`: a C builder, or a Lua table, which is faster in the
--- interpreter.
---@field batch any The buffered records, valid while they are consumed.
---@field locate? sinter.Locator
---@field consecutive boolean The buffered rows are consecutive in the loop's batch.
---@field source_rows integer[] Each row's index in the loop's batch, if the attempt tracks error
--- context.
---@field outer_locate? sinter.Locator The locator of the loop's batch.
---@field size_sample_count? integer If values can be large: how many more records have their size
--- checked individually.
---@field max_buffered_rows? number If values can be large: how many records of the latest size fit
--- MAX_BUFFERED_BYTES.
---@field state table Private to the consumer.
local BufferLayout = {}
BufferLayout.__index = BufferLayout

---@param code sinter.FunctionBuilder
---@param bindings sinter.ColumnBinding[]
---@return sinter.Operand[]
function BufferLayout:create_operands(code, bindings)
  local values = {}
  for i, binding in ipairs(bindings) do
    if binding.array then
      values[i] = { code = code:let("%s[i]", self:array(code, binding)) }
    elseif binding.changed then
      local parts = self:create_operands(code, binding.parts)
      values[i] = table.remove(parts)
      operands.assign(values[i], binding.changed, parts)
    elseif binding.parts and not binding.compose then
      values[i] = operands.table(binding.keys, self:create_operands(code, binding.parts))
    else
      values[i] = binding.constant or code.loop:column(binding.column)
    end
  end
  return values
end

--- Returns an expression for `binding.array`.
---@param code sinter.FunctionBuilder
---@param binding sinter.ColumnBinding
---@return string
function BufferLayout:array(code, binding)
  return ("%s[%d].array"):format(code:bind(self.by_column), binding.column)
end

---@param binding sinter.ColumnBinding
---@return fun(builder: any)
local function create_composer(binding)
  local count, columns, keys = #binding.parts, {}, ""
  for i, part in ipairs(binding.parts) do
    columns[i], keys = part.column, keys .. require("sinter.value.packing").pack(binding.keys[i])
  end
  local parts = ffi.new("uint32_t[?]", count, columns)
  return function(builder)
    core.check(C.batch_builder_compose_column(builder, binding.column, parts, count, keys, #keys))
  end
end

---@private
function BufferLayout:start_size_sampling()
  self.size_sample_count, self.max_buffered_rows = SIZE_SAMPLE_COUNT, math.huge
end

--- Chooses the binding for `operand`, and loads the operand if necessary.
---@private
---@param code sinter.FunctionBuilder
---@param operand sinter.Operand
---@param column integer
---@param in_array boolean Store a Lua value in an array, and not in the batch.
---@param uses_columns boolean
---@return sinter.ColumnBinding
function BufferLayout:bind_value(code, operand, column, in_array, uses_columns)
  local binding, items = { column = column, operand = operand }, operand.items or {}
  if operand.base and in_array then
    items = operands.concat(operand.changes, { operand.base })
  end
  local is_unpacked, first_part = operand.code and not operand.type, self.column_count
  if
    uses_columns
    and USES_SCALAR_REPLACEMENT
    and items[1]
    and first_part + #items <= C.BATCH_COLUMNS
  then
    C.switch_record_use("scalar_replacement")
    binding.keys, binding.parts, self.column_count = operand.keys, {}, first_part + #items
    for i, item in ipairs(items) do
      binding.parts[i] = self:bind_value(code, item, first_part + i - 1, in_array, true)
    end
    binding.compose = not in_array and create_composer(binding) or nil
    binding.changed = operand.base and operand.keys
  elseif
    uses_columns
    and USES_COLUMN_PASSTHROUGH
    and operand.input
    and not (in_array and is_unpacked)
  then
    C.switch_record_use("column_passthrough")
    operands.parse(code, operand)
    binding.input = operand.input
  elseif
    uses_columns
    and USES_COLUMN_PASSTHROUGH
    and operand.constant
    and operand.type == "number"
  then
    binding.constant = operand
  else
    local has_bounded_size = operand.input or operand.constant or operand.type == "number"
    if in_array and not has_bounded_size then
      self:start_size_sampling()
    end
    local parts = in_array and operands.find_mutable_parts(operand) or {}
    binding.mutable_parts = parts[1] and parts
    binding.array, binding.is_written = in_array and {} or nil, true
    operands.load(code, operand)
  end
  self.all[#self.all + 1], self.by_column[column] = binding, binding
  return binding
end

--- Returns operands for the buffered values, for a loop over the layout's batch.
---@param code sinter.FunctionBuilder
---@return sinter.Operand[]
function BufferLayout:operands(code)
  local record = self:create_operands(code, self)
  record[1].present = true
  return record
end

--- Releases a partition's values, and resets the size estimate.
function BufferLayout:reset()
  for _, binding in ipairs(self.all) do
    if binding.array then
      clear_table(binding.array)
    end
  end
  if self.size_sample_count then
    self:start_size_sampling()
  end
  self.outer_locate = nil
end

--- Chooses a binding for each value of `record`, and loads those that need it.
---@param code sinter.FunctionBuilder
---@param record sinter.Operand[]
---@param placement sinter.Placement
---@param owner sinter.Operator
---@return sinter.BufferLayout
function BufferLayout.new(code, record, placement, owner)
  local self = { all = {}, by_column = {}, column_count = #record, source_rows = {}, state = {} }
  setmetatable(self, BufferLayout)
  local uses_columns = placement ~= "lua"
  for i, operand in ipairs(record) do
    local in_array = not uses_columns or placement == "key" and i > 1
    self[i] = self:bind_value(code, operand, i - 1, in_array, uses_columns)
  end
  self.consecutive = code.once_per_row
  if uses_columns then
    records.check_width(#record)
    self.cursor =
      owner:add_resource(C.batch_builder_create(self.column_count), C.batch_builder_destroy)
    self.batch = self.cursor.output
    self.batch.width = #record
  else
    self.cursor, self.batch = { count = 0, limit = 0 }, { width = 0, count = 0 }
  end
  return self
end

--- Whether any binding has `field` set.
---@param field string
---@return boolean
function BufferLayout:has_any(field)
  for _, binding in ipairs(self.all) do
    if binding[field] then
      return true
    end
  end
  return false
end

--- Emits the code that stores a record at index `row`.
---@param code sinter.FunctionBuilder
---@param cursor string
---@param row string
function BufferLayout:write_values(code, cursor, row)
  for _, binding in ipairs(self.all) do
    local value = binding.is_written and operands.load(code, binding.operand)
    if binding.array then
      code:line("%s[%s] = %s", self:array(code, binding), row, value)
    elseif value then
      local column = ("%s.columns[%d]"):format(cursor, binding.column)
      code:line("%s(%s, %s, %s)", code:bind(records.write_value), cursor, column, value)
    end
  end
  if self:has_any("input") then
    code:line("%s.selection[%s] = i", cursor, row)
  end
  if execution_context.tracks_error_context then
    code:line("%s[%s] = %s.row", code:bind(self.source_rows), row, code:bind(execution_context))
  end
end

--- Completes the batch of the buffered records.
function BufferLayout:finish_batch()
  local builder = self.cursor
  for _, binding in ipairs(self.all) do
    if binding.input then
      C.batch_builder_select_column(builder, binding.column, binding.input.column, self.consecutive)
    elseif binding.constant then
      C.batch_builder_fill_column(builder, binding.column, binding.constant.value)
    elseif binding.compose then
      binding.compose(builder)
    elseif binding.is_written and not binding.array then
      C.batch_builder_finish_column(builder, binding.column)
    end
  end
  builder.output.count = builder.count
end

--- Updates `max_buffered_rows` from the size of the last buffered record. A `cursor.limit` of 0
--- forces a flush for each record, so after the initial samples such a record is not measured: it
--- may reference a large shared table.
function BufferLayout:update_max_buffered_rows()
  if self.max_buffered_rows and (self.cursor.limit > 0 or self.size_sample_count > 0) then
    local bytes, row = 1, self.cursor.count - 1
    for _, binding in ipairs(self.all) do
      bytes = bytes + (binding.array and size_estimator.estimate_size(binding.array[row]) or 0)
    end
    self.max_buffered_rows = math.ceil(MAX_BUFFERED_BYTES / bytes)
  end
end

--- Decrements `size_sample_count`. Returns true if the last buffered row holds a table or a long
--- string.
---@return boolean
function BufferLayout:sample_record_size()
  self.size_sample_count = self.size_sample_count - 1
  for _, binding in ipairs(self.all) do
    local value = binding.array and binding.array[self.cursor.count - 1] -- nil after a flush
    if type(value) == "table" or type(value) == "string" and #value > LONG_STRING then
      return true
    end
  end
  return false
end

jit.off(true, true) -- runs at most once per batch, too rarely to benefit from compilation

return BufferLayout
