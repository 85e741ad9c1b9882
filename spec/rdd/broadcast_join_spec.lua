local helpers = require("spec.rdd.helpers")

describe("broadcastJoin", function()
  local large = sc:parallelize({ { 1, "a" }, { 2, "b" }, { 1, "c" }, { 3, "d" } }, 3)
  local small = sc:parallelize({ { 1, "x" }, { 1, "y" }, { 3, "z" }, { 4, "w" } })

  it("keeps the input order for each kind", function()
    assert.same(
      { { 1, "a", "x" }, { 1, "a", "y" }, { 2, "b", false }, { 1, "c", "x" } },
      large
        :broadcastJoin(small, "left")
        :mapValues(helpers.compile_lambda("left, right -> left, right or false"))
        :take(4)
    )
    assert.same(
      { { 1, "a" }, { 1, "c" }, { 3, "d" } },
      large:broadcastJoin(small, "semi"):collect()
    )
    assert.same({ { 2, "b" } }, large:broadcastJoin(small, "anti"):collect())
  end)

  it("accepts an empty small side", function()
    for kind, expected in pairs({ inner = 0, left = 4, semi = 0, anti = 4 }) do
      assert.equal(expected, large:broadcastJoin(sc:emptyRDD(), kind):count())
    end
  end)

  it("rejects a kind that keeps unmatched records of the small side", function()
    helpers.assert_rejects({ "the kind", "right" }, large, "broadcastJoin", small, "right")
  end)
end)
