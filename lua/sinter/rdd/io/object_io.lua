--- Saves an RDD as object files and loads it back, for users and for checkpoints.
local file_source = require("sinter.rdd.io.file_source")
local file_system = require("sinter.datasource.file_system")
local glob = require("sinter.datasource.glob")
local listing = require("sinter.datasource.listing")
local manifest = require("sinter.datasource.manifest")
local object_files = require("sinter.datasource.object_files")
local partitioners = require("sinter.rdd.partitioners")
local save = require("sinter.rdd.io.save")
local split_planner = require("sinter.datasource.split_planner")

local object_io = {}

local NO_MANIFEST_REASON = "is not a finished save: it has no _SUCCESS from Sinter"

---@param call sinter.Call
---@param rdd sinter.RDD
---@param directory string
---@param options? { overwrite: boolean? }
function object_io.save_rdd(call, rdd, directory, options)
  local partitioner = rdd._node:partitioner()
  save.save_rdd(call, rdd, directory, options, {
    has_own_compression = true,
    write_parts = function(job)
      local count = partitioner and partitioner.kind == "hash" and partitioner.count
      return job:write_parts(object_files.create_writer, { hash_partition_count = count or 0 })
    end,
  })
end

--- Raises an error unless each directory that `path` names is a complete save.
---@param call sinter.Call
---@param path string|string[]
---@param files sinter.File[] The listing of `path`.
---@return sinter.File[]? parts In partition order. Nil unless `files` is exactly one save.
local function check_saved_directories(call, path, files)
  local parts
  for _, file in ipairs(files) do
    if file.directory then
      parts = file.parts or manifest.reject_directory(call, file.directory, NO_MANIFEST_REASON)
    end
  end
  if #files == 0 and type(path) == "string" and not glob.is_pattern(path) then
    local directory = file_system.normalize_path(call, path)
    parts = manifest.find_parts(call, directory, file_system.list_directory(directory))
      or manifest.reject_directory(call, directory, NO_MANIFEST_REASON)
  end
  return parts and #parts == #files and parts or nil
end

--- If `path` is one saved directory, the RDD has the saved partitions and hash partitioner.
---@param call sinter.Call
---@param path string|string[]
---@return sinter.RDD
function object_io.load_rdd(call, path)
  local files = listing.list_files(call, path)
  local parts = check_saved_directories(call, path, files)
  local reader = { open = object_files.open_reader }
  local source = { files = files, is_unsplittable = true, reader = reader }
  if parts then
    source.splits_by_partition = {}
    for index, file in ipairs(parts) do
      source.splits_by_partition[index] = { split_planner.create_whole_file_split(file, index) }
    end
    if #parts > 0 and select(2, object_files.read_partition_info(parts[1])) == #parts then
      source.partitioner = partitioners.create_hash(#parts)
      reader.hash_partition_count = #parts
    end
  end
  return (file_source.create_rdd(call, source))
end

return object_io
