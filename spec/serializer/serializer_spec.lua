local bytecode = require("sinter.bytecode")
local ffi = require("ffi")
local null = require("sinter.value.null")
local serializer = require("sinter.serializer")

local function round_trip(value)
  return serializer.decode((serializer.encode(value)))
end

local function get_encode_error(value)
  local ok, error_value = pcall(serializer.encode, value)
  assert.is_false(ok)
  return tostring(error_value)
end

--- Runs `source` with `globals` in front of the real ones.
local function run_source(source, globals)
  local chunk = assert(loadstring(source, "@job.lua"))
  return setfenv(chunk, setmetatable(globals or {}, { __index = _G }))()
end

describe("serialising values", function()
  it("copies scalars", function()
    assert.is_nil(round_trip(nil))
    for _, value in ipairs({
      false,
      true,
      0.1,
      2 ^ 53,
      "",
      "a\0b",
      ffi.new("int64_t", -5),
      ffi.new("uint64_t", 2 ^ 63),
      null,
    }) do
      assert.equal(type(value), type(round_trip(value)))
      assert.is_true(value == round_trip(value))
      assert.is_true(value == round_trip({ value })[1])
    end
  end)

  it("keeps cycles, sharing, table keys and metatables", function()
    local shared = setmetatable({}, { __index = { kind = "shared" }, __metatable = "hidden" })
    local graph = { shared, shared, [shared] = 1, flag = false }
    graph.self = graph
    local result = round_trip(graph)
    assert.is_true(result.self == result and result[1] == result[2] and result[1] ~= shared)
    assert.same({ 1, "shared", false }, { result[result[1]], result[1].kind, result.flag })
  end)

  it("copies a chain of any depth", function()
    local chain
    for i = 1, 50000 do
      chain = { next = chain, i = i }
    end
    local length, link = 0, round_trip(chain)
    while link do
      length, link = length + 1, link.next
    end
    assert.equal(50000, length)
  end)

  it("restores an object through __serialize, and lists its handle", function()
    local object = setmetatable({}, {
      __serialize = function()
        return table.concat, { "a", "b" }, "handle"
      end,
    })
    local bytes, handles = serializer.encode({ object, object })
    assert.same({ "ab", "ab" }, serializer.decode(bytes))
    assert.same({ "handle" }, handles)
  end)

  it("rejects a __serialize whose function is in no built-in module", function()
    local object = setmetatable({}, {
      __serialize = function()
        return function() end
      end,
    })
    assert.matches("__serialize must return a function", get_encode_error({ object }), 1, true)
  end)
end)

describe("serialising closures", function()
  it("captures upvalues and globals as they are at the call", function()
    local globals, offset = { scale = 2 }, { 1 }
    local inner =
      run_source("return function(x) return (function() return x * scale end)() end", globals)
    local bytes = serializer.encode(function(x)
      return inner(x) + offset[1]
    end)
    globals.scale, offset[1] = 100, 100
    assert.equal(7, serializer.decode(bytes)(3))
  end)

  it("keeps shared and recursive upvalues, afresh for each decoding", function()
    local bytes = serializer.encode(run_source([[
      local calls = 0
      local function factorial(n) calls = calls + 1 return n < 2 and 1 or n * factorial(n - 1) end
      return { factorial, function() return calls end }]]))
    for _ = 1, 2 do
      local pair = serializer.decode(bytes)
      assert.same({ 120, 5 }, { pair[1](5), pair[2]() })
    end
  end)

  it("keeps assignments to globals inside one decoding", function()
    local bytes = serializer.encode(run_source("n = 0 return function() n = n + 1 return n end"))
    local f = serializer.decode(bytes)
    assert.same({ 1, 2, 1 }, { f(), f(), serializer.decode(bytes)() })
    assert.is_nil(rawget(_G, "n"))
  end)

  it("reads any global through _G", function()
    rawset(_G, "global_limit", 5)
    local bytes = serializer.encode(function(name)
      return rawget(_G, name)
    end)
    rawset(_G, "global_limit", nil)
    assert.equal(5, serializer.decode(bytes)("global_limit"))
  end)

  it("marks just the upvalues that no serialised function assigns as immutable", function()
    local pair = round_trip(run_source([[
      local fixed, counter = 1, 0
      return (function()
        return { function() return fixed + counter end,
                 function() return function() counter = counter + 1 end end }
      end)()]]))
    local upvalues = bytecode.get_prototype(pair[1]).upvalues
    assert.same({ true, false }, { upvalues[1].immutable, upvalues[2].immutable })
  end)

  it("keeps file names, lines and variable names for errors", function()
    local _, message = pcall(round_trip(run_source("local t\nreturn function()\nreturn t.x end")))
    assert.matches("job.lua:3: attempt to index upvalue 't'", message, 1, true)
  end)

  it("refers to builtins and engine modules by path", function()
    local values = {
      math.floor,
      next,
      string.len,
      io.stdout,
      math,
      ffi.C,
      serializer,
      serializer.watch_mutations,
    }
    for i, value in ipairs(round_trip(values)) do
      assert.is_true(rawequal(values[i], value))
    end
  end)

  it("carries busted's assertions", function()
    local check = round_trip(function(x)
      assert.same({ 1 }, { x })
    end)
    assert.same({ true, false }, { pcall(check, 1), (pcall(check, 2)) })
  end)

  it("rejects an unserialisable value, and names its variable", function()
    local file = io.tmpfile()
    local cases = {
      ["an open file"] = file,
      ["a coroutine"] = coroutine.create(function() end),
      ["a C function"] = ("a"):gmatch("."),
      ["FFI data"] = ffi.typeof("int64_t"),
      ["driver only"] = setmetatable({}, { __serialize = "driver only" }),
    }
    for reason, value in pairs(cases) do
      local f =
        run_source("\nreturn function() return config end", { config = { logs = { 1, value } } })
      local message = get_encode_error({ steps = { { f = f } } })
      assert.matches("job.lua:2 uses 'config.logs[2]'", message, 1, true)
      assert.matches(reason, message, 1, true)
    end
    file:close()
  end)
end)

describe("mutation detection", function()
  local function find_mutation(source)
    local f = round_trip(run_source(source))
    local check = serializer.watch_mutations(f)
    f()
    return check()
  end

  it("names what changed", function()
    assert.equal("n", find_mutation("local n = 0 return function() n = n + 1 end"))
    assert.equal("seen", find_mutation("return function() seen = true end"))
    assert.equal("t.list[1]", find_mutation("t = {list = {}} return function() t.list[1] = 1 end"))
    assert.equal(
      "t.a",
      find_mutation("local t = {a = 1} local function g() t.a = nil end return function() g() end")
    )
  end)

  it("passes a function that only reads", function()
    assert.is_nil(
      find_mutation("local t = {0/0} return function() local u = {t[1]} u[2] = math.pi end")
    )
  end)
end)
