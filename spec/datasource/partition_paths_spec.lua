local partition_paths = require("sinter.datasource.partition_paths")

describe("partition directory names", function()
  it("escape the characters that Hive escapes", function()
    local name = partition_paths.format_directory_name("a=b", "10:30/5% é+")
    assert.equal("a%3Db=10%3A30%2F5%25 é+", name)
  end)

  it("round-trip strings, including those that spell a null marker", function()
    local values = { "%41", "a=b", "\0\n", "NULL", "null", "__HIVE_DEFAULT_PARTITION__" }
    for _, value in ipairs(values) do
      local name = partition_paths.format_directory_name(".key", value)
      assert.same({ ".key", value }, { partition_paths.parse_directory_name(name) })
    end
  end)

  it("use Hive's null marker, and accept DuckDB's", function()
    assert.equal("k=__HIVE_DEFAULT_PARTITION__", partition_paths.format_directory_name("k", nil))
    assert.equal("k=__HIVE_DEFAULT_PARTITION__", partition_paths.format_directory_name("k", ""))
    for _, name in ipairs({ "k=__HIVE_DEFAULT_PARTITION__", "k=NULL", "k=" }) do
      assert.same({ "k" }, { partition_paths.parse_directory_name(name) })
    end
  end)

  it("need a key, and keep a percent sign that starts no escape", function()
    assert.is_nil((partition_paths.parse_directory_name("2026")))
    assert.is_nil((partition_paths.parse_directory_name("=1")))
    assert.same({ "k", "5%" }, { partition_paths.parse_directory_name("k=5%") })
  end)
end)
