--- Commits a save in S3, which has no rename. Tasks upload to the parts' final keys, and the
--- uploads are invisible until the commit completes them. New parts never reuse a committed part's
--- key, so one write of `_SUCCESS` switches the output. Meanwhile `_PENDING` lists the old and new
--- parts, and readers skip those that are not in `_SUCCESS`.
---
--- A lease excludes other saves from `open` to `close`, and is checked before each change. A part's
--- name is its path relative to the output directory, and may contain slashes.
local core = require("sinter.util.core")
local file_system = require("sinter.datasource.file_system")
local manifest = require("sinter.datasource.manifest")

local C = core.C

local DEFAULT_LEASE_SECONDS, MIN_LEASE_SECONDS, MAX_LEASE_SECONDS = 60, 2, 3600

---@class sinter.S3Committer: sinter.Committer
---@field lease any An `s3_lease`.
---@field upload_names table<string, true> The parts to which tasks may have started uploads.
---@field can_roll_back? boolean The commit has begun, and `_SUCCESS` is known to be unchanged.
local S3Committer = {}
S3Committer.__index = S3Committer

---@return integer
local function get_lease_seconds()
  local text = os.getenv("SINTER_S3_LEASE_SECONDS") or tostring(DEFAULT_LEASE_SECONDS)
  local seconds = tonumber(text:match("^%d+$")) or 0
  if seconds < MIN_LEASE_SECONDS or seconds > MAX_LEASE_SECONDS then
    local format = "SINTER_S3_LEASE_SECONDS must be from %d to %d, not %q"
    core.raise_input_error(format, MIN_LEASE_SECONDS, MAX_LEASE_SECONDS, text)
  end
  return seconds
end

--- Returns the path of `name`, after checking that this save may still change it.
---@param name string
---@return string
function S3Committer:get_writable_path(name)
  core.check(C.s3_lease_check(self.lease))
  return file_system.join_path(self.directory, name)
end

---@return sinter.FileEntry[]
function S3Committer:list_markers()
  return file_system.list_directory(self.directory, "_")
end

---@param marker string
---@param names string[]
function S3Committer:write_marker(marker, names)
  local text = manifest.encode_marker(names)
  core.check(C.s3_put(self:get_writable_path(marker), text, #text))
end

--- Deletes the parts that are in `_PENDING` but not in `_SUCCESS`, and then `_PENDING`.
function S3Committer:delete_uncommitted_parts()
  for name in pairs(manifest.find_uncommitted_names(self:list_markers())) do
    core.check(C.s3_delete(self:get_writable_path(name)))
  end
  core.check(C.s3_delete(self:get_writable_path(manifest.PENDING_MARKER)))
end

--- Returns the first of "", "-new", "-new2"... that follows the number in no committed part's name.
---@return string
function S3Committer:get_part_suffix()
  local is_used = {}
  for _, name in ipairs(manifest.read_marker(self:list_markers(), manifest.SUCCESS_MARKER) or {}) do
    is_used[name:match("part%-%d+([^./]*)[^/]*$") or ""] = true
  end
  local suffix, count = "", 0
  while is_used[suffix] do
    count = count + 1
    suffix = count == 1 and "-new" or "-new" .. count
  end
  return suffix
end

--- Registers parts whose incomplete uploads `close` aborts. It may be called more than once.
---@param names string[]
function S3Committer:prepare(names)
  for _, name in ipairs(names) do
    self.upload_names[name] = true
  end
end

--- Makes the output consist of `names`, and deletes the committed parts that are not among them.
---@param parts sinter.PartFile[] The uploads to complete.
---@param names string[] The names of `parts`, and of any committed parts to retain.
function S3Committer:commit(parts, names)
  core.check(C.s3_lease_renew(self.lease))
  local markers, pending_names, is_pending = self:list_markers(), {}, {}
  for _, list in ipairs({
    names,
    manifest.read_marker(markers, manifest.SUCCESS_MARKER) or {},
    manifest.read_marker(markers, manifest.PENDING_MARKER) or {},
  }) do
    for _, name in ipairs(list) do
      pending_names[#pending_names + 1] = not is_pending[name] and name or nil
      is_pending[name] = true
    end
  end
  self:write_marker(manifest.PENDING_MARKER, pending_names)
  self.can_roll_back = true
  for _, part in ipairs(parts) do
    core.check(C.s3_commit_upload(self:get_writable_path(part.name), part.commit_token))
  end
  self.can_roll_back = false -- A write that appears to fail may still take effect.
  self:write_marker(manifest.SUCCESS_MARKER, names)
  local succeeded, error_value = pcall(self.delete_uncommitted_parts, self)
  if not succeeded then
    local format = "%s is saved, but old parts may remain in it: %s"
    core.raise_input_error(format, self.directory, tostring(error_value))
  end
end

--- Aborts the incomplete uploads, key by key, since MinIO cannot list them by prefix. A rollback
--- comes second: a completion that appeared to fail could otherwise add a part after it.
function S3Committer:clean_up()
  for name in pairs(self.upload_names) do
    core.check(C.s3_abort_uploads(self:get_writable_path(name)))
  end
  if self.can_roll_back then
    self:delete_uncommitted_parts()
  end
end

function S3Committer:close()
  pcall(self.clean_up, self)
  C.s3_lease_release(self.lease)
end

--- Acquires the lease on `directory`. The lease object is beside the directory, so that readers see
--- no change before the commit.
---@param directory string
---@return sinter.S3Committer
function S3Committer.open(directory)
  directory = directory:gsub("([^/])/+$", "%1")
  local parent, name = directory:match("^(s3://.*/)([^/]+)$")
  if not parent then
    core.raise_input_error(
      "cannot save to %s, the root of a bucket; name a directory in it",
      directory
    )
  end
  local lease_path = ("%s.%s.sinter-lease"):format(parent, name)
  return setmetatable({
    directory = directory,
    attempt_directory = directory,
    upload_names = {},
    lease = core.check(C.s3_lease_acquire(lease_path, directory, get_lease_seconds())),
  }, S3Committer)
end

return S3Committer
