--- The `sinter` command. Inline `require` calls keep optional features out of start-up:
---
---   require("sinter.repl").main()         --> nothing
---   require("sinter.bench").main(args)    --> an exit status
---   require("sinter.ui").start(settings)  --> a function to call at the end
local error_format = require("sinter.diagnostics.error_format")
local interrupt = require("sinter.util.interrupt")
local options = require("sinter.cli.options")
local rdd_class = require("sinter.rdd.class")
local search_path = require("sinter.util.search_path")
local settings = require("sinter.driver.settings")
local switches = require("sinter.cli.switches")

local C = require("sinter.util.core").C

local cli = {}

local EXIT_SUCCESS, EXIT_FAILURE, EXIT_USAGE = 0, 1, 2

---@param chunk function?
---@param error_message string?
---@return function
local function check_loaded(chunk, error_message)
  return chunk or error(error_message, 0)
end

--- Defines `arg`, `sinter` and `sc`. As in `lua`, `arg[0]` is the script, and the program and its
--- options have negative indices.
---@param argv string[]
---@param script_index integer
local function set_globals(argv, script_index)
  local arguments = {}
  for index = 0, #argv do
    arguments[index - script_index] = argv[index]
  end
  require("sinter.serializer.random_streams").install()
  _G.arg = arguments
  _G.sinter = require("sinter")
  _G.sc = _G.sinter.context()
  rdd_class.register_methods("RDD", function()
    require("sinter.diagnostics.rdd_methods")
    require("sinter.diagnostics.advice.rdd_methods")
  end)
end

---@param command sinter.Command
local function run_preludes(command)
  for _, prelude in ipairs(command.preludes) do
    if prelude.option == "-l" then
      require(prelude.text)
    else
      check_loaded(loadstring(prelude.text, "=(command line)"))()
    end
  end
end

---@param path string
---@param ... string
---@return integer status
local function run_script(path, ...)
  local chunk, error_message = loadfile(path ~= "-" and path or nil)
  if
    error_message and (error_message:find("^cannot open ") or error_message:find("^cannot read "))
  then
    error_format.print_error(error_message)
    return EXIT_USAGE
  end
  check_loaded(chunk, error_message)(...)
  return EXIT_SUCCESS
end

local function run_repl()
  C.interrupt_set_interactive(true)
  require("sinter.diagnostics.advice.monitor").checks_every_job = true
  require("sinter.repl").main()
  interrupt.was_raised = false
end

--- Returns true if `command` has no script, `-e`, `-v` or `-i`, which selects the REPL or a script
--- on stdin.
---@param command sinter.Command
---@return boolean
local function has_no_action(command)
  for _, prelude in ipairs(command.preludes) do
    if prelude.option == "-e" then
      return false
    end
  end
  return not (command.script or command.version or command.interactive)
end

---@param command sinter.Command
---@param argv string[]
---@return integer status
local function run_command(command, argv)
  if command.script then
    search_path.prepend_script_directory(argv[command.script])
  end
  set_globals(argv, command.script or 0)
  run_preludes(command)
  if command.bench then
    return require("sinter.bench").main(command.bench)
  end
  local status, uses_default_action = EXIT_SUCCESS, has_no_action(command)
  if command.script then
    status = run_script(unpack(argv, command.script))
  elseif uses_default_action and not C.terminal_is_attached(0) then
    return run_script("-")
  end
  if status == EXIT_SUCCESS and (uses_default_action or command.interactive) then
    run_repl()
  end
  return status
end

--- Calls `f`, prints any error, and returns an exit status.
---@param f fun(...): integer?
---@param ... any
---@return integer
local function call_protected(f, ...)
  local succeeded, result = xpcall(f, error_format.format_with_traceback, ...)
  if succeeded then
    return result or EXIT_SUCCESS
  elseif result then
    error_format.print_error(result --[[@as string]])
  end
  return EXIT_FAILURE
end

---@param command sinter.Command
---@param argv string[]
---@return integer status
local function run_with_ui(command, argv)
  local finish = require("sinter.ui").start(settings)
  local status = call_protected(run_command, command, argv)
  return math.max(status, call_protected(finish))
end

--- Registers the listeners that write progress and advice to stderr.
local function add_job_listeners()
  local driver = require("sinter.driver")
  if C.terminal_get_width(2) > 0 and os.getenv("TERM") ~= "dumb" then
    driver.add_tick_listener(require("sinter.cli.progress"))
  end
  driver.add_tick_listener(require("sinter.diagnostics.advice.monitor").handle_tick)
end

--- Raises an error if stdout cannot be flushed, so that lost output fails the command.
local function flush_output()
  local flushed, error_message = io.stdout:flush()
  if not flushed then
    error("cannot write to stdout: " .. error_message, 0)
  end
end

---@param argv string[]
---@return integer status
function cli.main(argv)
  local parsed, command = pcall(options.parse, argv)
  if not parsed then
    error_format.print_error(("%s; see sinter --help"):format(command))
    return EXIT_USAGE
  elseif command.help then
    io.stdout:write(options.HELP)
    return EXIT_SUCCESS
  elseif command.version then
    print(("Sinter %s (%s)"):format(require("sinter.util.version"), jit.version))
  end
  local usage_error = switches.validate(os.getenv("SINTER_DISABLE"))
    or command.settings.cluster and require("sinter.cluster.slurm").get_allocation_error()
  if usage_error then
    error_format.print_error(usage_error)
    return EXIT_USAGE
  end
  for name, value in pairs(command.settings) do
    settings[name] = value
  end
  if not command.bench then
    add_job_listeners()
  end
  C.interrupt_install()
  local status =
    call_protected((settings.ui or settings.report) and run_with_ui or run_command, command, argv)
  if status == EXIT_SUCCESS then
    status = call_protected(flush_output)
  end
  return interrupt.was_raised and C.INTERRUPT_EXIT_STATUS or status
end

return cli
