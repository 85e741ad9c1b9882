--- Transfers one value as a stream of records, so that a large table is never packed in one piece.
---
--- The first record says what follows:
---
---     "list", count    a record for each item
---     "map", count     a record for each key and its value, in key order
---     "whole", value   nothing
local decoding = require("sinter.value.decoding")
local encoding = require("sinter.value.encoding")
local new_table = require("table.new")
local records = require("sinter.value.records")
local tables = require("sinter.value.tables")

local read_cell = decoding.read_cell

local streaming = {}

local LARGE_COUNT = 2 ^ 21

---@param value any
---@param kernel any
function streaming.write(value, kernel)
  local writer = records.create_writer(kernel)
  local is_plain = type(value) == "table" and getmetatable(value) == nil
  local length = is_plain and tables.get_list_length(value)
  local keys = is_plain and not length and encoding.get_sorted_keys(value)
  if length then
    writer.add("list", length)
    for i = 1, length do
      writer.add(value[i])
    end
  elseif keys then
    writer.add("map", #keys)
    for _, key in ipairs(keys) do
      writer.add(key, value[key])
    end
  else
    writer.add("whole", value)
  end
  writer.finish()
end

---@param kind "list"|"map"
---@param count integer
---@return table
local function allocate(kind, count)
  -- Frees any earlier large value first, so that its memory can be reused.
  if count >= LARGE_COUNT then
    collectgarbage()
  end
  return kind == "list" and new_table(count, 0) or new_table(0, count)
end

--- Decodes the value from the batches that `for_each_batch` passes to its callback.
---@param for_each_batch fun(receive: fun(batch: any))
---@return any
function streaming.read(for_each_batch)
  local kind, value
  local length = 0
  for_each_batch(function(batch)
    local first_column, second_column, start = batch.columns[0], batch.columns[1], 0
    if not kind then
      kind, value, start = read_cell(first_column, 0), read_cell(second_column, 0), 1
      if kind ~= "whole" then
        value = allocate(kind, value)
      end
    end
    for row = start, batch.count - 1 do
      if kind == "list" then
        length = length + 1
        value[length] = read_cell(first_column, row)
      else
        value[read_cell(first_column, row)] = read_cell(second_column, row)
      end
    end
  end)
  return value
end

return streaming
