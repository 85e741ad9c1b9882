--- Splits a join's oversized partitions. Each subtask reads the larger side from a range of map
--- outputs, and all of the other side, so every pair of records still meets exactly once.
local candidates = require("sinter.plan.adaptive.candidates")
local driver = require("sinter.driver")
local lineage = require("sinter.lineage")
local shuffle_sizes = require("sinter.plan.adaptive.shuffle_sizes")
local units = require("sinter.util.units")

local skew_join = {}

--- A skewed partition exceeds this size, and `SKEW_FACTOR` times the median size.
local MIN_SKEWED_BYTES = 2 ^ 20
local SKEW_FACTOR = 2

--- The target number of subtasks per worker's worth of bytes.
local SUBTASKS_PER_WORKER = 4

---@class sinter.JoinSide
---@field map_count integer
---@field bytes number[] The size of each reducer's input.
---@field is_divisible boolean
---@field slices integer[][][] The reducer and map ranges that each adapted partition reads.

---@param sides sinter.JoinSide[]
---@return number median
---@return number total
local function summarize_partition_sizes(sides)
  local sorted, total = {}, 0
  for reducer, left in ipairs(sides[1].bytes) do
    sorted[reducer] = left + sides[2].bytes[reducer]
    total = total + sorted[reducer]
  end
  table.sort(sorted)
  return sorted[math.ceil(#sorted / 2)], total
end

--- Returns the subtask count for partition `reducer`, and the side to divide. Replicating the
--- other side may at most double the work.
---@param sides sinter.JoinSide[]
---@param reducer integer
---@param median number
---@param bytes_per_worker number The total bytes divided by the worker count.
---@return integer
---@return sinter.JoinSide
local function choose_subtask_count(sides, reducer, median, bytes_per_worker)
  local left, right = sides[1].bytes[reducer], sides[2].bytes[reducer]
  local larger_side, bytes = sides[left >= right and 1 or 2], left + right
  local is_skewed = bytes > math.max(MIN_SKEWED_BYTES, SKEW_FACTOR * median, bytes_per_worker / 2)
  if not is_skewed or not larger_side.is_divisible then
    return 1, larger_side
  end
  -- Each subtask hashes the other side again, so more than one per worker gains nothing.
  local target_count =
    math.min(math.ceil(bytes * SUBTASKS_PER_WORKER / bytes_per_worker), driver.get_parallelism())
  return math.min(target_count, larger_side.map_count, math.floor(bytes / math.min(left, right))),
    larger_side
end

---@param sides sinter.JoinSide[]
---@param reducer integer
---@param subtask_count integer
---@param divided_side? sinter.JoinSide
local function add_slices(sides, reducer, subtask_count, divided_side)
  for _, side in ipairs(sides) do
    for subtask = 0, subtask_count - 1 do
      local first, stop = 0, side.map_count
      if side == divided_side then
        first = math.floor(subtask * side.map_count / subtask_count)
        stop = math.floor((subtask + 1) * side.map_count / subtask_count)
      end
      table.insert(side.slices, { { reducer - 1, 1 }, { first, stop - first } })
    end
  end
end

--- Fills in the `slices` of both sides, with the subtasks first because they take longest. Returns
--- a description of the adaptation, or nil if no partition was split.
---@param sides sinter.JoinSide[]
---@return string?
local function choose_slices(sides)
  local median, total = summarize_partition_sizes(sides)
  local unsplit_reducers, max_skewed_bytes = {}, 0
  for reducer, left in ipairs(sides[1].bytes) do
    local subtask_count, divided_side =
      choose_subtask_count(sides, reducer, median, total / driver.get_parallelism())
    if subtask_count > 1 then
      add_slices(sides, reducer, subtask_count, divided_side)
      max_skewed_bytes = math.max(max_skewed_bytes, left + sides[2].bytes[reducer])
    else
      unsplit_reducers[#unsplit_reducers + 1] = reducer
    end
  end
  local split_count, subtask_count = #sides[1].bytes - #unsplit_reducers, #sides[1].slices
  for _, reducer in ipairs(unsplit_reducers) do
    add_slices(sides, reducer, 1)
  end
  local message_format = "%s proved skewed (up to %s, against a median of %s), and ran as %d tasks"
  return split_count > 0
      and message_format:format(
        units.format_count(split_count, "partition"),
        units.format_bytes(max_skewed_bytes),
        units.format_bytes(median),
        subtask_count
      )
    or nil
end

--- Returns an adapted node for `join` if it shuffles both sides and has a skewed partition.
---@param planner sinter.Planner
---@param join sinter.Node
---@return sinter.Node?
function skew_join.split_skewed_partitions(planner, join)
  local inputs, sides = join:dependencies(), {}
  if not (inputs[1].shuffle and inputs[2].shuffle) or driver.get_parallelism() == 1 then
    return nil
  end
  planner:run_shuffles(inputs)
  for index, input in ipairs(inputs) do
    input.slices = {}
    sides[index] = {
      map_count = input.shuffle.pointer.map_count,
      bytes = shuffle_sizes.get_reducer_sizes(input.shuffle),
      is_divisible = candidates.can_replicate_side(join, 3 - index),
      slices = input.slices,
    }
  end
  local adaptation = choose_slices(sides)
  local plan, blocks = join:get_plan()
  return adaptation
    and lineage.create_node({
      operator = join.operator,
      call_site = join.call_site,
      partitions = #sides[1].slices,
      plan = plan,
      blocks = blocks,
      dependencies = inputs,
      adaptation = adaptation,
    })
end

return skew_join
