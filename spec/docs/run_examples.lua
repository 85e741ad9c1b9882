--- Runs the examples in a file that `examples_spec.lua` wrote, and prints those that fail.
--- In an example, `expression --> values` is an assertion, where the values are written as Lua.
local format = require("sinter.value.format")
local keys = require("sinter.value.keys")

local function are_equal(a, b)
  if type(a) == "table" and type(b) == "table" then
    return a == b or keys.compare(a, b) == 0
  end
  return a == b or a ~= a and b ~= b
end

local function expect(...)
  local actual = { n = select("#", ...), ... }
  return function(...)
    for i = 1, math.max(actual.n, select("#", ...)) do
      if not are_equal(actual[i], (select(i, ...))) then
        local actual_text = format.record(unpack(actual, 1, actual.n))
        error(("expected %s, got %s"):format(format.record(...), actual_text), 2)
      end
    end
  end
end

local function run_example(example)
  local source = example.source:gsub("([^\n]-%S) *%-%-> ([^\n]*)", "do expect(%1)(%2) end")
  local chunk = assert(loadstring(source, "=example"))
  setfenv(chunk, setmetatable({ expect = expect, arg = {} }, { __index = _G }))()
end

local count = 0
os.tmpname = function() -- luacheck: ignore 122
  count = count + 1
  return "scratch-" .. count
end

local file = assert(io.open(arg[1], "rb"))
local examples = require("string.buffer").decode(file:read("*a"))
file:close()

local failures = {}
for _, example in ipairs(examples) do
  local succeeded, error_message = pcall(run_example, example)
  failures[#failures + 1] = not succeeded and ("%s: %s"):format(example.name, error_message) or nil
end
assert(#failures == 0, table.concat(failures, "\n"))
