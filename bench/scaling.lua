--- The script behind `make bench-scaling`: times every operator and format at 1,000, 1 million and
--- 10 million records, and fails if ten times the records took over 15 times as long.
--- Its arguments name the ones to run; the default is all. SCALE multiplies the sizes.
local report = require("sinter.bench.report")
local shell = require("shell")

local MAX_GROWTH = 15
local SCALE = tonumber(os.getenv("SCALE") or "") or 1
local SIZES = { 1e3, math.ceil(1e6 * SCALE), 10 * math.ceil(1e6 * SCALE) }

local cases_by_name = {}
for name, run in pairs(require("scaling.operators")) do
  cases_by_name[name] = { run = run }
end
for name, case in pairs(require("scaling.formats")) do
  cases_by_name[name] = case
end

local function create_benchmark(name)
  local case = cases_by_name[name] or error(("there is no operator or format '%s'"):format(name), 0)
  local function setup(parameters)
    local n = parameters.records
    local key_count, numbers = math.ceil(n / 4), sc:range(1, n)
    local input =
      { n = n, numbers = numbers, directory = shell.run("mktemp -d -t sinter-bench.XXXXXX") }
    input.pairs = numbers:map(function(i)
      return i * 1000003 % key_count, i
    end)
    if case.prepare then
      case.prepare(input)
    end
    return input
  end
  local function run(input)
    local result = case.run(input)
    if getmetatable(result) == getmetatable(input.numbers) then
      result:count()
    end
  end
  return {
    name = name,
    grid = { records = SIZES },
    setup = setup,
    variants = { { name = name, run = run } },
    answer = function(_, input)
      shell.run("rm -r %s", input.directory)
    end,
  }
end

local function print_summary(cases)
  local rows, too_slow =
    { { "records", tostring(SIZES[1]), tostring(SIZES[2]), tostring(SIZES[3]), "last step" } }, {}
  for first = 1, #cases, #SIZES do
    local row, name = {}, cases[first].benchmark
    for i = 1, #SIZES do
      row[i] = report.format_duration(cases[first + i - 1].timings[1].seconds)
    end
    local growth = cases[first + 2].timings[1].seconds / cases[first + 1].timings[1].seconds
    table.insert(rows, { name, row[1], row[2], row[3], report.format_ratio(growth) })
    too_slow[#too_slow + 1] = growth > MAX_GROWTH and name or nil
  end
  report.print_table(rows)
  if #too_slow > 0 then
    error(("over %dx in the last step: %s"):format(MAX_GROWTH, table.concat(too_slow, ", ")), 0)
  end
end

local names = { unpack(arg) }
if #names == 0 then
  for name in pairs(cases_by_name) do
    table.insert(names, name)
  end
  table.sort(names)
end

local suite = { summary = print_summary }
for i, name in ipairs(names) do
  suite[i] = create_benchmark(name)
end
return suite
