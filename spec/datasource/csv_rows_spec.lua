-- Which lines of a CSV file are its header, its data, or neither.
local workspace = require("spec.datasource.workspace")

local write, assert_raises = workspace.write, workspace.assert_raises

--- Returns the rows of a file with `text`, which must be the same for several split sizes.
local function read(text, options)
  local path, rows = write("a.csv", text), nil
  options = options or {}
  for _, partition_count in ipairs({ 1, math.min(#text, 12) }) do
    options.partitions = partition_count
    local current_rows = sc:csvFile(path, options):collect()
    assert.same(rows or current_rows, current_rows)
    rows = current_rows
  end
  return rows
end

describe("CSV rows", function()
  before_each(workspace.open)
  after_each(workspace.close)

  it("are not taken for a header if they fit a pattern or recur", function()
    local texts = {
      "2026-03-01,ann\n2026-03-02,bob\n",
      "ann,a@x.org\nbob,b@y.com\n",
      "AB-1234,bolt\nXY-77001,nut\n",
      "ann,2019\nbob,2020\n",
      "ann,02134\nbob,01002\n",
      "ann,NA,5\nbob,3,6\n",
      "ann,NA\nbob,3\n",
      "NULL\n5\n6\n",
      "ann,Oslo,\nbob,Rome,5\ncy,Bern,6\n",
      'ann,"1,200"\nbob,5\n',
      '"ann","5"\n"bob","6"\n',
      "north,ann\nsouth,bob\nnorth,ann\n",
      "north,ann\nnorth,bob\nsouth,cy\nnorth,di\n",
    }
    for _, text in ipairs(texts) do
      assert_raises("header = false", read, text)
      local line_count = select(2, text:gsub("\n", ""))
      assert.equal(line_count, #read(text, { header = false }))
      assert.equal(line_count - 1, #read(text, { header = true }))
    end
  end)

  it("follow an ordinary header with no option", function()
    local texts = {
      "name,city\nann,Oslo\nbob,Rome\ncy,Bern\n",
      "q1,q2\na1,b2\na2,b3\na3,b1\n",
      "name,type\nname,text\nage,int\nzip,text\n",
      "day,note\n2026-03-01,note\n2026-03-02,note\n2026-03-03,x\n",
      "country,2019\nNO,4521\nSE,3310\nDK,2019\n",
      "name,score\nann,absent\nbob,1\ncy,2\n",
      "name,a,b\nann,NA,NA\nbob,1,2\ncy,3,4\n",
      "id,a,b\n,Yes,Yes\n2,Yes,No\n3,No,Yes\n",
      "# x,y\n1,2\n3,4\n5,6\n",
      ",name\n0,ann\n1,bob\n2,cy\n",
      "region,NA,EU\nx,1,2\ny,3,4\nz,5,6\n",
      "#,name\n1,ann\n2,bob\n3,cy\n",
    }
    for _, text in ipairs(texts) do
      assert.equal(3, #read(text), text)
    end
  end)

  it("are not taken for the headers of a job's parts", function()
    write("out/part-00000-1f-c000.csv", "ann,Oslo\nbob,Rome\n")
    write("out/part-00001-1f-c000.csv", "cy,Bern\ndi,Riga\n")
    assert_raises("start with different rows", sc.csvFile, sc, workspace.path("out"))
    assert.equal(4, sc:csvFile(workspace.path("out"), { header = false }):count())
    write("out/part-00001-1f-c000.csv", "ann,Oslo\ndi,Riga\n")
    assert.equal(2, sc:csvFile(workspace.path("out")):count())
  end)

  it("are not taken for a header that shares no name with the first file's", function()
    write("in/0.csv", "")
    write("in/1.csv", "name,city\nann,Oslo\n")
    for _, text in ipairs({ "bob,Rome\ncy,Bern\n", "bob,2020\ncy,3\n", "bob,absent\ncy,3\n" }) do
      write("in/2.csv", text)
      assert_raises("start with different rows", sc.csvFile, sc, workspace.path("in"))
      assert.equal(2, sc:csvFile(workspace.path("in"), { header = true }):count())
    end
    write("in/2.csv", "Name,town\ncy,Bern\n")
    assert.equal(2, sc:csvFile(workspace.path("in")):count())
  end)

  it("do not include a repeated header that follows a byte-order mark", function()
    for _, header in ipairs({ "name,amount\n", '"name","amount"\r\n' }) do
      for _, row_count in ipairs({ 2, 1200 }) do
        local rows = read(("\239\187\191" .. header .. ("x,1\n"):rep(row_count)):rep(3))
        assert.equal(3 * row_count, #rows)
        assert.same({ name = "x", amount = 1 }, rows[row_count + 1])
      end
    end
  end)

  it("do not include units or a second header", function()
    local texts = {
      "time,depth\ns,fathoms\n1,10\n2,20\n",
      "city,mass\nname,[kg]\nOslo,10\nRome,20\n",
      "day,level\nUTC,fathoms\n2026-03-01,10\n2026-03-02,20\n",
      "id,Cycle?,Age\n,Response,Response\n1,Yes,old\n2,No,young\n",
      "id,Pets,\n,Cat,Dog\n1,Yes,No\n2,No,Yes\n",
    }
    for _, text in ipairs(texts) do
      assert_raises("line 2: this row seems to hold units or a second header", read, text)
      assert.equal(3, #read(text, { skip = 0 }))
    end
  end)

  it("do not include a repeated header", function()
    local file = "name,amount\n" .. ("x,1\n"):rep(700)
    local rows = read(file:rep(3))
    assert.equal(2100, #rows)
    assert.same({ name = "x", amount = 1 }, rows[701])
    assert.equal(20, #read(("day,name\n" .. ("2026-03-01,x\n"):rep(10)):rep(2)))
  end)

  it("do not include comments", function()
    local comments = "# one\n#two\n# three, four\n## a,b,c\n# 5,x\n"
    local rows = { { a = "x", n = 1 }, { a = "y", n = 2 } }
    assert.same(rows, read("a,n\n" .. comments .. "x,1\n" .. comments .. "y,2\n" .. comments))
    assert.equal(2001, #read("a,n\n" .. ("x,1\n"):rep(2000) .. comments .. "y,2\n"))
    assert.same({ { 1, 2 } }, read("# top\n1,2\n# end\n", { header = false }))
    assert.same(rows, read('%,"\na,n\nx,1\n%z,3\n%,"\ny,2\n', { comment = "%" }))
    assert_raises("has 1 of the table's 2", read, "a,n\nx,1\n# one\n", { comment = false })
  end)

  it("may start with # if they fit", function()
    assert.same({ { a = "#1", n = 1 }, { a = "# 2", n = 2 } }, read("a,n\n#1,1\n# 2,2\n"))
    assert.same({ { n = 1, a = "x" }, { a = "y" } }, read("n,a\n1,x\n#N/A,y\n"))
    assert.equal("#DIV/0!", read("n,a\n1,x\n#DIV/0!,y\n")[2].n)
    assert_raises("line 4: this row has 1 of", read, "a,n\nx,1\n#fff,2\n#000\n")
  end)

  it("are an error if they may be comments", function()
    assert_raises("line 3: this row starts with #", read, "n,m\n1,2\n#3,4\n")
    local text = "# by me, today\nname,city\nann,Oslo\n"
    assert_raises("line 1: this row may be a comment", read, text)
    assert.same({ { name = "ann", city = "Oslo" } }, read(text, { comment = "#" }))
  end)

  it("do not include a footer row of totals, in a file of any length", function()
    local body = "store,amount\n" .. ("north,1\n"):rep(3000)
    local path = write("a.csv", body .. "Total,3000\n\n\n")
    for _, partition_count in ipairs({ 1, 7 }) do
      local rows = sc:csvFile(path, { partitions = partition_count })
      assert_raises("line 3002: this row holds the totals", rows.count, rows)
    end
    assert.equal(3001, sc:csvFile(path, { totals = true }):count())
    workspace.run("gzip a.csv")
    local compressed = sc:csvFile(path .. ".gz")
    assert_raises("totals = true", compressed.count, compressed)
    assert.equal(3001, #read(body .. "Total,5\n"))
    assert.equal(4, #read("a,n\nx,1\ny,2\nTotal,3\nz,6\n"))
  end)

  it("include the empty cells of a one-column file, but not trailing blank lines", function()
    for _, line_end in ipairs({ "\n", "\r\n", "\r" }) do
      local text = ("n\n\n4\n\n\n7\n\n \n"):gsub("\n", line_end)
      assert.same({ {}, { n = 4 }, {}, {}, { n = 7 } }, read(text))
    end
    assert.same({ {}, { n = 4 } }, read("n\n\n# note\n4\n"))
    assert.same({ { n = 4 }, { n = 7 } }, read("n\r\r\n4\r\r\n7\r\r\n"))
  end)

  it("may have backslash escapes where doubled quotes do not parse", function()
    local rows = read('n,a\n1,"a \\"b\\""\n2,"5\\", c\\\\"\n3,"d\n\\"e"\n')
    assert.same({ 'a "b"', '5", c\\', 'd\n"e' }, { rows[1].a, rows[2].a, rows[3].a })
    assert.equal('"x"', read("n,a\n" .. ("1,y\n"):rep(1500) .. '2,"\\"x\\""\n')[1501].a)
    assert.same({ { a = "C:\\", b = '\\\\"' } }, read('a,b\n"C:\\","\\\\"""\n'))
    assert.same({ { a = "\\" } }, read('a\n"\\\\"\n', { escape = "\\" }))
  end)

  it("have distinct names for repeated columns", function()
    assert.same({ { a = 1, a_3 = 2, a_2 = 3, a_4 = 4 } }, read("a,a,a_2,a\n1,2,3,4\n"))
  end)

  it("may have names with no header cell", function()
    assert.same({ column1 = "x", a = 1, b = 2 }, read("a,b\nx,1,2\ny,3,4\n")[1])
    assert.same({ column1 = "1", a = 5 }, read('# R\n"a"\n"1",5\n"2",6\n')[1])
    assert.same({ { a = "x", b = 1 } }, read("a,b\nx,1,\n"))
    assert_raises("line 2: this row has 3", read, "a,b\nx,1,2\nx,3,4\n", { skip = 0 })
  end)

  it("follow the positional header of pandas", function()
    assert.same({ { column1 = 0, ["0"] = 2.5, ["1"] = 4 } }, read(",0,1\n0,2.5,4\n"))
    assert_raises("header = false", read, ",0,2\n0,2.5,4\n")
  end)

  it("have nil in a column that only other files have", function()
    write("in/1.csv", "day,units\nmon,1\n")
    write("in/2.csv", "day,Returns\ntue,5\n")
    local rows = sc:csvFile(workspace.path("in"))
    local function get_returns(row)
      return row.returns or 0
    end
    assert.same({ 0, 5 }, rows:map(get_returns):collect())
    assert.same({ 0, 5 }, rows:repartition(1):map(get_returns):collect())
    assert.same({ { day = "mon", units = 1 }, { day = "tue", Returns = 5 } }, rows:collect())
  end)
end)
