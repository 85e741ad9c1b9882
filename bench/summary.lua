--- Prints how many times faster than the baseline engines Sinter was, with each group's geometric
--- mean.
local report = require("sinter.bench.report")
local workloads = require("workloads")

local function find_group(name)
  for _, workload in ipairs(workloads) do
    if workload.name == name then
      return workload.group
    end
  end
end

local function compare_timings(case)
  local comparison =
    { name = case.benchmark, group = find_group(case.benchmark), differs = case.differs }
  for _, timing in ipairs(case.timings) do
    comparison[timing.variant] = timing
    if timing.variant ~= "sinter" then
      comparison.fastest = comparison.fastest or timing
      comparison.min_baseline_memory =
        math.min(comparison.min_baseline_memory or math.huge, timing.peakMemory)
    end
  end
  comparison.speedup = comparison.fastest and comparison.fastest.seconds / comparison.sinter.seconds
  comparison.spark_speedup = comparison.spark
    and comparison.spark.seconds / comparison.sinter.seconds
  return comparison
end

local function format_workload_row(comparison)
  local row = { comparison.name }
  for _, engine in ipairs({ "sinter", "duckdb", "polars", "spark" }) do
    table.insert(row, report.format_duration(comparison[engine] and comparison[engine].seconds))
  end
  table.insert(row, report.format_ratio(comparison.speedup))
  table.insert(row, report.format_ratio(comparison.spark_speedup))
  table.insert(row, report.format_bytes(comparison.sinter.peakMemory))
  table.insert(row, report.format_bytes(comparison.min_baseline_memory))
  table.insert(row, comparison.differs and "DIFFER" or comparison.fastest and "equal" or "")
  return row
end

local function format_geometric_mean(comparisons, field)
  local sum, count = 0, 0
  for _, comparison in ipairs(comparisons) do
    if comparison[field] then
      sum, count = sum + math.log(comparison[field]), count + 1
    end
  end
  return count > 0 and ("%s of %d"):format(report.format_ratio(math.exp(sum / count)), count) or ""
end

-- stylua: ignore
local HEADINGS = {
  "workload", "sinter", "duckdb", "polars", "spark",
  "vs fastest", "vs spark", "memory", "baseline memory", "answers",
}

return function(cases)
  local rows, groups = { HEADINGS }, {}
  for _, case in ipairs(cases) do
    local comparison = compare_timings(case)
    table.insert(rows, format_workload_row(comparison))
    if comparison.fastest then
      if not groups[comparison.group] then
        groups[comparison.group] = { name = comparison.group }
        table.insert(groups, groups[comparison.group])
      end
      table.insert(groups[comparison.group], comparison)
    end
  end
  print("Sinter's median as a whole process, and each baseline's best warm time.")
  print("A ratio over 1x means that Sinter is faster.")
  report.print_table(rows)

  local means = { { "geometric mean", "vs fastest", "vs spark" } }
  for index, group in ipairs(groups) do
    means[index + 1] = {
      group.name,
      format_geometric_mean(group, "speedup"),
      format_geometric_mean(group, "spark_speedup"),
    }
  end
  print()
  report.print_table(means)
end
