local workspace = require("spec.datasource.workspace")

local path, assert_raises = workspace.path, workspace.assert_raises

local function save_csv(records, options)
  sc:parallelize(records, 1):saveAsCsvFile(path("out"), options)
end

local function save_json(records, options)
  sc:parallelize(records, 1):saveAsJsonFile(path("out"), options)
end

--- Returns each line of each part file, after the file's relative path.
local function dump_output()
  return (workspace.run("cd out && find . -name 'part-*' | LC_ALL=C sort | xargs -r grep -H ''"))
end

local function read_sorted(method)
  local records = sc[method](sc, path("out")):collect()
  table.sort(records, function(a, b)
    return a.id < b.id
  end)
  return records
end

describe("partitionBy", function()
  before_each(workspace.open)
  after_each(workspace.close)

  it("writes nested directories, and leaves their fields out of the files", function()
    local records = {
      { id = 1, year = 2026, store = "north" },
      { id = 2, year = 2027 },
      { id = 3, year = 2026, store = "north" },
    }
    save_csv(records, { partitionBy = { "year", "store" } })
    local north = "./year=2026/store=north/part-00000"
    local none = "./year=2027/store=__HIVE_DEFAULT_PARTITION__/part-00000"
    local expected = "N.csv:id\nN.csv:1\nN.csv:3\nX.csv:id\nX.csv:2\n"
    assert.equal(expected:gsub("%u", { N = north, X = none }), dump_output())
    assert.same(records, read_sorted("csvFile"))
    save_json(records, { partitionBy = { "year", "store" }, overwrite = true })
    expected = 'N.jsonl:{"id":1}\nN.jsonl:{"id":3}\nX.jsonl:{"id":2}\n'
    assert.equal(expected:gsub("%u", { N = north, X = none }), dump_output())
    assert.equal("out", workspace.list("."))
  end)

  it("keeps every value inside the output directory", function()
    local records = {}
    for id, value in ipairs({
      "../../up",
      "/root",
      "..",
      "a=b",
      "50%2F",
      "a\nb",
      "a\0b",
      "3:é ",
      "NULL",
      "__HIVE_DEFAULT_PARTITION__",
    }) do
      records[id] = { id = id, ["../_key"] = value }
    end
    for method, save in pairs({ csvFile = save_csv, jsonFile = save_json }) do
      save(records, { partitionBy = "../_key", overwrite = true, compression = "gzip" })
      assert.equal("out", workspace.list("."))
      assert.equal(#records .. "\n", (workspace.run("ls out/*/part-* | wc -l")))
      assert.same(records, read_sorted(method))
    end
  end)

  it("writes numbers exactly, and booleans as words", function()
    local large_id = require("ffi").new("int64_t", 2 ^ 53) + 1
    local records = {}
    for id, value in ipairs({ 0.1 + 0.2, 1700000000123456, large_id, 0, -1 / math.huge, false }) do
      records[id] = { id = id, k = value }
    end
    save_json(records, { partitionBy = "k" })
    local expected = "k=0 k=0.30000000000000004 k=1700000000123456 k=9007199254740993 k=false"
    assert.equal("_SUCCESS " .. expected, workspace.list("out"))
  end)

  it("takes a column of CSV rows in any letter case, and a value that columns names", function()
    local rows = sc:csvFile(workspace.write("in.csv", "z,Day,a\n1,mon,2\n"))
    rows:saveAsCsvFile(path("out"), { partitionBy = "day" })
    assert.equal("z,a\n1,2\n", workspace.read("out/day=mon/part-00000.csv"))
    rows = sc:csvFile(workspace.write("empty.csv", "Day,days\n,1\n"))
    rows:saveAsCsvFile(path("out"), { partitionBy = "day", overwrite = true })
    assert.equal("_SUCCESS day=__HIVE_DEFAULT_PARTITION__", workspace.list("out"))
    local options = { partitionBy = "k", columns = { "a", "k", "b" }, overwrite = true }
    save_csv({ { 1, 7, 2 }, { "x", 7, "y" }, { nil, 7, 3 }, { 4, nil, 5 } }, options)
    assert.equal("a,b\n1,2\nx,y\n,3\n", workspace.read("out/k=7/part-00000.csv"))
    assert.equal("a,b\n4,5\n", workspace.read("out/k=__HIVE_DEFAULT_PARTITION__/part-00000.csv"))
    sc:range(1, 1, 1, 1)
      :map(function(n)
        return n, "m", "z"
      end)
      :saveAsCsvFile(path("out"), options)
    assert.equal("a,b\n1,z\n", workspace.read("out/k=m/part-00000.csv"))
  end)

  it("writes more values than it may open files, in one job that spills", function()
    local command = workspace.sinter(
      [[local padding = ("."):rep(2000)
      sc:range(1, 15000, 1, 1):map(function(n)
        return { id = n, k = n % 150, padding = padding }
      end):saveAsJsonFile("out", { partitionBy = "k" })
      print(#sc:jobs(), sc:lastJob().stages[1].spilledBytes > 0)
      print(sc:jsonFile("out"):filter(function(r) return r.id % 150 == r.k end):count())]],
      "--workers 1 --memory 64M"
    )
    assert.same({ "1\ttrue\n15000\n", 0 }, { workspace.run("ulimit -n 64; " .. command) })
    assert.equal("150\n", (workspace.run("ls out/*/part-* | wc -l")))
  end)

  it("rejects fields and values that it cannot write", function()
    local by_k = { partitionBy = "k" }
    assert_raises("cannot hold the table", save_json, { { k = { 1 }, id = 1 } }, by_k)
    assert_raises("the maximum is 255", save_json, { { k = ("x"):rep(254), id = 1 } }, by_k)
    assert_raises("needs named fields", save_json, { { 1, 2 } }, by_k)
    assert_raises("needs named fields", save_csv, { 1 }, by_k)
    assert_raises("leaves none", save_csv, { { k = 1 } }, { partitionBy = "k", columns = { "k" } })
    assert_raises("a unique name", save_csv, {}, { partitionBy = { "k", "K" } })
    assert_raises('did you mean "store"', save_json, { { store = 1 } }, { partitionBy = "stroe" })
    assert_raises("needs the option partitionBy", save_csv, {}, { overwrite = "partitions" })
    assert_raises("exclude each other", save_csv, {}, { overwrite = true, append = true })
    assert.equal("", workspace.list("."))
  end)

  describe("over an earlier save", function()
    local BY_PARTITION = { partitionBy = "day", overwrite = "partitions" }

    before_each(function()
      save_csv({ { id = 1, day = "mon" }, { id = 2, day = "tue" } }, BY_PARTITION)
    end)

    it("replaces only the partitions that it writes, and keeps their modes", function()
      workspace.run("chmod 750 out/day=mon; chmod 700 out/day=tue")
      save_csv({ { id = 3, day = "tue" }, { id = 4, day = "wed" } }, BY_PARTITION)
      assert.same(
        { { id = 1, day = "mon" }, { id = 3, day = "tue" }, { id = 4, day = "wed" } },
        read_sorted("csvFile")
      )
      assert.equal("750\n700\n", (workspace.run("stat -c %a out/day=mon out/day=tue")))
    end)

    it("replaces all partitions with overwrite = true", function()
      save_csv({ { id = 3, day = "tue" } }, { partitionBy = "day", overwrite = true })
      assert.equal("_SUCCESS day=tue", workspace.list("out"))
    end)

    it("allows a deleted partition, but not a deleted part file", function()
      save_csv({ { id = 3, day = "tue" } }, { partitionBy = "day", append = true })
      workspace.run("rm -r out/day=mon")
      save_csv({ { id = 4, day = "wed" } }, BY_PARTITION)
      assert.equal(3, #read_sorted("csvFile"))
      workspace.run("rm out/day=tue/part-00000.csv")
      assert_raises("is missing the part file day=tue/part-00000.csv", read_sorted, "csvFile")
      assert_raises("is missing the part file", save_csv, {}, BY_PARTITION)
    end)

    it("rejects other partition fields, other columns and other programs' files", function()
      local records = { { id = 3, day = "tue", store = "north" } }
      assert_raises("partitioned by (day)", save_csv, records, { append = true })
      assert_raises('a record has the field "store"', save_csv, records, BY_PARTITION)
      workspace.write("out/day=tue/notes.txt", "mine")
      assert_raises("did not write day=tue/notes.txt", save_csv, records, BY_PARTITION)
    end)
  end)
end)

describe("append", function()
  before_each(workspace.open)
  after_each(workspace.close)

  local APPEND = { append = true }

  it("creates the directory, and then adds parts in order", function()
    save_json({}, APPEND)
    save_json({ 1 }, APPEND)
    save_json({ 2 }, { append = true, compression = "zstd" })
    sc:jsonFile(path("out")):saveAsJsonFile(path("out"), APPEND)
    assert.same({ 1, 2, 1, 2 }, sc:jsonFile(path("out")):collect())
    assert_raises("cannot add .csv files", save_csv, { 1 }, APPEND)
  end)

  it("adds to output whose columns are not sorted, in their order", function()
    workspace.write("out/_SUCCESS", "Saved by Sinter:\npart-00000.csv\npart-00001.csv\n")
    workspace.write("out/part-00000.csv", "id,status,region\n1,200,north\n")
    workspace.write("out/part-00001.csv", "id,status,region\n")
    save_csv({ { id = 2, region = "south", status = 404 }, { id = 3 } }, APPEND)
    assert.equal("id,status,region\n2,404,south\n3,,\n", workspace.read("out/part-00002.csv"))
    assert.equal(3, sc:csvFile(path("out")):count())
  end)

  it("reads a compressed header with quoted names", function()
    local record = { ['a;"b"\nc'] = 1, ["=d"] = 2 }
    local options = { append = true, compression = "gzip", separator = ";", spreadsheet = true }
    save_csv({ record }, options)
    save_csv({ record }, options)
    assert.equal(0, select(2, workspace.run("cmp out/part-00000.csv.gz out/part-00001.csv.gz")))
  end)

  it("fails if the columns differ", function()
    save_csv({ { a = 1, b = 2 } })
    local before, late = dump_output(), {}
    for index = 1, 1001 do
      late[index] = { a = index, c = index > 1000 and index or nil }
    end
    assert_raises('first row is (a, b): a record has the field "c"', save_csv, late, APPEND)
    assert_raises("has the columns (column1, column2)", save_csv, { { 1, 2 } }, APPEND)
    for expected, options in pairs({
      ["has the columns (b, a)"] = { columns = { "b", "a" } },
      ["that is a header"] = { columns = { "a", "b" }, header = false },
      ["give the order"] = { header = false },
      ["first row is (a,b)"] = { separator = ";" },
    }) do
      options.append = true
      assert_raises(expected, save_csv, { { a = 1, b = 2 } }, options)
    end
    assert.equal(before, dump_output())
  end)

  it("compares the width of files without a header", function()
    local options = { append = true, header = false }
    save_csv({ { 1, 2 } }, options)
    save_csv({ { 3, 4 } }, options)
    assert_raises("first row is (1, 2)", save_csv, { { 1, 2, 3 } }, options)
    assert_raises("first row is (1, 2)", save_csv, { { 1, 2 } }, APPEND)
    assert.same({ "1,2", "3,4" }, sc:textFile(path("out")):collect())
  end)

  it("keeps the records of each concurrent save that succeeds", function()
    local commands = {}
    for id = 1, 4 do
      local code = ("sc:parallelize({ %d }, 1):saveAsJsonFile('out', { append = true })"):format(id)
      commands[id] = ("(%s 2>/dev/null && echo %d) &"):format(workspace.sinter(code), id)
    end
    local succeeded = workspace.run(("{ %s wait; } | sort"):format(table.concat(commands, " ")))
    assert.not_equal("", succeeded)
    assert.equal(succeeded, (workspace.run("sort out/part-*")))
  end)
end)

describe("a driver that is killed in a commit", function()
  before_each(workspace.open)
  after_each(workspace.close)

  -- Each file system call of a commit passes its result to core.check.
  local KILLED_SAVE = [[
    local core = require("sinter.util.core")
    local committer = require("sinter.datasource.commit.local_committer")
    local ffi = require("ffi")
    local commit, check, remaining_count = committer.commit, core.check, %d
    ffi.cdef("int raise(int);")
    function committer.commit(...)
      function core.check(...)
        remaining_count = remaining_count - 1
        if remaining_count == 0 then ffi.C.raise(9) end
        return check(...)
      end
      return commit(...)
    end
    sc:parallelize({ { id = 3, day = "tue" } }, 1)
      :saveAsJsonFile("out", { partitionBy = "day", %s })]]

  for option, new_ids in pairs({
    ["append = true"] = "123",
    ["overwrite = 'partitions'"] = "13",
    ["overwrite = true"] = "3",
  }) do
    it("leaves the old or the new output whole, with " .. option, function()
      save_json({ { id = 1, day = "mon" }, { id = 2, day = "tue" } }, { partitionBy = "day" })
      workspace.run("cp -a out original")
      local outcomes, step = {}, 0
      repeat
        step = step + 1
        local command = workspace.sinter(KILLED_SAVE:format(step, option), "--workers 1")
        local _, status = workspace.run("rm -r out; cp -a original out; " .. command .. "; exit")
        assert.is_true(status == 0 or status == 128 + 9)
        local ids = ""
        for _, record in ipairs(read_sorted("jsonFile")) do
          ids = ids .. record.id
        end
        assert.equal(ids, (workspace.run("cat out/*/* | sort"):gsub("%D", "")))
        outcomes[#outcomes + 1] = status ~= 0 and ids ~= outcomes[#outcomes] and ids or nil
      until status == 0
      assert.same({ "12", new_ids }, outcomes)
      assert.equal("original out", workspace.list("."))
    end)
  end
end)
