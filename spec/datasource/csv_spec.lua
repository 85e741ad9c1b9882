local workspace = require("spec.datasource.workspace")

local write, assert_raises = workspace.write, workspace.assert_raises

local function read(text, options)
  return sc:csvFile(write("a.csv", text), options):collect()
end

local function collect_column(rdd, name)
  local function get_cell(row)
    return { row[name] }
  end
  local cells = {}
  for i, boxed in ipairs(rdd:map(get_cell):collect()) do
    cells[i] = boxed[1] or false
  end
  return cells
end

describe("reading CSV", function()
  before_each(workspace.open)
  after_each(workspace.close)

  describe("as people save it", function()
    local expected =
      { { name = "Ada", amount = 1234.5 }, { name = "Bo", amount = -2 }, { name = "Cy" } }
    local forms = {
      { "plain", "name,amount\nAda,1234.5\nBo,-2\nCy,\n" },
      {
        "with a byte order mark and CRLF",
        "\239\187\191name,amount\r\nAda,1234.5\r\nBo,-2\r\nCy,",
      },
      { "with CR", "name,amount\rAda,1234.5\rBo,-2\rCy,\r" },
      { "with tabs", "name\tamount\nAda\t1234.5\nBo\t-2\nCy\t\n" },
      { "with pipes", "name|amount\nAda|1234.5\nBo|-2\nCy|\n" },
      { "with decimal commas", "name;amount\nAda;1234,5\nBo;-2\nCy;\n" },
      { "with grouped thousands", "name;amount\nAda;1.234,50\nBo;-2,00\nCy;\n" },
      { "with a hint for Excel", "sep=:\nname:amount\nAda:1234.5\nBo:-2\nCy:\n" },
      { "all quoted", '"name","amount"\n"Ada","1234.5"\n"Bo","-2"\n"Cy",""\n' },
      { "with text quoted", '"name","amount"\n"Ada",1234.5\n"Bo",-2\n"Cy",\n' },
      { "padded", 'amount, name\n1234.5, "Ada"\n-2, Bo\n, Cy\n' },
      { "with blank rows", "\nname,amount\n\nAda,1234.5\n  \nBo,-2\nCy,\n,\n,\n" },
      { "with trailing separators", "name,amount,\nAda,1234.5,\nBo,-2,\nCy,,\n" },
      { "with a bare title", "Sales\nname,amount\nAda,1234.5\nBo,-2\nCy,\n" },
      { "with a padded title", "Sales,\n,\nname,amount\nAda,1234.5\nBo,-2\nCy,\n" },
      { "with comments", "# made: today\n# by: me, myself\nname,amount\nAda,1234.5\nBo,-2\nCy,\n" },
    }
    for _, form in ipairs(forms) do
      it(form[1], function()
        assert.same(expected, read(form[2], { partitions = 3 }))
      end)
    end
  end)

  it("rejects an ambiguous file, and accepts the option that resolves the ambiguity", function()
    local cases = {
      { "a;b\nx;1,234\n", "decimal =", { decimal = "," }, { a = "x", b = 1.234 } },
      { "a\tb\nx\t12,5\n", "line 2: the mark in 12,5", { decimal = "," }, { a = "x", b = 12.5 } },
      { "a|b\nx|12,5\n", "decimal =", { decimal = "." }, { a = "x", b = "12,5" } },
      { "a,b|c\nd,e|f\n", "separator =", { separator = "|" }, { ["a,b"] = "d,e", c = "f" } },
      { "1,2\n3,4\n", "header = false", { header = false }, { 1, 2 } },
      { "north,5\nsouth,7\n", "header = false", { header = false }, { "north", 5 } },
      { "People\na,b\nc,d\n", "skip", { skip = 1 }, { a = "c", b = "d" } },
      { "Who,,\na,b,c\nd,e,f\n", "skip", { skip = 1 }, { a = "d", b = "e", c = "f" } },
      { "Q1, all\n\na,b\nx,1\n", "line 3: this row may be the", { skip = 2 }, { a = "x", b = 1 } },
      { "p,q\nr,s\n\na,b\nx,1\n", "skip", { skip = 3 }, { a = "x", b = 1 } },
      { "p,q,\nr,7,\n,,\na,b,c\nd,e,1\n", "skip", { skip = 3 }, { a = "d", b = "e", c = 1 } },
      { "p,q,\n,,\na,b,c\nd,e,f\n", "skip", { skip = 2 }, { a = "d", b = "e", c = "f" } },
      { "p,q,\nr,s,\na,b,c\nd,e,1\n", "skip", { skip = 2 }, { a = "d", b = "e", c = 1 } },
      { "a,b\n,kg\nx,1\ny,2\n", "units", { skip = 2, columns = { "a", "b" } }, { a = "x", b = 1 } },
      { "p,,q\na,b,c\nx,y,1\nx,y,2\n", "two rows", { skip = 1 }, { a = "x", b = "y", c = 1 } },
      { "a,b\nx,1\ny,2\nTotal,3\n", "totals =", { totals = true }, { a = "x", b = 1 } },
      { 'a\tb\n"x" y\t1\n', "quote = false", { quote = false }, { a = '"x" y', b = 1 } },
      { "\255\254a\0\n\0x\0", "encoding =", { encoding = "UTF-16" }, { a = "x" } },
    }
    for _, case in ipairs(cases) do
      assert_raises(case[2], read, case[1])
      assert.same(case[4], read(case[1], case[3])[1])
    end
  end)

  it("treats no later row as the header once data has begun", function()
    assert.equal(5, #read("name,score,\nann,1,\nbob,2,\n\ncat,absent,sick\ndan,4,\neve,5,\n"))
    assert.equal(4, #read("region,sales\nN,1\nN,2\n\nS,-\nS,3\n"))
    assert.equal(3, #read("name,zip\n\nann,02134\nbob,10001\ncat,10002\n"))
  end)

  it("reads a saved part's first record as data, though it looks like a units row", function()
    local records = { { sku = "A7" }, { sku = "1001", qty = 2 }, { sku = "1002", qty = 3 } }
    sc:parallelize(records, 1):saveAsCsvFile(workspace.path("out"))
    assert.same(records, sc:csvFile(workspace.path("out")):collect())
  end)

  it("keeps commas between tabs as text where they cannot be decimal marks", function()
    assert.same({ { a = 1.5, b = "12,5" } }, read("a\tb\n1.5\t12,5\n"))
    assert.same({ { a = 1, b = "1,2,3" } }, read("a\tb\n1\t1,2,3\n"))
    assert.same({ { a = 1, b = "12,5" } }, read('a\tb\n1\t"12,5"\n'))
  end)

  it("says why a header with unnamed columns may be a title", function()
    assert_raises("fills only its first cell", read, "a,\n1,2")
    assert.same({ { a = 1, column2 = 2 } }, read("a,\n1,2", { skip = 0 }))
  end)

  it("reads nil from a field that was added to a row", function()
    local function mark(row)
      row.large, row.scratch = row.a > 1 or nil, 1
      row.scratch = nil
      return row
    end
    local marked = sc:csvFile(write("a.csv", "a\n1\n2\n")):map(mark)
    assert.same({ false, true }, collect_column(marked, "large"))
    assert.same({ false, false }, collect_column(marked, "scratch"))
    assert_raises('no column "other"', collect_column, marked, "other")
    local rows = read("a\n1\n2\n")
    assert.is_nil(mark(rows[1]).large)
    assert_raises('no column "large"', function()
      return rows[2].large
    end)
  end)

  it("assigns to the column that a name would read", function()
    local rows = sc:csvFile(write("a.csv", "Name,Email, Amount\n" .. ("ann,a@x,5\n"):rep(5000)))
    local function mask(row)
      row.email, row.amount = nil, row.amount * 2
      return row
    end
    local function assign_twice(row)
      row.amount = row.Amount + 1
      row.AMOUNT = 0
      row[1] = true
      return row
    end
    assert.same({ Name = "ann", [" Amount"] = 10 }, mask(rows:first()))
    assert.same({ { Name = "ann", [" Amount"] = 10 } }, rows:map(mask):distinct():collect())
    assert.same(
      { { true, Name = "ann", [" Amount"] = 0 } },
      rows:map(mask):repartition(2):map(assign_twice):distinct():collect()
    )
    assert_raises('several columns match "Id"', function()
      read("id,ID\n1,2\n")[1].Id = 3
    end)
  end)

  it("does not treat the header as a preamble when the rows below are too wide", function()
    assert_raises("a.csv, line 2: this row has 3 cells", read, "a,b\n1,2,3\n4,5,6\n", { skip = 0 })
    assert_raises("a.csv, line 1: this row has fewer cells", read, "a,b\n1,2,3\n4,5,6\n")
  end)

  it("keeps quoted separators, line ends and quotes, and stray quotes", function()
    local text = 'a,b\n"x,\r\n""y""",5" disk\n"",\n'
    assert.same({ { a = 'x,\r\n"y"', b = '5" disk' }, { a = "" } }, read(text, { partitions = 9 }))
  end)

  it("reads empty files, and names unnamed columns", function()
    assert.same({}, read(""))
    assert.same({}, read("a,b\n"))
    assert.same({ { column1 = 0, a = "x" } }, read(",a\n0,x\n"))
  end)

  it("makes a column numbers only if that loses nothing", function()
    local texts = { "007", "+4412345", "12345678901234567890", "9007199254740993", "nan", "0x1F" }
    for _, text in ipairs(texts) do
      assert.same({ { a = "1" }, { a = text } }, read("a\n1\n" .. text))
    end
    local numbers = { { a = 0.5 }, { a = -1000 }, { a = 2 ^ 53 }, { a = 7 } }
    assert.same(numbers, read("a\n.5\n-1e3\n9007199254740992\n 7 \n"))
  end)

  it("takes types by name or number", function()
    local types = { A = "number", [2] = "string" }
    assert.same({ { a = 7, b = "1.0" } }, read("a,b\n007,1.0\n", { types = types }))
    assert_raises(
      'the column "c", but the columns are "a"',
      read,
      "a\n1",
      { types = { c = "string" } }
    )
    assert_raises("did you mean", read, "a\n1", { types = { a = "numbr" } })
  end)

  it("gives a column one type across files, and matches its name file by file", function()
    write("in/1.csv", "id,amount\n1,5\n")
    write("in/2.csv", "Amount ;ID\n2,5;007\n")
    write("in/3.csv", "id,amount\n3,\n")
    local rdd = sc:csvFile(workspace.path("in"), { partitions = 1 })
    assert.same({ "1", "007", "3" }, collect_column(rdd, "id"))
    assert.same({ 5, 2.5, false }, collect_column(rdd, "amount"))
    assert_raises(
      'there is no column "price"; the columns are "id", "amount"',
      collect_column,
      rdd,
      "price"
    )
  end)

  it("rejects a later cell that does not fit, only when it is used", function()
    local file = write("a.csv", "id,amount\n" .. ("1,2\n"):rep(3000) .. "1,tbd\n")
    local rdd = sc:csvFile(file, { partitions = 2 })
    local message = 'a.csv, line 3002: column 2 (amount) holds numbers, but this cell is "tbd"'
    local function get_amount(row)
      return row.amount
    end
    local function get_id(row)
      return row.id
    end
    assert.equal(3001, rdd:map(get_id):sum())
    local names = { "id" }
    local function get_by_name(row)
      return row[names[1]]
    end
    local function count_cells(row)
      local count = 0
      for _ in pairs(row) do
        count = count + 1
      end
      return count
    end
    assert.equal(3001, rdd:map(get_by_name):sum())
    assert_raises(message, rdd.sum, rdd:map(count_cells))
    assert_raises(message, rdd.sum, rdd:filter(get_by_name):map(count_cells))
    assert_raises(message, rdd.sum, rdd:map(get_amount))
    assert_raises(message, rdd.sum, rdd:repartition(2):map(get_amount))
    assert_raises(message, rdd.saveAsCsvFile, rdd, workspace.path("csv"))
    assert_raises(message, rdd.saveAsJsonFile, rdd, workspace.path("json"))
    assert.equal(
      "tbd",
      collect_column(sc:csvFile(file, { types = { amount = "string" } }), "amount")[3001]
    )
  end)

  it("names the line and column of a ragged row or an unclosed quote", function()
    assert_raises(
      "line 3: this row has 1 of the table's 2 cells, and ends before column 2 (b)",
      read,
      "a,b\n1,2\n3\n4,5\n"
    )
    assert_raises(
      "line 3: column 2 opens a quote that is never closed",
      read,
      'a,b\n1,2\n3,"4\n5,6\n'
    )
  end)

  it("allows cells as long as those among the first rows", function()
    local long = ("line\n"):rep(600000)
    local rdd = sc:csvFile(write("a.csv", ('a,b\n1,"%s"\n2,x\n'):format(long)), { partitions = 3 })
    assert.same({ 1, 2 }, collect_column(rdd, "a"))
  end)

  it("reads compressed files", function()
    write("a.csv", "Title\n\na,b\n1,x\n")
    workspace.run("gzip a.csv")
    assert.same({ { a = 1, b = "x" } }, sc:csvFile(workspace.path("a.csv.gz")):collect())
  end)
end)

describe("saving CSV", function()
  before_each(workspace.open)
  after_each(workspace.close)

  local function save(records, options)
    local directory = workspace.path("out")
    workspace.run("rm -rf out")
    sc:parallelize(records, 1):saveAsCsvFile(directory, options)
    return workspace.read("out/part-00000.csv"), directory
  end

  it("writes what reads back equal", function()
    local texts = { "12", "007", "", " a ", "-nan", "1,5", 'say "hi"', "a\r\nb", "#", "é\0" }
    local numbers = { 0.1 + 0.2, 1.234, 2 ^ 63, 1e300, 5e-324, math.huge, -math.huge }
    for _, separator in ipairs({ ",", ";", "\t", "|" }) do
      local records = {}
      for i, text in ipairs(texts) do
        records[i] = { text = text, number = numbers[i], digits = tostring(i), round = 1.234 }
      end
      local _, directory = save(records, { separator = separator })
      assert.same(records, sc:csvFile(directory):collect())
    end
    local nan = sc:csvFile((select(2, save({ { a = 0 / 0 } })))):first().a
    assert.is_true(nan ~= nan)
  end)

  it("reads back every row of values with no names", function()
    local _, directory = save({ { "north", "x" }, { "south", "y" } })
    assert.same({ "north", "south" }, collect_column(sc:csvFile(directory), "column1"))
    _, directory = save({ { "a", 1 }, { "b", 2 }, { "Total", 3 } })
    assert.same({ 1, 2, 3 }, collect_column(sc:csvFile(directory), "column2"))
  end)

  it("gives every part the same header", function()
    sc:parallelize({ { b = 1 }, { a = "x", c = true } }, 3):saveAsCsvFile(workspace.path("out"))
    assert.equal("a,b,c\na,b,c\n,1,\na,b,c\nx,,true\n", (workspace.run("cat out/part-*")))
  end)

  it("keeps the order of a file's columns, and matches them loosely", function()
    write("in/1.csv", "z,a\n1,2\n")
    write("in/2.csv", "A,Z\n4,3\n")
    sc:csvFile(workspace.path("in"), { partitions = 1 }):saveAsCsvFile(workspace.path("out"))
    assert.equal("z,a\n1,2\n3,4\n", workspace.read("out/part-00000.csv"))
  end)

  it("writes lists and several values in order, and chosen fields by name", function()
    assert.equal("column1,column2\n1,2\nx,\n", (save({ { 1, 2 }, { "x" } })))
    assert.equal("1,2\nx,\n", (save({ { 1, 2 }, { "x" } }, { header = false })))
    assert.equal("k,v\n1,2\n", (save({ { 1, 2 } }, { columns = { "k", "v" } })))
    assert.equal(
      "3,1\n",
      (save({ { a = 1, b = 2, c = 3 } }, { columns = { "c", "a" }, header = false }))
    )
    sc:pairs({ a = require("ffi").new("int64_t", 5) })
      :coalesce(1)
      :saveAsCsvFile(workspace.path("pairs"))
    assert.equal("column1,column2\na,5\n", workspace.read("pairs/part-00000.csv"))
  end)

  it("keeps formulas as text for a spreadsheet", function()
    local records = { { ["=a"] = "=1+1", b = -1, c = " @x" } }
    assert.equal('"\'=a",b,c\n"\'=1+1",-1,"\' @x"\n', (save(records, { spreadsheet = true })))
    assert.equal('=a,b,c\n=1+1,-1," @x"\n', (save(records)))
  end)

  it("rejects records that would lose data", function()
    assert_raises("cannot hold the table", save, { { a = { 1 } } })
    assert_raises("only UTF-8", save, { { a = "caf\233" } })
    assert_raises("blank line", save, { { a = 1 } }, { columns = { "b" } })
    assert_raises("blank key", save, { { [" "] = 1 } })
    assert_raises("has 3 values", save, { { 1, 2, 3 } }, { columns = { "a", "b" } })
    assert_raises("make all records alike", save, { { a = 1 }, 2 })
    local rows = sc:csvFile(write("a.csv", "a,b\n1,2\n"))
    local chosen = { columns = { "a", "c" } }
    assert_raises("no column 'c'", rows.saveAsCsvFile, rows, workspace.path("rows"), chosen)
  end)
end)
