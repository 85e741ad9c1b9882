--- Runs Sinter as a command, in a directory that is also the parent of its temporary files.
local shell = require("spec.support.shell")

---@class spec.Sandbox
---@field directory string
local Sandbox = {}
Sandbox.__index = Sandbox

---@return spec.Sandbox
function Sandbox.new()
  local self = setmetatable({ directory = shell.create_temporary_directory() }, Sandbox)
  self:run("mkdir tmp")
  return self
end

--- Returns a sandbox that gets a new directory for each test of the enclosing `describe`.
---@return spec.Sandbox
function Sandbox.for_each_test()
  local busted, self = require("busted"), setmetatable({}, Sandbox)
  busted.before_each(function()
    self.directory = Sandbox.new().directory
  end)
  busted.after_each(function()
    self:remove()
  end)
  return self
end

function Sandbox:remove()
  shell.remove(self.directory)
end

---@param name string
---@param content string
function Sandbox:write(name, content)
  shell.write(self.directory .. "/" .. name, content)
end

--- Runs a shell command, in which `sinter` is the program under test.
---@param command string
---@return string output
---@return integer status
function Sandbox:run(command)
  local script = 'cd %s && export TMPDIR="$PWD/tmp" && sinter() { timeout 60 %s "$@"; } && %s'
  return shell.run(script:format(shell.quote(self.directory), shell.sinter, command))
end

---@param source string
---@param options? string
---@return string output
---@return integer status
function Sandbox:run_job(source, options)
  self:write("job.lua", source)
  return self:run(("sinter %s job.lua"):format(options or "--workers 2"))
end

--- Returns the output of `ls` for the sandbox's TMPDIR.
---@return string
function Sandbox:list_temporary_files()
  return (self:run("ls tmp"))
end

--- Returns true if each process whose id is in the file `name` exits within 10 seconds.
---@param name string
---@return boolean
function Sandbox:wait_for_exit(name)
  local _, status = self:run(([[
    test -s %s && for pid in $(cat %s); do
      tries=0
      while grep -qs '^State:.[^Z]' /proc/$pid/status; do
        tries=$((tries + 1)); test $tries -lt 500 || exit 1; sleep 0.02
      done
    done]]):format(name, name))
  return status == 0
end

return Sandbox
