--- Plans a file scan in the driver: estimates each file's cost, chooses the partition count, and
--- stores each partition's splits for the tasks.
local core = require("sinter.util.core")
local driver = require("sinter.driver")
local ffi = require("ffi")
local file_system = require("sinter.datasource.file_system")
local records = require("sinter.value.records")
local settings = require("sinter.driver.settings")
local split_planner = require("sinter.datasource.split_planner")

local C = core.C

local scan_planner = {}

--- The cost of opening a file, as the number of bytes that could be read in the same time.
local LOCAL_OPEN_COST, REMOTE_OPEN_COST = 16 * 1024, 1024 * 1024

--- The assumed ratio of decompressed size to compressed size.
local COMPRESSION_RATIO = 4

---@class sinter.FileScan
---@field files sinter.File[]
---@field partition_count? integer The exact count that the user requested.
---@field min_partition_count? integer The minimum count that the user requested.
---@field encoding? string
---@field is_unsplittable? boolean|fun(file: sinter.File, file_index: integer): boolean
---@field splits_by_partition? sinter.Split[][] Set by a format that plans its own splits.

---@param scan sinter.FileScan
---@return sinter.WeightedFile[] inputs
---@return number estimated_bytes The total size after decompression.
local function estimate_costs(scan)
  local inputs, estimated_bytes = {}, 0
  for index, file in ipairs(scan.files) do
    local is_unsplittable = scan.is_unsplittable
    if type(is_unsplittable) == "function" then
      is_unsplittable = is_unsplittable(file, index)
    end
    local size = file.size
      * (C.input_stream_is_splittable(file.path, nil) and 1 or COMPRESSION_RATIO)
    inputs[index] = {
      file = file,
      cost = size + (file_system.is_remote(file.path) and REMOTE_OPEN_COST or LOCAL_OPEN_COST),
      is_splittable = not is_unsplittable
        and C.input_stream_is_splittable(file.path, scan.encoding),
    }
    estimated_bytes = estimated_bytes + size
  end
  return inputs, estimated_bytes
end

--- Empty partitions are dropped, unless the user requested a partition count.
---@param call sinter.Call
---@param scan sinter.FileScan
---@param inputs sinter.WeightedFile[]
---@return sinter.Split[][] splits_by_partition
local function plan_splits(call, scan, inputs)
  local cost = split_planner.sum_costs(inputs)
  local resources =
    { worker_count = driver.get_parallelism(), worker_memory = driver.get_worker_memory_limit() }
  if scan.partition_count then
    return split_planner.assign_splits(inputs, call:check_partition_count(scan.partition_count))
  elseif scan.min_partition_count then
    local requested_count = call:check_partition_count(scan.min_partition_count)
    local required_count = split_planner.get_min_partition_count(cost, resources)
    return split_planner.assign_splits(inputs, math.max(requested_count, required_count))
  elseif settings.partitions then
    return split_planner.assign_splits(inputs, settings.partitions)
  end
  local default_count = split_planner.get_default_partition_count(cost, resources)
  local non_empty = {}
  for _, split_list in ipairs(split_planner.assign_splits(inputs, default_count)) do
    non_empty[#non_empty + 1] = split_list[1] and split_list or nil
  end
  return non_empty
end

--- Raises an error if `scan.encoding` is unknown or a requested partition count is invalid.
---@param call sinter.Call
---@param scan sinter.FileScan
---@return sinter.Split[][] splits_by_partition
---@return number estimated_bytes The total size of the files after decompression.
function scan_planner.plan_scan(call, scan)
  if scan.encoding and not C.input_stream_check_encoding(scan.encoding) then
    call:fail("%s", ffi.string(C.error_get_message()))
  end
  local inputs, estimated_bytes = estimate_costs(scan)
  return scan.splits_by_partition or plan_splits(call, scan, inputs), estimated_bytes
end

--- Writes a shared block with one bucket per partition, for `splits.read_partition_splits`.
---@param splits_by_partition sinter.Split[][]
---@return sinter.SharedBlock
function scan_planner.write_split_block(splits_by_partition)
  return driver.write_block(math.max(#splits_by_partition, 1), function(kernel)
    for index, split_list in ipairs(splits_by_partition) do
      local writer = records.create_writer(kernel, index - 1)
      for _, split in ipairs(split_list) do
        writer.add(split)
      end
      writer.finish()
    end
  end)
end

return scan_planner
