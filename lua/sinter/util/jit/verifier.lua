--- Checks each trace once it is compiled, before it first runs. A trace that may be miscompiled is
--- discarded, and traces from the same bytecode position are then compiled without the
--- optimisation at fault; if none is at fault, the function stays in the interpreter. Disabling
--- these optimisations everywhere would double some jobs' time.
local CHECKS = require("sinter.util.jit.trace_checks")
local Trace = require("sinter.util.jit.trace")
local version = require("sinter.util.jit.version")

---@type fun(f: function): { proto: any }
local get_function_info = require("jit.util").funcinfo
local flush_traces, set_options = jit.flush, require("jit.opt").start
local disable_compilation = jit.off

---@type fun(handler: function, event?: string)
local attach_handler = rawget(jit, "attach")

local verifier = {}

local NONE = {}

--- The checks for the bugs that this LuaJIT has.
---@type sinter.TraceCheck[]
local checks = {}

--- The set of optimisations to disable, by prototype and then by bytecode position.
---@type table<any, table<integer, table<string, true>>>
local disabled_by_prototype = setmetatable({}, { __mode = "k" })

--- Where the latest trace started, and the optimisations that are disabled for it.
local start = setmetatable({}, { __mode = "v" })
local disabled = NONE

---@param f function
---@param position integer
local function select_optimizations(f, position)
  for optimization in pairs(disabled) do
    set_options("+" .. optimization)
  end
  start.f = f
  start.prototype, start.position = get_function_info(f).proto, position
  disabled = (disabled_by_prototype[start.prototype] or NONE)[position] or NONE
  for optimization in pairs(disabled) do
    set_options("-" .. optimization)
  end
end

---@param number integer
local function verify_trace(number)
  local trace = Trace.read(number)
  for _, check in ipairs(checks) do
    if not check.optimization then
      if check.matches(trace) then
        disable_compilation(start.f)
        return flush_traces()
      end
    elseif not disabled[check.optimization] and check.matches(trace) then
      local by_position = disabled_by_prototype[start.prototype] or {}
      local optimizations = { [check.optimization] = true }
      for optimization in pairs(disabled) do
        optimizations[optimization] = true
      end
      by_position[start.position] = optimizations
      disabled_by_prototype[start.prototype] = by_position
      return flush_traces() -- LuaJIT cannot discard a single side trace
    end
  end
end

--- The script's own handler of trace events, such as that of `jit.v` or `jit.dump`.
---@type function?
local script_handler

--- Replaces `jit.attach`, which keeps one handler per event and so would displace the verifier.
---@param handler function
---@param event? string Absent to detach `handler`.
local function attach_script_handler(handler, event)
  if event == "trace" and type(handler) == "function" then
    script_handler = handler
  else
    attach_handler(handler, event)
    script_handler = (event or script_handler ~= handler) and script_handler or nil
  end
end

---@param event "start"|"stop"|"abort"|"flush"
---@param number integer
---@param f function
---@param position integer
local function handle_trace_event(event, number, f, position, ...)
  local succeeded, error_value = true, nil
  if script_handler then
    succeeded, error_value = pcall(script_handler, event, number, f, position, ...)
  end
  if event == "start" then
    select_optimizations(f, position)
  elseif event == "stop" then
    verify_trace(number)
  end
  if not succeeded then
    error(error_value, 0)
  end
end

function verifier.install()
  for _, check in ipairs(CHECKS) do
    if not check.fixed_in or version.is_before(check.fixed_in) then
      table.insert(checks, check)
    end
  end
  attach_handler(handle_trace_event, "trace")
  rawset(jit, "attach", attach_script_handler)
end

jit.off(true, true) -- it runs inside the JIT's event handler

return verifier
