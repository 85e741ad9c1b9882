--- Formats and prints errors for the user, omitting the engine's stack frames.
local core = require("sinter.util.core")
local handle = require("sinter.util.handle")

local error_format = {}

local MAX_FRAMES = 12

---@param error_value any
---@return string
local function format_error_value(error_value)
  local class = getmetatable(error_value)
  if type(error_value) == "table" and not (type(class) == "table" and class.__tostring) then
    return "error raised with " .. require("sinter.value.format").describe(error_value)
  end
  return tostring(error_value)
end

---@param frame table From `debug.getinfo`.
---@return string
local function describe_frame(frame)
  local function_label = frame.what == "main" and "the main chunk"
    or frame.name and ("function '%s'"):format(frame.name)
    or ("the function from line %d"):format(frame.linedefined)
  return ("  at %s:%d, in %s"):format(frame.short_src, frame.currentline, function_label)
end

---@return table[]
local function get_user_frames()
  local frames = {}
  for level = 2, math.huge do
    local frame = debug.getinfo(level, "Sln")
    if not frame or #frames == MAX_FRAMES then
      break
    elseif frame.currentline > 0 and not frame.source:find("^@sinter/") then
      frames[#frames + 1] = frame
    end
  end
  return frames
end

--- An `xpcall` message handler. Appends the user's stack frames to the message, unless there is
--- only one frame and the message already has its location.
---@param error_value any
---@return string? text Nil for `error()`, which fails silently, as in `lua`.
function error_format.format_with_traceback(error_value)
  if error_value == nil then
    return nil
  end
  local interrupted = core.get_error_kind(error_value) == core.C.ERROR_CANCELLED
  local lines = { handle.append_hint(format_error_value(error_value)) }
  local frames = interrupted and {} or get_user_frames()
  local single_location = #frames == 1
    and ("%s:%d:"):format(frames[1].short_src, frames[1].currentline)
  if not (single_location and lines[1]:find(single_location, 1, true)) then
    for _, frame in ipairs(frames) do
      lines[#lines + 1] = describe_frame(frame)
    end
  end
  return table.concat(lines, "\n")
end

--- Flushes stdout, then writes `text` to stderr.
---@param text string
function error_format.print_error(text)
  io.stdout:flush()
  io.stderr:write("sinter: ", text, "\n")
end

return error_format
