--- Shell commands, files and temporary directories for specs.
local shell = {}

---@param text string
---@return string
function shell.quote(text)
  return "'" .. text:gsub("'", [['\'']]) .. "'"
end

--- Runs a command in `sh`.
---@param command string
---@return string output Both stdout and stderr.
---@return integer status
function shell.run(command)
  local child = assert(io.popen(('(%s) 2>&1; echo " $?"'):format(command)))
  local output, status = child:read("*a"):match("^(.*) (%d+)\n$")
  child:close()
  return output, tonumber(status) --[[@as integer]]
end

--- The absolute path of the executable that runs the specs, quoted.
shell.sinter = shell.quote((shell.run("readlink /proc/$PPID/exe"):gsub("\n$", "")))

--- Returns the relative `path` as a quoted absolute path.
---@param path string
---@return string
function shell.get_absolute_path(path)
  return shell.quote(shell.run("pwd"):gsub("\n$", "/") .. path)
end

--- Creates an empty directory. Remove it with `shell.remove`.
---@return string
function shell.create_temporary_directory()
  return (shell.run("mktemp -d"):gsub("\n$", ""))
end

---@param path string
function shell.remove(path)
  shell.run("rm -rf " .. shell.quote(path))
end

---@param path string
---@return string
function shell.read(path)
  local file = assert(io.open(path, "rb"))
  local content = file:read("*a")
  file:close()
  return content
end

---@param path string
---@param content string
function shell.write(path, content)
  local file = assert(io.open(path, "wb"))
  assert(file:write(content))
  file:close()
end

---@param output string
---@return string
function shell.strip_advice(output)
  return (output:gsub("sinter: [^\n]*: advice: [^\n]*\n", ""))
end

--- Runs a script as job.lua in a new temporary directory.
---@param source string
---@param options? string Command-line options.
---@return string output
---@return integer status
function shell.run_job(source, options)
  local directory = shell.create_temporary_directory()
  shell.write(directory .. "/job.lua", source)
  local output, status = shell.run(
    ("cd %s && %s %s job.lua"):format(shell.quote(directory), shell.sinter, options or "")
  )
  shell.remove(directory)
  return output, status
end

return shell
