--- Usage: sinter table_closures.lua DIRECTORY FIRST_SEED LAST_SEED
---
--- Runs random closures that read, change and make tables over packed and JSON records, and
--- compares the results with those of plain Lua. Prints each source that disagrees, then a count.
local packing = require("sinter.value.packing")

local RECORD_COUNT = 80

local function create_record(i)
  return {
    x = i,
    s = "text" .. i % 7,
    maybe = i % 3 == 0 and "here" or nil,
    mixed = i % 2 == 0 and i or "odd",
    t = { y = i % 5, s = "in" .. i % 4, list = { i, 2 } },
  }
end

local PRELUDE = [[
local function peek(r) return r.t.s, r.x end
local function wrap(r) return { x = r.x, s = r.s, t = r.t } end
local function pick(r) return r.t end
local function poke(t) t.y = 9 return 1 end
return function(r) local u = 1 ]]

-- stylua: ignore
local GRAMMAR = {
  N = {
    "r.x", "r.t.y", "3", "r.t.list[1]", "#r.s", "pick(r).y", "(N + N)", "math.floor(N / 2)",
    "poke(r.t)",
  },
  W = { "r.s", "r.t.s", "'k'", "r.s:sub(3)", "(peek(r))", "(W .. W)", "r.t.s:upper()" },
  B = { "N > 4", "r.maybe", "r.s == 'text3'", "r.s:match('[1-3]')", "not r.mixed", "W ~= W" },
  V = {
    "N", "W", "r.maybe", "r.mixed", "r.t", "u", "r.t.list", "r.none", "r.s:match('[1-3]')", "false",
    "(B and V)", "(V or V)", "{ N, W }", "{ p = V }",
  },
  T = { "r.t", "pick(r)", "{ y = N, s = W, list = { N } }" },
  R = {
    "r", "wrap(r)", "{ x = N, s = W, t = T, maybe = V }", "{ x = N, s = W, t = T }", "(B and R)",
    "(B and R or R)", "r", "r",
  },
  L = {
    "R", "{ N, V }", "{ W, peek(r) }", "{ p = V, q = V }", "{ W, r.s:sub(2) }", "(B and L)", "V",
  },
  S = {
    "", "", "u = V", "r.x = N", "r.none = V", "r.s = W", "r.t = T", "if not r.t then return end",
    "r.t.y = N", "if B then S end", "if B then return end",
    "u = { N } u[2] = W", "u = { p = V } if B then u.q = N end", "for _ = 1, 2 do S end",
  },
}

local function generate(template, depth)
  local function expand(symbol)
    local choices = GRAMMAR[symbol]
    return generate(choices[math.random(depth > 2 and 3 or #choices)], depth + 1)
  end
  return (template:gsub("%f[%w]%u%f[%W]", expand))
end

local function create_closure(body)
  local source = PRELUDE .. generate(body, 0) .. " end"
  return assert(loadstring(source))(), source:sub(#PRELUDE)
end

local function run_plain_lua(first, test, last)
  local results = {}
  for i = 1, RECORD_COUNT do
    local mapped = first(create_record(i))
    results[#results + 1] = mapped and test(mapped) and last(mapped) or nil
  end
  return results
end

local records = {}
for i = 1, RECORD_COUNT do
  records[i] = create_record(i)
end
sc:parallelize(records, 1):saveAsJsonFile(arg[1] .. "/records")
local sources = { sc:parallelize(records, 1), sc:jsonFile(arg[1] .. "/records") }

local agreed, total = 0, 0
for seed = tonumber(arg[2]), tonumber(arg[3]) do
  math.randomseed(seed)
  local first, first_text = create_closure("do S end return R")
  local test, test_text = create_closure("do S end return B")
  local last, last_text = create_closure("do S end return L")
  local expected = packing.pack(run_plain_lua(first, test, last))
  for _, source in ipairs(sources) do
    local actual = source:filterMap(first):filter(test):filterMap(last):collect()
    total = total + 1
    if packing.pack(actual) == expected then
      agreed = agreed + 1
    else
      print(seed, first_text, test_text, last_text)
    end
  end
end
print(("%d of %d agree"):format(agreed, total))
