--- Formats a task's error for the user, with the source location, operator, record and input line.
local buffering = require("sinter.execution.operator.buffering")
local core = require("sinter.util.core")
local execution_context = require("sinter.execution.codegen.execution_context")
local format = require("sinter.value.format")
local handle = require("sinter.util.handle")
local tables = require("sinter.value.tables")

local task_errors = {}

local MAX_FRAMES = 12
local MAX_STACK_SEARCH_DEPTH = 200

--- Lists the user's frames on the stack of `thread`, innermost first.
---@param thread? thread
---@return { location: string, name: string? }[]
local function list_user_frames(thread)
  local frames = {}
  for level = 0, MAX_STACK_SEARCH_DEPTH do
    local info = thread and debug.getinfo(thread, level, "Sln")
      or not thread and debug.getinfo(level, "Sln")
    if not info or #frames == MAX_FRAMES then
      break
    elseif info.currentline > 0 and not info.source:find("^@sinter/") then
      local is_named = info.name and not info.name:find("^[uv]%d+$")
      frames[#frames + 1] = {
        location = info.short_src .. ":" .. info.currentline,
        name = is_named and info.name or nil,
      }
    end
  end
  return frames
end

--- Splits an error into its text and its leading source location, if that is in the user's code.
---@param error_value any
---@return string text, string? location
local function split_location(error_value)
  if type(error_value) ~= "string" then
    return format.describe(error_value)
  elseif core.get_error_info(error_value) then
    return error_value
  end
  local location, text = error_value:match("^([^\n]-:%d+): (.*)$")
  if not location then
    return error_value
  end
  return text, not location:find("^sinter/") and location or nil
end

--- Returns a hint if `text` is about a nil field that came from an empty CSV cell.
---@param text string
---@param first any The record's first value.
---@return string
local function get_empty_cell_hint(text, first)
  local row_type, field = tables.get_row_type(first), text:match("field '(.-)' %(a nil value%)")
  if row_type and field then
    return (" (its %s cell is empty)"):format(format.escape(field))
  end
  return ""
end

---@param lines string[]
---@param text string
local function add_record(lines, text)
  local first = execution_context.record()
  lines[#lines + 1] = "  record: " .. format.record(execution_context.record())
  local input = execution_context.locate and execution_context.locate(execution_context.row)
  if input then
    lines[#lines + 1] = "  input:  " .. format.escape(input) .. get_empty_cell_hint(text, first)
  end
end

--- Returns the complete error message. Call it before the stack unwinds, or pass the failed
--- `thread`.
---@param error_value any The raised value.
---@param thread? thread
---@return string
function task_errors.describe(error_value, thread)
  local info = core.get_error_info(error_value)
  if info and info.is_described then
    return error_value
  end
  -- A closure that catches an engine error and raises it again changes its message.
  local kind = core.get_error_kind(info and error_value or core.first_engine_error)
  local operator, frames =
    execution_context.operators[execution_context.running[0]], list_user_frames(thread)
  local text, location = split_location(error_value)
  text = handle.append_hint(text)
  -- Hides the name of a generated upvalue.
  text = text:gsub("^(bad argument #%d+ to )'u%d+'", "%1the function")
  local lines = { text }
  if operator then
    location = location or frames[1] and frames[1].location or operator.call_site
    lines[1] = ("%s: %s failed: %s"):format(location, operator.name, text)
  end
  if execution_context.tracks_error_context and execution_context.record then
    -- An error while formatting the record must not hide the original.
    pcall(add_record, lines, text)
  end
  for i = 1, #frames > 1 and #frames or 0 do
    local name = frames[i].name and (": in function '%s'"):format(frames[i].name) or ""
    lines[#lines + 1] = (i == 1 and "  stack:  " or "          ") .. frames[i].location .. name
  end
  return core.new_error(kind, table.concat(lines, "\n"), true)
end

--- A message handler for `xpcall`. The signal that `limit` raises passes through unchanged.
---@param error_value any
---@return any
function task_errors.handle_error(error_value)
  return rawequal(error_value, execution_context.limit_signal)
      and error_value ~= nil
      and error_value
    or task_errors.describe(error_value)
end

--- Calls `run`. If it fails on a record, flushes the earlier records as far as `last`, which may
--- then stop without needing the failed record.
---@param run fun()
---@param last? sinter.Operator Nil if no operator can stop early.
---@return any error_value Nil on success. May also be the signal of a `limit`.
function task_errors.run_until_error(run, last)
  local failed
  local function handle_error(raised)
    local error_value = task_errors.handle_error(raised)
    local is_deferrable = last
      and type(error_value) == "string"
      and core.get_error_kind(error_value) == core.C.ERROR_INPUT
    failed = is_deferrable and execution_context.operators[execution_context.running[0]] or nil
    if failed and rawequal(raised, core.first_engine_error) then
      core.first_engine_error = nil
    end
    return error_value
  end
  local error_value = select(2, xpcall(run, handle_error))
  while failed do
    local first = failed
    failed = nil
    error_value = select(2, xpcall(buffering.flush_records, handle_error, first, last))
      or error_value
  end
  return error_value
end

return task_errors
