--- Compares benchmark results with a baseline that `--json` saved.
local report = require("sinter.bench.report")
local sinter = require("sinter")

local baseline = {}

---@param benchmark any
---@param parameters any
---@param variant any
---@return string
local function make_key(benchmark, parameters, variant)
  return ("%q %q %q"):format(tostring(benchmark), tostring(parameters), tostring(variant))
end

--- Returns the baseline's seconds, keyed by benchmark, parameters and variant.
---@param path string
---@return table<string, number>
function baseline.read_file(path)
  local seconds_by_key = {}
  for _, row in ipairs(sinter.context():jsonFile(path):collect()) do
    if type(row) ~= "table" or type(row.seconds) ~= "number" then
      error(("%s is not a baseline; write one with --json"):format(path), 0)
    end
    seconds_by_key[make_key(row.benchmark, row.parameters, row.variant)] = row.seconds
  end
  return seconds_by_key
end

--- Reports each regression. Returns true if there is none and at least one variant was compared.
---@param seconds_by_key table<string, number>
---@param cases sinter.bench.Case[]
---@param tolerance number In percent.
---@return boolean
function baseline.check_regressions(seconds_by_key, cases, tolerance)
  local compared, regressed = false, false
  for _, case in ipairs(cases) do
    for _, timing in ipairs(case.timings) do
      local name = report.format_title(case) .. ": " .. timing.variant
      local baseline_seconds =
        seconds_by_key[make_key(case.benchmark, case.parameters, timing.variant)]
      compared = compared or baseline_seconds ~= nil
      if not baseline_seconds then
        report.print_error(("warning: %s is not in the baseline"):format(name))
      elseif timing.seconds > baseline_seconds * (1 + tolerance / 100) then
        local current_text, baseline_text =
          report.format_duration(timing.seconds), report.format_duration(baseline_seconds)
        report.print_error(
          ("regression: %s took %s, and %s in the baseline"):format(
            name,
            current_text,
            baseline_text
          )
        )
        regressed = true
      end
    end
  end
  if not compared then
    report.print_error("the baseline has none of these variants; save a new one with --json")
  end
  return compared and not regressed
end

return baseline
