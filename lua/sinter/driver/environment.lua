--- Keeps the workers' module paths and working directory equal to the driver's.
local buffer = require("string.buffer")
local core = require("sinter.util.core")
local ffi = require("ffi")

local C = core.C

local environment = {}

---@class sinter.Environment
---@field directory string
---@field path string
---@field cpath string
local last_sent = { directory = "", path = "", cpath = "" }

--- Sends the environment to the workers if it has changed since the last call.
function environment.synchronize()
  local directory = ffi.string(core.check(C.system_get_working_directory()))
  if
    directory ~= last_sent.directory
    or package.path ~= last_sent.path
    or package.cpath ~= last_sent.cpath
  then
    last_sent = { directory = directory, path = package.path, cpath = package.cpath }
    local bytes = buffer.encode(last_sent)
    C.driver_set_environment(bytes, #bytes)
  end
end

return environment
