--- Writes one attempt at the part files of one partition of a save.
local bit = require("bit")
local core = require("sinter.util.core")
local ffi = require("ffi")
local file_system = require("sinter.datasource.file_system")
local partition_paths = require("sinter.datasource.partition_paths")

local C = core.C

local part_writer = {}

local COMPRESSIONS = { none = C.OUTPUT_UNCOMPRESSED, gzip = C.OUTPUT_GZIP, zstd = C.OUTPUT_ZSTD }

--- The maximum size in bytes of a path component on Linux.
local MAX_NAME_SIZE = 255

--- Returns a kernel that writes its batches to `output`, a borrowed `output_stream`, and may
--- produce one report after it finishes. It must be a field of an engine module, so that plans can
--- refer to it.
---@alias sinter.WriterFactory fun(output: any, settings: any, partition: integer): any

---@class sinter.WriterStep
---@field op "writer"|"keyedWriter"
---@field create_kernel fun(step: sinter.WriterStep, partition: integer, key: string?): any
---@field partition_fields string[] The `partitionBy` option.
---@field first_part_number integer The number in the file name of partition 0.
---@field create_writer sinter.WriterFactory
---@field settings? table The `settings` argument of `create_writer`.
---@field directory string The committer's `attempt_directory`.
---@field suffix string Follows the part number in the file name.
---@field compression "none"|"gzip"|"zstd"

---@param number integer
---@param suffix string
---@return string
function part_writer.format_part_name(number, suffix)
  return ("part-%05d%s"):format(number, suffix)
end

--- Returns the kernel that separates the partition fields from each record. Runs in a task.
---@param step { fields: string[], positions: table<string, integer> } `positions` has each field's
--- 1-based index in a record without keys, if it has one.
---@return any kernel
function part_writer.create_splitter(step)
  ---@type any
  local fields = ffi.new("partition_field[?]", #step.fields)
  for index, name in ipairs(step.fields) do
    local field = fields[index - 1]
    field.name.data, field.name.size, field.position = name, #name, (step.positions[name] or 0) - 1
  end
  return C.partition_splitter_create(fields, #step.fields)
end

--- Returns the relative path of the directory for a key of the splitter, with a trailing slash.
---@param fields string[]
---@param key string
---@return string
local function format_partition_path(fields, key)
  local path, offset = "", 1
  for _, field in ipairs(fields) do
    local size, start = key:match("^(%d+):()", offset)
    offset = start + tonumber(size)
    local name = partition_paths.format_directory_name(field, key:sub(start, offset - 1))
    if #name > MAX_NAME_SIZE then
      local format = "a value of the partitionBy field %q needs a directory name of %d bytes, but "
        .. "the maximum is %d: %s..."
      core.raise_input_error(format, field, #name, MAX_NAME_SIZE, name:sub(1, 60))
    end
    path = path .. name .. "/"
  end
  return path
end

--- Returns the kernel that writes one part file, and produces one record: the file's name, path and
--- commit token, and the format's report if it has one. Runs in a task.
---@param step sinter.WriterStep
---@param partition integer
---@param key? string The splitter's key, in a partitioned save.
---@return any kernel
function part_writer.create_kernel(step, partition, key)
  local file_name = part_writer.format_part_name(step.first_part_number + partition, step.suffix)
  local name = format_partition_path(step.partition_fields, key or "") .. file_name
  -- An upload is invisible until it is committed, but each local attempt needs a unique name.
  local path = file_system.join_path(
    step.directory,
    file_system.is_remote(step.directory) and name
      or file_name .. "." .. bit.tohex(C.directory_generate_unique_id())
  )
  local output = core.check(C.output_stream_create(path, COMPRESSIONS[step.compression]))
  local succeeded, writer_or_error = pcall(step.create_writer, output, step.settings, partition)
  if not succeeded then
    C.output_stream_destroy(output)
    error(writer_or_error, 0)
  end
  return C.part_file_writer_create(writer_or_error, output, name, path)
end

return part_writer
