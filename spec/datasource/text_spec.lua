local workspace = require("spec.datasource.workspace")

local path, write, assert_raises = workspace.path, workspace.write, workspace.assert_raises

local function read_lines(...)
  return sc:textFile(...):collect()
end

describe("reading text", function()
  before_each(workspace.open)
  after_each(workspace.close)

  it("gives the same lines in any number of partitions", function()
    local file = write("a.txt", "\239\187\191one\r\ntwo\r\rfo\0ur\n\nlast")
    for _, count in ipairs({ 1, 2, 3, 7, 40 }) do
      local rdd = sc:textFile(file, count)
      assert.equal(count, rdd:getNumPartitions())
      assert.same({ "one", "two", "", "fo\0ur", "", "last" }, rdd:collect())
    end
  end)

  it("reads a directory in order of name, without its hidden files", function()
    for _, name in ipairs({ "b", "a", "B", "_SUCCESS", ".a.crc", "_temporary/c" }) do
      write("in/" .. name, name)
    end
    assert.same({ "B", "a", "b" }, read_lines(path("in")))
    assert.same({ "_SUCCESS" }, read_lines(path("in/_SUCCESS")))
  end)

  it("expands globs and lists", function()
    for name in ("1/a.txt 1/b.log 2/a.txt 2/_a.txt _3/a.txt 4/[x].txt"):gmatch("%S+") do
      write(name, name)
    end
    assert.same({ "1/a.txt", "2/a.txt" }, read_lines(path("*/a.t?t")))
    assert.same({ "1/a.txt", "1/b.log", "2/a.txt" }, read_lines(path("[12]")))
    assert.same({ "1/b.log", "1/a.txt" }, read_lines(path("1/{b.log,*.{txt,log},missing}")))
    assert.same({ "2/_a.txt" }, read_lines(path("2/_*")))
    assert.same({ "4/[x].txt" }, read_lines(path("4/[x].txt")))
    assert.same({ "2/a.txt", "1/a.txt" }, read_lines({ path("2"), "file://" .. path("1/a.txt") }))
  end)

  it("reads nothing from an empty file, directory or list", function()
    assert.same({}, read_lines(path("")))
    assert.same({}, read_lines({}))
    assert.same({}, read_lines(write("empty", ""), 3))
  end)

  it("rejects an invalid path at the call", function()
    write("in/inner/a", "a")
    assert_raises("text_spec.lua:", read_lines, path("absent"))
    assert_raises("there is no file or directory " .. path("absent"), read_lines, path("absent"))
    assert_raises("no file matches", read_lines, path("*.csv"))
    assert_raises(
      "contains the subdirectory inner; to read the files at any depth, use",
      read_lines,
      path("in")
    )
    assert_raises("hdfs:// is not supported", read_lines, "hdfs:///data")
    assert_raises("the path must be", read_lines, nil)
    assert_raises("the path must be", read_lines, "a\0b")
    assert_raises("did you mean 'encoding'", read_lines, path("in/inner"), { encodng = "latin1" })
    assert_raises("unknown encoding", read_lines, path("in/inner"), { encoding = "klingon" })
  end)

  it("packs many small files into few partitions", function()
    workspace.run("mkdir in && cd in && seq 1000 | split -l 1 -a 3")
    local rdd = sc:textFile(path("in"))
    assert.is_true(rdd:getNumPartitions() <= 16)
    assert.equal(500500, rdd:map(tonumber):sum())
  end)

  it("decompresses by name, and fails on a truncated file", function()
    workspace.run("seq 1000 >a && gzip -k a && zstd -q a && bzip2 -k a && xz -0 a")
    assert.equal(4 * 500500, sc:textFile(path("a.*"), 9):map(tonumber):sum())
    assert_raises(
      "cut.gz: it is truncated",
      read_lines,
      write("cut.gz", workspace.read("a.gz"):sub(1, -2))
    )
  end)

  it("reads zstd with a long window, and bzip2 with zero padding", function()
    workspace.run("seq 1000 | zstd -q --long=31 >a.zst && seq 1000 | bzip2 >b")
    write("b.bz2", (workspace.read("b") .. ("\0"):rep(200000)):rep(2))
    assert.equal(3 * 500500, sc:textFile(path("?.*")):map(tonumber):sum())
  end)

  it("is never read from a compressed or columnar file, by any reader", function()
    workspace.run("mkdir in; for tool in gzip zstd bzip2 xz; do seq 9 | $tool >in/$tool; done")
    write("in/parquet", "PAR1\21\0\21\24PAR1")
    write("in/part.snappy", "\0\0\0\9")
    for name in workspace.list("in"):gmatch("%S+") do
      for _, method in ipairs({ "textFile", "wholeTextFiles", "csvFile", "jsonFile" }) do
        for _, options in ipairs({ {}, { encoding = "latin1" } }) do
          assert_raises(", not text; ", function()
            return sc[method](sc, path("in/" .. name), options):count()
          end)
        end
      end
    end
    local contents = sc:wholeTextFiles(path("in/xz"), { encoding = "binary" }):values():first()
    assert.equal(workspace.read("in/xz"), contents)
    for _, line in ipairs({ "PAR1,PAR2", "BZh9", "x" }) do
      assert.same({ line }, read_lines(write("text", line)))
    end
  end)

  it("converts an encoding, and names the option for UTF-16", function()
    local file = write("wide", "\255\254c\0\233\0\n\0x\0")
    assert.same({ "cé", "x" }, read_lines(file, { encoding = "UTF-16", partitions = 3 }))
    assert_raises('encoding = "UTF-16"', read_lines, file)
  end)

  it("fails if a file has changed under its RDD", function()
    local rdd = sc:textFile(write("a", "one\n"))
    write("a", "one\ntwo\n")
    assert_raises("has changed since its RDD was made", rdd.count, rdd)
  end)

  it("names the file and line of a record that a closure fails on", function()
    local rdd = sc:textFile(write("a", "1\n2\r\nthree\n4\n"), 3):map(function(line)
      return line + 1
    end)
    assert_raises(path("a") .. ", line 3", rdd.collect, rdd)
  end)

  it("reads standard input and pipes, as often as it needs", function()
    for _, name in ipairs({ "-", "/dev/stdin" }) do
      local code = ("local t = sc:textFile(%q, 3) print(t:count(), t:map(tonumber):sum())"):format(
        name
      )
      assert.equal("100\t5050\n", (workspace.run("seq 100 | " .. workspace.sinter(code))))
    end
  end)

  it("follows --partitions unless the call names a count", function()
    write("a", "one\ntwo\n")
    local code =
      "print(sc:textFile('a'):getNumPartitions(), sc:textFile('a', 2):getNumPartitions())"
    assert.equal("5\t2\n", (workspace.run(workspace.sinter(code, "--partitions 5"))))
  end)

  it("gives whole files with their paths", function()
    local expected = { { write("a", "one\r\n\0two"), "one\r\n\0two" }, { write("b", ""), "" } }
    workspace.run("head -c 100000 /dev/zero | gzip >c.gz")
    expected[3] = { path("c.gz"), ("\0"):rep(100000) }
    assert.same(expected, sc:wholeTextFiles(path("*"), 5):collect())
  end)
end)
