--- The lease between concurrent saves, and the committer's interface.
local S3Committer = require("sinter.datasource.commit.s3_committer")
local core = require("sinter.util.core")
local shell = require("spec.support.shell")
local store = require("spec.s3.store")

local C = core.C

--- Returns code that saves the record `text`. Its task first runs the shell command `command`.
---@param directory string
---@param text string
---@param command? string
---@return string
local function build_save(directory, text, command)
  return ([[
    sc:range(1, 1, 1, 1):map(function() os.execute(%q) return %q end)
      :saveAsTextFile("s3://leases/%s/out", { overwrite = true })]]):format(
    command or "true",
    text,
    directory
  )
end

---@param expected string
---@param directory string
local function assert_only_output(expected, directory)
  assert.equal("out/_SUCCESS out/part-00000", store.list_keys("leases/" .. directory))
  assert.same({ expected }, sc:textFile("s3://leases/" .. directory .. "/out"):collect())
end

describe("an S3 save", function()
  setup(function()
    store.put_object("leases", "")
  end)

  it("fails while another save to the path is in progress", function()
    local log = os.tmpname()
    finally(function()
      os.remove(log)
    end)
    local second = ("%s >%s 2>&1"):format(store.build_command(build_save("busy", "second")), log)
    store.assert_prints("", build_save("busy", "first", second), "SINTER_S3_LEASE_SECONDS=12")
    assert.matches(
      "another save to s3://leases/busy/out is in progress, by process %d",
      shell.read(log)
    )
    assert_only_output("first", "busy")
  end)

  it("has one winner among saves that start together", function()
    local commands = {}
    for index = 1, 4 do
      local code = "sc:parallelize({ %d }, 1):saveAsTextFile('s3://leases/race/out') print(%d)"
      local command = store.build_command(code:format(index, index), "SINTER_S3_LEASE_SECONDS=30")
      commands[index] = command .. " 2>/dev/null &"
    end
    local winners = shell.run(table.concat(commands, " ") .. " wait")
    assert_only_output(assert(winners:match("^(%d)\n$"), winners), "race")
  end)

  it("takes over the lease of a suspended driver, which then fails", function()
    local second = store.build_command(build_save("suspended", "second"))
    -- The second save aborts the first one's upload, so the task runs again, without the command.
    local script = "if rm %s 2>/dev/null; then kill -STOP $DRIVER; %s; kill -CONT $DRIVER; fi"
    local command = script:format(os.tmpname(), second)
    store.assert_fails("was taken by another save", build_save("suspended", "first", command))
    assert_only_output("second", "suspended")
  end)

  it("changes nothing once its lease belongs to another process", function()
    local committer = S3Committer.open("s3://leases/stolen/out")
    local lease = "duration: 60\nrenewal: 1\nowner: another\n"
    store.put_object("leases/stolen/.out.sinter-lease", lease)
    assert.error_matches(function()
      committer:commit({}, {})
    end, "was taken by another save")
    committer:close()
    assert.equal(".out.sinter-lease", store.list_keys("leases/stolen"))
    assert.equal(lease, store.send_request("leases/stolen/.out.sinter-lease"))
  end)

  it("rejects a bucket's root, a foreign lease object and an invalid duration", function()
    store.assert_fails("the root of a bucket", "sc:range(1, 1):saveAsTextFile('s3://leases/')")
    store.put_object("leases/foreign/.out.sinter-lease", "text")
    store.assert_fails("is not a lease", build_save("foreign", "a"))
    store.assert_fails("must be from 2 to 3600", build_save("a", "a"), "SINTER_S3_LEASE_SECONDS=1")
  end)

  it("commits nested parts, and retains the committed parts that it is given", function()
    local directory = "s3://leases/nested"
    local function commit_part(subdirectory, retained_names)
      local committer = S3Committer.open(directory)
      local name = subdirectory .. "/part-00000" .. committer:get_part_suffix() .. ".csv"
      committer:prepare({ name })
      local output = C.output_stream_create(directory .. "/" .. name, C.OUTPUT_UNCOMPRESSED)
      local token = core.build_string(function(buffer)
        core.check(C.output_stream_finish(core.check(output), buffer))
      end)
      C.output_stream_destroy(output)
      committer:commit({ { name = name, commit_token = token } }, { name, unpack(retained_names) })
      committer:close()
    end
    commit_part("a", {})
    commit_part("b", { "a/part-00000.csv" })
    commit_part("a", { "b/part-00000-new.csv" })
    local expected = "_SUCCESS a/part-00000-new2.csv b/part-00000-new.csv"
    assert.equal(expected, store.list_keys("leases/nested"))
  end)
end)
