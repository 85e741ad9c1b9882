--- Parses the command line. Options end at the script, as in `lua`.
local options = {}

options.HELP = [=[
usage: sinter [options] [job.lua [args]]
       sinter bench [options] file.lua

Runs a job, or with no script the REPL. `sc` and `sinter` are globals.

  --workers N         worker processes per machine (default: the usable CPUs)
  --partitions N      default partition count of a source
  --memory SIZE       memory limit for all workers of a machine, such as 512M or 8G
                      (default: half of the available memory)
  --tmp DIR           directory for shuffle and spill files (default: $TMPDIR)
  --report FILE.html  write a report of the run
  --ui                serve the report's pages live on loopback
  --cluster slurm     start the workers on the nodes of this Slurm allocation
  -e CODE             run CODE
  -l MODULE           require MODULE
  -i                  enter the REPL next_index the script
  -v, --version       print the version
  -h, --help          print this help
  --                  end the options
  -                   run stdin as the script
]=]

local UNITS = { [""] = 1, K = 2 ^ 10, M = 2 ^ 20, G = 2 ^ 30, T = 2 ^ 40 }
local MIN_MEMORY_BYTES, MAX_MEMORY_BYTES = 16 * UNITS.M, 1024 * UNITS.T

---@param format string
---@param ... any
local function raise_usage_error(format, ...)
  error(format:format(...), 0)
end

---@param maximum integer
---@return fun(text: string, name: string): integer
local function create_count_parser(maximum)
  return function(text, name)
    local count = tonumber(text:match("^%d+$")) or 0
    if count < 1 or count > maximum then
      raise_usage_error("%s needs an integer from 1 to %d, not %q", name, maximum, text)
    end
    return count
  end
end

---@param text string
---@param name string
---@return integer
local function parse_size(text, name)
  local digits, unit = text:upper():match("^([%d.]+)([KMGT]?)I?B?$")
  local bytes = tonumber(digits) and math.floor(tonumber(digits) * UNITS[unit]) or 0
  if bytes < MIN_MEMORY_BYTES or bytes > MAX_MEMORY_BYTES then
    raise_usage_error("%s needs a size from 16M to 1024T, such as 512M or 8G, not %q", name, text)
  end
  return bytes
end

---@param text string
---@param name string
---@return string
local function parse_path(text, name)
  if text == "" then
    raise_usage_error("%s needs a path", name)
  end
  return text
end

---@param text string
---@param name string
---@return string
local function parse_cluster(text, name)
  if text ~= "slurm" then
    raise_usage_error("%s can only be slurm, not %q", name, text)
  end
  return text
end

--- The value parser of each option that maps to a setting.
local SETTING_PARSERS = {
  ["--workers"] = create_count_parser(1024),
  ["--partitions"] = create_count_parser(2 ^ 24),
  ["--memory"] = parse_size,
  ["--tmp"] = parse_path,
  ["--report"] = parse_path,
  ["--cluster"] = parse_cluster,
}

local FLAGS = {
  ["-i"] = "interactive",
  ["-v"] = "version",
  ["--version"] = "version",
  ["-h"] = "help",
  ["--help"] = "help",
}

---@class sinter.Command
---@field settings sinter.Settings
---@field preludes { option: "-e"|"-l", text: string }[]
---@field script integer? The script's index in `argv`.
---@field bench string[]? The arguments of `sinter bench`, excluding settings.
---@field interactive boolean?
---@field version boolean?
---@field help boolean?

--- Returns the value of the option at `index`, and the index of the next argument.
---@param argv string[]
---@param index integer
---@param inline_value string? The value in the option's own argument, as in `--workers=2` or
--- `-lname`.
---@return string, integer
local function read_option_value(argv, index, inline_value)
  if inline_value then
    return inline_value, index + 1
  elseif not argv[index + 1] then
    raise_usage_error("%s needs a value", argv[index])
  end
  return argv[index + 1], index + 2
end

--- If `argv[index]` is a setting, stores it in `settings` and returns the next index.
---@param settings table
---@param argv string[]
---@param index integer
---@return integer?
local function parse_setting(settings, argv, index)
  local name = argv[index]:match("^[^=]*")
  if argv[index] == "--ui" then
    settings.ui = true
    return index + 1
  elseif SETTING_PARSERS[name] then
    local text, next_index = read_option_value(argv, index, argv[index]:match("=(.*)"))
    settings[name:sub(3)] = SETTING_PARSERS[name](text, name)
    return next_index
  end
end

---@param command sinter.Command
---@param argv string[]
---@param index integer
---@return integer next_index
local function parse_option(command, argv, index)
  local argument = argv[index]
  if FLAGS[argument] then
    command[FLAGS[argument]] = true
    return index + 1
  elseif not argument:find("^%-[el]") then
    raise_usage_error("unknown option %q", argument)
  end
  local text, next_index = read_option_value(argv, index, argument:match("^..(.+)"))
  table.insert(command.preludes, { option = argument:sub(1, 2), text = text })
  return next_index
end

--- Parses `argv`. Raises an error message on invalid usage.
---@param argv string[]
---@return sinter.Command
function options.parse(argv)
  local command, index = { settings = {}, preludes = {} }, 1
  while argv[index] and not command.script do
    local argument = argv[index]
    local index_after_setting = parse_setting(command.settings, argv, index)
    if index_after_setting then
      index = index_after_setting
    elseif command.bench then
      table.insert(command.bench, argument)
      index = index + 1
    elseif argument == "bench" then
      command.bench, index = {}, index + 1
    elseif argument == "--" then
      command.script = argv[index + 1] and index + 1
      break
    elseif argument:find("^%-.") then
      index = parse_option(command, argv, index)
    else
      command.script = index
    end
  end
  return command
end

return options
