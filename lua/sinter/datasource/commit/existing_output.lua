--- Checks what a save finds in its output directory, and decides which of those files to retain.
--- Runs in the driver.
local file_system = require("sinter.datasource.file_system")
local manifest = require("sinter.datasource.manifest")
local partition_paths = require("sinter.datasource.partition_paths")

local existing_output = {}

--- Appends the entries of `directory` to `entries`, with the contents of each partition directory
--- in its place.
---@param directory string
---@param name_prefix string Is prepended to each entry's name.
---@param entries sinter.FileEntry[]
---@return sinter.FileEntry[] entries
local function list_recursively(directory, name_prefix, entries)
  for _, entry in ipairs(file_system.list_directory(directory)) do
    if entry.kind == "directory" and partition_paths.parse_directory_name(entry.name) then
      list_recursively(entry.path, name_prefix .. entry.name .. "/", entries)
    else
      entry.name, entries[#entries + 1] = name_prefix .. entry.name, entry
    end
  end
  return entries
end

--- Raises an error unless `directory` is missing, holds an incomplete save, or holds a complete
--- save and `may_exist` is set.
---@param call sinter.Call
---@param directory string
---@param may_exist any
---@return sinter.FileEntry[]? entries Named by their relative paths. Nil if `directory` is missing.
function existing_output.list_checked(call, directory, may_exist)
  local kind = file_system.stat(directory).kind
  if kind == "missing" then
    return nil
  elseif kind ~= "directory" then
    call:fail("%s already exists, and is not a directory; choose another path", directory)
  end
  local entries = list_recursively(directory, "", {})
  local unlisted_entry = manifest.find_unlisted_entry(entries)
  if unlisted_entry or #entries == 0 then
    call:fail(
      "%s already exists, and Sinter did not write %s; remove it, or choose another path",
      directory,
      unlisted_entry and unlisted_entry.name .. " in it" or "it"
    )
  elseif not may_exist and not manifest.is_commit_incomplete(entries) then
    call:fail("%s already exists; choose another path, or pass { overwrite = true }", directory)
  end
  return entries
end

--- Returns the committed parts in `entries`. Raises an error if one has other partition fields or
--- another format.
---@param call sinter.Call
---@param directory string
---@param entries sinter.FileEntry[]
---@param partition_fields string[]
---@param extension string
---@return sinter.FileEntry[]
function existing_output.find_compatible_parts(
  call,
  directory,
  entries,
  partition_fields,
  extension
)
  local parts = manifest.find_parts(call, directory, entries) or {}
  for _, part in ipairs(parts) do
    local keys = {}
    for name in part.name:gmatch("([^/]+)/") do
      keys[#keys + 1] = partition_paths.parse_directory_name(name)
    end
    if table.concat(keys, "\0") ~= table.concat(partition_fields, "\0") then
      call:fail(
        "cannot add to %s, which is partitioned by (%s): this save has partitionBy (%s)",
        directory,
        table.concat(keys, ", "),
        table.concat(partition_fields, ", ")
      )
    elseif part.name:match("[^/]*$"):match("%.[^.]*") ~= extension then
      call:fail("cannot add %s files to %s, which has %s", extension, directory, part.name)
    end
  end
  return parts
end

--- Returns a part number above all those that the `_SUCCESS` marker in `entries` lists.
---@param entries sinter.FileEntry[]
---@return integer
function existing_output.get_next_part_number(entries)
  local next_number = 0
  for _, name in ipairs(manifest.read_marker(entries, manifest.SUCCESS_MARKER) or {}) do
    next_number = math.max(next_number, (tonumber(name:match("part%-(%d+)[^/]*$")) or 0) + 1)
  end
  return next_number
end

--- Returns the names of the output after a commit: the retained parts, then the new ones.
---@param call sinter.Call
---@param existing_parts sinter.FileEntry[]
---@param new_parts sinter.PartFile[]
---@param replaces_partitions boolean Drops the existing parts in the directories of `new_parts`.
---@return string[]
function existing_output.merge_names(call, existing_parts, new_parts, replaces_partitions)
  local names, is_new_name, is_replaced = {}, {}, {}
  for _, part in ipairs(new_parts) do
    is_new_name[part.name] = true
    is_replaced[manifest.get_directory_name(part.name)] = replaces_partitions
  end
  for _, part in ipairs(existing_parts) do
    if is_new_name[part.name] then
      call:fail("another save wrote %s while this one ran; run this one again", part.path)
    end
    names[#names + 1] = not is_replaced[manifest.get_directory_name(part.name)] and part.name or nil
  end
  for _, part in ipairs(new_parts) do
    names[#names + 1] = part.name
  end
  return names
end

return existing_output
