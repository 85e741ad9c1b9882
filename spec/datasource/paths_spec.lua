local wildcards = require("sinter.datasource.wildcards")
local workspace = require("spec.datasource.workspace")

local path, write, assert_raises = workspace.path, workspace.write, workspace.assert_raises

describe("a glob", function()
  before_each(workspace.open)
  after_each(workspace.close)

  local function read_matches(pattern)
    local lines = sc:textFile(path(pattern)):collect()
    table.sort(lines)
    return table.concat(lines, " ")
  end

  it("matches any depth with **, and reads each file once", function()
    for _, name in ipairs({ "a.csv", "x/b.csv", "x/y/c.txt", "x/y/d.csv/e.csv", "_tmp/f.csv" }) do
      write("in/" .. name, name:match("(%a)%.%a+$"))
    end
    write("outside/g.log", "g")
    workspace.run("cd in && ln -s x latest && ln -s .. x/parent && ln -s ../outside linked")
    for pattern, expected in pairs({
      ["in/**/*.csv"] = "a b e",
      ["in/**.csv"] = "a b e",
      ["in/**"] = "a b c e g",
      ["in/**/"] = "a b c e g",
      ["in/**/*"] = "a b c e g",
      ["in/**/**/?.txt"] = "c",
      ["in/**/y/*.txt"] = "c",
      ["in/**/b.csv"] = "b",
      ["in/{a,x/y}**"] = "a c e",
    }) do
      assert.equal(expected, read_matches(pattern), pattern)
    end
  end)

  it("matches characters, not bytes", function()
    write("é.txt", "one")
    write("ab.txt", "two")
    assert.equal("one", read_matches("?.txt"))
    assert.equal("two", read_matches("??.txt"))
    for _, case in ipairs({
      { "日本", "?本", true },
      { "é", "[à-ü]", true },
      { "é", "[!è]", true },
      { "é", "[è]*", false },
      { "a1", "a[[:digit:]x]", true },
      { "]", "[]a]", true },
      { "-", "[a-]", true },
      { "[a", "[a", true },
      { "*", "\\*", true },
      { "a", "\\*", false },
      { "abab", "*a?", true },
      { "abab", "*a", false },
    }) do
      assert.equal(case[3], wildcards.match_name(case[1], case[2]), case[2])
    end
  end)
end)

describe("key=value directories", function()
  before_each(workspace.open)
  after_each(workspace.close)

  --- Checks field `k` both as a lazy column and in whole records. False stands for nil.
  local function assert_values(expected, rdd)
    local actual = {}
    for index, record in ipairs(rdd:collect()) do
      actual[index] = record.k or false
    end
    assert.same(expected, actual)
    local values = rdd:map(function(record)
      return record.k or false
    end)
    assert.same(expected, values:collect())
  end

  it("become fields, from the root or from a glob", function()
    write("csv/year=2025/city=a%2Fb/part.csv", "units\n1\n")
    write("csv/year=2026/city=rome/part.csv", "units\n2\n")
    write("json/year=2025/city=a%2Fb/part.json", '{"units":1}\n')
    write("json/year=2026/city=rome/part.json", '{"units":2}\n')
    local expected =
      { { year = 2025, city = "a/b", units = 1 }, { year = 2026, city = "rome", units = 2 } }
    for _, suffix in ipairs({ "", "/", "/*", "/year=*/*/part*", "/**", "/year={2025,2026}" }) do
      assert.same(expected, sc:csvFile(path("csv" .. suffix)):collect())
      assert.same(expected, sc:jsonFile(path("json" .. suffix)):collect())
    end
    assert.equal(2, sc:jsonFile(path("json")):union(sc:parallelize(expected)):distinct():count())
    assert.equal(4, sc:textFile(path("csv")):count())
  end)

  it("hold numbers only if every value is exactly one", function()
    for index, case in ipairs({
      { { "-1.50", "1.0E10", "10", "NULL" }, { -1.5, 1e10, 10, false } },
      { { "1", "__HIVE_DEFAULT_PARTITION__" }, { 1, false } },
      { { "01", "12" } },
      { { "1", "9007199254740993" } },
      { { "1.1", "1.10" } },
      { { "0x1", "1" } },
      { { "1", "12e3" } },
    }) do
      for _, text in ipairs(case[1]) do
        write(("%d/k=%s/part"):format(index, text), '{"a":1}\n')
      end
      assert_values(case[2] or case[1], sc:jsonFile(path(tostring(index))))
    end
  end)

  it("take their type from the CSV option types", function()
    write("in/k=07/part.csv", "a\n1\n")
    local options = { types = { K = "number" } }
    assert_values({ 7 }, sc:csvFile(path("in"), options))
    assert.same({ K = "number" }, options.types)
    write("other/k=7/part.csv", "a\n1\n")
    assert_values({ "7" }, sc:csvFile(path("other"), { types = { k = "string" } }))
  end)

  it("replace a column of the same name", function()
    write("csv/k=new/part.csv", "K,z\nold,1\n")
    assert_values({ "new" }, sc:csvFile(path("csv")))
    assert.same({ { k = "new", z = 1 } }, sc:csvFile(path("csv")):collect())
    write("json/k=new/part.json", '{"a":1,"k":"old","z":2}\n{}\n{"K":3}\n[4]\n')
    local expected = { { a = 1, k = "new", z = 2 }, { k = "new" }, { K = 3, k = "new" }, { 4 } }
    assert.same(expected, sc:jsonFile(path("json")):collect())
    assert_values({ "new", "new", "new", false }, sc:jsonFile(path("json")))
  end)

  it("extend CSV rows that are lists", function()
    write("in/_k=x/part.csv", "1,2\n")
    assert.same({ { 1, 2, "x" } }, sc:csvFile(path("in"), { header = false }):collect())
  end)

  it("count only below the path that is named, or below basePath", function()
    local file = write("in/k=1/j=2/part.json", "{}\n")
    assert.same({ { j = 2 } }, sc:jsonFile(path("in/k=1")):collect())
    assert.same({ { j = 2 } }, sc:jsonFile(path("in/k=1/*")):collect())
    assert.same({ {} }, sc:jsonFile(file):collect())
    assert.same({ { k = 1, j = 2 } }, sc:jsonFile(file, { basePath = path("./in") }):collect())
    assert_raises("does not contain", sc.jsonFile, sc, file, { basePath = path("i") })
  end)

  it("must have the same keys in every path", function()
    write("in/k=1/part.json", "{}\n")
    write("in/k=2/j=3/part.json", "{}\n")
    assert_raises("has the partition keys (k), but", sc.jsonFile, sc, path("in"))
    assert.same({ {}, {} }, sc:jsonFile(path("in"), { partitionFields = false }):collect())
    write("repeated/k=1/k=2/part.json", "{}\n")
    assert_raises("repeats the partition key k", sc.jsonFile, sc, path("repeated"))
  end)

  it("combine with pathField, across batches and splits", function()
    local text = "n\n" .. ("1\n"):rep(5000)
    local first, second = write("in/k=1/a.csv", text), write("in/k=2/b.csv", text)
    local rows = sc:csvFile(path("in"), { pathField = "file", partitions = 3 })
    local totals = rows:map(function(row)
      return row.File, row.k * row.n
    end)
    assert.same(
      { [first] = 5000, [second] = 10000 },
      totals
        :reduceByKey(function(a, b)
          return a + b
        end)
        :collectAsMap()
    )
    assert.same({ n = 1, k = 1, file = first }, rows:first())
    assert_raises("also a partition key", sc.csvFile, sc, path("in"), { pathField = "k" })
  end)
end)
