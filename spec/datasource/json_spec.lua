local workspace = require("spec.datasource.workspace")

local null = require("sinter").null
local path, write, assert_raises = workspace.path, workspace.write, workspace.assert_raises

local function read(name, text, options)
  return sc:jsonFile(write(name, text), options):collect()
end

describe("JSON", function()
  before_each(workspace.open)
  after_each(workspace.close)

  it("is read as lines or as one array", function()
    local records = { { a = 1 }, { a = { "x", null } } }
    assert.same(records, read("a.json", '{"a":1}\n{"a":["x",null]}\n', { partitions = 5 }))
    assert.same(records, read("b.json", '[\n{"a":1},\n{"a":["x",null]}\n]', { partitions = 5 }))
  end)

  it("splits one array among tasks, whatever its strings hold", function()
    local items, records = {}, {}
    for i = 1, 400 do
      local text = ({ "],[{", '\\",', "\\\\", ("long, plain [text "):rep(9) })[i % 4 + 1]
      items[i] = ('{"i":%d,"s":["%s",[]]}'):format(i, text)
      records[i] = { i = i, s = { text:gsub("\\(.)", "%1"), {} } }
    end
    local array = write("a.json", "[" .. table.concat(items, ",") .. "]")
    local rdd = sc:jsonFile({ write("b.jsonl", "1\n"), array, array }, { partitions = 7 })
    assert.same(records, { unpack(rdd:collect(), 402) })
    assert.equal(801, rdd:count())
    assert.is_true(sc:jsonFile(array, { partitions = 3 }):glom():map(table.getn):min() > 100)
  end)

  it("reports the first syntax error of an array that is split", function()
    local items = ('"a, b",'):rep(200)
    local rdd = sc:jsonFile(write("a.json", '["a"",' .. items .. "1]"), { partitions = 9 })
    assert_raises("line 1, column 5", rdd.count, rdd)
    rdd = sc:jsonFile(write("b.json", "[" .. items), { partitions = 9 })
    assert_raises("at the end of the file", rdd.count, rdd)
  end)

  it("reports a comment on the first line, not the lines that follow", function()
    local rdd = sc:jsonFile(write("a.json", "// note\n[\n" .. ("1,\n"):rep(99)), { partitions = 9 })
    assert_raises("line 1, column 1", function()
      return rdd
        :mapPartitionsWithIndex(function(index, records)
          os.execute(index == 1 and "sleep 0.1" or "true")
          return records
        end)
        :count()
    end)
  end)

  it("takes one line with an array as the file's name or the option says", function()
    assert.same({ 1, 2 }, read("a.json", "[1,2]\n"))
    assert.same({ { 1, 2 } }, read("a.jsonl", "[1,2]\n"))
    assert.same({ { 1, 2 } }, read("a.json", "[1,2]\n", { format = "lines" }))
    assert.same({ 1, 2 }, read("a.jsonl", "[1,2]\n", { format = "array" }))
  end)

  it("gives fields of any type, and nil for a missing one", function()
    local text = '{"a":1,"b":"x\\n"}\n{"b":"y","a":{"c":[]}}\n{"b":"z"}\n{"a":0,"b":"w","a":null}\n'
    local function get_fields(record)
      return record.b, record.a or false
    end
    local expected = { { "x\n", 1 }, { "y", { c = {} } }, { "z", false }, { "w", false } }
    assert.same(expected, sc:jsonFile(write("a.json", text)):map(get_fields):collect())
  end)

  it("keeps every value through a closure and a save", function()
    local line = '{"a":[],"b":{},"c":null,"d":0.30000000000000004,"e":-9007199254740993,'
      .. '"f":18446744073709551615,"g":"😀\\u0000","h":[NaN,Infinity,1000000000000000000.0]}\n'
    local function decode_record(record)
      return next(record) and record
    end
    sc:jsonFile(write("a.json", line), { partitions = 1 })
      :map(decode_record)
      :saveAsJsonFile(path("out"))
    assert.equal(line, workspace.read("out/part-00000.jsonl"))
  end)

  it("is written with an array for several values, and without a row's empty cells", function()
    sc:pairs({ a = 1, b = 2 })
      :repartition(2)
      :saveAsJsonFile(path("pairs"), { compression = "gzip" })
    assert.same({ a = 1, b = 2 }, sc:jsonFile(path("pairs")):collectAsMap())
    sc:csvFile(write("a.csv", "z,y,x\n1,,a\n"), { partitions = 1 }):saveAsJsonFile(path("rows"))
    assert.equal('{"z":1,"x":"a"}\n', workspace.read("rows/part-00000.jsonl"))
  end)

  it(
    "names the file, line and column of a syntax error, even in a field that is not read",
    function()
      local rdd = sc:jsonFile(write("a.json", '{"a":1}\n{"a":2,"b":tru}\n'))
      assert_raises('a.json, line 2, column 12, at "tru}": expected a value', rdd.count, rdd)
    end
  )

  it("rejects values that would not read back equal", function()
    local function save(value)
      sc:parallelize({ value }):saveAsJsonFile(path("out"))
    end
    assert_raises("JSON's keys are strings, but a table has the key 5", save, { [5] = "x" })
    assert_raises("only UTF-8", save, "caf\233")
  end)
end)
