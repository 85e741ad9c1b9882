--- Assigns files, in order, to partitions of about equal cost. Large files are split, and small
--- files share a partition.
local split_planner = {}

local MB = 2 ^ 20

--- A smaller partition does not repay the overhead of a task.
local MIN_PARTITION_COST = MB

--- For load balancing, each worker gets up to `MAX_BALANCING_WAVES` partitions, provided that each
--- costs at least `MIN_BALANCING_COST`.
local MAX_BALANCING_WAVES, MIN_BALANCING_COST = 3, 16 * MB

--- A partition's cost is limited to the worker's memory divided by `MEMORY_EXPANSION`, because
--- records are several times larger than their text. That limit is clamped to this range.
local MEMORY_EXPANSION = 8
local MIN_COST_LIMIT, MAX_COST_LIMIT = 8 * MB, 64 * MB

--- A file is split only if it costs at least this fraction of a partition.
local SPLIT_THRESHOLD = 1 / 4

---@class sinter.WeightedFile
---@field file sinter.File
---@field cost number The work of reading the file, in bytes of uncompressed text.
---@field is_splittable boolean

---@class sinter.ClusterResources
---@field worker_count integer The total on all machines.
---@field worker_memory number The memory limit of each worker, in bytes.

--- Returns the smallest partition count at which each partition fits in a worker's memory.
---@param total_cost number
---@param resources sinter.ClusterResources
---@return integer
function split_planner.get_min_partition_count(total_cost, resources)
  local cost_limit = resources.worker_memory / MEMORY_EXPANSION
  return math.ceil(total_cost / math.max(MIN_COST_LIMIT, math.min(cost_limit, MAX_COST_LIMIT)))
end

--- Returns a multiple of the worker count, unless the input is too small to occupy every worker.
---@param total_cost number
---@param resources sinter.ClusterResources
---@return integer
function split_planner.get_default_partition_count(total_cost, resources)
  local worker_count = resources.worker_count
  if total_cost < worker_count * MIN_PARTITION_COST then
    return math.max(1, math.floor(total_cost / MIN_PARTITION_COST))
  end
  local balancing_waves =
    math.min(MAX_BALANCING_WAVES, math.floor(total_cost / worker_count / MIN_BALANCING_COST))
  local min_count = split_planner.get_min_partition_count(total_cost, resources)
  return worker_count * math.max(balancing_waves, math.ceil(min_count / worker_count))
end

---@param inputs sinter.WeightedFile[]
---@return number
function split_planner.sum_costs(inputs)
  local total_cost = 0
  for _, input in ipairs(inputs) do
    total_cost = total_cost + input.cost
  end
  return total_cost
end

--- Divides the cumulative cost of `inputs` into `partition_count` equal ranges. An unsplit file
--- goes to the range that contains its midpoint, so some partitions may be empty.
---@param inputs sinter.WeightedFile[]
---@param partition_count integer
---@return sinter.Split[][] splits_by_partition
function split_planner.assign_splits(inputs, partition_count)
  local splits_by_partition = {}
  for index = 1, partition_count do
    splits_by_partition[index] = {}
  end
  local partition_cost, preceding_cost = split_planner.sum_costs(inputs) / partition_count, 0
  local function find_partition(cumulative_cost)
    return math.min(partition_count, math.floor(cumulative_cost / partition_cost) + 1)
  end

  for file_index, input in ipairs(inputs) do
    local file, cost = input.file, input.cost
    local first, last = find_partition(preceding_cost), find_partition(preceding_cost + cost)
    if not input.is_splittable or cost < partition_cost * SPLIT_THRESHOLD or file.size == 0 then
      first = find_partition(preceding_cost + cost / 2)
      last = first
    end
    local start = 0
    for partition = first, last do
      local boundary =
        math.floor(file.size * (partition * partition_cost - preceding_cost) / cost + 0.5)
      local stop = partition == last and file.size or math.min(boundary, file.size)
      if stop > start or file.size == 0 then
        local split = split_planner.create_whole_file_split(file, file_index)
        split.start, split.stop, start = start, stop, stop
        table.insert(splits_by_partition[partition], split)
      end
    end
    preceding_cost = preceding_cost + cost
  end
  return splits_by_partition
end

---@param file sinter.File
---@param file_index integer The 1-based index of `file` in the listing.
---@return sinter.Split
function split_planner.create_whole_file_split(file, file_index)
  return {
    path = file.path,
    size = file.size,
    version = file.version,
    path_values = file.path_values,
    file_index = file_index,
    start = 0,
    stop = file.size,
  }
end

return split_planner
