--- Streams a partition through a child process, a line per record.
local buffer = require("string.buffer")
local core = require("sinter.util.core")
local ffi = require("ffi")
local format = require("sinter.value.format")
local packing = require("sinter.value.packing")

local C = core.C

local pipe = {}

local INPUT_CHUNK_SIZE = 64 * 1024

--- Returns a null-terminated C array that borrows `strings`.
---@param strings string[]
---@return any
local function to_c_strings(strings)
  ---@type any
  local array = ffi.new("const char *[?]", #strings + 1)
  for i, text in ipairs(strings) do
    array[i - 1] = text
  end
  return array
end

--- Separate from `format_value`, which the JIT could not compile if it created a closure.
---@param value any
---@return string
local function format_json(value)
  return core.build_string(function(text)
    core.check(C.json_append_packed(text, packing.pack_to_scratch(value).data, C.JSON_LOSSY))
  end)
end

--- Formats `value` as `saveAsTextFile` does.
---@param value any
---@return string
local function format_value(value)
  if type(value) == "string" or type(value) == "nil" then
    return value or ""
  elseif type(value) == "number" then
    return format.number(value)
  end
  return format_json(value)
end

--- Appends a record as a line.
---@param input string.buffer
---@param first any
---@param ... any
local function put_line(input, first, ...)
  if select("#", ...) == 0 then
    input:put(format_value(first), "\n")
  else
    put_line(input:put(format_value(first), "\t"), ...)
  end
end

--- Returns false at the end of the records.
---@param input string.buffer
---@param ... any
---@return boolean
local function put_record(input, ...)
  if type((...)) == "nil" then
    return false
  end
  put_line(input, ...)
  return true
end

--- Returns an iterator that writes `records` to `child`, and yields chunks of the child's output.
---@param child any
---@param records fun(): ...
---@return fun(): string?
local function iterate_chunks(child, records)
  ---@type any
  local progress = ffi.new("pipe_command_progress")
  local input, has_more = buffer.new(), true
  return function()
    while not progress.has_exited do
      while has_more and #input < INPUT_CHUNK_SIZE do
        has_more = put_record(input, records())
      end
      local data, size = input:ref()
      core.check(C.pipe_command_exchange(child, data, size, progress))
      input:skip(tonumber(progress.consumed_size) --[[@as integer]])
      if progress.output.size > 0 then
        return ffi.string(progress.output.data, progress.output.size)
      end
    end
  end
end

--- Starts the command, and returns an iterator over the lines of its output.
---@param arguments string[]
---@param variables string[] Each is "NAME=value".
---@param records fun(): ...
---@return fun(): string?
function pipe.iterate_lines(arguments, variables, records)
  local child = core.check(C.pipe_command_start(to_c_strings(arguments), to_c_strings(variables)))
  require("sinter.execution.task.context").defer(function()
    C.pipe_command_destroy(child)
  end)
  local next_chunk, partial_line = iterate_chunks(child, records), buffer.new()
  local chunk, start = "", 1

  --- Returns the line that starts in the rest of `chunk` and continues in later chunks, if any.
  local function read_spanning_line()
    partial_line:put(chunk:sub(start))
    for later_chunk in next_chunk do
      local newline_index = later_chunk:find("\n", 1, true)
      if newline_index then
        chunk, start = later_chunk, newline_index + 1
        return partial_line:put(later_chunk:sub(1, newline_index - 1)):get()
      end
      partial_line:put(later_chunk)
    end
    chunk, start = "", 1
    return #partial_line > 0 and partial_line:get() or nil
  end

  return function()
    local newline_index = chunk:find("\n", start, true)
    local line
    if newline_index then
      line, start = chunk:sub(start, newline_index - 1), newline_index + 1
    else
      line = read_spanning_line()
    end
    return line and line:byte(-1) == 13 and line:sub(1, -2) or line
  end
end

return pipe
