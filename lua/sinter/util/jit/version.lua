--- Identifies the LuaJIT that is running. The build runs this file too, so it imports nothing.
local version = {}

--- Releases since August 2023 are numbered by the Unix time of their last commit. Earlier ones all
--- report "2.1.0-beta3", and have 0 here.
local timestamp = tonumber(jit.version:match("^LuaJIT %d+%.%d+%.(%d+)$")) or 0

--- Releases that are known to have certain fixes.
---@enum (key) sinter.Release
local RELEASES = { ["2025-04"] = 1744318430, ["2026-08"] = 1785606157 }

---@param release sinter.Release
---@return boolean
function version.is_before(release)
  return timestamp < RELEASES[release]
end

--- Debian's luajit (March 2022) and luajit2 (January 2023) have the same soname and version string.
--- Only OpenResty's branch, which luajit2 packages, has `jit.prngstate`, and only its releases
--- since the second half of 2022 keep the sign of a zero from `math.ceil`.
---@return boolean
local function is_supported()
  return jit.version_num > 20100 or rawget(jit, "prngstate") ~= nil and 1 / math.ceil(-0.5) < 0
end

--- Raises an error if this LuaJIT is older than Debian 12's luajit2.
function version.check_supported()
  if not is_supported() then
    local message = "this build of %s is too old, and compiles some loops incorrectly. Install "
      .. "Debian's package luajit2 (2.1-20230119), which replaces luajit, or a later LuaJIT"
    error(message:format(jit.version), 0)
  end
end

return version
