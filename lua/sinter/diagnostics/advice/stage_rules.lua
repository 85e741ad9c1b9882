--- Advice on the distribution of records over the partitions of an executed stage.
local LineageProfile = require("sinter.diagnostics.advice.lineage_profile")
local driver = require("sinter.driver")
local history = require("sinter.driver.history")
local units = require("sinter.util.units")

local C = require("sinter.util.core").C
local describe_node = LineageProfile.describe_node

local stage_rules = {}

--- Returns the source or shuffle reader that determines the partitions of `run`, and whether it is
--- a shuffle reader.
---@param profile sinter.LineageProfile
---@param run sinter.StageRun
---@return sinter.Node?
---@return boolean
local function find_partitioning_node(profile, run)
  local source
  for node in profile:iterate_computed_nodes(run) do
    if node.partitions == run.metrics.partition_count and not node:get_adaptation() then
      local inputs = node:dependencies()
      source = source or #inputs == 0 and node or nil
      for _, input in ipairs(inputs) do
        if input.shuffle then
          return node, true
        end
      end
    end
  end
  return source, false
end

-- skew

local MIN_SKEWED_RECORDS = 10000
local MIN_SKEW_RATIO = 4

local SKEW_REWRITES = {
  join = "use broadcastJoin if one side is small, or else spread the hot keys with sinter.salting",
  groupByKey = "combine with reduceByKey or aggregateByKey, or handle the hot keys separately",
}
SKEW_REWRITES.groupBy = SKEW_REWRITES.groupByKey

local DEFAULT_SKEW_REWRITE =
  "handle the hot keys separately, or choose a key with more distinct values"

---@param metrics any
---@return any task The `task_metrics` of the task that read the most shuffle records.
local function find_largest_task(metrics)
  local largest
  for _, task in history.iterate_array(metrics.tasks, metrics.task_count) do
    local records = task.counters.shuffle_read_records
    largest = (not largest or records > largest.counters.shuffle_read_records) and task or largest
  end
  return largest
end

---@type sinter.Rule
function stage_rules.check_skew(profile, advise)
  for _, stage in ipairs(profile:list_stages()) do
    local metrics = stage.run.metrics
    local head, is_shuffled = find_partitioning_node(profile, stage.run)
    if head and is_shuffled and metrics.succeeded_count >= math.max(2, metrics.partition_count) then
      local task, total = find_largest_task(metrics), metrics.totals.shuffle_read_records
      local max_records = task.counters.shuffle_read_records
      local mean_other_records = (total - max_records) / (metrics.succeeded_count - 1)
      if max_records >= math.max(MIN_SKEWED_RECORDS, mean_other_records * MIN_SKEW_RATIO) then
        advise(
          head,
          math.max(0, task.counters.seconds - metrics.totals.seconds / profile.worker_count),
          "partition %d of %s got %s, %.0f%% of all, and the others %s on average; %s",
          task.partition + 1,
          describe_node(head),
          units.format_count(max_records, "record"),
          100 * max_records / total,
          units.format_count(mean_other_records, "record"),
          SKEW_REWRITES[head.operator] or DEFAULT_SKEW_REWRITE
        )
      end
    end
  end
end

-- spill

--- Approximate throughput of one worker writing a spill and reading it back.
local SPILLED_BYTES_PER_SECOND = 100 * 2 ^ 20

---@type sinter.Rule
function stage_rules.check_spill(profile, advise)
  for _, stage in ipairs(profile:list_stages()) do
    local metrics = stage.run.metrics
    local spilled, head = metrics.totals.spilled_bytes, find_partitioning_node(profile, stage.run)
    local spilling_node = head or stage.reader or profile.target
    if spilled > 0 then
      advise(
        spilling_node,
        math.min(stage.run.seconds, spilled / SPILLED_BYTES_PER_SECOND / profile.worker_count),
        "stage %d spilled %s to disk, since a partition does not fit in a worker's %s; "
          .. "give %s more than its %s, or raise --memory",
        metrics.id,
        units.format_bytes(spilled),
        units.format_bytes(driver.get_worker_memory_limit()),
        describe_node(spilling_node),
        units.format_count(spilling_node.partitions, "partition")
      )
    end
  end
end

-- partition-size

local MIN_EXCESSIVE_PARTITIONS = 200
local TINY_RECORDS, TINY_SECONDS = 1000, 0.01
local LARGE_RECORDS, LARGE_SECONDS = 1e6, 1

---@param metrics any
---@return boolean
local function are_most_tasks_short(metrics)
  local short_count = 0
  for _, task in history.iterate_array(metrics.tasks, metrics.task_count) do
    local is_short = task.outcome == C.TASK_SUCCEEDED and task.counters.seconds < TINY_SECONDS
    short_count = short_count + (is_short and 1 or 0)
  end
  return short_count * 2 > metrics.succeeded_count
end

--- Operators whose partition count the script chose explicitly.
local HAS_EXPLICIT_COUNT = { repartition = true, coalesce = true }

---@param profile sinter.LineageProfile
---@param advise sinter.Advise
---@param run sinter.StageRun
---@param head sinter.Node
local function advise_partition_count(profile, advise, run, head)
  local metrics, count = run.metrics, head.partitions
  local records = metrics.totals.input_records / count
  local is_large = records >= LARGE_RECORDS or metrics.totals.seconds / count >= LARGE_SECONDS
  if
    count >= math.max(MIN_EXCESSIVE_PARTITIONS, 16 * profile.worker_count)
    and records < TINY_RECORDS
  then
    if are_most_tasks_short(metrics) then
      advise(
        head,
        run.seconds / 2,
        "%s has %s of about %s each, so starting tasks outweighs their work; "
          .. "use about %d partitions",
        describe_node(head),
        units.format_count(count, "partition"),
        units.format_count(math.ceil(records), "record"),
        4 * profile.worker_count
      )
    end
  elseif
    count * 2 <= profile.worker_count
    and is_large
    and records > 1 -- more partitions cannot divide one record
    and not HAS_EXPLICIT_COUNT[head.operator]
  then
    advise(
      head,
      run.seconds * (1 - count / profile.worker_count),
      "%s has %s for %s and %d workers, so some are idle; "
        .. "give it at least %d, or repartition after it",
      describe_node(head),
      units.format_count(count, "partition"),
      units.format_count(records * count, "record"),
      profile.worker_count,
      profile.worker_count
    )
  end
end

---@type sinter.Rule
function stage_rules.check_partition_size(profile, advise)
  for _, stage in ipairs(profile:list_stages()) do
    local head = find_partitioning_node(profile, stage.run)
    if head and stage.run.metrics.succeeded_count >= head.partitions then
      advise_partition_count(profile, advise, stage.run, head)
    end
  end
end

return stage_rules
