local helpers = require("spec.rdd.helpers")
local shell = require("spec.support.shell")

describe("zipWithIndex", function()
  for _, case in ipairs({ { "fewer", 2 }, { "more", 4 }, { "fewer", 0 } }) do
    for partition = 1, 2 do
      it(
        ("fails if partition %d changes from 3 records to %d"):format(partition, case[2]),
        function()
          local marker_path = os.tmpname()
          local indexed = sc:range(1, 2, 1, 2)
            :flatMap(function(n)
              local marker = io.open(marker_path)
              local is_changed = not (marker and marker:close()) and n == partition
              return { unpack({ 1, 2, 3, 4 }, 1, is_changed and case[2] or 3) }
            end)
            :zipWithIndex()
          assert.equal(6, indexed:values():max())
          shell.remove(marker_path)
          helpers.assert_rejects("a partition has " .. case[1] .. " records than", indexed, "count")
        end
      )
    end
  end
end)

describe("a range with a fractional step", function()
  it("multiplies the step, and counts by division", function()
    for _, case in ipairs({ { 0, 1, 11 }, { 0, 0.3, 3 }, { 0, 1.7, 18 }, { 0.5, 0.95, 5 } }) do
      local expected = {}
      for i = 0, case[3] - 1 do
        expected[i + 1] = case[1] + i * 0.1
      end
      assert.same(expected, sc:range(case[1], case[2], 0.1, 3):collect())
    end
    assert.is_true(sc:range(0, 1.7, 0.1):max() > 1.7)
    assert.same({ 1, 0.75, 0.5 }, sc:range(1, 0.4, -0.25):collect())
  end)
end)
