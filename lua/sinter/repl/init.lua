--- The REPL.
local RDD = require("sinter.rdd")
local commands = require("sinter.repl.commands")
local display = require("sinter.repl.display")
local error_format = require("sinter.diagnostics.error_format")
local input = require("sinter.repl.input")
local scope = require("sinter.repl.scope")
local units = require("sinter.util.units")
local version = require("sinter.util.version")

local C = require("sinter.util.core").C

local repl = {}

local PROMPT, CONTINUATION_PROMPT = "sinter> ", "   ...> "

---@param text string
---@return any ...
local function evaluate(text)
  local chunk, error_message = scope.parse((text:gsub("^%s*:", "_:")))
  return scope.compile(chunk or error(error_message, 0))()
end

---@type sinter.ReplSession
local session = { timer = false, ended = false, evaluate = evaluate }

---@param text string
---@return string? name, string? rest
local function parse_command(text)
  return text:match("^%s*%.(%a+)%s*(.-)%s*$")
end

---@param text string
---@return boolean
local function is_unfinished(text)
  return not parse_command(text)
    and (select(3, scope.parse((text:gsub("^%s*:", "_:")))) or input.has_pending_method_call())
end

--- Reads an entry, which may span several lines. Returns false on Ctrl-C and nil at end of input.
---@return string|false|nil
local function read_entry()
  local text = input.read_line(PROMPT)
  while text and is_unfinished(text) do
    local line = input.read_line(CONTINUATION_PROMPT)
    if not line then
      return line == nil and text
    end
    text = text .. "\n" .. line
  end
  return text
end

---@param value any
local function track_rdd(value)
  if getmetatable(value) == RDD then
    session.rdd = value
  end
end

---@param text string
---@param ... any The results of evaluating `text`.
local function handle_results(text, ...)
  if select("#", ...) > 0 then
    _G._ = ...
    track_rdd(...)
    display.print_values(...)
    return
  end
  local assigned = text:gsub("^%s*local%s", ""):match("^%s*([%a_][%w_]*)%s*=")
  track_rdd(assigned and scope.get_variable(assigned))
end

---@param text string
local function run_entry(text)
  local name, rest = parse_command(text)
  if name then
    commands.run(session, name, rest --[[@as string]])
    return
  end
  local started = C.clock_get_seconds()
  handle_results(text, evaluate(text))
  if session.timer then
    print("Time: " .. units.format_seconds(C.clock_get_seconds() - started))
  end
end

local function read_and_run_entry()
  local text = read_entry()
  session.ended = text == nil
  if text and text:find("%S") then
    input.add_history(text)
    local succeeded, error_message = xpcall(run_entry, error_format.format_with_traceback, text)
    scope.advance_lines(text)
    if not succeeded and error_message then
      error_format.print_error(error_message)
    end
  end
end

function repl.main()
  input.open()
  if input.is_terminal then
    print(("Sinter %s. `sc` is ready. Type .help for help."):format(version))
  end
  while not session.ended do
    -- Ctrl-C can raise its error anywhere in the driver, including between entries.
    local succeeded, error_message = pcall(read_and_run_entry)
    if not succeeded and tostring(error_message) ~= "interrupted" then
      error(error_message, 0)
    end
  end
end

return repl
