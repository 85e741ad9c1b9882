local shell = require("spec.support.shell")

local PRELUDE = [=[
local function load_module(name, source)
  package.preload[name] = assert(loadstring(source, "@" .. name .. ".lua"))
  return require(name)
end
local function print_partitions(f, second_step)
  local mapped = sc:range(1, 6, 1, 3):map(f)
  print(table.concat((second_step and mapped:map(second_step) or mapped):collect(), " "))
end
]=]

--- Runs `source` on one worker, so that every partition sees what earlier ones left there.
local function run_job(source)
  return shell.strip_advice((shell.run_job(PRELUDE .. source, "--workers 1")))
end

--- Runs one job for each body of a module function `get(a, b)`, which `compute` fills. Returns the
--- results of each, after an "x" for each call of `compute`.
local function run_caches(bodies, closure)
  local jobs = {}
  for i, body in ipairs(bodies) do
    local source = [[
      local M, value, cache = { cache = {} }, nil, {}
      local function compute(a, b) io.write("x") io.flush() return (a or 1) + (b or 0) end
      function M.get(a, b) %s end
      return M]]
    jobs[i] = ("do local m = load_module('m%d', %q) print_partitions(%s) end"):format(
      i,
      source:format(body),
      closure
    )
  end
  return run_job(table.concat(jobs, "\n"))
end

describe("a module's cache", function()
  it("is filled once for each worker, in each ordinary spelling", function()
    local bodies = {
      "if not value then value = {} for i = 1, 3 do value[i] = { n = i } end compute() end "
        .. "return value[a + b].n",
      "if value == nil then value = compute() end return value + b",
      "M.value = M.value or compute(3) return M.value",
      "if not M.cache[a] then M.cache[a] = compute(a) end return M.cache[a] + b",
      "if cache[b] then return cache[b] end local n = compute(b, 1) cache[b] = n return n",
      "cache[a] = cache[a] or {} cache[a][b] = cache[a][b] or compute(a, b) return cache[a][b]",
      "local row = cache[a] if not row then row = {} cache[a] = row end "
        .. "local n = row[b] if not n then n = compute(a, b) row[b] = n end return n",
      "local key = a .. ':' .. b cache[key] = cache[key] or compute(a, b) return cache[key]",
      "M.link = M.link or { file = io.tmpfile(), n = compute(3) } return M.link.n",
    }
    local output = run_caches(bodies, "function() return m.get(1, 2) end")
    assert.equal(("x3 3 3 3 3 3\n"):rep(#bodies), output)
  end)

  it("starts each partition empty if a result could depend on an earlier one", function()
    local bodies = {
      "value = value or a return value",
      "cache[b] = cache[b] or a return cache[b]",
      "local first = a - 1 if not value then value, first = true, a end return first",
      "if not value then value = true return a end return a - 1",
      "value = value or { n = 0 } value.n = value.n + 1 return a - value.n + 1",
      "value = value or {} table.insert(value, a) return value[1]",
      "cache[a] = cache[a] or true return (next(cache, nil) and cache[a - 1]) and a - 1 or a",
      "M.value = M.value or sinter.task().partition return M.value * 2 - 1",
      "local key = a % 1 cache[key] = cache[key] or a return cache[key]",
    }
    local output = run_caches(bodies, "function(n) return m.get(n, 0) end")
    assert.equal(("1 1 3 3 5 5\n"):rep(#bodies), output)
  end)

  it("keeps nothing that comes from math.random, or from state that a task assigns", function()
    local output = run_job([=[
      local m = load_module("m", [[
        local M, token, products, settings, list = {}, nil, {}, { scale = 1 }, nil
        function M.get_token() token = token or math.random(1e9) return token end
        function M.multiply(key)
          products[key] = products[key] or key * settings.scale * SCALE
          return products[key]
        end
        function M.get_settings() return settings end
        function M.get_list() list = list or { 0 } return list end
        function M.get_name() M.name = M.name or "name" return M.name end
        return M]])
      SCALE = 1
      print(sc:range(1, 8, 1, 8):map(function() return m.get_token() end):distinct():count())
      print_partitions(function() return m.multiply(1) end)
      print_partitions(function(n) SCALE = n return m.multiply(1) end)
      print_partitions(function(n) m.get_settings().scale = n return m.multiply(1) end)
      print_partitions(function() return m.get_list()[1] end)
      print_partitions(m.get_list, function(list) list[1] = list[1] + 1 return list[1] end)
      print_partitions(function() return #(m.name or "") + #m.get_name() end)]=])
    assert.equal(
      "8\n1 1 1 1 1 1\n1 1 3 3 5 5\n1 1 3 3 5 5\n0 0 0 0 0 0\n1 2 1 2 1 2\n4 8 4 8 4 8\n",
      output
    )
  end)

  it("may be a field that holds the driver's own connection", function()
    local output = run_job([=[
      local m = load_module("m", [[
        local M = {}
        function M.connect() M.file = M.file or io.tmpfile() return M.file end
        return M]])
      m.connect()
      print_partitions(function() return m.connect():write("x") and m.connect():seek() end)]=])
    assert.equal("1 2 3 4 5 6\n", output)
  end)
end)

describe("a task's change to a table that the worker retains", function()
  local MUTATIONS = [[
    local function increment(rows) rows[1].n = rows[1].n + 1 return rows[1].n end
    local function increment_row(row) row.n = row.n + 1 return row.n end
    print_partitions(function() ROWS[1].n = ROWS[1].n + 1 return ROWS[1].n end)
    print_partitions(function() return increment(ROWS) end)
    print_partitions(function() return increment_row(ROWS[1]) end)
    print_partitions(function() return ROWS[1] end, increment_row)
    print_partitions(function() return ROWS end, increment)
    print_partitions(function() table.insert(ROWS[1], 1) return #ROWS[1] end)
    print_partitions(function() pcall(table.insert, ROWS[1], 1) return #ROWS[1] end)
    print_partitions(function()
      local n = getmetatable(ROWS[1]) and 2 or 1
      return setmetatable(ROWS[1], {}) and n
    end)
    print_partitions(function() return ROWS[1].n + #ROWS[1] end)]]
  local EXPECTED = ("1 2 1 2 1 2\n"):rep(8) .. "0 0 0 0 0 0\n"

  it("reaches no other partition through a broadcast", function()
    local source = "local shared = sc:broadcast({ { n = 0 } })\n"
    assert.equal(EXPECTED, run_job(source .. MUTATIONS:gsub("ROWS", "shared.value")))
  end)

  it("reaches no other partition through a broadcast of scalars", function()
    local output = run_job([[
      local shared = sc:broadcast({ 0 })
      local function increment(list) list[1] = list[1] + 1 return list[1] end
      print_partitions(function() return shared.value end, increment)
      print_partitions(function(n) return n < 0 and {} or shared.value end, increment)
      print_partitions(function() return { shared.value[1] } end, increment)]])
    assert.equal("1 2 1 2 1 2\n1 2 1 2 1 2\n1 1 1 1 1 1\n", output)
  end)

  it("reaches no other partition through a module's large table", function()
    local source = [=[local m = load_module("m", [[
      local rows = {}
      for i = 1, 300 do rows[i] = { n = 0 } end
      return { rows = rows }]])
      ]=]
    assert.equal(EXPECTED, run_job(source .. MUTATIONS:gsub("ROWS", "m.rows")))
  end)
end)
