--- Partitioned saves and appends, as readers see them at each step of the commit.
local S3Committer = require("sinter.datasource.commit.s3_committer")
local store = require("spec.s3.store")

local function save(directory, records, options)
  options.partitionBy = "day"
  sc:parallelize(records, 1):saveAsCsvFile("s3://partitions/" .. directory, options)
end

--- Returns the sorted ids that `path` has, as one string.
local function read_ids(path)
  local ids = {}
  for index, row in ipairs(sc:csvFile("s3://partitions/" .. path):collect()) do
    ids[index] = row.id
  end
  table.sort(ids)
  return table.concat(ids)
end

describe("a partitioned S3 save", function()
  setup(function()
    store.put_object("partitions", "")
  end)

  it("escapes values, and reads back equal", function()
    local records = { { id = 1, day = "../a b+c" }, { id = 2, day = "50%é" }, { id = 3 } }
    save("escapes", records, { compression = "gzip" })
    assert.same(records, sc:csvFile("s3://partitions/escapes"):collect())
    assert.error_matches(function()
      save("escapes", { { id = 4, day = "x", extra = 1 } }, { append = true })
    end, 'a record has the field "extra"')
    assert.equal("123", read_ids("escapes"))
  end)

  for name, case in pairs({
    append = { options = { append = true }, ids = "1234", tuesday_ids = "23", file_count = 4 },
    partitions = {
      options = { overwrite = "partitions" },
      ids = "134",
      tuesday_ids = "3",
      file_count = 3,
    },
    overwrite = { options = { overwrite = true }, ids = "34", tuesday_ids = "3", file_count = 2 },
  }) do
    it("leaves the old or the new output whole if it stops before any write: " .. name, function()
      local get_writable_path = S3Committer.get_writable_path
      finally(function()
        S3Committer.get_writable_path = get_writable_path
      end)
      local old_records = { { id = 1, day = "mon" }, { id = 2, day = "tue" } }
      local new_records = { { id = 3, day = "tue" }, { id = 4, day = "wed" } }
      local outcomes, step = {}, 0
      repeat
        step = step + 1
        local directory, remaining_count = name .. step, step
        save(directory, old_records, {})
        -- Like a killed driver, it makes no further change, so it does not roll back either.
        function S3Committer.get_writable_path(...)
          remaining_count = remaining_count - 1
          return remaining_count > 0 and get_writable_path(...) or error("stopped")
        end
        local succeeded = pcall(save, directory, new_records, case.options)
        S3Committer.get_writable_path = get_writable_path

        local ids = read_ids(directory)
        assert.equal(ids, read_ids(directory .. "/*/*"))
        assert.equal(ids == "12" and "2" or case.tuesday_ids, read_ids(directory .. "/day=tue"))
        outcomes[#outcomes + 1] = ids ~= outcomes[#outcomes] and ids or nil
        save(
          directory,
          ids == "12" and new_records or {},
          ids == "12" and case.options or { append = true }
        )
        assert.equal(case.ids, read_ids(directory))
        local _, key_count = store.list_keys("partitions/" .. directory):gsub("%S+", "")
        assert.equal(case.file_count + 1, key_count)
      until succeeded
      assert.same({ "12", case.ids }, outcomes)
    end)
  end
end)
