local helpers = require("spec.rdd.helpers")
local null = require("sinter").null

local assert_rejects, compile_lambda = helpers.assert_rejects, helpers.compile_lambda

local rows = sc:parallelize({
  { id = 1, score = 5, team = "x" },
  { id = 2, team = "x" },
  { id = 3, score = -1 },
  { id = 4 },
}, 2)
local get_score, get_id = compile_lambda("row -> row.score"), compile_lambda("row -> row.id")

describe("a nil key", function()
  it("sorts first, and ties keep their order", function()
    assert.same({ 2, 4, 3, 1 }, rows:sortBy(get_score):map(get_id):collect())
    assert.same({ 1, 3, 2, 4 }, rows:sortBy(get_score, false):map(get_id):collect())
    assert.same({ 2, 4, 3, 1 }, rows:keyBy(get_score):sortByKey():values():map(get_id):collect())
    assert.same({ 2, 1 }, { rows:min(get_score).id, rows:max(get_score).id })
    assert.equal(4, rows:takeOrdered(2, get_score)[2].id)
    assert.equal(2, rows:top(3, get_score)[3].id)
  end)

  it("sorts first at each index of a composite key", function()
    local get_key = compile_lambda("row -> row.team, row.score")
    assert.same({ 4, 3, 2, 1 }, rows:sortBy(get_key):map(get_id):collect())
  end)

  it("forms one group", function()
    assert.equal(2, #rows:groupBy(get_score):collectAsMap()[null])
    local ids = rows:map(compile_lambda("row -> row.team, row.id"))
    assert.same({ x = 3, [null] = 7 }, ids:reduceByKey(helpers.add):collectAsMap())
    assert.same({ { { 3, 4 }, { 3, 4 } } }, ids:groupWith(ids):lookup(null))
  end)

  -- Only the last batches hold a line that does not match.
  local lines = sc:range(1, 6000, 1, 1)
    :map(compile_lambda("n -> n > 5000 and n % 2 == 0 and 'none' or 'a=b'"))
    :repartition(1)

  for _, case in ipairs({
    { "keyBy", "return line:match('(%a)=')", '"a"' },
    { "keyBy", "return line:match('(%a)=(%a)')", '{ "a", "b" }' },
    { "keyBy", "return line:match('(%a)='), line:sub(1, 0)", '{ "a", "" }', { null, "" } },
    { "keyBy", "if #line == 3 then return line end", '"a=b"' },
    { "keyBy", "if #line == 3 then return line, 1 end", '{ "a=b", 1 }' },
    { "keyBy", "return #line == 3 and { line, 1 } or nil", '{ "a=b", 1 }' },
    { "map", "return line:match('(%a)='), 1", '"a"' },
    { "map", "return line:match('(%a)='), line:sub(1, 1)", '"a"' },
    { "map", "if #line == 3 then return 7, 1 end return nil, 2", "7" },
    { "map", "return #line == 3 and { line } or nil, 1", '{ "a=b" }' },
  }) do
    local method, body, key, null_key = unpack(case)
    it(("is null from %s with `%s`"):format(method, body), function()
      local keyed =
        lines[method](lines, assert(loadstring("return function(line) " .. body .. " end"))())
      local counts = keyed:mapValues(compile_lambda("_ -> 1")):reduceByKey(helpers.add)
      assert.same(
        { { null_key or null, 500 }, { assert(loadstring("return " .. key))(), 5500 } },
        counts:sortByKey():collect()
      )
    end)
  end

  it("is an error when it is all that map returns", function()
    for _, source in ipairs({ "line:match('(%a)=')", "line:match('(%a)=(%a)')" }) do
      assert_rejects(
        { "filterMap", '"none"' },
        lines:map(compile_lambda("line -> " .. source)),
        "count"
      )
    end
    local partial = lines:map(function(line)
      if #line == 3 then
        return line, 1
      end
    end)
    assert_rejects({ "filterMap", '"none"' }, partial, "count")
  end)

  it("is an error on either side of every join", function()
    local valid = sc:pairs({ [5] = "five" })
    for _, keyed in ipairs({
      rows:keyBy(get_score),
      rows:keyBy(compile_lambda("row -> row.id, row.score")),
      rows:groupBy(get_score):cache(),
    }) do
      for name in
        ("join leftOuterJoin rightOuterJoin fullOuterJoin broadcastJoin subtractByKey"):gmatch(
          "%S+"
        )
      do
        assert_rejects({ name, "nil", "left record", "null" }, keyed[name](keyed, valid), "count")
        assert_rejects({ name, "nil", "right record", "null" }, valid[name](valid, keyed), "count")
      end
    end
  end)

  it("is an ordinary value in set operations", function()
    local left, right = sc:parallelize({ 1, null }), sc:parallelize({ null })
    assert.same({ 1 }, left:subtract(right):collect())
    assert.same({ null }, left:intersection(right):collect())
  end)
end)
