--- Runs Sinter as a background process, so that a test can monitor and kill its workers.
local ffi = require("ffi")
local shell = require("spec.support.shell")

ffi.cdef([[
  int child_process_start(const char *program, const char *const *arguments,
                          const int *descriptors);
  struct child_usage { struct { long seconds, microseconds; } user, system; long others[14]; };
  int wait4(int child, int *status, int options, struct child_usage *usage);
  int kill(int process, int signal);
  int usleep(unsigned microseconds);
]])

local C = require("sinter.util.core").C

local WNOHANG, SIGKILL = 1, 9

--- The polling interval of `wait` grows with the elapsed time.
local MIN_POLL_SECONDS, POLL_GROWTH_RATE, MAX_POLL_SECONDS = 0.002, 0.005, 0.02

---@class spec.Child
---@field sandbox spec.Sandbox
---@field pid integer The driver's process id.
---@field start_time number
local Child = {}
Child.__index = Child

--- Returns the content of `path`, or "" if the file no longer exists.
---@param path string
---@return string
local function read_if_present(path)
  local file = io.open(path, "rb")
  local content = file and file:read("*a")
  return file and file:close() and content or ""
end

--- Starts a command in the sandbox, with its output going to the files `stdout` and `stderr`.
---@param sandbox spec.Sandbox
---@param command string Shell words, which may begin with environment assignments.
---@return spec.Child
function Child.start(sandbox, command)
  local script = 'cd %s && exec env TMPDIR="$PWD/tmp" %s >stdout 2>stderr'
  script = script:format(shell.quote(sandbox.directory), command)
  local arguments = ffi.new("const char *[4]", "sh", "-c", script)
  local pid = C.child_process_start("sh", arguments, ffi.new("int[4]", -1))
  assert(pid ~= 0, "cannot start sh")
  return setmetatable({ sandbox = sandbox, pid = pid, start_time = C.clock_get_seconds() }, Child)
end

---@return integer[] pids
function Child:list_workers()
  local pids, listing = {}, ("/proc/%d/task/%d/children"):format(self.pid, self.pid)
  for pid in read_if_present(listing):gmatch("%d+") do
    pids[#pids + 1] = tonumber(pid)
  end
  return pids
end

--- Sends SIGKILL to the worker at `index` in `list_workers()`, modulo the worker count.
---@param index integer
function Child:kill_worker(index)
  local pids = self:list_workers()
  if #pids > 0 then
    C.kill(pids[index % #pids + 1], SIGKILL)
  end
end

--- The anonymous and shared memory of the driver and its workers, in bytes.
---@return number
function Child:get_memory_usage()
  local kilobytes = 0
  for _, pid in ipairs({ self.pid, unpack(self:list_workers()) }) do
    local status = read_if_present(("/proc/%d/status"):format(pid))
    local anonymous, shared = status:match("RssAnon:%s*(%d+).-RssShmem:%s*(%d+)")
    kilobytes = kilobytes + (anonymous or 0) + (shared or 0)
  end
  return kilobytes * 1024
end

--- The exit status, output and resource usage of a command.
---@class spec.ProcessResult
---@field status integer|"hung"|"signal"
---@field stdout string
---@field stderr string
---@field seconds number
---@field cpu_seconds number Summed over the driver and its workers.

--- Waits for the process to exit, and calls `on_poll` every few milliseconds until then.
---@param timeout_seconds number After this time the process is killed, with the status "hung".
---@param on_poll? fun()
---@return spec.ProcessResult
function Child:wait(timeout_seconds, on_poll)
  local status, usage, timed_out = ffi.new("int[1]"), ffi.new("struct child_usage"), false
  while C.wait4(self.pid, status, WNOHANG, usage) == 0 do
    local elapsed = C.clock_get_seconds() - self.start_time
    timed_out = elapsed > timeout_seconds
    if timed_out then
      C.kill(self.pid, SIGKILL)
    elseif on_poll then
      on_poll()
    end
    C.usleep(1e6 * math.min(MIN_POLL_SECONDS + POLL_GROWTH_RATE * elapsed, MAX_POLL_SECONDS))
  end
  local user, system = usage.user, usage.system
  return {
    cpu_seconds = tonumber(user.seconds + system.seconds)
      + tonumber(user.microseconds + system.microseconds) / 1e6,
    seconds = C.clock_get_seconds() - self.start_time,
    status = timed_out and "hung" or status[0] % 256 ~= 0 and "signal" or status[0] / 256,
    stdout = shell.read(self.sandbox.directory .. "/stdout"),
    stderr = shell.read(self.sandbox.directory .. "/stderr"),
  }
end

--- Returns true if a worker is still running 4 seconds after the driver exited. Workers are
--- identified by the temporary directory in their arguments.
---@return boolean
function Child:has_orphaned_worker()
  local _, status = self.sandbox:run([[
    for try in $(seq 200); do
      grep -qs "$PWD/[t]mp/" /proc/[0-9]*/cmdline || exit 0; sleep 0.02
    done; exit 1]])
  return status ~= 0
end

return Child
