--- Runs seeded pipelines on Sinter and on Spark, and compares every step's partition count,
--- partitioner and shuffles, and every action's result.
---
---     sinter spec/conformance/run.lua [PIPELINES]
package.path = "./?.lua;" .. package.path
local generator = require("spec.conformance.generator")
local operators = require("spec.conformance.operators")
local shell = require("spec.support.shell")

local MAX_REPORTS = 10

local PARTITIONERS =
  { HashPartitioner = "hash", RangePartitioner = "range", Partitioner = "custom" }

local function count_shuffles(rdd, earlier)
  local count = 0
  for _, dependency in ipairs(earlier[rdd] and {} or rdd:dependencies()) do
    count = count
      + (dependency.kind == "Shuffle" and 1 or 0)
      + count_shuffles(dependency.rdd, earlier)
  end
  return count
end

local function evaluate_line(line, rdds, directory)
  if line.kind == "action" then
    return tostring(operators.action[line.name](rdds[line.left], line.a, directory))
  end
  local rdd = operators.define(line, rdds)
  local partitioner = PARTITIONERS[tostring(rdd:partitioner()):match("%a+")] or "none"
  local shape = ("%d partitions, %s, %d shuffles"):format(
    rdd:getNumPartitions(),
    partitioner,
    count_shuffles(rdd, rdds)
  )
  rdds[#rdds + 1], rdds[rdd] = rdd, true
  return shape
end

local function format_line(line)
  return table.concat({ line.kind, line.name, line.left, line.right, line.a, line.n, line.p }, " ")
end

--- Returns an iterator over Spark's answers, a line for each line of the plan.
local function run_on_spark(pipelines, directory)
  local plan = {}
  for seed, lines in ipairs(pipelines) do
    plan[#plan + 1] = ("pipeline %d 0 0 0 0 0"):format(seed)
    for _, line in ipairs(lines) do
      plan[#plan + 1] = format_line(line)
    end
  end
  shell.write(directory .. "/plan", table.concat(plan, "\n"))
  local command = "tools/spark spec/conformance Conformance 2 %s/plan %s/answers %s"
  local quoted = shell.quote(directory)
  local output, status = shell.run(command:format(quoted, quoted, quoted))
  assert(status == 0, output)
  return io.lines(directory .. "/answers")
end

local function check_coverage(pipelines)
  local used = {}
  for _, lines in ipairs(pipelines) do
    for _, line in ipairs(lines) do
      used[line.name] = true
    end
  end
  for _, kind in ipairs({ "source", "step", "action" }) do
    for name in pairs(operators[kind]) do
      assert(used[name], "no pipeline uses " .. name .. "; run more of them")
    end
  end
end

--- The lines of a pipeline up to the first on which the engines differ, if there is one.
local function compare_pipeline(seed, lines, next_answer, directory)
  assert(next_answer() == tostring(seed), "Spark's answers are not aligned with the plan")
  local rdds, report, differs = {}, { "pipeline " .. seed }, false
  for i, line in ipairs(lines) do
    local expected = next_answer()
    if not differs then
      local _, actual =
        pcall(evaluate_line, line, rdds, ("%s/sinter-%d-%d"):format(directory, seed, i))
      differs = actual ~= expected
      report[#report + 1] = "  " .. format_line(line)
      report[#report + 1] = differs and ("  Spark:  %s\n  Sinter: %s"):format(expected, actual)
        or nil
    end
  end
  return differs and table.concat(report, "\n")
end

local function count_differences(count, directory)
  sc:setCheckpointDir(directory .. "/checkpoints")
  local pipelines, differences = {}, 0
  for seed = 1, count do
    pipelines[seed] = generator.create_pipeline(seed)
  end
  check_coverage(pipelines)
  local next_answer = run_on_spark(pipelines, directory)
  for seed, lines in ipairs(pipelines) do
    local report = compare_pipeline(seed, lines, next_answer, directory)
    differences = differences + (report and 1 or 0)
    if report and differences <= MAX_REPORTS then
      print(report)
    end
  end
  return differences
end

local count, directory = tonumber(arg[1]) or 400, shell.create_temporary_directory()
local succeeded, differences = pcall(count_differences, count, directory)
shell.remove(directory)
assert(succeeded, differences)
print(("%d of %d pipelines agree with Spark"):format(count - differences, count))
os.exit(differences == 0 and 0 or 1)
