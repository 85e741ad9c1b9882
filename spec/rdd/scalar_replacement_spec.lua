--- Scalar replacement and field extraction must not change the results of closures.
local packing = require("sinter.value.packing")
local sc = require("sinter").context()

local COUNT = 300

local function create_person(i)
  return {
    id = i,
    name = "name" .. i % 7,
    nick = i % 3 == 0 and "nick" or nil,
    mixed = i % 2 == 0 and i or "odd",
    home = { city = "city" .. i % 5, position = { i, i + 0.5 } },
    tags = i % 4 > 0 and { "a" .. i, i % 2 == 0 and i or { i } } or nil,
    scores = i % 5 > 0 and { i, 2, 3 } or {},
  }
end

local people = {}
for i = 1, COUNT do
  people[i] = create_person(i)
end

local function map_in_plain_lua(f)
  local results = {}
  for i = 1, COUNT do
    results[#results + 1] = f(create_person(i)) or nil
  end
  return results
end

local function summarize(p)
  return { city = p.home.city, nick = p.nick }
end

-- stylua: ignore
local CLOSURES = {
  ["a list of fields"] = function(p) return { p.name, p.id } end,
  ["a list of numbers"] = function(p) return { p.id, p.id * 2, 3 } end,
  ["a list that is sometimes all numbers"] = function(p) return { p.id, p.mixed } end,
  ["a list that may end in nil"] = function(p) return { p.id, p.nick } end,
  ["a list with a hole"] = function(p) return { p.nick, p.id } end,
  ["a table that may be empty"] = function(p) return { nick = p.nick } end,
  ["nested fields"] = function(p) return { x = p.home.position[1] + 1, at = p.home.position } end,
  ["items past the end"] = function(p) return { first = p.scores[1], none = p.scores[9] } end,
  ["a helper's table"] = function(p) return summarize(p) end,
  ["substrings"] = function(p) return { p.name:sub(5), p.home.city:match("[12]") } end,
  ["captures that were checked"] = function(p)
    local letters, digit = p.name:match("(%a+)([1-5])")
    return letters and { letters = letters, digit = digit, other = p.name:match("3") }
  end,
  ["captures that were checked on one path"] = function(p)
    local digit = p.name:match("[1-5]")
    if digit ~= nil or p.id % 2 == 0 then return { id = p.id, digit = digit } end
  end,
  ["a table or nothing"] = function(p) return p.nick and { id = p.id, name = p.name } end,
  ["two constructors"] = function(p) if p.id > 9 then return { p.name, 1 } end return { 0, p } end,
}

describe("tables that closures read and create", function()
  local directory, sources
  setup(function()
    directory = require("spec.support.shell").create_temporary_directory()
    sc:parallelize(people, 1):saveAsJsonFile(directory .. "/people")
    sources = { sc:parallelize(people, 1), sc:jsonFile(directory .. "/people") }
    table.insert(sources, sc:range(1, COUNT, 1, 1):map(create_person))
  end)
  teardown(function()
    require("spec.support.shell").remove(directory)
  end)

  for name, f in pairs(CLOSURES) do
    it("are as in plain Lua for " .. name, function()
      local expected, seen, distinct = map_in_plain_lua(f), {}, 0
      for _, value in ipairs(expected) do
        distinct = distinct + (seen[packing.pack(value)] and 0 or 1)
        seen[packing.pack(value)] = true
      end
      for _, source in ipairs(sources) do
        local results = source:filterMap(f)
        assert.same(expected, results:collect())
        assert.equal(distinct, results:union(sc:parallelize(expected, 1)):distinct():count())
      end
    end)
  end

  it("give each item of a list to flatMap", function()
    for _, field in ipairs({ "tags", "scores" }) do
      local get_field, expected =
        assert(loadstring("return function(p) return p." .. field .. " end"))(), {}
      for _, list in ipairs(map_in_plain_lua(get_field)) do
        table.move(list, 1, #list, #expected + 1, expected)
      end
      for _, source in ipairs(sources) do
        assert.same(expected, source:flatMap(get_field):collect())
      end
    end
  end)

  it("keep a change to a nested table", function()
    for _, source in ipairs(sources) do
      local changed = source:filter(function(p)
        table.insert(p.home.position, 0)
        return true
      end)
      assert.same({ 1, 1.5, 0 }, changed:collect()[1].home.position)
    end
  end)

  it("raise for a field of nil", function()
    for _, source in ipairs(sources) do
      assert.error_matches(function()
        source
          :map(function(p)
            return p.id, p.tags[1]
          end)
          :count()
      end, "attempt to index field 'tags'")
    end
  end)

  it("keep all fields through a reducer that returns one argument", function()
    for _, source in ipairs(sources) do
      local keyed = source:map(function(p)
        return 1, p
      end)
      local last = keyed:reduceByKey(function(a, b)
        return b.id > a.id and b or a
      end)
      assert.same({ { 1, create_person(COUNT) } }, last:collect())
    end
  end)

  it("are reused by a reducer only if nothing else references them", function()
    local counts = sc:range(1, COUNT, 1, 1):map(function(i)
      return 1, { n = 1, last = i }
    end)
    local total = counts:reduceByKey(function(a, b)
      return { n = a.n + b.n, last = a.last + b.last }
    end)
    assert.same({ { 1, { n = COUNT, last = COUNT * (COUNT + 1) / 2 } } }, total:collect())
    local chain = counts
      :filter(function(_, value)
        return value.last < 3
      end)
      :reduceByKey(function(a, b)
        return { n = a, last = b.last }
      end)
    assert.same({ { 1, { n = { n = 1, last = 1 }, last = 2 } } }, chain:collect())
  end)
end)
