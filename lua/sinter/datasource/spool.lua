--- Copies standard input and pipes to temporary files, so that tasks can split and reread the data.
local core = require("sinter.util.core")
local driver = require("sinter.driver")
local file_system = require("sinter.datasource.file_system")

local spool = {}

local CHUNK_SIZE = 1024 * 1024

local spooled_file_count = 0

---@type sinter.File?
local stdin_file

--- Returns the result of an `io` function, or raises its error. End of file is not an error.
---@param result any
---@param error_message? string
local function check_io(result, error_message)
  if error_message and not result then
    core.raise(core.C.ERROR_IO, "cannot copy the input to a temporary file: " .. error_message)
  end
  return result
end

---@param stream file*
---@param suffix string The end of the temporary file's name, which preserves an extension like .gz.
---@param source_path string
---@return sinter.File
local function copy_to_temporary_file(stream, suffix, source_path)
  spooled_file_count = spooled_file_count + 1
  local path = ("%s/input-%d-%s"):format(driver.get_scratch_directory(), spooled_file_count, suffix)
  local file = check_io(io.open(path, "wb"))
  local chunk = check_io(stream:read(CHUNK_SIZE))
  while chunk do
    check_io(file:write(chunk))
    chunk = check_io(stream:read(CHUNK_SIZE))
  end
  check_io(file:close())
  local copy = file_system.stat(path)
  copy.source_path = source_path
  return copy
end

--- Copies standard input on the first call. Every call returns the same file.
---@return sinter.File
function spool.copy_stdin()
  stdin_file = stdin_file or copy_to_temporary_file(io.stdin, "stdin", "-")
  return stdin_file
end

---@param entry sinter.FileEntry A pipe or a device.
---@return sinter.File
function spool.copy_stream(entry)
  local stream = check_io(io.open(entry.path, "rb"))
  local file = copy_to_temporary_file(stream, entry.name, entry.path)
  stream:close()
  return file
end

return spool
