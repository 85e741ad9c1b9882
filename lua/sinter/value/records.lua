--- Converts records between Lua values and batches, outside the generated loops.
local core = require("sinter.util.core")
local decoding = require("sinter.value.decoding")
local encoding = require("sinter.value.encoding")
local ffi = require("ffi")

local C, read_cell, select, type = core.C, decoding.read_cell, select, type

local records = {}

--- Smaller batches do not repay a dedicated compiled loop.
local MIN_COMPILED_BATCH_ROWS = 256

--- Writes a value at a builder's current row: see runtime/vector/batch_builder.h.
---@param builder any
---@param column any One of its columns.
---@param value any
function records.write_value(builder, column, value)
  if type(value) == "number" then
    column.numbers[builder.count] = value
  elseif type(value) == "string" and #value <= C.PACKED_MAX_SIZE then
    C.batch_builder_write_string(builder, column, value, #value)
  else
    encoding.append_value(column.bytes, value)
    C.batch_builder_end_value(builder, column)
  end
end

--- Raises an input error if `width` exceeds the number of columns in a batch.
---@param width integer
function records.check_width(width)
  if width > C.BATCH_COLUMNS then
    core.raise_input_error(
      "a record of %d values is over the limit of %d; put them in a table",
      width,
      C.BATCH_COLUMNS
    )
  end
end

---@class sinter.RecordWriter
---@field add fun(...: any) Adds one record.
---@field finish fun() Flushes the buffered records. It does not finish the kernel.

--- Turns records into batches for a kernel.
---@param kernel any
---@param input? integer The kernel's input, such as a bucket. 0 by default.
---@return sinter.RecordWriter
function records.create_writer(kernel, input)
  local write_value, width = records.write_value, -1
  ---@type any
  local builder

  local function flush()
    if builder and builder.count > 0 then
      for i = 0, width - 1 do
        C.batch_builder_finish_column(builder, i)
      end
      builder.output.count = builder.count
      core.check(C.kernel_add(kernel, input or 0, builder.output))
      C.batch_builder_clear(builder)
    end
  end

  local function release()
    flush()
    if builder then
      C.batch_builder_destroy(ffi.gc(builder, nil))
    end
    builder, width = nil, -1
  end

  local function add(...)
    local count = select("#", ...)
    if count ~= width then
      records.check_width(count)
      release()
      builder, width = ffi.gc(C.batch_builder_create(count), C.batch_builder_destroy), count
    end
    if builder.count >= builder.limit then
      flush()
      builder.limit = C.BATCH_ROWS
    end
    local first, second = ...
    write_value(builder, builder.columns[0], first)
    if count > 1 then
      write_value(builder, builder.columns[1], second)
      for i = 3, count do
        write_value(builder, builder.columns[i - 1], (select(i, ...)))
      end
    end
    builder.count = builder.count + 1
  end

  return { add = add, finish = release }
end

--- Returns the first `count` items of `list`. Unlike `unpack`, it compiles for short lists.
---@param list any[]
---@param count integer
---@return any ...
function records.unpack_values(list, count)
  if count == 1 then
    return list[1]
  elseif count == 2 then
    return list[1], list[2]
  elseif count == 3 then
    return list[1], list[2], list[3]
  elseif count == 4 then
    return list[1], list[2], list[3], list[4]
  end
  return unpack(list, 1, count)
end

---@param batch any
---@param row integer
---@return integer
local function get_record_width(batch, row)
  return batch.ragged and C.packed_get_record_width(batch, row) or batch.width
end

---@param batch any
---@param row integer
---@param width integer
---@return any[]
local function read_record(batch, row, width)
  local columns = batch.columns
  if width == 2 then
    return { read_cell(columns[0], row), (read_cell(columns[1], row)) }
  end
  local list = require("table.new")(width, 0)
  for i = 1, width do
    list[i] = read_cell(columns[i - 1], row)
  end
  return list
end

---@param column any
---@param count integer
---@return any[]
local function unpack_column(column, count)
  local values = require("table.new")(count, 0)
  for row = 1, count do
    values[row] = read_cell(column, row - 1)
  end
  return values
end

--- Calls `f` for each row. It has no upvalues, so that it can be copied with `string.dump`.
---@param f fun(...: any)
---@param count integer
---@param first_values any[]
---@param second_values any[]|false
local function call_with_each(f, count, first_values, second_values)
  for row = 1, count do
    if second_values then
      f(first_values[row], second_values[row])
    else
      f(first_values[row])
    end
  end
end

--- Copies of `call_with_each`, by the prototype of `f`. With one shared copy, a function that
--- failed to compile would keep all later functions out of its traces.
local loops_by_prototype = setmetatable({}, {
  __index = function(copies, prototype)
    copies[prototype] = assert(loadstring(string.dump(call_with_each)))
    return copies[prototype]
  end,
})

--- Calls `f` with the values of each record of a batch. Narrow records are unpacked first, since
--- an `f` that does not compile would leave the unpacking to the interpreter too.
---@param batch any
---@param f fun(...: any)
function records.for_each(batch, f)
  local count, width = batch.count, batch.width
  if batch.ragged or width > 2 then
    for row = 0, count - 1 do
      width = get_record_width(batch, row)
      f(records.unpack_values(read_record(batch, row, width), width))
    end
    return
  end
  local first_values = unpack_column(batch.columns[0], count)
  local second_values = width == 2 and unpack_column(batch.columns[1], count)
  local loop = count < MIN_COMPILED_BATCH_ROWS and call_with_each
    or loops_by_prototype[require("jit.util").funcinfo(f).proto]
  loop(f, count, first_values, second_values)
end

--- Appends a batch's records to a list: one value as itself, and several as a list.
---@param batch any
---@param list any[]
function records.append_to_list(batch, list)
  local length = #list
  for row = 0, batch.count - 1 do
    local width = get_record_width(batch, row)
    if width == 1 then
      list[length + row + 1] = read_cell(batch.columns[0], row)
    else
      list[length + row + 1] = read_record(batch, row, width)
    end
  end
end

return records
