local shell = require("spec.support.shell")

local PRELUDE = [=[
local function define(name, source)
  package.preload[name] = assert(loadstring(source, "@" .. name .. ".lua"))
end
local function load_module(name, source)
  define(name, source)
  return require(name)
end
local function print_in_task(f) print(sc:range(1, 1):map(f):first()) end
local function print_partitions(f)
  print(table.concat(sc:range(1, 6, 1, 3):map(f):collect(), " "))
end
local SETTER = [[
  local rate, limits = 1, { top = { 10 } }
  return {
    set = function(value) rate, limits.top[1] = value, value * 10 end,
    get = function() return rate + limits.top[1] end,
  }]]
]=]

--- Runs `source` on one worker, so that every partition sees what earlier ones left there.
local function run_job(source)
  return shell.strip_advice((shell.run_job(PRELUDE .. source, "--workers 1")))
end

describe("a module in a task", function()
  it("has the private state that the driver had at each call", function()
    local output = run_job([[
      local m = load_module("m", SETTER)
      for _, value in ipairs({ 2, 3, 1 }) do
        m.set(value)
        print_in_task(m.get)
      end
      local first = sc:range(1, 1):map(function() return m.get() end)
      m.set(5)
      local second = first:map(function(n) return n, m.get() end)
      m.set(7)
      print(second:first())]])
    assert.equal("22\n33\n11\n11\t55\n", output)
  end)

  it("has that state through another module and through each form of require", function()
    local output = run_job([[
      local m = load_module("m", SETTER)
      local user = load_module("user", "local get = require('m').get return { get = get }")
      local lazy = load_module("lazy", "return function() return require('m').get() end")
      local import, name = require, "m"
      m.set(2)
      print_in_task(function() return user.get() end)
      print_in_task(lazy)
      print_in_task(function() return require("m").get() end)
      print_in_task(function() return require(name).get() end)
      print_in_task(function() return import("m").get() end)
      print_in_task(function() return select(2, pcall(require, "m")).get() end)]])
    assert.equal(("22\n"):rep(6), output)
  end)

  it("has that state in modules that require each other", function()
    local output = run_job([[
      define("a", "local a = { n = 1 } package.loaded.a = a a.b = require('b') return a")
      define("b", "local a = require('a') return { get = function() return a.n end }")
      local a = require("a")
      a.n = 2
      print_in_task(function() return a.b.get(), require("a") == a, require("b") == a.b end)]])
    assert.equal("2\ttrue\ttrue\n", output)
  end)

  it("has the values that the driver's load computed", function()
    local output = run_job(
      [=[
      arg[1], SCALE = "7", function() return 3 end
      local m = load_module("m", [[
        local token, limit = math.random() + os.clock(), tonumber(arg[1])
        return { get = function() return token, limit end }]])
      local scaled = load_module("scaled", "return { value = SCALE() * 2 }")
      arg[1], SCALE = nil, nil
      local token = m.get()
      print_in_task(function() return m.get() == token, select(2, m.get()), scaled.value end)]=]
    )
    assert.equal("true\t7\t6\n", output)
  end)

  it("has the driver's metatables, removed fields, replaced functions and environments", function()
    local output = run_job([=[
      local m = load_module("m", [[
        local m = { removed = 1, inner = setmetatable({}, { __index = { x = 1 } }) }
        function m.replaced() return "old" end
        function m.read_global() return setting end
        return m]])
      local function describe()
        return tostring(m.removed), tostring(m.inner.x), m.replaced(), tostring(m.missing),
          tostring(m.read_global())
      end
      m.removed, m.replaced = nil, function() return "new" end
      setmetatable(m.inner, nil)
      setmetatable(m, { __index = { missing = "found" } })
      setfenv(m.read_global, { setting = "own" })
      print_in_task(describe)]=])
    assert.equal("nil\tnil\tnew\tfound\town\n", output)
  end)

  it("has the driver's state in the methods of an FFI type", function()
    local output = run_job([=[
      local m = load_module("m", [[
        local ffi, scale = require("ffi"), 1
        ffi.cdef("typedef struct { double x; } point;")
        local methods = { get = function(p) return p.x * scale end }
        local Point = ffi.metatype("point", { __index = methods })
        return { new = function(x) return Point(x) end, set = function(n) scale = n end }]])
      m.set(3)
      local new = m.new
      local scaled = sc:range(1, 1):map(function(n) return new(n):get() end)
      local function rescale() return scaled:map(function(n) return new(n):get() end):first() end
      print(scaled:first(), rescale())
      m.set(4)
      print(pcall(rescale))]=])
    assert.matches("^3\t9\nfalse.*module 'm' changed between two transformations", output)
  end)

  it("has the driver's state when only the task loads it", function()
    local output = run_job([[
      local m = load_module("m", SETTER)
      define("derived", "return { total = require('m').get() }")
      define("scaled", "return { total = SCALE * 2 }")
      for value = 1, 2 do
        m.set(value)
        SCALE = value
        print_in_task(function() return require("derived").total, require("scaled").total end)
      end]])
    assert.equal("11\t2\n22\t4\n", output)
  end)

  it("has the driver's contents and identities in a large table", function()
    local output = run_job([=[
      local m = load_module("m", [[
        local rows, addresses = {}, {}
        for i = 1, 300 do rows[i], addresses[i] = { n = i }, tostring({}) end
        return {
          get_row = function(i) return rows[i] end,
          get_address = function() return addresses[1] end,
        }]])
      local row, address = m.get_row(7), m.get_address()
      local function increment()
        assert(row == m.get_row(7) and address == m.get_address())
        row.n = row.n + 1
        return m.get_row(7).n
      end
      print_partitions(increment)
      row.n = 0
      print_partitions(increment)
      row.n = 7
      print_partitions(increment)]=])
    assert.equal("8 9 8 9 8 9\n1 2 1 2 1 2\n8 9 8 9 8 9\n", output)
  end)

  it("starts each partition from the driver's state", function()
    local output = run_job([=[
      local SOURCE = [[
        local count, seen, ids, groups = 0, {}, {}, {}
        local m = {}
        function m.next() count = count + 1 return count end
        function m.is_new(key) if seen[key] then return 0 end seen[key] = true return 1 end
        function m.get_id(key) ids[key] = ids[key] or m.next() return ids[key] end
        function m.get_group(key) groups[key] = groups[key] or {} return groups[key] end
        return m]]
      local m = load_module("m", SOURCE)
      define("unloaded", SOURCE)
      print_partitions(m.next)
      print_partitions(function() return m.is_new("key") end)
      print_partitions(function(n) return m.get_id(n % 3) end)
      print_partitions(function(n) table.insert(m.get_group(1), n) return #m.get_group(1) end)
      print_partitions(function() return require("unloaded").next() end)]=])
    assert.equal("1 2 1 2 1 2\n1 0 1 0 1 0\n" .. ("1 2 1 2 1 2\n"):rep(3), output)
  end)

  it("keeps its memoized values and connections until the driver's state changes", function()
    local output = run_job([=[
      local m = load_module("m", [[
        local rate, products, connection = 1, {}, nil
        local m = {}
        function m.set(value) rate = value end
        function m.multiply(key)
          local product = products[key]
          if product == nil then
            print("miss")
            product = key * rate
            products[key] = product
          end
          return product
        end
        function m.connect()
          if not connection then
            print("open")
            connection = { file = io.tmpfile() }
          end
          return connection
        end
        return m]])
      local multiply, connect = m.multiply, m.connect
      local function run() return connect().file and multiply(2) end
      print_partitions(run)
      print_partitions(run)
      m.set(2)
      print_partitions(run)
      m.connect()
      print_partitions(run)]=])
    assert.equal(
      "open\nmiss\n2 2 2 2 2 2\n2 2 2 2 2 2\nmiss\n4 4 4 4 4 4\nopen\n4 4 4 4 4 4\n",
      output
    )
  end)

  it("is an error as a reducer with private state, if the aggregation spills", function()
    local source = [=[
      local m = load_module("m", [[
        local m, call_count = { file = io.tmpfile() }, 0
        function m.add(a, b) call_count = call_count + 1 return a + b + call_count end
        return m]])
      local keyed = sc:range(1, 8e5, 1, 1):map(function(n) return n % 4e5, 1 end)
      print(keyed:reduceByKey(m.add, 1):count())]=]
    local output = shell.run_job(PRELUDE .. source, "--workers 1 --memory 16M")
    assert.matches("changes the captured variable 'call_count'", output, 1, true)
  end)

  it("may have functions for the driver, whose resources are an error only when used", function()
    local output = run_job([=[
      local m = load_module("m", [[
        local log
        return {
          set_log = function(file) log = file end,
          write = function() log:write("x") end,
          read = function() return sc:range(1, 2) end,
          double = function(n) return 2 * n end,
        }]])
      m.set_log(io.tmpfile())
      print_in_task(function(n) return m.double(n) end)
      print(pcall(print_in_task, m.write))
      print(pcall(print_in_task, m.read))]=])
    assert.matches("^2\nfalse", output)
    assert.matches("m.lua:4 uses 'log', which cannot go to a task: it is an open", output, 1, true)
    assert.matches("m.lua:5 uses 'sc', which cannot go to a task", output, 1, true)
  end)

  it("opens its resources from the driver's arguments, or says why it cannot", function()
    local output = run_job([=[
      arg[1] = "job.lua"
      local reader = load_module("reader", "return { file = assert(io.open(arg[1])) }")
      print_in_task(function() return reader.file:read(5) end)
      function open_log() return io.tmpfile() end
      local logger = load_module("logger", "return { log = open_log() }")
      print(pcall(print_in_task, function() return io.type(logger.log) end))]=])
    assert.matches("^local\nfalse.*a worker failed to load module 'logger'", output)
  end)
end)

describe("a stock library in a task", function()
  it("has the driver's replacements and removals at each call", function()
    local output = run_job([[
      local upper, floor = string.upper, math.floor
      local function describe()
        return ("a"):upper(), string.upper("b"), math.floor(1.5), type(("").reverse), type(gcinfo)
      end
      local reverse, stock_gcinfo = string.reverse, gcinfo
      string.upper, string.reverse = function(s) return upper(s) .. "!" end, nil
      gcinfo = nil
      math.floor = math.ceil
      local patched = sc:range(1, 1):map(describe)
      string.upper, string.reverse, math.floor, gcinfo = upper, reverse, floor, stock_gcinfo
      print(patched:first())
      print_in_task(describe)]])
    assert.equal("A!\tB!\t2\tnil\tnil\nA\tB\t1\tfunction\tfunction\n", output)
  end)

  it("has the driver's string metatable", function()
    local output = run_job([[
      local function format(n) return (pcall(function() return "%d" % { n } end)) end
      getmetatable("").__mod = function(s, list) return s:format(unpack(list)) end
      print_in_task(format)
      getmetatable("").__mod = nil
      print_in_task(format)]])
    assert.equal("true\nfalse\n", output)
  end)

  it("loses a module's patch that the driver has undone, and a partition's own changes", function()
    local output = run_job([[
      local m = load_module("m", "function string.shout(s) return s .. '!' end return {}")
      print_in_task(function() return m and ("a"):shout() end)
      string.shout = nil
      print_in_task(function() return m and type(("a").shout) end)
      print_partitions(function() math.count = (math.count or 0) + 1 return math.count end)
      define("patch", "function string.twice(s) return s .. s end")
      print_partitions(function(n) require("patch") return tostring(n):twice() end)]])
    assert.equal("a!\nnil\n1 2 1 2 1 2\n11 22 33 44 55 66\n", output)
  end)

  it("is an error if one stage needs two versions of a string method", function()
    local output = run_job([[
      local first = sc:parallelize({ "a" }):map(function(s) return s:upper() end)
      function string.twice(s) return s .. s end
      print(first:map(function(s) return s:twice() end):first())
      string.upper = string.lower
      print(pcall(first.first, first:map(function(s) return s:upper() end)))]])
    assert.matches("^AA\nfalse.*the string method 'upper' changed between two", output)
  end)
end)
