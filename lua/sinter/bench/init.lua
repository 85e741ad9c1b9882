--- `sinter bench`: times the variants that a script declares. See docs/benchmarking.md.
local argparse = require("argparse")
local baseline = require("sinter.bench.baseline")
local export = require("sinter.bench.export")
local report = require("sinter.bench.report")
local rounds = require("sinter.bench.rounds")
local script = require("sinter.bench.script")

local bench = {}

local EXIT_SUCCESS, EXIT_FAILURE, EXIT_USAGE = 0, 1, 2

---@class sinter.bench.Options
---@field script string
---@field arguments string[]
---@field runs integer?
---@field seconds number
---@field json string?
---@field csv string?
---@field markdown string?
---@field baseline string?
---@field tolerance number
---@field strict boolean?

---@param minimum number
---@param is_integer boolean
---@return fun(text: string): number?, string?
local function create_number_parser(minimum, is_integer)
  return function(text)
    local number = tonumber(text)
    if
      number
      and number >= minimum
      and number < math.huge
      and not (is_integer and number % 1 ~= 0)
    then
      return number
    end
    return nil,
      ("expected %s >= %d, got %q"):format(is_integer and "an integer" or "a number", minimum, text)
  end
end

---@return any
local function create_parser()
  local parser = argparse("sinter bench", "Times the variants that a script declares.")
  local parse_count, parse_amount = create_number_parser(1, true), create_number_parser(0, false)
  parser:argument("script", "A Lua file that returns a benchmark, or a list of them.")
  parser:argument("arguments", "The script's `arg`."):args("*")
  parser:option(
    "--runs",
    "Timed runs of each variant. By default, what --seconds allows.",
    nil,
    parse_count
  )
  parser:option("--seconds", "Time to spend on each point of the grid.", "5", parse_amount)
  parser:option("--json", "Write the results as JSON."):argname("FILE")
  parser:option("--csv", "Write the results as CSV."):argname("FILE")
  parser:option("--markdown", "Write the results as a Markdown table."):argname("FILE")
  parser:option("--baseline", "Fail if slower than this earlier --json."):argname("FILE")
  parser
    :option("--tolerance", "The slowdown that counts as a regression.", "10", parse_amount)
    :argname("PERCENT")
  parser:flag("--strict", "Fail if results differ.")
  return parser
end

---@param options sinter.bench.Options
---@return integer status
local function run_suite(options)
  local baseline_seconds = options.baseline and baseline.read_file(options.baseline)
  local load_script = script.create_loader(options.script, options.arguments)
  local suite = load_script()
  local cases, results_match = {}, true
  for index, benchmark in ipairs(suite) do
    local function reload_benchmark()
      return load_script()[index]
    end
    for _, parameters in ipairs(script.list_grid_points(benchmark.grid)) do
      local case = rounds.measure_case(reload_benchmark, parameters, options)
      report.print_case(case)
      results_match = results_match and not case.differs
      table.insert(cases, case)
    end
  end
  if suite.summary then
    suite.summary(cases)
  end
  export.write_files(cases, options)
  local passes_baseline = not baseline_seconds
    or baseline.check_regressions(baseline_seconds, cases, options.tolerance)
  return passes_baseline and (results_match or not options.strict) and EXIT_SUCCESS or EXIT_FAILURE
end

---@param arguments string[]
---@return integer status
function bench.main(arguments)
  local parsed, options = create_parser():pparse(arguments)
  if not parsed then
    report.print_error(options .. "; see sinter bench --help")
    return EXIT_USAGE
  end
  local file, error_message = io.open(options.script)
  if not file then
    report.print_error("cannot open " .. error_message)
    return EXIT_USAGE
  end
  file:close()
  return run_suite(options)
end

return bench
