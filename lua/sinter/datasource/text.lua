--- Creates the kernels that read and write text files. These functions run in tasks.
local core = require("sinter.util.core")
local splits = require("sinter.datasource.splits")

local C = core.C

local text = {}

--- Returns a kernel that produces one record per line.
---@param source sinter.ReaderSource
---@param partition integer
---@return any kernel
function text.open_line_reader(source, partition)
  local split_list = splits.read_partition_splits(source, partition)
  return C.line_reader_create(splits.create_reader(split_list, source.encoding))
end

--- Returns a kernel that produces one (path, content) record per file.
---@param source sinter.ReaderSource
---@param partition integer
---@return any kernel
function text.open_whole_file_reader(source, partition)
  local split_list = splits.read_partition_splits(source, partition)
  return C.whole_file_reader_create(splits.create_c_array(split_list), #split_list, source.encoding)
end

---@param output any An `output_stream`.
---@return any kernel
function text.create_writer(output)
  return C.text_writer_create(output)
end

return text
