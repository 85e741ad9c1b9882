--- Regions, unusual keys and part sizes, which need mock_store.py because MinIO cannot show them.
local shell = require("spec.support.shell")
local store = require("spec.s3.store")

store.client_endpoint = store.mock_endpoint

---@param expected string The lines, separated by spaces.
---@param path string
---@param variables? string
local function assert_lines(expected, path, variables)
  local code = ("print(table.concat(sc:textFile(%q):collect(), ' '))"):format(path)
  store.assert_prints(expected .. "\n", code, variables)
end

describe("S3", function()
  it("reads buckets in two regions in one job", function()
    store.assert_prints(
      "1 a b\n",
      [[
      local paths = { "s3://in-eu-north-1/one", "s3://in-ap-south-1/marked/dir/" }
      print(table.concat(sc:textFile(paths):collect(), " "))]],
      "AWS_MAX_ATTEMPTS=1"
    )
  end)

  it("reads a directory that has an empty object of the same name", function()
    for _, path in ipairs({ "marked/dir", "marked/dir/*", "marked/*", "marked/*/?", "m*/dir/*" }) do
      assert_lines("a b", "s3://data/" .. path)
    end
  end)

  it("reads any other empty object as a file, even without the permission to list", function()
    for _, path in ipairs({ "s3://data/empty", "s3://unlistable/empty" }) do
      store.assert_prints(path .. "\n", ("print((sc:wholeTextFiles(%q):first()))"):format(path))
    end
  end)

  it("matches any depth with **", function()
    assert_lines("a b", "s3://data/marked/**")
    assert_lines("a b", "s3://data/m**/?")
    assert_lines("single double", "s3://data/slashes/**")
  end)

  it("lists keys with an empty segment", function()
    assert_lines("double single", "s3://data/slashes/*")
    assert_lines("double", "s3://data/slashes/*/a")
    assert_lines("double", "s3://data/slashes//")
    assert_lines("double", "s3://data/slashes//*")
    assert_lines("rooted", "s3://data//*")
  end)

  it("does not normalise dot segments in a key, with either libcurl", function()
    for _, variables in ipairs({ "", 'LD_LIBRARY_PATH="$SINTER_TEST_NEW_LIBCURL"' }) do
      assert_lines("literal", "s3://data/dots/../up", variables)
      assert_lines("dot", "s3://data/dots/./same", variables)
    end
  end)

  it("uploads more than 1,000 parts with one size", function()
    store.assert_prints(
      "",
      [[
      local core, ffi = require("sinter.util.core"), require("ffi")
      local C = core.C
      local output = core.check(C.output_stream_create("s3://data/large", C.OUTPUT_UNCOMPRESSED))
      local chunk = ("x"):rep(2 ^ 23)
      for _ = 1, 1002 do
        core.check(C.output_stream_write(output, chunk, #chunk))
      end
      core.check(C.output_stream_finish(output, ffi.new("byte_buffer")))]]
    )
    assert.equal("8388608", (shell.run("curl -sS " .. store.mock_endpoint .. "/part-sizes")))
  end)
end)
