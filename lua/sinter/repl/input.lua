--- Reads REPL input: from a terminal with editing, history and completion, or from a pipe.
local completion = require("sinter.repl.completion")
local core = require("sinter.util.core")
local ffi = require("ffi")
local terminal_text = require("sinter.value.terminal_text")

local C = core.C

local input = {}

local MAX_LISTED_COMPLETIONS = 200

input.is_terminal = C.terminal_is_attached(0) and C.terminal_is_attached(1)

---@param names string[]
local function print_columns(names)
  local shown_count, width = math.min(#names, MAX_LISTED_COMPLETIONS), 0
  for i = 1, shown_count do
    names[i] = terminal_text.escape_unprintable(names[i])
    width = math.max(width, terminal_text.get_width(names[i]) + 2)
  end
  local rows = math.ceil(shown_count / math.max(1, math.floor(C.terminal_get_width(1) / width)))
  for row = 1, rows do
    io.stdout:write("\n")
    for i = row, shown_count, rows do
      io.stdout:write(
        names[i],
        (" "):rep(i + rows <= shown_count and width - terminal_text.get_width(names[i]) or 0)
      )
    end
  end
  io.stdout:write(#names > shown_count and ("\nand %d more\n"):format(#names - shown_count) or "\n")
  io.stdout:flush()
end

---@param line string
---@return boolean printed
local function complete_line(line)
  local names, addition = completion.complete(line)
  if addition ~= "" then
    C.line_editor_insert(addition)
  elseif #names > 1 then
    print_columns(names)
    return true
  end
  return false
end

---@return string?
local function get_history_path()
  local home = os.getenv("HOME")
  return os.getenv("SINTER_HISTORY") or home and home .. "/.sinter_history"
end

function input.open()
  if input.is_terminal then
    core.check(C.line_editor_open(get_history_path(), function(text, size)
      local completed, printed = pcall(complete_line, ffi.string(text, size))
      return completed and printed
    end))
  end
end

---@type any
local line = ffi.new("const char *[1]")

--- Returns the next line without its newline, false on Ctrl-C, or nil at end of input.
---@param prompt string
---@return string|false|nil
function input.read_line(prompt)
  io.stdout:flush()
  if not input.is_terminal then
    return io.stdin:read("*l")
  end
  local outcome = C.line_editor_read(prompt, line)
  if outcome == C.LINE_READ then
    return (ffi.string(line[0]):gsub("\n$", ""))
  end
  io.stdout:write("\n")
  if outcome == C.LINE_INTERRUPTED then
    return false
  end
end

--- Returns true if pasted input is pending and continues a method chain.
---@return boolean
function input.has_pending_method_call()
  return input.is_terminal and C.line_editor_peek() == (":"):byte()
end

---@param entry string
function input.add_history(entry)
  if input.is_terminal then
    C.line_editor_add_history(entry)
  end
end

jit.off(true, true) -- C calls back into Lua here, which is not allowed from a trace

return input
