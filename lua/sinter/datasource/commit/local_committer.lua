--- Commits a save on a local file system, by exchanging one complete directory with the output.
---
--- The save uses a locked staging directory next to the output directory, where the next save can
--- find and clean up the files of a killed driver:
---
---     .NAME.sinter-save/attempts    the files that tasks write, and anything else to be deleted
---                      /new         the new part files, hard links to the retained ones, and
---                                   _SUCCESS; after the exchange, the old output
---                      /old         the old output, between the two renames that replace the
---                                   exchange on a file system that lacks it
local core = require("sinter.util.core")
local ffi = require("ffi")
local file_system = require("sinter.datasource.file_system")
local manifest = require("sinter.datasource.manifest")
local retry = require("sinter.driver.retry")

local C = core.C

---@class sinter.LocalCommitter: sinter.Committer
---@field parent_directory string
---@field new_directory string
---@field old_directory string
---@field lock any
---@field is_prepared? boolean
local LocalCommitter = {}
LocalCommitter.__index = LocalCommitter

---@param path string
---@return boolean
local function path_exists(path)
  return file_system.stat(path).kind ~= "missing"
end

--- Restores the old output if it was never replaced, and empties the staging directory.
function LocalCommitter:clean_staging_directory()
  if path_exists(self.old_directory) and not path_exists(self.directory) then
    core.check(C.directory_move(self.old_directory, self.directory))
  elseif path_exists(self.old_directory) then
    -- Rename before deleting, so that a partly deleted old output is never restored.
    core.check(C.directory_create(self.attempt_directory))
    core.check(C.directory_move(self.old_directory, self.attempt_directory .. "/old"))
  end
  core.check(C.directory_remove(self.new_directory) and C.directory_remove(self.attempt_directory))
end

---@return string
function LocalCommitter.get_part_suffix()
  return ""
end

--- Creates `path` so that its files get the group that they would get in `original`, if that
--- exists.
---@param path string
---@param original string
local function create_directory_like(path, original)
  core.check(C.directory_create(path))
  core.check(not path_exists(original) or C.directory_copy_group(original, path))
end

function LocalCommitter:prepare()
  if not self.is_prepared then
    create_directory_like(self.attempt_directory, self.directory)
    self.is_prepared = true
  end
end

--- Returns the relative paths of the directories that contain `names`, parents first. Each starts
--- with a slash, except for the root, which is empty.
---@param names string[]
---@return string[]
local function get_parent_directories(names)
  local directories, is_seen = { "" }, {}
  for _, name in ipairs(names) do
    for slash_index in name:gmatch("()/") do
      local directory = "/" .. name:sub(1, slash_index - 1)
      directories[#directories + 1] = not is_seen[directory] and directory or nil
      is_seen[directory] = true
    end
  end
  return directories
end

--- Builds the complete, durable output in `new_directory`.
---@param parts sinter.PartFile[]
---@param names string[]
function LocalCommitter:build_new_directory(parts, names)
  local directories, attempt_paths = get_parent_directories(names), {}
  for _, directory in ipairs(directories) do
    create_directory_like(self.new_directory .. directory, self.directory .. directory)
  end
  for _, part in ipairs(parts) do
    attempt_paths[part.name] = part.path
  end
  for _, name in ipairs(names) do
    local path = file_system.join_path(self.new_directory, name)
    if attempt_paths[name] then
      core.check(C.directory_move(attempt_paths[name], path))
    else
      core.check(C.directory_link_file(file_system.join_path(self.directory, name), path))
    end
  end
  local marker_path = file_system.join_path(self.new_directory, manifest.SUCCESS_MARKER)
  retry(function()
    os.remove(marker_path)
    file_system.write_file(marker_path, manifest.encode_marker(names))
  end)
  for _, directory in ipairs(directories) do
    local original, path = self.directory .. directory, self.new_directory .. directory
    core.check(not path_exists(original) or C.directory_copy_permissions(original, path))
    core.check(C.directory_sync(path))
  end
end

---@param parts sinter.PartFile[]
---@param names string[]
function LocalCommitter:commit(parts, names)
  self:build_new_directory(parts, names)
  local is_exchanged = ffi.new("bool[1]")
  if path_exists(self.directory) then
    core.check(C.directory_exchange(self.new_directory, self.directory, is_exchanged))
    core.check(is_exchanged[0] or C.directory_move(self.directory, self.old_directory))
  end
  core.check(is_exchanged[0] or C.directory_move(self.new_directory, self.directory))
  if not C.directory_sync(self.parent_directory) then
    if is_exchanged[0] then
      C.directory_exchange(self.new_directory, self.directory, is_exchanged)
    else
      C.directory_move(self.directory, self.new_directory)
    end
    core.check(false)
  end
end

function LocalCommitter:close()
  pcall(self.clean_staging_directory, self)
  C.directory_lock_release(self.lock)
end

--- Returns the canonical path of `directory`, which need not exist. Creates its parents.
---@param directory string
---@return string
local function resolve_output_path(directory)
  if path_exists(directory) then
    return file_system.resolve_path(directory)
  end
  local parent, name = directory:match("^(.-)([^/]*)/*$")
  parent = parent == "" and "." or parent
  core.check(C.directory_create(parent))
  return file_system.join_path(file_system.resolve_path(parent), name)
end

---@param directory string
---@return sinter.LocalCommitter
function LocalCommitter.open(directory)
  directory = resolve_output_path(directory)
  local parent, name = directory:match("^(.*/)([^/]*)$")
  local staging_directory = ("%s.%s.sinter-save"):format(parent, name)
  local committer = setmetatable({
    directory = directory,
    parent_directory = parent,
    attempt_directory = staging_directory .. "/attempts",
    new_directory = staging_directory .. "/new",
    old_directory = staging_directory .. "/old",
    lock = core.check(C.directory_lock_acquire(staging_directory)),
  }, LocalCommitter)
  local succeeded, error_value = pcall(committer.clean_staging_directory, committer)
  if not succeeded then
    committer:close()
    error(error_value, 0)
  end
  return committer
end

--- Cleans up after killed saves to the directories in `parent` whose names start with `prefix`.
---@param parent string
---@param prefix string
function LocalCommitter.clean_abandoned_saves(parent, prefix)
  for _, entry in ipairs(file_system.list_directory(parent, "." .. prefix)) do
    local name = entry.name:match("^%.(.+)%.sinter%-save$")
    pcall(function() -- Fails for a running save, which locks before it creates `attempts`.
      if name and path_exists(entry.path .. "/attempts") then
        LocalCommitter.open(file_system.join_path(parent, name)):close()
      end
    end)
  end
end

return LocalCommitter
