--- The object file format: reader and writer kernels, and the partition info in each file.
local core = require("sinter.util.core")
local ffi = require("ffi")
local file_system = require("sinter.datasource.file_system")
local splits = require("sinter.datasource.splits")

local C = core.C

local object_files = {}

---@class sinter.ObjectSource: sinter.ReaderSource
---@field hash_partition_count? integer Set if the RDD being read has a hash partitioner.

---@param file sinter.File
---@return integer partition The index of the partition that was saved in `file`.
---@return integer hash_partition_count 0 if the saved RDD had no hash partitioner.
function object_files.read_partition_info(file)
  ---@type any
  local info = ffi.new("object_partition_info")
  core.check(C.object_file_read_partition_info(file_system.create_file_info(file), info))
  return info.partition, info.hash_partitions
end

--- Rejects a `file` that was not saved as `partition` of `hash_partition_count`, because a join
--- would silently miss its keys.
---@param file sinter.File
---@param partition integer
---@param hash_partition_count integer
local function check_partition_info(file, partition, hash_partition_count)
  local saved_partition, saved_count = object_files.read_partition_info(file)
  if saved_partition ~= partition or saved_count ~= hash_partition_count then
    core.raise_input_error(
      "%s was renamed, or comes from another save; save the directory again",
      file.path
    )
  end
end

--- Runs in a task.
---@param source sinter.ObjectSource
---@param partition integer
---@return any kernel
function object_files.open_reader(source, partition)
  local split_list = splits.read_partition_splits(source, partition)
  if source.hash_partition_count then
    check_partition_info(split_list[1], partition, source.hash_partition_count)
  end
  ---@type any
  local files = ffi.new("file_info[?]", #split_list)
  for index, file in ipairs(split_list) do
    files[index - 1] = file_system.create_file_info(file)
  end
  return C.object_reader_create(files, #split_list)
end

--- Runs in a task.
---@param output any An `output_stream`.
---@param settings { hash_partition_count: integer }
---@param partition integer
---@return any kernel
function object_files.create_writer(output, settings, partition)
  return C.object_writer_create(output, partition, settings.hash_partition_count)
end

return object_files
