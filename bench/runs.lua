--- Creates benchmarks from the entries in workloads.lua.
local inputs = require("inputs")
local shell = require("shell")

local runs = {}

local function prepare_input(workload, scale)
  local input = { arguments = {} }
  for index, argument in ipairs(workload.arguments) do
    if type(argument) == "number" then
      input.arguments[index] = inputs.scale_count(argument, scale)
    elseif argument == "OUTPUT" then
      input.temporary_directory = shell.run("mktemp -d -t sinter-bench.XXXXXX")
      input.arguments[index] = input.temporary_directory .. "/output"
    else
      input.arguments[index] = inputs.get_path(argument, scale)
    end
  end
  return input
end

--- Returns the workload's stdout, or the checksum and size of its saved output if it has any.
local function get_answer(printed, input)
  if not input.temporary_directory then
    return printed
  end
  return shell.run(
    "cat %s/output/part-* | cksum && rm -r %s",
    input.temporary_directory,
    input.temporary_directory
  )
end

function runs.append_arguments(command, input)
  for _, argument in ipairs(input.arguments) do
    table.insert(command, argument)
  end
  return command
end

--- A variant that runs the workload's job as a whole process.
function runs.create_variant(name, workload, workers)
  local job = ("jobs/bench/%s.lua"):format(workload.job or workload.name)
  local function command(input)
    if workload.typed then
      local line = 'INPUT=$3 exec "$0" --workers "$1" -i < "$2"'
      return runs.append_arguments({ "sh", "-c", line, arg[-1], workers, job }, input)
    end
    return runs.append_arguments({ arg[-1], "--workers", workers, job }, input)
  end
  return { name = name, command = command }
end

function runs.create_benchmark(name, workload, scale, variants)
  local function setup()
    return prepare_input(workload, scale)
  end
  return { name = name, setup = setup, answer = get_answer, variants = variants }
end

return runs
