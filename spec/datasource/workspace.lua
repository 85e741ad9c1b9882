--- A new directory for each test, with helpers to write, read and list its files.
local shell = require("spec.support.shell")

local workspace = {}

local root

function workspace.open()
  root = shell.create_temporary_directory()
end

function workspace.close()
  shell.remove(root)
end

---@param name string
---@return string
function workspace.path(name)
  return root .. "/" .. name
end

--- Runs a command in the directory.
---@param command string
---@return string output
---@return integer status
function workspace.run(command)
  return shell.run(("cd %s && { %s\n}"):format(shell.quote(root), command))
end

--- Returns the shell command that runs `code` in a new Sinter process.
---@param code string
---@param options? string
---@return string
function workspace.sinter(code, options)
  return ("%s %s -e %s"):format(shell.sinter, options or "", shell.quote(code))
end

---@param name string A relative path. Its parent directories are created.
---@param content string
---@return string path
function workspace.write(name, content)
  if name:find("/") then
    workspace.run("mkdir -p " .. shell.quote(name:match("^.*/")))
  end
  shell.write(workspace.path(name), content)
  return workspace.path(name)
end

---@param name string
---@return string
function workspace.read(name)
  return shell.read(workspace.path(name))
end

--- Returns the names in the directory `name`, separated by spaces.
---@param name string
---@return string
function workspace.list(name)
  return (workspace.run("LC_ALL=C ls -A " .. shell.quote(name)):gsub("\n$", ""):gsub("\n", " "))
end

--- Asserts that `f(...)` raises an error whose message contains `text`.
---@param text string
---@param f function
---@param ... any
function workspace.assert_raises(text, f, ...)
  local succeeded, error_value = pcall(f, ...)
  assert(not succeeded, "expected an error with: " .. text)
  assert(
    tostring(error_value):find(text, 1, true),
    ("expected '%s' in: %s"):format(text, error_value)
  )
end

return workspace
