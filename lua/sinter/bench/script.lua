--- Loads a benchmark script and validates its declarations.
local describe = require("sinter.value.format").describe
local search_path = require("sinter.util.search_path")

local script = {}

---@class sinter.bench.Variant
---@field name string
---@field run? fun(input: any, parameters: table): any The timed function. Returns the result.
---@field command? string[]|fun(input: any, parameters: table): string[] Prints the result.
---@field selfTimed? boolean If true, the command does its own warm-up and prints `seconds: N` for
--- each run.

---@class sinter.bench.Benchmark
---@field name string
---@field variants sinter.bench.Variant[]
---@field grid? table<string, any[]>
---@field setup? fun(parameters: table): any Returns the variants' input.
---@field answer? fun(result: any, input: any): any Maps a result to the value that is compared.

---@class sinter.bench.Suite
---@field [integer] sinter.bench.Benchmark
---@field summary? fun(cases: sinter.bench.Case[])

local BENCHMARK_FIELDS =
  { name = "string", variants = "table", grid = "table", setup = "function", answer = "function" }
local VARIANT_FIELDS =
  { name = "string", run = "function", command = "table or function", selfTimed = "boolean" }

---@param map table<string, any>
---@return string[]
local function get_sorted_keys(map)
  local names = {}
  for name in pairs(map) do
    table.insert(names, name)
  end
  table.sort(names)
  return names
end

---@param condition any
---@param location string
---@param format string
---@param ... any
local function check_condition(condition, location, format, ...)
  if not condition then
    error(location .. ": " .. format:format(...), 0)
  end
end

---@param declared any
---@param types table<string, string>
---@param location string
local function check_fields(declared, types, location)
  local field_names = table.concat(get_sorted_keys(types), ", ")
  check_condition(
    type(declared) == "table",
    location,
    "expected a table, with fields from: %s",
    field_names
  )
  for field, value in pairs(declared) do
    local expected_type = types[field]
    check_condition(
      expected_type,
      location,
      "unknown field %s; the fields are: %s",
      describe(field),
      field_names
    )
    check_condition(
      expected_type:find(type(value)),
      location,
      "%s must be a %s",
      field,
      expected_type
    )
  end
end

--- Checks that each item of `list` has a unique name.
---@param list table[]
---@param location string
local function check_names(list, location)
  local seen = {}
  for index, item in ipairs(list) do
    check_condition(item.name, location, "item %d needs a name", index)
    check_condition(not seen[item.name], location, "duplicate name %s", describe(item.name))
    seen[item.name] = true
  end
end

---@param benchmark any
---@param location string
local function check_benchmark(benchmark, location)
  check_fields(benchmark, BENCHMARK_FIELDS, location)
  check_condition(
    benchmark.variants and benchmark.variants[1],
    location,
    "`variants` must be a non-empty list"
  )
  for index, variant in ipairs(benchmark.variants) do
    local variant_location = ("%s, variant %d"):format(location, index)
    check_fields(variant, VARIANT_FIELDS, variant_location)
    check_condition(
      not variant.run ~= not variant.command,
      variant_location,
      "a variant needs either `run` or `command`"
    )
    check_condition(
      variant.command or not variant.selfTimed,
      variant_location,
      "only a command can be selfTimed"
    )
  end
  check_names(benchmark.variants, location .. ", variants")
  for name, values in pairs(benchmark.grid or {}) do
    local is_list = type(name) == "string" and type(values) == "table" and #values > 0
    check_condition(
      is_list,
      location,
      "the grid must map names to lists, as in { rows = { 10, 1000 } }"
    )
  end
end

---@param declared any
---@param path string
---@return sinter.bench.Suite
local function validate_suite(declared, path)
  check_condition(
    type(declared) == "table",
    path,
    "the script must return a benchmark, or a list of them"
  )
  local suite = declared[1] and declared or { declared }
  for index, benchmark in ipairs(suite) do
    check_benchmark(benchmark, suite[2] and ("%s, benchmark %d"):format(path, index) or path)
  end
  suite[1].name = suite[1].name or not suite[2] and path:match("([^/]*)$"):gsub("%.lua$", "")
  check_names(suite, path .. ", benchmarks")
  return suite
end

--- Returns a function that reruns the script, which creates new RDDs on each call.
---@param path string
---@param arguments string[]
---@return fun(): sinter.bench.Suite
function script.create_loader(path, arguments)
  local chunk, error_message = loadfile(path)
  if not chunk then
    error(error_message, 0)
  end
  search_path.prepend_script_directory(path)
  local program = arg[0]
  return function()
    _G.arg = { [-1] = program, [0] = path, unpack(arguments) }
    return validate_suite(chunk(unpack(arguments)), path)
  end
end

--- Returns the Cartesian product of `grid`. The name that sorts last varies fastest.
---@param grid table<string, any[]>?
---@return table[]
function script.list_grid_points(grid)
  grid = grid or {}
  local points = { {} }
  for _, name in ipairs(get_sorted_keys(grid)) do
    local extended = {}
    for _, point in ipairs(points) do
      for _, value in ipairs(grid[name]) do
        local copy = { [name] = value }
        for other, chosen in pairs(point) do
          copy[other] = chosen
        end
        table.insert(extended, copy)
      end
    end
    points = extended
  end
  return points
end

--- Formats a grid point, such as `keys=10 rows=1000`.
---@param parameters table
---@return string
function script.format_parameters(parameters)
  local parts = {}
  for index, name in ipairs(get_sorted_keys(parameters)) do
    local value = parameters[name]
    parts[index] = name .. "=" .. (type(value) == "string" and value or describe(value))
  end
  return table.concat(parts, " ")
end

return script
