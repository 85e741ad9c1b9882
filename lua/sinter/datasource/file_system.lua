--- Path handling and small file operations, for both local paths and S3 URLs.
local core = require("sinter.util.core")
local ffi = require("ffi")

local C = core.C

local file_system = {}

--- A file's metadata at the time it was listed.
---@class sinter.File
---@field path string
---@field size integer
---@field version any A 64-bit integer that changes when the file is modified.
---@field directory? string Set if the file was found by listing this directory.
---@field parts? sinter.File[] The part files of `directory` in order, if it is a complete save.
---@field base_directory? string The prefix of `path` that the user named literally.
---@field source_path? string The pipe that the file is a copy of, or `-` for standard input.
---@field path_values? table<string, any> See path_fields.lua. Omits null values.

---@class sinter.FileEntry: sinter.File
---@field name string
---@field kind "missing"|"file"|"directory"|"stream"

local KIND_NAMES = {
  [C.FILE_MISSING] = "missing",
  [C.FILE_REGULAR] = "file",
  [C.FILE_DIRECTORY] = "directory",
  [C.FILE_STREAM] = "stream",
}

local CHUNK_SIZE = 64 * 1024

---@param path string
---@return boolean
function file_system.is_remote(path)
  return path:sub(1, 5) == "s3://"
end

--- Validates a user's `path`, strips `file://` and rewrites `s3a://` to `s3://`.
---@param call sinter.Call
---@param path any
---@return string
function file_system.normalize_path(call, path)
  call:expect(type(path) == "string" and path:find("^%Z+$"), path, "the path", "a file's name")
  path = path:gsub("^s3a://", "s3://"):gsub("^file://", "")
  local scheme = path:match("^(%a[%w+.-]*)://")
  if scheme and scheme ~= "s3" then
    call:fail("%s:// is not supported; use a local path or s3://", scheme)
  end
  return path
end

---@param directory string Empty for the working directory.
---@param name string
---@return string
function file_system.join_path(directory, name)
  return (directory == "" or directory:sub(-1) == "/") and directory .. name
    or directory .. "/" .. name
end

---@param entry any A `file_entry`.
---@param path string
---@return sinter.FileEntry
local function convert_entry(entry, path)
  return {
    path = path,
    name = path:match("[^/]*$"),
    kind = KIND_NAMES[tonumber(entry.kind)],
    size = tonumber(entry.size),
    version = entry.version,
  }
end

---@param path string
---@return sinter.FileEntry
function file_system.stat(path)
  local entry = ffi.new("file_entry")
  core.check(C.file_inspect(path, entry))
  return convert_entry(entry, path)
end

--- Returns the entries of `directory`, sorted by name.
---@param directory string Empty for the working directory.
---@param prefix? string Only names that start with this prefix are listed.
---@return sinter.FileEntry[]
function file_system.list_directory(directory, prefix)
  ---@type any
  local listing = ffi.gc(ffi.new("file_listing"), C.file_listing_free)
  core.check(C.file_list(directory == "" and "." or directory, prefix or "", listing))
  local entries = {}
  for index = 1, tonumber(listing.count) do
    local entry = listing.entries[index - 1]
    entries[index] = convert_entry(entry, file_system.join_path(directory, ffi.string(entry.name)))
  end
  C.file_listing_free(listing)
  return entries
end

--- Returns a C `file_info` that borrows `file.path`.
---@param file sinter.File
---@return any
function file_system.create_file_info(file)
  return ffi.new("file_info", file.path, file.size, file.version)
end

--- Returns the whole content of a small file.
---@param file sinter.File
---@return string
function file_system.read_file(file)
  local input =
    core.check(C.input_stream_open(file_system.create_file_info(file), 0, file.size, nil))
  ---@type any, any
  local chunk, size = ffi.new("char[?]", CHUNK_SIZE), ffi.new("size_t[1]")
  local chunks = {}
  local succeeded
  repeat
    succeeded = C.input_stream_read(input, chunk, CHUNK_SIZE, size)
    chunks[#chunks + 1] = ffi.string(chunk, size[0])
  until not succeeded or size[0] < CHUNK_SIZE
  C.input_stream_close(input)
  core.check(succeeded)
  return table.concat(chunks)
end

--- Creates a local file that contains `text`, and syncs it to disk.
---@param path string
---@param text string
function file_system.write_file(path, text)
  local output = core.check(C.output_stream_create(path, C.OUTPUT_UNCOMPRESSED))
  local unused_commit_token = ffi.new("byte_buffer")
  local succeeded = C.output_stream_write(output, text, #text)
    and C.output_stream_finish(output, unused_commit_token)
  C.output_stream_destroy(output)
  core.check(succeeded)
end

--- Returns the canonical path of an existing file or directory, with symbolic links resolved.
---@param path string
---@return string
function file_system.resolve_path(path)
  if file_system.is_remote(path) then
    return path
  end
  return core.build_string(function(resolved)
    core.check(C.directory_resolve_path(path, resolved))
  end)
end

return file_system
