local workspace = require("spec.datasource.workspace")

local null = require("sinter").null
local path, write = workspace.path, workspace.write

--- Returns the lines that `saveAsJsonFile` writes for `rdd`, sorted.
local function save_lines(rdd)
  rdd:saveAsJsonFile(path("out"), { overwrite = true })
  local lines = sc:textFile(path("out")):collect()
  table.sort(lines)
  return lines
end

--- A closure that receives its record as a whole Lua table.
local function decode_record(record)
  return next(record) and record or record
end

describe("a JSON null field", function()
  before_each(workspace.open)
  after_each(workspace.close)

  it("is nil at any depth, and equals sinter.null", function()
    local text = '{"a":7,"b":{"c":7}}\n{"a":null,"b":{"c":null,"d":[null,{"e":null}]}}\n'
    local records = sc:jsonFile(write("a.json", text:rep(300)))
    for _, rdd in ipairs({ records, records:repartition(2), records:map(decode_record):cache() }) do
      for _, predicate in ipairs({
        function(record)
          return record.a
        end,
        function(record)
          return record.b.c
        end,
        function(record)
          return record.a ~= null
        end,
        function(record)
          return record.b.c == sinter.null and type(record.b.d[2].e) == "nil"
        end,
        function(record)
          return next(record, (next(record))) ~= nil
        end,
      }) do
        assert.equal(300, rdd:filter(predicate):count())
      end
    end
    local record = records:collect()[2]
    assert.same({ b = { d = { null, {} } } }, record)
    assert.is_true(rawequal(null, record.b.d[1]))
  end)

  it("is saved as null after any operator", function()
    local wide = '"f":1,"g":1,"h":1,"i":1,"j":1,"k":1,"l":1,"m":1,"n":1,"o":1,"p":1,"q":%s'
    local lines = {}
    for id = 100, 399 do
      local a, b = id % 3 == 2 and "null" or "false", id % 5 == 4 and "null" or "1"
      local nested = id < 300 and "1" or ('[{"e":null},{%s}]'):format(wide:format(b))
      lines[#lines + 1] = ('{"Id":%d,"a":%s,"b":%s,"c":%s}'):format(id, a, b, nested)
    end
    local records = sc:jsonFile(write("a.json", table.concat(lines, "\n")), { partitions = 1 })
    local by_id = records:repartition(1):keyBy(function(record)
      return record.Id
    end)
    local collected = records:collect()
    for name, rdd in pairs({
      unchanged = records,
      decoded = records:map(decode_record):repartition(2):map(decode_record),
      cached = records:map(decode_record):cache(),
      reduced = by_id:union(by_id):reduceByKey(decode_record):values(),
      collected = sc:parallelize(collected),
      captured = sc:range(1, #lines):map(function(index)
        return collected[index]
      end),
    }) do
      assert.same(lines, save_lines(rdd), name)
    end
  end)

  it("can be assigned, and does not keep a field that is set to nil", function()
    local text = '{"a":null,"b":null,"c":1}\n{"a":null,"b":null,"c":2}\n'
    local records = sc:jsonFile(write("a.json", text)):map(function(record)
      record.a, record.c = record.c == 1 and "x" or nil, nil
      return record
    end)
    assert.same({ '{"a":"x","b":null}', '{"a":null,"b":null}' }, save_lines(records))
  end)

  it("is ignored in keys, and names a CSV column", function()
    local records = sc:jsonFile(write("a.json", '{"a":1,"b":null}\n{"a":1}\n{"c":null}\n{}\n'))
    assert.equal(2, records:distinct():count())
    sc:parallelize(records:take(2), 1):saveAsCsvFile(path("csv"))
    assert.same({ "a,b", "1,", "1," }, sc:textFile(path("csv")):collect())
  end)
end)

describe("sinter.null", function()
  before_each(workspace.open)
  after_each(workspace.close)

  it("keeps its identity as a field, also in an object file", function()
    sc:parallelize({ { a = null } }):repartition(2):saveAsObjectFile(path("objects"))
    assert.is_true(rawequal(null, sc:objectFile(path("objects")):first().a))
  end)

  it("is a value wherever nil would end or omit one", function()
    local function return_null()
      return null
    end
    local nulls = sc:range(1, 3, 1, 1):map(return_null)
    assert.equal(3, nulls:zip(nulls):count())
    assert.equal(3, nulls:filterMap(return_null):filter(return_null):count())
    assert.same({ "null", "null", "null" }, nulls:pipe("cat"):collect())
    assert.is_true(rawequal(null, nulls:reduce(return_null)))
    assert.is_true(rawequal(null, nulls:keyBy(return_null):collectAsMap()[null]))
    assert.is_true(rawequal(null, nulls:keyBy(type):reduceByKeyLocally(return_null).cdata))
    assert.is_true(rawequal(null, sc:broadcast(null).value))
    assert.is_false(pcall(function()
      return null + 1
    end))
  end)
end)

describe("nil", function()
  before_each(workspace.open)
  after_each(workspace.close)

  it("among the items of a list is an empty cell, or null", function()
    local lists = sc:range(1, 2, 1, 1):map(function(n)
      return { n == 1 and n or nil, n == 2 and n or nil, "x" }
    end)
    for name, options in pairs({ named = { columns = { "a", "b", "c" } }, unnamed = {} }) do
      lists:saveAsCsvFile(path(name), options)
      assert.same({ "1,,x", ",2,x" }, { unpack(sc:textFile(path(name)):collect(), 2) })
    end
    assert.same({ '[1,null,"x"]', '[null,2,"x"]' }, save_lines(lists))
    assert.same({ "[1,null,null,null,5]" }, save_lines(sc:parallelize({ { 1, nil, nil, nil, 5 } })))
    workspace.assert_raises("keys are strings", save_lines, sc:parallelize({ { [1000] = 1 } }))
  end)

  it("in a field that was added to a CSV row survives a cache, a shuffle and a capture", function()
    local rows = sc:csvFile(write("a.csv", "id\n1\n2\n")):map(function(row)
      row.z, row.note = nil, row.id == 1 and "first" or nil
      return row
    end)
    local collected = rows:collect()
    local captured = sc:range(1, 2):map(function(index)
      return collected[index]
    end)
    local function has_no_note(row)
      return not (row.note or row.z)
    end
    for _, rdd in ipairs({ rows:repartition(2), rows:map(decode_record):cache(), captured }) do
      assert.equal(1, rdd:filter(has_no_note):count())
    end
  end)
end)
