--- Opens splits, the byte ranges of files that a partition reads.
local core = require("sinter.util.core")
local ffi = require("ffi")
local packing = require("sinter.value.packing")
local records = require("sinter.value.records")

local C = core.C

local splits = {}

---@class sinter.Split: sinter.File
---@field file_index integer The 1-based index of the file in the source's listing.
---@field start integer The offset of the first byte.
---@field stop integer The offset after the last byte.

--- The source of a plan that reads files. Each format adds the fields that its `open` needs.
---@class sinter.ReaderSource
---@field open fun(source: any, partition: integer): any Returns the kernel that reads a partition.
---@field split_block_id? integer The block from `scan_planner.write_split_block`.
---@field encoding? string
---@field path_field_names? string[] From `path_fields.assign_values`.

--- Returns the splits of `partition` in order, and adds their sizes to the task's `bytes_read`.
--- Runs in a task.
---@param source sinter.ReaderSource
---@param partition integer
---@return sinter.Split[]
function splits.read_partition_splits(source, partition)
  local block_reader =
    ffi.gc(core.check(C.task_read_shared(source.split_block_id, partition)), C.kernel_destroy)
  ---@type any
  local next_batch = ffi.new("const batch *[1]")
  local split_list = {}
  while core.check(C.kernel_next(block_reader, next_batch)) and next_batch[0] ~= nil do
    records.append_to_list(next_batch[0], split_list)
  end
  C.kernel_destroy(ffi.gc(block_reader, nil))
  local task = require("sinter.execution.task") -- Not loaded in the driver.
  for _, split in ipairs(split_list) do
    task.bytes_read = task.bytes_read + split.stop - split.start
  end
  return split_list
end

--- Returns a C array of `file_split` that borrows its paths from `split_list`.
---@param split_list (sinter.Split|sinter.File)[] A file is treated as a split of all its bytes.
---@return any
function splits.create_c_array(split_list)
  ---@type any
  local array = ffi.new("file_split[?]", #split_list)
  for index, split in ipairs(split_list) do
    local entry = array[index - 1]
    entry.file.path, entry.file.size, entry.file.version = split.path, split.size, split.version
    entry.start, entry["end"] = split.start or 0, split.stop or split.size
  end
  return array
end

--- Returns a new `split_reader`. The caller destroys it or transfers it to a kernel.
---@param split_list (sinter.Split|sinter.File)[]
---@param encoding? string
---@return any
function splits.create_reader(split_list, encoding)
  return C.split_reader_create(splits.create_c_array(split_list), #split_list, encoding)
end

--- Returns a kernel that adds the path fields of `source` to the records of `reader`, or `reader`
--- itself if there are none. See runtime/formats/path_fields.h.
---@param reader any A CSV or JSON kernel.
---@param split_reader any The input of `reader`.
---@param source sinter.ReaderSource
---@param split_list sinter.Split[]
---@param get_record_tag fun(split_index: integer): integer
---@return any kernel
function splits.add_path_fields(reader, split_reader, source, split_list, get_record_tag)
  local names = source.path_field_names
  if not names then
    return reader
  end
  local packed_names = {}
  for index, name in ipairs(names) do
    packed_names[index] = packing.pack(name)
  end
  ---@type any
  local fields, anchors = ffi.new("split_fields[?]", #split_list), {}
  for split_index, split in ipairs(split_list) do
    local entry, packed_values = fields[split_index - 1], {}
    entry.record_tag = get_record_tag(split_index)
    for index, name in ipairs(names) do
      packed_values[index] = packing.pack(split.path_values[name])
    end
    anchors[split_index] = table.concat(packed_values)
    entry.values.data, entry.values.size = anchors[split_index], #anchors[split_index]
  end
  local joined_names = table.concat(packed_names)
  return C.path_fields_reader_create(reader, split_reader, joined_names, #names, fields, #anchors)
end

--- Opens each of `files` in order and calls `visit`, which returns false if it has set the C error.
--- Runs in the driver.
---@param call sinter.Call
---@param files sinter.File[]
---@param encoding? string
---@param visit fun(split_reader: any, file_index: integer): boolean
function splits.visit_files(call, files, encoding, visit)
  local split_reader = ffi.gc(splits.create_reader(files, encoding), C.split_reader_destroy)
  local has_split = ffi.new("bool[1]")
  for index = 1, #files do
    if not (C.split_reader_open_next(split_reader, has_split) and visit(split_reader, index)) then
      call:fail("%s", ffi.string(C.error_get_message()))
    end
  end
  C.split_reader_destroy(ffi.gc(split_reader, nil))
end

return splits
