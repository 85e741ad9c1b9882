--- Generates the input files, and keeps them outside the checkout.
---
--- inputs/NAME.lua makes the file NAME.anything. It returns a function of `write`, which takes a
--- format and its values, and `scaled`, which multiplies a count by the scale. `math.random` is
--- seeded by the name, so the same generator always writes the same bytes.
local buffer = require("string.buffer")
local shell = require("shell")

local inputs = {}

function inputs.scale_count(count, scale)
  return math.max(1, math.floor(count * scale + 0.5))
end

--- A directory for files that are too large for the checkout.
function inputs.get_directory()
  return shell.run("tools/cache-directory") .. "/inputs"
end

local function generate(generator, path, scale)
  local file = assert(io.open(path, "wb"))
  local pending = buffer.new()
  local function write(format, ...)
    if #pending:putf(format, ...) > 2 ^ 20 then
      assert(file:write(pending:get()))
    end
  end
  dofile(generator)(write, function(count)
    return inputs.scale_count(count, scale)
  end)
  assert(file:write(pending:get()))
  assert(file:close())
end

--- Returns the path of the input `name`. Generates the file if the cache lacks it.
function inputs.get_path(name, scale)
  local stem = name:match("^[^.]*")
  local generator = ("bench/inputs/%s.lua"):format(stem)
  local version = shell.run("cksum < %s", generator):match("%d+")
  local path = ("%s/%s-%s-%s"):format(inputs.get_directory(), scale, version, name)
  if shell.run("test ! -e %s || echo present", path) == "" then
    io.stderr:write("Generating ", path, "\n")
    local partial = shell.run("mkdir -p %s && mktemp %s", inputs.get_directory(), path .. ".XXXXXX")
    math.randomseed(tonumber(shell.run("echo %s | cksum", stem):match("%d+")))
    generate(generator, partial, scale)
    if name:find("%.gz$") then
      shell.run("gzip --no-name %s && mv %s %s", partial, partial .. ".gz", partial)
    end
    shell.run("sync %s && mv %s %s", partial, partial, path)
  end
  return path
end

return inputs
