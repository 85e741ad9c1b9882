--- Times one run of one variant.
local RDD = require("sinter.rdd")
local core = require("sinter.util.core")
local ffi = require("ffi")
local sinter = require("sinter")

local C = core.C

local trial = {}

---@class sinter.bench.Trial
---@field samples number[] Durations in seconds: one value, or all that a self-timed command
--- reports.
---@field result any
---@field stages integer?
---@field shuffleBytes number?
---@field peakMemory number?

--- Returns the stage count and shuffled bytes of the jobs after `previous_job_id`, or nil if the
--- history has dropped any of those jobs.
---@param previous_job_id integer?
---@return integer?, number?
local function sum_metrics_since(previous_job_id)
  local jobs = sinter.context():jobs()
  if jobs[1] and jobs[1].id > (previous_job_id or 0) + 1 then
    return nil, nil
  end
  local stages, bytes = 0, 0
  for _, job in ipairs(jobs) do
    for _, stage in ipairs(job.id > (previous_job_id or -1) and job.stages or {}) do
      if not stage.skipped then
        stages, bytes = stages + 1, bytes + stage.shuffleWriteBytes
      end
    end
  end
  return stages, bytes
end

---@param run fun(input: any, parameters: table): any
---@param input any
---@param parameters table
---@return sinter.bench.Trial
local function time_function(run, input, parameters)
  local previous_job = sinter.context():lastJob()
  local start = C.clock_get_seconds()
  local result = run(input, parameters)
  local seconds = C.clock_get_seconds() - start
  if getmetatable(result) == RDD then
    error("a variant returned an RDD, which runs nothing; end it with an action such as count", 0)
  end
  local stages, bytes = sum_metrics_since(previous_job and previous_job.id)
  return { samples = { seconds }, result = result, stages = stages, shuffleBytes = bytes }
end

--- Parses `output` into lines, each a list of words and numbers. If `self_timed`, the `seconds: N`
--- lines are returned separately as samples.
---@param output string
---@param self_timed boolean?
---@return table[] lines, number[] samples
local function parse_output(output, self_timed)
  local lines, samples = {}, {}
  for line in output:gmatch("[^\n]+") do
    local seconds = self_timed and tonumber(line:match("^seconds: (.*)"))
    if seconds then
      table.insert(samples, seconds)
    else
      local words = {}
      for word in line:gmatch("%S+") do
        local number = word:find("^%-?%d[%d.eE+-]*$") and tonumber(word)
        local loses_digits = number and word:find("^%-?%d+$") and math.abs(number) >= 2 ^ 53
        table.insert(words, not loses_digits and number or word)
      end
      table.insert(lines, words)
    end
  end
  return lines, samples
end

---@param command any[]
---@param self_timed boolean?
---@param measure_memory boolean
---@return sinter.bench.Trial
local function time_command(command, self_timed, measure_memory)
  if type(command) ~= "table" or not command[1] then
    error('a command must be a list, such as { "sort", "words.txt" }', 0)
  end
  local words = {}
  for index, word in ipairs(command) do
    words[index] = type(word) == "number" and ("%.17g"):format(word) or word
  end
  ---@type any, any
  local arguments, measured = ffi.new("const char *[?]", #words + 1), ffi.new("command_metrics")
  for index, word in ipairs(words) do
    arguments[index - 1] = word
  end
  io.stdout:flush()
  local output = core.build_string(function(buffer)
    core.check(C.command_timer_run(arguments, measure_memory, buffer, measured))
  end)
  local lines, samples = parse_output(output, self_timed)
  if self_timed and #samples == 0 then
    error(("%s is selfTimed, but printed no line such as `seconds: 1.5`"):format(words[1]), 0)
  end
  return {
    samples = self_timed and samples or { measured.seconds },
    result = lines,
    peakMemory = measured.peak_memory > 0 and measured.peak_memory or nil,
  }
end

---@param benchmark sinter.bench.Benchmark
---@param variant sinter.bench.Variant
---@param parameters table
---@param measure_memory boolean
---@return sinter.bench.Trial
function trial.run_variant(benchmark, variant, parameters, measure_memory)
  -- Frees the shuffle files and cached blocks of earlier runs.
  collectgarbage()
  local input = benchmark.setup and benchmark.setup(parameters)
  local command = variant.command
  local outcome
  if command then
    command = type(command) == "function" and command(input, parameters) or command
    outcome = time_command(command --[[@as any[] ]], variant.selfTimed, measure_memory)
  else
    outcome = time_function(variant.run, input, parameters)
  end
  if benchmark.answer then
    outcome.result = benchmark.answer(outcome.result, input)
  end
  return outcome
end

return trial
