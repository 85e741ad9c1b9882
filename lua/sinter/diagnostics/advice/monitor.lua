--- Runs the advice rules as jobs end, and prints advice with a significant cost. The rules run only
--- after `MIN_COST_SECONDS` of job time has accumulated.
local C = require("sinter.util.core").C
local error_format = require("sinter.diagnostics.error_format")

local monitor = {}

--- Advice is printed once its cost reaches both this duration and this fraction of job time.
local MIN_COST_SECONDS, MIN_COST_FRACTION = 0.5, 0.1

--- The rules' time budget is this duration plus this fraction of job time.
local BASE_BUDGET_SECONDS, BUDGET_FRACTION = 0.25, 0.02

--- If true, the rules run after every job, because the web UI shows all advice or may be started.
monitor.checks_every_job = false

--- All advice so far, with one entry per code and call site.
---@type sinter.Advice[]
monitor.advice_list = {}

--- Incremented whenever `advice_list` changes.
monitor.version = 0

local index_by_key, printed = {}, {}
local job_seconds, unchecked_seconds, spent_seconds = 0, 0, 0

---@param entry sinter.Advice
local function print_advice(entry)
  local text = ("%s: advice: %s [%s]"):format(entry.at, entry.message, entry.code)
  error_format.print_error(require("sinter.value.terminal_text").escape_unprintable(text))
end

---@param target sinter.Node
local function collect_advice(target)
  -- Loaded on first use, so that short scripts do not load the rules.
  local advice = require("sinter.diagnostics.advice")
  for _, entry in ipairs(advice.analyze_lineage(target)) do
    local key = advice.make_key(entry.code, entry.at)
    index_by_key[key] = index_by_key[key] or #monitor.advice_list + 1
    local previous = monitor.advice_list[index_by_key[key]]
    if not previous or entry.seconds > previous.seconds then
      monitor.advice_list[index_by_key[key]], monitor.version = entry, monitor.version + 1
    end
    if
      not printed[key]
      and entry.seconds >= math.max(MIN_COST_SECONDS, MIN_COST_FRACTION * job_seconds)
    then
      printed[key] = true
      print_advice(entry)
    end
  end
end

--- A listener for `driver.add_tick_listener`.
---@param job any The `job_metrics`.
---@param target sinter.Node?
function monitor.handle_tick(job, target)
  if job.running or job.failure ~= nil or not target then
    return
  end
  local seconds = job.ended - job.started
  job_seconds, unchecked_seconds = job_seconds + seconds, unchecked_seconds + seconds
  local is_due = monitor.checks_every_job or unchecked_seconds >= MIN_COST_SECONDS
  if is_due and spent_seconds < BASE_BUDGET_SECONDS + BUDGET_FRACTION * job_seconds then
    local started = C.clock_get_seconds()
    collect_advice(target)
    unchecked_seconds, spent_seconds = 0, spent_seconds + C.clock_get_seconds() - started
  end
end

return monitor
