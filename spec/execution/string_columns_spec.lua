-- Closures on string columns run on kernels and string proxies. Results must match plain Lua.
local generate = require("spec.support.patterns")
local shell = require("spec.support.shell")

local PRELUDE = [[
  local text, match, limit, target = require("sinter.text"), string.match, 3, "ab"
  return function(line) ]]

-- P is a pattern. Every result is a whole record, or is dropped by filterMap.
local FILTER_MAPS = {
  "return line:match(P)",
  "return line:find(P)",
  "return string.find(line, P, 1, true)",
  "local a, b = match(line, P) if a then return a, b or 0 end",
  "local a, b = line:match(P) if b then return 'k', a, b end return false",
  "local a = line:match(P) return 1, a",
  "local a, b = line:match(P) b = tonumber(b) if b and b > 1 then return a, b end",
  "local a = line:match(P) if a == target or a == '' then return a, #line end return nil",
  "if line ~= '' and #line > limit then return line:sub(2, -2):upper(), line end",
  "local a = line:lower():match(P) if type(a) == 'string' then return a .. '!', #a end",
  "local a = line:match(P) or line:sub(-3) return a, tonumber(line)",
  "local f = text.split(line, ',') if #f > 1 and f[3] ~= '' then return f[1], f[3], #f[2] end",
  "local f = text.split(line, 'ab') return f[2], tonumber(f[limit]), f[33]",
  "local f = text.split(line, ' ') return f[1], f[#f], f[0]",
  "local a = line:match(P) if a then return line .. a .. line:lower(), 1 .. line end",
  "return setmetatable({}, { __concat = function(_, s) return type(s) end }) .. line, line:sub(2)",
  "local s, n = line:gsub(P, '') return s, n",
  "return (line:lower():gsub(P, '<%1>'):gsub('%s+', '%%'))",
  "local s = string.gsub(line, P, '%2%0') return tonumber(s) or #s, (line:gsub(P, 'x', 1))",
  "local f = line.sub return f('abc', 2), f(line, 2, 3)",
  "local s = line while #s > 2 do s = s:sub(3) end return s",
  "return line:sub(0, 2), line:sub(-100, 3), line:sub(4, 2), line:sub(50), line:upper()",
}
local FILTERS = { "return line:find(P)", "return not line:match(P) and line:sub(1, 1) ~= 'a'" }
local FLAT_MAPS = {
  "return line:gmatch(P)",
  "return string.gmatch(line:upper(), '[^,]+')",
  "return text.words(line:lower())",
  "return text.words((line:gsub(P, ' ')))",
  "return line:gsub('%p', ''):gmatch('%S+')",
  "return text.split(line, ',')",
  "return text.split(line:sub(2), 'ab')",
  "local list = {} for piece in line:gmatch(P) do list[#list + 1] = piece end return list",
}

local CODES = { filterMap = FILTER_MAPS, filter = FILTERS, flatMap = FLAT_MAPS }

-- T is a string, M a string or nil, C a condition, S a statement and R a return.
-- stylua: ignore
local GRAMMAR = {
  T = {
    "line", "line", "(a or line)", "line:lower()", "T:sub(2, 4)", "string.upper(T)", "(M or 'ab')",
    "(T .. T)", "(T:gsub(P, '%1_'))",
  },
  M = {
    "a", "b", "a", "b", "T", "(T:match(P))", "(match(T, '%a+'))", "(C and M or nil)",
    "text.split(T, ',')[2]",
  },
  C = {
    "a", "not b", "M == target", "M ~= ''", "#T > limit", "T:find(',')", "tonumber(M)", "M == M",
  },
  S = {
    "a = M", "a, b = b, a", "b = M", "if C then R end", "if C then S else S end", "line = T",
  },
  R = {
    "return a, b", "return M, M", "return", "return T, tonumber(M)", "return T:match(P)",
    "return M",
  },
}

local function expand(template, depth)
  return (
    template:gsub("%f[%w][TMCSR]%f[%W]", function(symbol)
      local choices = GRAMMAR[symbol]
      return expand(choices[math.random(depth > 3 and 2 or #choices)], depth + 1)
    end)
  )
end

local function describe_record(...)
  local parts = {}
  for i = 1, select("#", ...) do
    local value = select(i, ...)
    if type(value) == "number" then
      parts[i] = ("%.17g"):format(value)
    else
      parts[i] = ("<%s>"):format(value)
    end
  end
  return table.concat(parts, " ")
end

local function add_record(list, ...)
  list[#list + 1] = ... and describe_record(...) or nil
  return (...)
end

local MODELS = {
  filterMap = function(list, f, line)
    add_record(list, f(line))
  end,
  filter = function(list, f, line)
    add_record(list, f(line) and line)
  end,
  flatMap = function(list, f, line)
    local pieces = f(line)
    for _, piece in ipairs(type(pieces) == "table" and pieces or {}) do
      add_record(list, piece)
    end
    repeat
    until type(pieces) == "table" or not add_record(list, pieces())
  end,
}

local function assert_matches_model(method, code, pattern, lines, rdd)
  code = code:gsub("%f[%w]P%f[%W]", function()
    return ("%q"):format(pattern)
  end)
  local f, expected = assert(loadstring(PRELUDE .. code .. " end"))(), {}
  local model_succeeded = pcall(function()
    for _, line in ipairs(lines) do
      MODELS[method](expected, f, line)
    end
  end)
  local described = rdd[method](rdd, f):map(describe_record)
  local succeeded, actual = pcall(described.collect, described)
  assert.equal(model_succeeded, succeeded, code)
  if model_succeeded and table.concat(expected, "\n") ~= table.concat(actual, "\n") then
    assert.same(expected, actual, code)
  end
end

describe("closures on string columns", function()
  it("agree with plain Lua", function()
    math.randomseed(1)
    for round = 1, 6 do
      local lines = {}
      for i = 1, round == 1 and 2500 or 150 do
        lines[i] = generate.create_text()
      end
      local rdd = sc:parallelize(lines, 1)
      for method, codes in pairs(CODES) do
        math.randomseed(round)
        for _, code in ipairs(codes) do
          assert_matches_model(
            method,
            code,
            round == 1 and "([^,]*),([%d.]*)" or generate.create_pattern(),
            lines,
            rdd
          )
        end
      end
    end
  end)

  it("agree with plain Lua when they are generated", function()
    math.randomseed(1)
    local lines = {}
    for i = 1, 80 do
      lines[i] = generate.create_text()
    end
    local rdd = sc:parallelize(lines, 1)
    for round = 1, 150 do
      math.randomseed(round)
      local code = "local a, b = line:match(P) " .. expand(("S; "):rep(round % 3) .. "R", 0)
      local pattern = round % 2 == 0 and "(%a*),([%d.]*)" or "([^,]*)(.?)"
      assert_matches_model(round % 5 == 0 and "filter" or "filterMap", code, pattern, lines, rdd)
    end
  end)

  it("convert numbers as tonumber does", function()
    -- stylua: ignore
    local lines = {
      "1", "-0", "+.5", "5.", " 7 ", "0x1F", "1e3", "1e", "1e999", "1e-999", "0e9999999", "inf",
      "", ".", "1,5", "0b11", "1LL", "9007199254740993", "0.1", ("9"):rep(400), "4.9e-324", "1\0",
    }
    assert_matches_model("filterMap", "return tonumber(line)", "", lines, sc:parallelize(lines, 1))
  end)

  it("do not run a costly pattern on rows that the closure skips", function()
    local lines = { ("a"):rep(100000), "aab" }
    local code = "if #line < 10 then return line:match(P) end"
    assert_matches_model("filterMap", code, "(.-)a.-a.-a?b", lines, sc:parallelize(lines, 1))
    code = "if #line < 10 then return (line:gsub(P, '')) end"
    assert_matches_model("filterMap", code, "(.-)a.-a.-a?b", lines, sc:parallelize(lines, 1))
  end)

  it("name the line and the variable in an error", function()
    local output = shell.run_job([[
      sc:parallelize({ "a=1", "b" }, 1):map(function(line)
        local key, value = line:match("(%a)=(%d)")
        return key:upper(), value
      end):count()]])
    assert.matches("job.lua:3: map failed: attempt to index local 'key'", output, 1, true)
  end)

  it("name the variable in a failed concatenation", function()
    local output = shell.run_job([[
      sc:parallelize({ "a" }, 1):map(function(line)
        local digit = line:match("%d")
        return line .. digit
      end):count()]])
    assert.matches("job.lua:3: map failed: attempt to concatenate local 'digit'", output, 1, true)
  end)

  it("make no Lua string of a line that they only match", function()
    local job = [[
      local lines = {}
      for i = 1, 2000 do lines[i] = ("s%d,%s,%d"):format(i, ("x"):rep(10000), i) end
      print(sc:parallelize(lines, 1):filterMap(function(line)
        collectgarbage("stop")
        local store, amount = line:match("^([^,]*),[^,]*,([^,]*)")
        if tonumber(amount) == 2000 then return store, collectgarbage("count") < 10000 end
      end):first())]]
    assert.equal("s2000\ttrue\n", (shell.run_job(job)))
  end)
end)
