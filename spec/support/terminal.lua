--- Drives a program in a real pseudo-terminal, through a private tmux server.
local shell = require("spec.support.shell")

local Terminal = {}
Terminal.__index = Terminal

local TIMEOUT_SECONDS = 30

---@param command string Runs in `directory`. Its exit status is shown after it.
---@param directory string
function Terminal.start(command, directory)
  local self = setmetatable({ socket = shell.quote(directory .. "/tmux") }, Terminal)
  local script = ('cd %s && %s; echo "[exit $?]"; read _'):format(shell.quote(directory), command)
  self:run_tmux("-u -f /dev/null new-session -d -x 72 -y 100 " .. shell.quote(script))
  return self
end

function Terminal:run_tmux(arguments)
  local output, status = shell.run(("tmux -S %s %s"):format(self.socket, arguments))
  assert(status == 0, output)
  return output
end

function Terminal:capture_screen()
  return (self:run_tmux("capture-pane -p"):gsub("%s+$", ""))
end

--- Waits until the screen matches a pattern, and returns the screen.
function Terminal:wait_for(pattern)
  local deadline = os.time() + TIMEOUT_SECONDS
  while true do
    local screen = self:capture_screen()
    if screen:find(pattern) then
      return screen
    end
    assert(os.time() < deadline, ("%q never appeared on:\n%s"):format(pattern, screen))
    shell.run("sleep 0.01")
  end
end

function Terminal:type(text)
  self:run_tmux("send-keys -l -- " .. shell.quote(text))
end

--- Presses a key by its tmux name, such as "Tab" or "C-c".
function Terminal:press(key)
  self:run_tmux("send-keys " .. key)
end

function Terminal:close()
  self:run_tmux("kill-server")
end

return Terminal
