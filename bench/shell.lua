--- Files and shell commands, for the untimed parts of the suite.
local shell = {}

--- Runs a line of shell, in which each %s stands for a quoted argument. Returns its output, less
--- the last line end.
function shell.run(format, ...)
  local words = { ... }
  for index, word in ipairs(words) do
    words[index] = "'" .. word:gsub("'", "'\\''") .. "'"
  end
  local line = format:format(unpack(words))
  local pipe = assert(io.popen(line .. " && printf succeeded"))
  local output = pipe:read("*a"):match("^(.-)\n?succeeded$")
  pipe:close()
  return output or error("command failed: " .. line, 0)
end

--- A file's contents, or nil if there is no such file.
function shell.read(path)
  local file = io.open(path, "rb")
  if file then
    local text = file:read("*a")
    file:close()
    return text
  end
end

return shell
