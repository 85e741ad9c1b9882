--- Resolves the path argument of a file source to a list of files. Runs in the driver.
local file_system = require("sinter.datasource.file_system")
local glob = require("sinter.datasource.glob")
local manifest = require("sinter.datasource.manifest")
local partition_paths = require("sinter.datasource.partition_paths")
local spool = require("sinter.datasource.spool")

local listing = {}

--- Appends the data files of `directory` and of its `key=value` subdirectories to `files`. Any
--- other subdirectory is rejected.
---@param call sinter.Call
---@param directory string
---@param files sinter.File[]
local function add_directory(call, directory, files)
  local entries = file_system.list_directory(directory)
  if manifest.is_commit_incomplete(entries) then
    call:fail("%s is a save that did not finish; run the job that writes it again", directory)
  end
  local uncommitted = manifest.find_uncommitted_names(entries)
  local first_index, name_offset = #files + 1, #file_system.join_path(directory, "") + 1
  for _, entry in ipairs(entries) do
    if not (glob.is_hidden(entry.name) or uncommitted[entry.name]) then
      if entry.kind == "file" then
        entry.directory = directory
        files[#files + 1] = entry
      elseif entry.kind ~= "directory" then
        call:fail("%s is a broken link, a pipe or a device; name the files to read", entry.path)
      elseif partition_paths.parse_directory_name(entry.name) then
        add_directory(call, entry.path, files)
      else
        local format = "%s contains the subdirectory %s; to read the files at any depth, use %s"
        call:fail(format, directory, entry.name, file_system.join_path(directory, "**"))
      end
    end
  end
  -- The manifest also lists the files in partition directories, by their relative paths.
  for index = first_index, #files do
    if files[index].directory ~= directory then
      local path = files[index].path
      entries[#entries + 1] =
        { name = path:sub(name_offset), path = path, kind = "file", size = files[index].size }
    end
  end
  local parts = manifest.find_parts(call, directory, entries)
  for _, entry in ipairs(entries) do
    entry.parts = parts
  end
end

--- Expands `path` as a glob, unless a file exists with exactly that name.
---@param call sinter.Call
---@param path string
---@return sinter.FileEntry[] entries
---@return string base_directory The longest directory prefix that `path` names literally.
local function find_entries(call, path)
  local entry = file_system.stat(path)
  if entry.kind ~= "missing" or not glob.is_pattern(path) then
    return { entry }, path
  end
  local matches = glob.expand_pattern(path)
  if #matches == 0 then
    call:fail("no file matches %s", path)
  end
  return matches, glob.get_base_directory(path)
end

---@param call sinter.Call
---@param path string
---@param files sinter.File[]
local function add_path(call, path, files)
  if path == "-" then
    files[#files + 1] = spool.copy_stdin()
    return
  end
  local entries, base_directory = find_entries(call, path)
  local path_files, seen = {}, {}
  for _, entry in ipairs(entries) do
    if entry.kind == "missing" then
      call:fail("there is no file or directory %s", entry.path)
    elseif entry.kind == "directory" then
      add_directory(call, entry.path, path_files)
    elseif entry.kind == "stream" then
      path_files[#path_files + 1] = spool.copy_stream(entry)
    else
      path_files[#path_files + 1] = entry
    end
  end
  -- With `**`, a file may match both by its own name and through its directory.
  for _, file in ipairs(manifest.remove_uncommitted_partition_files(path_files)) do
    if not seen[file.path] then
      files[#files + 1], seen[file.path] = file, true
      file.base_directory = not file.source_path and base_directory or nil
    end
  end
end

--- Lists the files that `path` names. Raises an error for a missing path or a glob with no match.
---@param call sinter.Call
---@param path string|string[] A file, directory or glob, a list of them, or `-` for standard input.
---@return sinter.File[]
function listing.list_files(call, path)
  local files = {}
  if type(path) == "table" then
    for _, item in ipairs(call:check_list(path, "the paths")) do
      add_path(call, file_system.normalize_path(call, item), files)
    end
  else
    add_path(call, file_system.normalize_path(call, path), files)
  end
  return files
end

return listing
