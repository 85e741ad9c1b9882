--- Measures one point of a benchmark's grid: a warm-up round, then timed rounds. A round runs each
--- variant once, so that drift in the machine's speed affects all variants equally.
local C = require("sinter.util.core").C
local difference = require("sinter.bench.difference")
local script = require("sinter.bench.script")
local trial = require("sinter.bench.trial")

local rounds = {}

local MIN_RUNS, MAX_RUNS = 3, 50
local NOISY_SPREAD = 0.1

---@class sinter.bench.Timing
---@field variant string
---@field samples number[]
---@field selfTimed boolean
---@field seconds number The median, or the minimum if the variant is self-timed.
---@field spread number Half the interquartile range, divided by the median.
---@field ratio number `seconds` divided by the fastest variant's `seconds`.
---@field stages integer?
---@field shuffleBytes number?
---@field peakMemory number?

---@class sinter.bench.Case
---@field benchmark string
---@field parameters string
---@field timings sinter.bench.Timing[] The fastest first.
---@field differs boolean
---@field warnings string[]

---@param samples number[]
---@param probability number
---@return number
local function compute_quantile(samples, probability)
  local sorted = {}
  for index, seconds in ipairs(samples) do
    sorted[index] = seconds
  end
  table.sort(sorted)
  local position = 1 + probability * (#sorted - 1)
  local below, above = sorted[math.floor(position)], sorted[math.ceil(position)]
  return below + (above - below) * (position % 1)
end

--- Computes `seconds`, `spread` and `ratio` from the samples, and sorts the timings by `seconds`.
---@param case sinter.bench.Case
local function rank_timings(case)
  for _, timing in ipairs(case.timings) do
    local samples = timing.samples
    local median = compute_quantile(samples, 0.5)
    timing.seconds = timing.selfTimed and compute_quantile(samples, 0) or median
    timing.spread = (compute_quantile(samples, 0.75) - compute_quantile(samples, 0.25))
      / 2
      / math.max(median, 1e-9)
    if timing.spread > NOISY_SPREAD then
      local warning = "the times of %s are noisy; use a quieter machine, or more --runs"
      table.insert(case.warnings, warning:format(timing.variant))
    end
  end
  table.sort(case.timings, function(a, b)
    return a.seconds < b.seconds
  end)
  for _, timing in ipairs(case.timings) do
    timing.ratio = math.max(timing.seconds, 1e-9) / math.max(case.timings[1].seconds, 1e-9)
  end
end

--- Returns a function that compares each result with the first, and warns once per variant.
---@param case sinter.bench.Case
---@return fun(name: string, result: any)
local function create_result_checker(case)
  local first_name, first_result
  local warned = {}
  return function(name, result)
    if not first_name then
      first_name, first_result = name, result
    end
    local found = not warned[name] and difference.describe_difference(result, first_result)
    if found then
      local other = name == first_name and "its own first run" or first_name
      table.insert(case.warnings, ("results differ, %s against %s: %s"):format(name, other, found))
      warned[name], case.differs = true, true
    end
  end
end

--- Runs every variant once, and returns the estimated seconds of a timed round. A self-timed
--- variant does its own repetitions, so this is its only run.
---@param variants sinter.bench.Variant[]
---@param timings table[]
---@param run_trial fun(index: integer, measure_memory: boolean): sinter.bench.Trial
---@return number
local function warm_up(variants, timings, run_trial)
  local round_seconds = 0
  for index, variant in ipairs(variants) do
    local start = C.clock_get_seconds()
    local outcome = run_trial(index, true)
    timings[index] = {
      variant = variant.name,
      selfTimed = variant.selfTimed or false,
      samples = variant.selfTimed and outcome.samples or {},
      peakMemory = outcome.peakMemory,
    }
    round_seconds = round_seconds + (variant.selfTimed and 0 or C.clock_get_seconds() - start)
  end
  return round_seconds
end

--- Measures every variant with `parameters`. `reload_benchmark` reruns the script, so that no RDD,
--- shuffle file or cached block is reused between runs.
---@param reload_benchmark fun(): sinter.bench.Benchmark
---@param parameters table
---@param options sinter.bench.Options
---@return sinter.bench.Case
function rounds.measure_case(reload_benchmark, parameters, options)
  local declared, timings = reload_benchmark(), {}
  ---@type sinter.bench.Case
  local case = {
    benchmark = declared.name,
    parameters = script.format_parameters(parameters),
    timings = timings,
    differs = false,
    warnings = {},
  }
  local check_result = create_result_checker(case)
  local function run_trial(index, measure_memory)
    local benchmark = reload_benchmark()
    local outcome =
      trial.run_variant(benchmark, benchmark.variants[index], parameters, measure_memory)
    check_result(declared.variants[index].name, outcome.result)
    return outcome
  end

  local rounds_in_budget = options.seconds
    / math.max(warm_up(declared.variants, timings, run_trial), 1e-9)
  for round = 1, options.runs or math.max(MIN_RUNS, math.min(MAX_RUNS, rounds_in_budget)) do
    for offset = 0, #timings - 1 do
      local index = (round + offset) % #timings + 1
      local timing = timings[index]
      if not timing.selfTimed then
        local outcome = run_trial(index, false)
        table.insert(timing.samples, outcome.samples[1])
        timing.stages, timing.shuffleBytes = outcome.stages, outcome.shuffleBytes
      end
    end
  end
  rank_timings(case)
  return case
end

return rounds
