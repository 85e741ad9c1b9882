--- The marker files of a save, which identify a directory as Sinter's output and list its part
--- files. A marker holds a signature line, then one relative path per line.
local file_system = require("sinter.datasource.file_system")
local partition_paths = require("sinter.datasource.partition_paths")

local manifest = {}

--- Written last, so a directory that contains this marker is complete.
manifest.SUCCESS_MARKER = "_SUCCESS"

--- Present during a commit on a file system without atomic renames. It lists both the old and the
--- new part files; only those that `_SUCCESS` also lists are part of the output.
manifest.PENDING_MARKER = "_PENDING"

local SIGNATURE = "Saved by Sinter:\n"
local MAX_MARKER_SIZE = 2 ^ 29

---@param names string[]
---@return string
function manifest.encode_marker(names)
  return SIGNATURE .. table.concat(names, "\n") .. (#names > 0 and "\n" or "")
end

--- Returns the file names in `marker`, or nil if it is missing or Sinter did not write it.
---@param entries sinter.FileEntry[] The directory's listing.
---@param marker string
---@return string[]?
function manifest.read_marker(entries, marker)
  for _, entry in ipairs(entries) do
    if entry.name == marker and entry.kind == "file" and entry.size <= MAX_MARKER_SIZE then
      local text, names = file_system.read_file(entry), {}
      for name in text:sub(#SIGNATURE + 1):gmatch("[^\n]+") do
        names[#names + 1] = name
      end
      return text:sub(1, #SIGNATURE) == SIGNATURE and names or nil
    end
  end
  return nil
end

--- Returns true if the first commit to the directory started but did not finish.
---@param entries sinter.FileEntry[]
---@return boolean
function manifest.is_commit_incomplete(entries)
  return manifest.read_marker(entries, manifest.PENDING_MARKER) ~= nil
    and manifest.read_marker(entries, manifest.SUCCESS_MARKER) == nil
end

--- Returns the set of names that `_PENDING` lists and `_SUCCESS` does not: new part files that are
--- not yet committed, and old ones that are not yet deleted.
---@param entries sinter.FileEntry[]
---@return table<string, boolean>
function manifest.find_uncommitted_names(entries)
  local pending, uncommitted = manifest.read_marker(entries, manifest.PENDING_MARKER), {}
  for _, name in ipairs(pending or {}) do
    uncommitted[name] = true
  end
  for _, name in ipairs(pending and manifest.read_marker(entries, manifest.SUCCESS_MARKER) or {}) do
    uncommitted[name] = nil
  end
  return uncommitted
end

--- Returns the partition directories in the relative path `name`, or "" if it has none.
---@param name string
---@return string
function manifest.get_directory_name(name)
  return name:match("^.*/") or ""
end

--- Returns `files` without those in partition directories whose save has not committed them. The
--- markers are in an ancestor, which the path that was read need not include.
---@param files sinter.File[]
---@return sinter.File[]
function manifest.remove_uncommitted_partition_files(files)
  local committed, uncommitted_by_directory = {}, {}
  for _, file in ipairs(files) do
    local directory, is_committed = manifest.get_directory_name(file.path), true
    while file_system.is_remote(directory) and is_committed do
      local parent, name = directory:match("^(.*/)([^/]+)/$")
      if not (name and partition_paths.parse_directory_name(name)) then
        break
      end
      directory = parent
      uncommitted_by_directory[directory] = uncommitted_by_directory[directory]
        or manifest.find_uncommitted_names(file_system.list_directory(directory, "_"))
      is_committed = not uncommitted_by_directory[directory][file.path:sub(#directory + 1)]
    end
    committed[#committed + 1] = is_committed and file or nil
  end
  return committed
end

--- Returns the part files of a complete save in partition order, and raises an error if one is
--- missing. A part file may have gained an extension since the save, for example from `gzip`, and
--- a whole partition directory may have been deleted.
---@param call sinter.Call
---@param directory string
---@param entries sinter.FileEntry[] Named by their paths relative to `directory`.
---@return sinter.FileEntry[]? parts Nil if `directory` has no `_SUCCESS` marker from Sinter.
function manifest.find_parts(call, directory, entries)
  local names, by_name, parts = manifest.read_marker(entries, manifest.SUCCESS_MARKER), {}, {}
  local has_directory = { [""] = true }
  for _, entry in ipairs(entries) do
    has_directory[manifest.get_directory_name(entry.name)] = true
    local stem = entry.name:gsub("%.%w+$", "")
    by_name[stem] = by_name[stem] or entry
    by_name[entry.name] = entry
  end
  for _, name in ipairs(names or {}) do
    if has_directory[manifest.get_directory_name(name)] then
      parts[#parts + 1] = by_name[name]
        or manifest.reject_directory(call, directory, "is missing the part file " .. name)
    end
  end
  return names and parts
end

---@param call sinter.Call
---@param directory string
---@param reason string Why `directory` cannot be read as a complete save.
function manifest.reject_directory(call, directory, reason)
  local pattern = file_system.join_path(directory, "*")
  call:fail("%s %s; to read the files that are there, use %s", directory, reason, pattern)
end

--- Returns the first entry that is neither one of Sinter's markers nor a file that they list.
---@param entries sinter.FileEntry[]
---@return sinter.FileEntry?
function manifest.find_unlisted_entry(entries)
  local is_listed = {}
  for _, marker in ipairs({ manifest.SUCCESS_MARKER, manifest.PENDING_MARKER }) do
    local names = manifest.read_marker(entries, marker)
    is_listed[marker] = names ~= nil
    for _, name in ipairs(names or {}) do
      is_listed[name] = true
    end
  end
  for _, entry in ipairs(entries) do
    if not is_listed[entry.name] or entry.kind ~= "file" then
      return entry
    end
  end
  return nil
end

return manifest
