--- The script behind `make bench-growth`: what a second worker saves, and what ten times the input
--- costs. It runs from the top of the checkout, and reads WORKLOAD and SCALE.
local report = require("sinter.bench.report")
local runs = require("runs")
local settings = require("settings")

local scale = settings.get_positive_number("SCALE", 1)

local function get_seconds(case, variant)
  for _, timing in ipairs(case.timings) do
    if timing.variant == variant then
      return timing.seconds
    end
  end
end

local function print_summary(cases)
  local rows = { { "workload", "one worker", "two", "gain", "ten times the input", "growth" } }
  for first = 1, #cases, 2 do
    local base, large = cases[first], cases[first + 1]
    local one, two, tenfold =
      get_seconds(base, "one"), get_seconds(base, "two"), get_seconds(large, "two")
    table.insert(rows, {
      base.benchmark,
      report.format_duration(one),
      report.format_duration(two),
      report.format_ratio(one / two),
      report.format_duration(tenfold),
      report.format_ratio(tenfold / two),
    })
  end
  report.print_table(rows)
end

local suite = { summary = print_summary }
for _, workload in ipairs(settings.select_items("WORKLOAD", require("workloads"), "data")) do
  local one, two = runs.create_variant("one", workload, 1), runs.create_variant("two", workload, 2)
  table.insert(suite, runs.create_benchmark(workload.name, workload, scale, { one, two }))
  table.insert(suite, runs.create_benchmark(workload.name .. " x10", workload, 10 * scale, { two }))
end
return suite
