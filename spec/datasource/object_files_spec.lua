local workspace = require("spec.datasource.workspace")

local path, assert_raises = workspace.path, workspace.assert_raises

local function create_squares(count)
  return sc:range(1, count):map(function(n)
    return n, n * n
  end)
end

local function count_records(name)
  return sc:objectFile(path(name)):count()
end

describe("object files", function()
  before_each(workspace.open)
  after_each(workspace.close)

  it("keep values and partitions", function()
    local rdd = sc:parallelize({ 1.5, "a\0", false, { a = { 1, 2 } }, sinter.null }, 7)
    rdd:saveAsObjectFile(path("out"))
    local loaded = sc:objectFile(path("out"))
    assert.same(rdd:glom():collect(), loaded:glom():collect())
    assert.is_nil(loaded:partitioner())
    sc:emptyRDD():saveAsObjectFile(path("none"))
    assert.equal(0, count_records("none"))
  end)

  it("let a later run join without a shuffle", function()
    create_squares(100):partitionBy(4):saveAsObjectFile(path("a"))
    create_squares(60):partitionBy(4):saveAsObjectFile(path("b"))
    local code = "print(sc:objectFile('a'):join(sc:objectFile('b/')):count(), #sc:lastJob().stages)"
    assert.equal("60\t1\n", (workspace.run(workspace.sinter(code))))
  end)

  it("keep no partitioner but a whole directory's hash partitioner", function()
    create_squares(100):partitionBy(2):saveAsObjectFile(path("hashed"))
    create_squares(100):sortByKey(true, 2):saveAsObjectFile(path("sorted"))
    assert.is_true(sc:objectFile(path("hashed")):partitioner() == sinter.HashPartitioner(2))
    assert.is_nil(sc:objectFile(path("hashed/*")):partitioner())
    assert.is_nil(sc:objectFile(path("sorted")):partitioner())
    local twice = sc:objectFile({ path("hashed"), path("hashed") })
    assert.is_nil(twice:partitioner())
    assert.equal(200, twice:count())
  end)

  it("are rejected by textFile", function()
    create_squares(3):saveAsObjectFile(path("out"))
    local lines = sc:textFile(path("out"))
    assert_raises("is an object file, not text", lines.count, lines)
  end)

  it("are rejected when parts are swapped, lost or of another kind", function()
    create_squares(100):partitionBy(3):saveAsObjectFile(path("out"))
    workspace.run("cp out/part-00002 out/part-00001")
    assert_raises("part-00001 was renamed", count_records, "out")
    workspace.run("rm out/part-00001")
    assert_raises("is missing the part file part-00001", count_records, "out")
    workspace.run("rm out/_SUCCESS")
    assert_raises("is not a finished save", count_records, "out")
    assert.is_true(count_records("out/*") < 100)
    create_squares(100):saveAsTextFile(path("text"))
    assert_raises("text/part-00000", count_records, "text")
  end)
end)
