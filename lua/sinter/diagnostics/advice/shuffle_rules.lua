--- Advice on shuffles that a rewrite would avoid or shrink.
local LineageProfile = require("sinter.diagnostics.advice.lineage_profile")
local broadcast_join = require("sinter.plan.adaptive.broadcast_join")
local candidates = require("sinter.plan.adaptive.candidates")
local ffi = require("ffi")
local function_summary = require("sinter.analysis.function_summary")
local history = require("sinter.driver.history")
local lineage = require("sinter.lineage")
local lineage_steps = require("sinter.lineage.steps")
local list_folds = require("sinter.analysis.list_folds")
local shuffle_reasons = require("sinter.diagnostics.shuffle_reasons")
local shuffle_sizes = require("sinter.plan.adaptive.shuffle_sizes")
local string_set = require("sinter.util.string_set")
local units = require("sinter.util.units")

local C = require("sinter.util.core").C
local describe_node = LineageProfile.describe_node

local shuffle_rules = {}

--- Describes the record count and size of `shuffle`, or "every record" if it is incomplete.
---@param shuffle sinter.Shuffle
---@return string
local function describe_shuffle_size(shuffle)
  if not C.shuffle_is_complete(shuffle.pointer) then
    return "every record"
  end
  local records, _, bytes =
    C.shuffle_record_count(shuffle.pointer), shuffle_sizes.get_reducer_sizes(shuffle)
  return ("%s (%s)"):format(units.format_count(records, "record"), units.format_bytes(bytes))
end

-- lost-partitioner

---@param node sinter.Node
---@return boolean
local function preserves_keys(node)
  return lineage_steps.get_properties(node.operator).preserves_keys or node.operator == "sample"
end

--- Returns the function summary if `node` is a `map` whose function returns its input key.
---@param node sinter.Node
---@return sinter.FunctionSummary?
local function get_key_preserving_summary(node)
  local f = node.operator == "map" and LineageProfile.get_user_function(node)
  if not f then
    return nil
  end
  local summary = function_summary.summarize(f)
  local pair = summary.body and #summary.body == 1 and summary.body[1].items
  local first = pair and #pair == 2 and pair[1] or summary.arity ~= 1 and summary.results[1]
  return first and first.kind == "parameter" and first.index == 1 and summary or nil
end

--- Returns the `map` that dropped a partitioner still valid for the keys of `node`, and that
--- partitioner.
---@param node sinter.Node
---@return sinter.Node?
---@return sinter.PartitionerHandle?
local function find_avoidable_drop(node)
  local dropping_node, dropped_partitioner = shuffle_reasons.find_dropped_partitioner(node)
  while dropping_node and (preserves_keys(node) or get_key_preserving_summary(node)) do
    if node == dropping_node then
      return dropping_node, dropped_partitioner
    end
    node = assert(node:dependencies()[1].parent)
  end
end

--- Returns true if the reader of `exchange` would have used the partitioner `offered`. An explicit
--- partitioner prevents that, and is detectable only if it differs from the default.
---@param exchange sinter.Exchange
---@param offered sinter.PartitionerHandle
---@return boolean
local function would_use_partitioner(exchange, offered)
  local chosen, inputs = assert(exchange.shuffle:partitioner()), {}
  if offered:equals(chosen) or exchange.reader.operator == "partitionBy" then
    return offered:equals(chosen)
  end
  for index, input in ipairs(exchange.reader:dependencies()) do
    inputs[index] = input.parent
    if not input.shuffle then
      return false
    end
  end
  return chosen:equals(lineage.choose_default_partitioner(inputs))
    and offered.count * 10 > chosen.count
end

---@type sinter.Rule
function shuffle_rules.check_lost_partitioner(profile, advise)
  for _, exchange in ipairs(profile.exchanges) do
    local is_avoidable = shuffle_reasons.uses_partitioner(exchange.reader.operator)
      and not exchange.input:partitioner()
    local dropping_node, dropped_partitioner
    if is_avoidable then
      dropping_node, dropped_partitioner = find_avoidable_drop(exchange.input)
    end
    if
      dropping_node
      and dropped_partitioner
      and would_use_partitioner(exchange, dropped_partitioner)
    then
      local key = assert(get_key_preserving_summary(dropping_node)).uses[1]
      advise(
        dropping_node,
        profile:get_map_stage_seconds(exchange.shuffle) / 2,
        "%s keeps each key but drops the partitioner, so %s shuffles %s again; use mapValues%s",
        describe_node(dropping_node),
        describe_node(exchange.reader),
        describe_shuffle_size(exchange.shuffle),
        (key.is_materialized or #key.fields > 0) and ", or mapPartitions(f, true) to see the key"
          or ""
      )
    end
  end
end

-- group-then-reduce

local FOLDING_REWRITES = {
  groupByKey = "reduceByKey or aggregateByKey",
  groupBy = "keyBy, and then reduceByKey or aggregateByKey",
}

--- The index of the parameter that receives the group, by operator.
local GROUP_PARAMETER_INDEX = { mapValues = 1, map = 2 }

--- Returns the only child of `groups`, if its function does nothing but fold each group.
---@param profile sinter.LineageProfile
---@param groups sinter.Node
---@return sinter.Node?
local function find_folding_reader(profile, groups)
  local readers = profile.readers[groups.id] or {}
  local parameter_index = #readers == 1 and GROUP_PARAMETER_INDEX[readers[1].operator]
  local f = parameter_index
    and groups:get_level() == "NONE"
    and LineageProfile.get_user_function(readers[1])
  return f and list_folds(f, parameter_index --[[@as integer]]) and readers[1] or nil
end

---@type sinter.Rule
function shuffle_rules.check_group_then_reduce(profile, advise)
  for _, exchange in ipairs(profile.exchanges) do
    local groups = exchange.reader
    local folding_reader = FOLDING_REWRITES[groups.operator]
      and find_folding_reader(profile, groups)
    if folding_reader then
      advise(
        groups,
        profile:get_map_stage_seconds(exchange.shuffle) / 2,
        "%s shuffles %s, and %s only folds each group; use %s, which combine before the shuffle",
        describe_node(groups),
        describe_shuffle_size(exchange.shuffle),
        describe_node(folding_reader),
        FOLDING_REWRITES[groups.operator]
      )
    end
  end
end

-- repeated-shuffle

--- Operators that shuffle every input record, unless the input has a matching partitioner.
local SHUFFLES_ALL_RECORDS = string_set(
  "groupByKey cogroup groupWith join leftOuterJoin rightOuterJoin fullOuterJoin subtractByKey"
)

--- Maps each RDD id to the set of ids of the shuffles that move all its records, in this lineage or
--- in any earlier job.
---@param profile sinter.LineageProfile
---@return table<integer, table<integer, true>>
local function find_full_shuffles(profile)
  local full_shuffles = {}
  local function add_shuffle(rdd_id, shuffle_id)
    full_shuffles[rdd_id] = full_shuffles[rdd_id] or {}
    full_shuffles[rdd_id][shuffle_id] = true
  end
  for _, exchange in ipairs(profile.exchanges) do
    if SHUFFLES_ALL_RECORDS[exchange.reader.operator] then
      add_shuffle(exchange.input.id, exchange.shuffle.id)
    end
  end
  for _, run in ipairs(profile.runs) do
    for _, operator in history.iterate_array(run.metrics.operators, run.metrics.operator_count) do
      for _, input in history.iterate_array(operator.inputs, operator.input_count) do
        local writer = input.is_shuffle and profile.latest_runs[input.id]
        if writer and SHUFFLES_ALL_RECORDS[ffi.string(operator.operator_name)] then
          add_shuffle(writer.metrics.rdd_id, input.id)
        end
      end
    end
  end
  return full_shuffles
end

---@param profile sinter.LineageProfile
---@param advise sinter.Advise
---@param exchange sinter.Exchange
---@param shuffle_ids table<integer, true>
local function advise_partitioning(profile, advise, exchange, shuffle_ids)
  local count, seconds = 0, 0
  for id in pairs(shuffle_ids) do
    count, seconds =
      count + 1, seconds + (profile.latest_runs[id] and profile.latest_runs[id].seconds or 0)
  end
  if count > 1 then
    advise(
      exchange.input,
      seconds * (count - 1) / count,
      "%s is shuffled %d times, as when %s moves %s; "
        .. "shuffle it once with partitionBy(%d):cache(), and use that RDD each time",
      describe_node(exchange.input),
      count,
      describe_node(exchange.reader),
      describe_shuffle_size(exchange.shuffle),
      exchange.shuffle.reducers
    )
  end
end

--- Returns true if `exchange` discards the partitioning of a directly preceding shuffle that has no
--- other reader.
---@param profile sinter.LineageProfile
---@param exchange sinter.Exchange
---@return boolean
local function discards_partitioning(profile, exchange)
  local input = exchange.input
  return (input.operator == "repartition" or input.operator == "partitionBy")
    and input:get_level() == "NONE"
    and input.pointer.dependency_count > 0
    and #profile.readers[input.id] == 1
    and shuffle_reasons.uses_partitioner(exchange.reader.operator)
end

---@type sinter.Rule
function shuffle_rules.check_repeated_shuffle(profile, advise)
  local full_shuffles = find_full_shuffles(profile)
  for _, exchange in ipairs(profile.exchanges) do
    local input = exchange.input
    if discards_partitioning(profile, exchange) then
      local first = assert(input:dependencies()[1].shuffle)
      advise(
        input,
        profile:get_map_stage_seconds(first) / 2,
        "%s shuffles %s, only for %s to shuffle them again; remove it, and pass its count to %s",
        describe_node(input),
        describe_shuffle_size(first),
        describe_node(exchange.reader),
        exchange.reader.operator
      )
    elseif full_shuffles[input.id] and full_shuffles[input.id][exchange.shuffle.id] then
      advise_partitioning(profile, advise, exchange, full_shuffles[input.id])
      full_shuffles[input.id] = nil
    end
  end
end

-- broadcast-candidate

local MIN_LARGE_SIDE_BYTES = 128 * 1024
local MIN_SIZE_RATIO = 10

--- By join kind: the equivalent broadcast join.
local BROADCAST_REWRITES = {
  inner = "large:broadcastJoin(small)",
  left = 'large:broadcastJoin(small, "left")',
  right = 'large:broadcastJoin(small, "left"), which puts the values of large first',
  anti = 'large:broadcastJoin(small, "anti")',
}

--- Returns the two shuffle dependencies of a join that has run, the smaller first, if the join's
--- kind allows broadcasting the smaller.
---@param node sinter.Node
---@return sinter.Dependency?
---@return sinter.Dependency?
local function get_shuffled_sides(node)
  local sides, sizes = node:dependencies(), {}
  if not candidates.JOIN_KINDS[node.operator] or node:get_adaptation() or #sides ~= 2 then
    return nil
  end
  for i, side in ipairs(sides) do
    if not (side.shuffle and C.shuffle_is_complete(side.shuffle.pointer)) then
      return nil
    end
    sizes[i] = shuffle_sizes.estimate_shuffle_size(side.shuffle)
  end
  local small_index = sizes[1] > sizes[2] and 2 or 1
  if candidates.can_replicate_side(node, small_index) then
    return sides[small_index], sides[3 - small_index]
  end
end

---@type sinter.Rule
function shuffle_rules.check_broadcast_candidate(profile, advise)
  for _, node in ipairs(profile.nodes) do
    local small, large = get_shuffled_sides(node)
    if small and large then
      local small_bytes, large_bytes =
        shuffle_sizes.estimate_shuffle_size(small.shuffle),
        shuffle_sizes.estimate_shuffle_size(large.shuffle)
      if
        large_bytes >= math.max(MIN_LARGE_SIDE_BYTES, small_bytes * MIN_SIZE_RATIO)
        and broadcast_join.fits_in_memory(small_bytes)
      then
        advise(
          node,
          profile:get_map_stage_seconds(large.shuffle) / 2,
          "%s shuffles %s to join with only %s from %s; use %s",
          describe_node(node),
          describe_shuffle_size(large.shuffle),
          describe_shuffle_size(small.shuffle),
          describe_node(assert(small.parent)),
          BROADCAST_REWRITES[candidates.JOIN_KINDS[node.operator]]
        )
      end
    end
  end
end

return shuffle_rules
