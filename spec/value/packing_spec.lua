local core = require("sinter.util.core")
local encoding = require("sinter.value.encoding")
local format = require("sinter.value.format")
local keys = require("sinter.value.keys")
local json_objects = require("sinter.value.json_objects")
local null = require("sinter.value.null")
local packing = require("sinter.value.packing")
local csv_rows = require("sinter.value.csv_rows")

local int64, uint64 = require("ffi").typeof("int64_t"), require("ffi").typeof("uint64_t")

local NAMES = { "a", "b", "id", "a b", "end", '"\n\0' }
local SCALARS =
  { true, false, null, 0, -0.5, 2 ^ 53, math.huge, "", "text", "\0\255", int64(7), uint64(-1) }

local function generate_value(depth)
  local choice = math.random(depth > 3 and 2 or 6)
  if choice == 1 then
    return SCALARS[math.random(#SCALARS)]
  elseif choice == 2 then
    return math.random(1000) / 8
  end
  local result = {}
  for i = 1, math.random(0, 5) do
    if choice == 3 then
      result[i] = math.random(9)
    elseif choice == 4 then
      result[i] = generate_value(depth + 1)
    elseif choice == 5 then
      result[NAMES[math.random(#NAMES)]] = generate_value(depth + 1)
    else
      result[math.random(2) == 1 and math.random(0, 6) or NAMES[i]] = generate_value(depth + 1)
    end
  end
  return result
end

-- The same content, with the keys inserted in another order and held in the table's hash part.
local function copy_reordered(value)
  if type(value) ~= "table" then
    return value
  end
  local copy, names = require("table.new")(0, 16), {}
  for name in pairs(value) do
    table.insert(names, 1, name)
  end
  for _, name in ipairs(names) do
    copy[name] = copy_reordered(value[name])
  end
  return copy
end

local function round_trip(value)
  return packing.unpack(packing.pack(value))
end

describe("packing", function()
  it("round-trips random values, and packs equal content to equal bytes", function()
    math.randomseed(11)
    for _ = 1, 4000 do
      local value = generate_value(0)
      local packed = packing.pack(value)
      assert.same(value, packing.unpack(packed))
      assert.equal(packed, packing.pack(copy_reordered(value)))
    end
  end)

  it("keeps the sign of zero, NaN and the type of 64-bit integers", function()
    assert.equal(-math.huge, 1 / round_trip({ -0.0, 1, 2 })[1])
    assert.equal("nan", format.describe(round_trip(0 / 0)))
    assert.equal("{ -1LL, 1ULL }", format.describe(round_trip({ int64(-1), uint64(1) })))
  end)

  it("does not apply a specialised writer to a table of a similar shape", function()
    for _ = 1, 100 do
      packing.pack({ x = 1, y = 2 })
    end
    local lookalikes = { { x = 1 }, { y = 2 }, { x = 1, y = 2, z = 3 }, { 0, x = 1, y = 2 } }
    for _, value in ipairs(lookalikes) do
      assert.same(value, round_trip(value))
    end
  end)

  it("tells an empty object from an empty list", function()
    assert.is_true(json_objects.is_object(round_trip(json_objects.mark_as_object({}))))
    assert.is_nil(getmetatable(round_trip({})))
  end)

  it("rejects values that a record cannot hold", function()
    local cycle = {}
    cycle.self = cycle
    local invalid_values = {
      ["a function cannot"] = { print },
      ["with a metatable"] = { inner = setmetatable({}, {}) },
      ["contains itself"] = cycle,
    }
    for message, value in pairs(invalid_values) do
      assert.matches(message, tostring(select(2, pcall(packing.pack, value))))
    end
  end)
end)

describe("a CSV row", function()
  local function create_row(cells)
    return setmetatable(cells, csv_rows.create_row_type({ "Store", "amount", "note" }))
  end

  it("keeps its columns, its empty cells and added fields through packing", function()
    for _ = 1, 20 do
      local copy = round_trip(create_row({ Store = "north", amount = 5, total = 7 }))
      assert.equal('{ Store = "north", amount = 5, total = 7 }', format.describe(copy))
      assert.equal("north", copy[" store"])
      assert.is_nil(copy.note)
    end
  end)

  it("lists its columns when another is read", function()
    assert.has_error(function()
      return create_row({}).amuont
    end, 'there is no column "amuont"; the columns are "Store", "amount", "note"')
  end)

  it("is the same key as a plain table of its cells", function()
    assert.equal(
      0,
      keys.compare(create_row({ Store = "a", amount = 1 }), { amount = 1, Store = "a" })
    )
  end)
end)

describe("format.describe", function()
  it("escapes control characters, and bounds its length", function()
    assert.equal([["\027[2J\194\155\n"]], format.describe("\27[2J\194\155\n"))
    local cycle = { ("x"):rep(1e6) }
    cycle[2] = cycle
    assert.is_true(#format.describe(cycle) < 2000)
  end)

  it("prints a Lua value as the C kernels print its packed form", function()
    local cases = {
      ['{ ["a b"] = "\\"\\255é", id = { 1e-05, 2 } }'] = { id = { 1e-5, 2 }, ["a b"] = '"\255é' },
      ["{ {}, null, true, -7LL, { [0] = 1 } }"] = { {}, null, true, int64(-7), { [0] = 1 } },
      ["{ { { { { { { ... } } } } } } }"] = { { { { { { { 1 } } } } } } },
    }
    for expected, value in pairs(cases) do
      local packed = core.build_string(function(out)
        encoding.append_value(out, value)
      end)
      local actual = core.build_string(function(out)
        core.C.packed_describe(out, packed)
      end)
      assert.equal(expected, actual)
      assert.equal(expected, format.describe(value))
    end
  end)
end)
