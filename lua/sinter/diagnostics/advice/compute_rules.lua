--- Advice on low parallelism, recomputation, long lineages and functions that the JIT cannot
--- compile.
local LineageProfile = require("sinter.diagnostics.advice.lineage_profile")
local ffi = require("ffi")
local function_summary = require("sinter.analysis.function_summary")
local lineage_steps = require("sinter.lineage.steps")
local units = require("sinter.util.units")

local C = require("sinter.util.core").C
local describe_node = LineageProfile.describe_node

local compute_rules = {}

--- Maps each node id to the nearest node that calls a user function and runs in the same task, with
--- no shuffle or cache in between.
---@param profile sinter.LineageProfile
---@return table<integer, sinter.Node>
local function find_nearest_function_nodes(profile)
  local nearest = {}
  for _, node in ipairs(profile.nodes) do
    local found = LineageProfile.calls_function(node) and node or nil
    for _, input in ipairs(node:dependencies()) do
      local is_pipelined = not input.shuffle and input.parent:get_level() == "NONE"
      found = found or is_pipelined and nearest[input.parent.id] or nil
    end
    nearest[node.id] = found
  end
  return nearest
end

--- Maps each node id to the latest stage run of this lineage that computed the node.
---@param profile sinter.LineageProfile
---@return table<integer, sinter.StageRun>
local function index_runs_by_node(profile)
  local runs = {}
  for _, stage in ipairs(profile:list_stages()) do
    for node in profile:iterate_computed_nodes(stage.run) do
      runs[node.id] = stage.run
    end
  end
  return runs
end

---@type sinter.Rule
function compute_rules.check_coalesce_parallelism(profile, advise)
  local nearest, runs = find_nearest_function_nodes(profile), index_runs_by_node(profile)
  for _, node in ipairs(profile.nodes) do
    local input = node.operator == "coalesce" and node:dependencies()[1]
    local max_parallelism = input and math.min(input.parent.partitions, profile.worker_count)
    if input and nearest[node.id] and node.partitions * 2 <= max_parallelism then
      advise(
        node,
        runs[node.id] and runs[node.id].seconds * (1 - node.partitions / max_parallelism) or 0,
        "%s makes %s run in %s instead of %d, so workers are idle; use repartition(%d), "
          .. "whose shuffle keeps the work before it parallel",
        describe_node(node),
        describe_node(nearest[node.id]),
        units.format_count(node.partitions, "task"),
        input.parent.partitions,
        node.partitions
      )
    end
  end
end

-- recomputed

--- Actions that stop reading early, however many partitions they start.
local SHORT_CIRCUIT_ACTIONS =
  { take = true, first = true, show = true, isEmpty = true, lookup = true }

--- Returns true if `run` computed all partitions for an action of the script. Recovery and internal
--- passes, such as the sampling before a sort, do not count.
---@param run sinter.StageRun
---@param seen table<integer, true> The ids of the map stages already counted.
---@return boolean
local function is_full_pass(run, seen)
  local metrics, job = run.metrics, run.job
  if metrics.succeeded_count < metrics.partition_count or seen[metrics.id] then
    return false
  elseif metrics.is_result then
    return metrics == job.stages[job.stage_count - 1]
      and not SHORT_CIRCUIT_ACTIONS[ffi.string(job.action)]
  end
  seen[metrics.id] = true
  return true
end

---@alias sinter.Passes { count: integer, persisted: integer, min_seconds: number }

---@param profile sinter.LineageProfile
---@return table<integer, sinter.Passes> By node id.
local function count_passes(profile)
  local passes, seen = {}, {}
  for _, run in ipairs(profile.runs) do
    if is_full_pass(run, seen) then
      for node, operator in profile:iterate_computed_nodes(run) do
        local node_passes = passes[node.id] or { count = 0, persisted = 0, min_seconds = math.huge }
        node_passes.count, node_passes.persisted =
          node_passes.count + 1, node_passes.persisted + (operator.is_persisted and 1 or 0)
        node_passes.min_seconds, passes[node.id] =
          math.min(node_passes.min_seconds, run.seconds), node_passes
      end
    end
  end
  return passes
end

--- Returns true if `node` was computed repeatedly and more often than each child, so that caching a
--- child would not avoid all recomputation.
---@param profile sinter.LineageProfile
---@param passes table<integer, sinter.Passes>
---@param node sinter.Node
---@return boolean
local function is_last_repeated(profile, passes, node)
  local count = passes[node.id] and passes[node.id].count or 0
  for _, reader in ipairs(profile.readers[node.id] or {}) do
    if passes[reader.id] and passes[reader.id].count >= count then
      return false
    end
  end
  return count > 1
end

---@type sinter.Rule
function compute_rules.check_recomputation(profile, advise)
  local passes, nearest = count_passes(profile), find_nearest_function_nodes(profile)
  for _, node in ipairs(profile.nodes) do
    local node_passes = nearest[node.id]
      and is_last_repeated(profile, passes, node)
      and passes[node.id]
    local cached = C.rdd_cached_count(node.pointer)
    if
      node_passes
      and node:get_level() == "NONE"
      and node_passes.count - node_passes.persisted > 1
    then
      advise(
        node,
        node_passes.min_seconds * (node_passes.count - 1),
        "%s was computed %d times; cache() it before its first use",
        describe_node(node),
        node_passes.count
      )
    elseif
      node_passes
      and node:get_level() == "MEMORY_ONLY"
      and node_passes.persisted > 1
      and cached < node.partitions
    then
      advise(
        node,
        node_passes.min_seconds * (node_passes.persisted - 1),
        "%s was computed %d times, as the cache holds only %d of its %s; "
          .. 'use persist("MEMORY_AND_DISK"), or raise --memory',
        describe_node(node),
        node_passes.persisted,
        cached,
        units.format_count(node.partitions, "partition")
      )
    end
  end
end

local LONG_LINEAGE_DEPTH = 100

---@type sinter.Rule
function compute_rules.check_long_lineage(profile, advise)
  local depths, threshold_node = {}, nil
  for _, node in ipairs(profile.nodes) do
    local depth = 0
    for _, input in ipairs(node:is_pending("checkpoint") and {} or node:dependencies()) do
      local parent = input.shuffle and input.shuffle:get_source() or assert(input.parent)
      depth = math.max(depth, depths[parent.id] or 0)
    end
    depths[node.id] = depth + 1
    threshold_node = depth + 1 == LONG_LINEAGE_DEPTH and node or threshold_node
  end
  if depths[profile.target.id] >= LONG_LINEAGE_DEPTH then
    advise(
      assert(threshold_node),
      0,
      "the lineage through %s is %d operators deep, so each action plans it all and a lost "
        .. "worker may rerun it all; call checkpoint() every few iterations",
      describe_node(assert(threshold_node)),
      depths[profile.target.id]
    )
  end
end

--- Approximate cost of creating a closure in the interpreter.
local SECONDS_PER_CALL = 100e-9

--- Returns why the function of `node` cannot be compiled, or false. Results are cached by call
--- site, operator and plan size, so the nodes of a loop are deserialized only once.
---@param node sinter.Node
---@param reason_cache table<string, string|false>
---@return string|false
local function get_not_compiled_reason(node, reason_cache)
  local key = ("%s %s %d"):format(node.call_site, node.operator, node.pointer.plan.bytes.size)
  if reason_cache[key] == nil then
    local f = LineageProfile.get_user_function(node)
    reason_cache[key] = f and function_summary.summarize(f).jit_abort_reason or false
  end
  return reason_cache[key]
end

---@type sinter.Rule
function compute_rules.check_not_compiled(profile, advise)
  local runs, reason_cache = index_runs_by_node(profile), {}
  for _, node in ipairs(profile.nodes) do
    local reason, run = get_not_compiled_reason(node, reason_cache), runs[node.id]
    if reason then
      local call_count = run and run.metrics.totals.input_records
      advise(
        node,
        run and math.min(run.seconds, call_count * SECONDS_PER_CALL / profile.worker_count) or 0,
        "LuaJIT cannot compile the function of %s, because %s; define the inner function once, "
          .. "outside it%s",
        describe_node(node),
        reason,
        lineage_steps.get_properties(node.operator).returns_iterator
            and ", or use mapMulti in place of an iterator"
          or ""
      )
    end
  end
end

return compute_rules
