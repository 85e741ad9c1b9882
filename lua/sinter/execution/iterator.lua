--- Adapts a push-based operator chain to an iterator. The chain runs in a coroutine, which yields
--- whenever it has collected a chunk.
local Collector = require("sinter.execution.operator.collector")
local Operator = require("sinter.execution.operator")
local buffering = require("sinter.execution.operator.buffering")
local core = require("sinter.util.core")
local execution_context = require("sinter.execution.codegen.execution_context")
local operands = require("sinter.execution.codegen.operands")
local snapshot = require("sinter.value.snapshot")
local task_errors = require("sinter.execution.task.errors")

local iterator = {}

local is_yieldable = rawget(coroutine, "isyieldable")

--- Buffered records: for each value, a 0-based array of `count` items.
---@class sinter.Chunk
---@field [integer] any[]
---@field count integer
---@field locate? sinter.Locator

---@param chunk sinter.Chunk
---@param row integer
---@param first integer
---@return any ...
local function unpack_row(chunk, row, first)
  if first == #chunk then
    return chunk[first][row]
  end
  return chunk[first][row], unpack_row(chunk, row, first + 1)
end

--- Replaces the tables in the last record of `chunk` with snapshots, since `reader` may retain
--- them. Earlier records have none, because a record with an aliased table ends its chunk.
---@param reader sinter.Operator
---@param chunk sinter.Chunk
---@return table<table, table> copies Maps each original table to its snapshot.
local function snapshot_last_record(reader, chunk)
  local copies, row = {}, chunk.count - 1
  for _, values in ipairs(chunk) do
    values[row] = buffering.take_snapshot(reader, values[row], copies)
  end
  return copies
end

---@param chunk sinter.Chunk
---@return sinter.Chunk
local function copy_chunk(chunk)
  local copy = { count = chunk.count }
  for index, values in ipairs(chunk) do
    copy[index] = table.move(values, 0, chunk.count - 1, 0, {})
  end
  return copy
end

--- Emits code that delivers `record` as a chunk of one, which is much cheaper than a flush.
---@param code sinter.FunctionBuilder
---@param record sinter.Operand[]
---@param deliver fun(chunk: sinter.Chunk)
local function write_single_record(code, record, deliver)
  local chunk = { count = 1 }
  for index, operand in ipairs(record) do
    chunk[index] = {}
    code:line("%s[%d][0] = %s", code:bind(chunk), index, operands.load(code, operand))
  end
  code:line("%s(%s)", code:bind(deliver), code:bind(chunk))
end

--- By reader, the snapshots of its latest record. The reader's mutations of them are written back
--- to the originals before any of its inputs resumes.
---@type table<sinter.Operator, table<table, table>>
local latest_copies = setmetatable({}, { __mode = "k" })

--- Runs `produce` as a coroutine, and returns a function that gives its chunks, then nil. An error
--- in `produce` is raised once the records before it have been read.
---@param reader sinter.Operator
---@param produce fun(sink: sinter.Operator)
---@param is_for_user? boolean
---@return fun(): sinter.Chunk?
local function create_chunk_source(reader, produce, is_for_user)
  local chunks, chunk_count, read_count, thread, deferred_error = {}, 0, 0, nil, nil
  local sink = reader:add_resource(Operator.new(reader.context, reader), Operator.close)

  --- Queues `chunk`, whose arrays the caller reuses, and yields to the reader. It cannot yield
  --- under a C function or in a user's coroutine, so there it queues a copy and continues.
  local function deliver(chunk)
    local can_yield = coroutine.running() == thread and is_yieldable()
    chunk = can_yield and chunk or copy_chunk(chunk)
    if sink.receives_reused_tables and (is_for_user or not can_yield) then
      local copies = snapshot_last_record(reader, chunk)
      latest_copies[reader] = can_yield and next(copies) and copies or nil
    end
    chunk_count = chunk_count + 1
    chunks[chunk_count] = chunk
    if can_yield then
      coroutine.yield()
    end
  end

  local collector = Collector.new(sink, "lua", function(layout, count)
    local chunk = { count = count, locate = layout.locate }
    for index, binding in ipairs(layout) do
      chunk[index] = binding.array
    end
    deliver(chunk)
  end)

  function sink.generate(code, record)
    if sink.is_unbuffered and not execution_context.tracks_error_context then
      collector:write_flush(code)
      write_single_record(code, record, deliver)
    else
      collector:write(code, record)
    end
  end
  sink.ends_loop, sink.is_loop_boundary = true, true

  local is_finished = false
  thread = coroutine.create(function()
    deferred_error = task_errors.run_until_error(function()
      produce(sink)
      sink.flush()
    end, sink)
    is_finished = true
  end)

  local function resume()
    if latest_copies[reader] then
      snapshot.write_back(latest_copies[reader])
      latest_copies[reader] = nil
    end
    chunk_count, read_count = 0, 0
    local running = execution_context.running[0]
    assert(coroutine.resume(thread))
    if chunk_count == 0 and not is_finished then
      deferred_error = task_errors.describe("attempt to yield from outside a coroutine", thread)
      is_finished = true
    end
    execution_context.running[0], execution_context.record = running, nil
  end

  return function()
    if read_count == chunk_count and not is_finished then
      resume()
    end
    if read_count < chunk_count then
      read_count = read_count + 1
      return chunks[read_count]
    elseif deferred_error then
      core.first_engine_error = deferred_error -- the task fails even if the reader catches this
      error(deferred_error, 0)
    end
  end
end

--- Wraps `next_record` to save each record as the error context.
---@param next_record fun(): ...
---@param cursor { chunk: sinter.Chunk, row: integer }
---@return fun(): ...
local function add_error_tracking(next_record, cursor)
  local function get_record()
    return unpack_row(cursor.chunk, cursor.row - 1, 1)
  end
  local function locate()
    return execution_context.record == get_record
        and cursor.chunk.locate
        and cursor.chunk.locate(cursor.row - 1)
      or nil
  end
  local function track_record(...)
    execution_context.record, execution_context.locate =
      type((...)) ~= "nil" and get_record or nil, locate
    return ...
  end
  return function()
    return track_record(next_record())
  end
end

--- Returns an iterator over the records that `produce` pushes to its `sink` argument.
---@param owner sinter.Operator
---@param produce fun(sink: sinter.Operator)
---@param is_for_user? boolean A user's closure calls the iterator directly.
---@return fun(): ...
function iterator.create(owner, produce, is_for_user)
  local next_chunk = create_chunk_source(owner, produce, is_for_user)
  local cursor = { row = 0, count = 0, width = 0 }

  local function advance_chunk()
    local chunk = next_chunk()
    if chunk then
      cursor.chunk, cursor.row, cursor.count, cursor.width = chunk, 0, chunk.count, #chunk
      cursor.first, cursor.second = chunk[1], chunk[2]
    end
    return chunk ~= nil
  end

  local function next_record()
    if cursor.row == cursor.count and not advance_chunk() then
      return nil
    end
    local row = cursor.row
    cursor.row = row + 1
    if cursor.width == 1 then
      return cursor.first[row]
    elseif cursor.width == 2 then
      return cursor.first[row], cursor.second[row]
    end
    return unpack_row(cursor.chunk, row, 1)
  end
  return is_for_user
      and execution_context.tracks_error_context
      and add_error_tracking(next_record, cursor)
    or next_record
end

return iterator
