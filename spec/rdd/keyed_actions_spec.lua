local helpers = require("spec.rdd.helpers")

local compile_lambda = helpers.compile_lambda
local assert_rejects = helpers.assert_rejects

describe("an action that returns a map", function()
  local KEY_COUNT = 30000

  for name, get_key in pairs({
    ["sparse ids"] = compile_lambda("i -> i * 7919 % 30000"),
    ["ids, then other keys"] = compile_lambda(
      "i -> i < 50000 and i * 7919 % 30000 or i % 2 - i % 7 / 2"
    ),
    ["ids, then a very large one"] = compile_lambda(
      "i -> i < 50000 and i * 7919 % 30000 or 1e7 + i % 3"
    ),
  }) do
    it("loses none of " .. name, function()
      local counts, sums, last_values = {}, {}, {}
      for i = 1, 2 * KEY_COUNT do
        local key = get_key(i)
        counts[key], sums[key], last_values[key] = (counts[key] or 0) + 1, (sums[key] or 0) + i, i
      end
      local keyed = sc:range(1, 2 * KEY_COUNT, 1, 3):keyBy(get_key)
      assert.same(counts, keyed:countByKey())
      assert.same(last_values, keyed:collectAsMap())
      assert.same(sums, keyed:reduceByKeyLocally(compile_lambda("a, b -> a + b")))
    end)
  end

  it("merges false, tables and several values in reduceByKeyLocally", function()
    local function reduce_locally(record, reducer)
      return sc:range(1, 4, 1, 4)
        :map(compile_lambda(record))
        :reduceByKeyLocally(compile_lambda(reducer))
    end
    assert.same({ k = false }, reduce_locally("i -> 'k', i > 1", "a, b -> a and b"))
    assert.same(
      { k = { n = 10 } },
      reduce_locally("i -> 'k', { n = i }", "a, b -> { n = a.n + b.n }")
    )
    assert.same({ k = { 10, 4 } }, reduce_locally("i -> 'k', i, 1", "a, m, b, n -> a + b, m + n"))
    local keyed = sc:range(1, 2, 1, 2):map(compile_lambda("i -> 'k', i"))
    assert_rejects(
      "for (1) and (2) it returned (1, 2)",
      keyed,
      "reduceByKeyLocally",
      compile_lambda("a, b -> a, b")
    )
    assert_rejects(
      "for (1) and (2) it returned (nil)",
      keyed,
      "reduceByKeyLocally",
      compile_lambda("a, b -> nil")
    )
  end)
end)
