--- The commit protocol of a save, which makes a directory of part files appear atomically. Holds
--- the committer interface. Runs in the driver.
local core = require("sinter.util.core")
local file_system = require("sinter.datasource.file_system")

local C = core.C

local commit = {}

--- A file that the successful attempt at a partition wrote.
---@class sinter.PartFile
---@field name string The relative path in the committed directory.
---@field path string The path that the attempt wrote to.
---@field commit_token string What the output stream needs to commit the file.
---@field report? any The value that the format's writer produced.

--- Commits a save on one kind of file system. The caller calls `prepare`, runs the job, calls
--- `commit`, and always calls `close`.
---@class sinter.Committer
---@field directory string The output directory, as `file_system.resolve_path` returns it.
---@field attempt_directory string The directory that tasks write to.
---@field get_part_suffix fun(self: sinter.Committer): string Follows the number in each part name.
---@field prepare fun(self: sinter.Committer, names: string[]) Announces parts. May be repeated.
---@field commit fun(self: sinter.Committer, parts: sinter.PartFile[], names: string[]) Makes the
--- output consist of `names`: those of `parts`, and of the committed parts to retain.
---@field close fun(self: sinter.Committer) Rolls back uncommitted changes. Never raises an error.

--- Loads only the committer that `directory` needs.
---@param directory string
---@return sinter.Committer
function commit.open_committer(directory)
  if file_system.is_remote(directory) then
    return require("sinter.datasource.commit.s3_committer").open(directory)
  end
  return require("sinter.datasource.commit.local_committer").open(directory)
end

--- Deletes the output of a save.
---@param directory string A normalized path.
function commit.remove_output(directory)
  if not file_system.is_remote(directory) then
    core.check(C.directory_remove(directory))
    return
  end
  -- `_SUCCESS` sorts first, so a partly deleted directory never looks complete.
  for _, entry in ipairs(file_system.list_directory(directory)) do
    core.check(C.s3_delete(entry.path))
  end
end

return commit
