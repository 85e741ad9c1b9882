local workspace = require("spec.datasource.workspace")

local path, list, assert_raises = workspace.path, workspace.list, workspace.assert_raises

local OVERWRITE = { overwrite = true }

local function save(rdd, name, options)
  rdd:saveAsTextFile(path(name), options)
end

local function create_numbers(count, partitions)
  return sc:range(1, count, 1, partitions or 1)
end

local function create_failing_rdd()
  return create_numbers(4, 4):map(function(n)
    return n < 4 and n or error("no fours")
  end)
end

describe("a save", function()
  before_each(workspace.open)
  after_each(workspace.close)

  it("writes a part for each partition, even an empty one, and nothing else", function()
    save(create_numbers(2, 3), "deep/er/out/")
    assert.equal("out", list("deep/er"))
    assert.equal("_SUCCESS part-00000 part-00001 part-00002", list("deep/er/out"))
    assert.equal("1\n2\n", (workspace.run("cat deep/er/out/part-*")))
    save(sc:emptyRDD(), "none")
    assert.equal("_SUCCESS", list("none"))
  end)

  it("writes values with tabs between them", function()
    local rdd = create_numbers(3):map(function(n)
      if n == 1 then
        return "a b", 0.1 + 0.2, 1700000000123456, require("ffi").new("int64_t", 2 ^ 53) + 1
      elseif n == 2 then
        return true, nil, { id = 1, tags = { "x" } }, sinter.null
      end
      return "alone"
    end)
    save(rdd, "out")
    local expected = "a b\t0.30000000000000004\t1700000000123456\t9007199254740993\n"
      .. 'true\t\t{"id":1,"tags":["x"]}\tnull\nalone\n'
    assert.equal(expected, workspace.read("out/part-00000"))
  end)

  it("compresses", function()
    save(create_numbers(3), "a", { compression = "gzip" })
    save(create_numbers(2), "b", { compression = "zstd" })
    local output = workspace.run("gzip -dc a/part-00000.gz; zstd -dc b/part-00000.zst")
    assert.equal("1\n2\n3\n1\n2\n", output)
    assert_raises("did you mean 'gzip'", save, create_numbers(1), "c", { compression = "gzp" })
  end)

  it("commits one attempt of a task that crashed while writing", function()
    local rdd = create_numbers(200000, 2):map(function(n)
      return (n ~= 90000 or sinter.task().attempt > 1) and n or os.exit(3)
    end)
    save(rdd, "out")
    assert.equal("out", list("."))
    assert.equal("_SUCCESS part-00000 part-00001", list("out"))
    assert.equal(0, select(2, workspace.run("seq 200000 >all; cat out/part-* | cmp - all")))
  end)

  it("leaves nothing after a failure", function()
    assert_raises("no fours", save, create_failing_rdd(), "out")
    assert.equal("", list("."))
  end)

  it("leaves nothing when writes fail, and then works", function()
    local command = workspace.sinter("sc:range(1, 1e6, 1, 2):saveAsTextFile('out')")
    local output, status = workspace.run("trap '' XFSZ; ulimit -f 2000; " .. command)
    assert.equal(1, status)
    assert.matches("cannot write .*part%-0000", output)
    assert.equal("", list("."))
    assert.same({ "", 0 }, { workspace.run(command) })
  end)

  it("works again after its driver was killed", function()
    local command = workspace.sinter([[
      local driver = os.getenv("DRIVER")
      sc:range(1, 4, 1, 4):map(function(n)
        if n == 4 and driver then os.execute("kill -9 " .. driver) end
        return n
      end):saveAsTextFile("out")]])
    assert.not_equal(
      0,
      select(2, workspace.run("sh -c 'DRIVER=$$ exec \"$@\"' sh " .. command .. "; exit"))
    )
    assert.equal(".out.sinter-save", list("."))
    assert.same({ "", 0 }, { workspace.run(command) })
    assert.equal("out", list("."))
    assert.equal("1\n2\n3\n4\n", (workspace.run("cat out/part-*")))
  end)

  it("of a checkpoint is cleared by the next run, after its driver was killed", function()
    local command = workspace.sinter([[
      sc:setCheckpointDir(".")
      local driver = os.getenv("DRIVER")
      if driver then
        local function kill() return os.execute("kill -9 " .. driver) end
        sc:range(1, 1):map(kill):checkpoint():count()
      end]])
    workspace.run("sh -c 'DRIVER=$$ exec \"$@\"' sh " .. command .. "; exit")
    assert.matches("%.sinter%-save$", list("."))
    assert.same({ "", 0 }, { workspace.run(command) })
    assert.equal("", list("."))
  end)

  it("cannot be read as a directory after a part file is deleted", function()
    save(create_numbers(9, 3), "out")
    workspace.run("gzip out/part-00002")
    assert.equal(9, sc:textFile(path("out")):count())
    workspace.run("rm out/part-00001")
    assert_raises("is missing the part file part-00001", sc.textFile, sc, path("out"))
    assert.equal(6, sc:textFile(path("out/*")):count())
  end)

  it("fails while another save writes to the same directory", function()
    local other = require("sinter.datasource.commit.local_committer").open(path("out"))
    assert_raises("another save is using", save, create_numbers(1), "out")
    other:close()
    save(create_numbers(1), "out")
  end)

  describe("over an existing directory", function()
    before_each(function()
      save(create_numbers(3, 3), "out")
    end)

    local function assert_untouched()
      assert.equal("1\n2\n3\n", (workspace.run("cat out/part-*")))
    end

    it("requires the overwrite option", function()
      assert_raises("pass { overwrite = true }", save, create_numbers(1), "out")
      assert_untouched()
      save(create_numbers(1), "out", OVERWRITE)
      assert.equal("_SUCCESS part-00000", list("out"))
      assert.equal("out", list("."))
    end)

    it("keeps a private directory private", function()
      workspace.run("chmod 700 out")
      save(create_numbers(1), "out", OVERWRITE)
      assert.equal("700\n", (workspace.run("stat -c %a out")))
    end)

    it("keeps the directory's group, which new files inherit if it is set-group-ID", function()
      local group = workspace.run("id -u") == "0\n" and "4242"
        or workspace.run("id -G"):match("(%d+)%s*$")
      workspace.run(("chgrp %s out && chmod 2750 out"):format(group))
      save(create_numbers(1), "out", OVERWRITE)
      assert.equal("2750\n", (workspace.run("stat -c %a out")))
      assert.equal((group .. "\n"):rep(3), (workspace.run("stat -c %g out out/*")))
    end)

    it("keeps the old output if the job fails", function()
      assert_raises("no fours", save, create_failing_rdd(), "out", OVERWRITE)
      assert_untouched()
    end)

    it("restores an old output that a killed commit had renamed", function()
      workspace.run("mkdir .out.sinter-save && mv out .out.sinter-save/old")
      assert_raises("no fours", save, create_failing_rdd(), "out", OVERWRITE)
      assert_untouched()
    end)

    it("never removes what Sinter did not write", function()
      workspace.write("out/notes.txt", "mine")
      workspace.write("spark/_SUCCESS", "")
      workspace.write("file", "mine")
      workspace.run("mkdir empty")
      assert_raises("did not write notes.txt", save, create_numbers(1), "out", OVERWRITE)
      assert_raises("did not write _SUCCESS", save, create_numbers(1), "spark", OVERWRITE)
      assert_raises("did not write it", save, create_numbers(1), "empty", OVERWRITE)
      assert_raises("is not a directory", save, create_numbers(1), "file", OVERWRITE)
      assert_untouched()
    end)

    it("keeps a file that is created while the job runs", function()
      local new_file_path = path("out/late")
      local rdd = create_numbers(1):map(function(n)
        io.open(new_file_path, "w"):close()
        return n
      end)
      assert_raises("did not write late", save, rdd, "out", OVERWRITE)
      assert_untouched()
    end)

    it("never removes what the job reads, by any name", function()
      workspace.run("ln -s out link && ln -s out/part-00001 one")
      for _, input in ipairs({ "out", "link/part-*", "one" }) do
        local rdd = create_numbers(1):union(sc:textFile(path(input)):distinct())
        assert_raises("since this job reads", save, rdd, "out/../out", OVERWRITE)
      end
      assert_raises("since this job reads", save, sc:textFile(path("out")), "link", OVERWRITE)
      assert_untouched()
    end)
  end)
end)
