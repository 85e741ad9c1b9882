--- Creates the RDD of a file scan, and records which files each such RDD reads.
local builder = require("sinter.rdd.builder")
local file_system = require("sinter.datasource.file_system")
local node_metadata = require("sinter.driver.node_metadata")
local scan_planner = require("sinter.datasource.scan_planner")

local file_source = {}

--- The input paths of each file source, by node id.
---@type table<integer, string[]>
local paths_by_node = node_metadata.new()

---@class sinter.FileSource: sinter.FileScan
---@field reader sinter.ReaderSource The plan's source. `create_rdd` adds `op` and `split_block_id`.
---@field path_field_names? string[] From `path_fields.assign_values`.
---@field partitioner? sinter.Partitioner

---@param call sinter.Call
---@param source sinter.FileSource
---@return sinter.RDD
---@return sinter.Split[][] splits_by_partition
function file_source.create_rdd(call, source)
  local splits_by_partition, estimated_bytes = scan_planner.plan_scan(call, source)
  local split_block = scan_planner.write_split_block(splits_by_partition)
  ---@type table
  local reader = source.reader
  reader.op, reader.split_block_id = "reader", split_block.id
  reader.path_field_names = source.path_field_names
  local rdd = builder.create_source(call, {
    source = reader,
    partitions = #splits_by_partition,
    partitioner = source.partitioner,
    bytes = estimated_bytes,
    blocks = { split_block },
  })

  local paths = {}
  for index, file in ipairs(source.files) do
    paths[index] = file.path
  end
  paths_by_node[rdd._node.id] = paths
  return rdd, splits_by_partition
end

--- Returns the path of a file under `directory` that `rdd` or one of its ancestors reads, if any.
---@param rdd sinter.RDD
---@param directory string As `file_system.resolve_path` returns it.
---@return string? path
function file_source.find_input_under(rdd, directory)
  for _, ancestor in ipairs(rdd._node:find_ancestors()) do
    for _, path in ipairs(ancestor.operator and paths_by_node[ancestor.id] or {}) do
      local exists = file_system.is_remote(path) or file_system.stat(path).kind ~= "missing"
      if exists and file_system.resolve_path(path):sub(1, #directory + 1) == directory .. "/" then
        return path
      end
    end
  end
  return nil
end

return file_source
