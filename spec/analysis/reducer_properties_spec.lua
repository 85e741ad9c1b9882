local reducer_properties = require("sinter.analysis.reducer_properties")

---@param source string The parameter list and the body.
---@return function
local function compile_function(source)
  return assert(loadstring("return function" .. source .. " end"))()
end

---@param step table
---@return string
local function classify_step(step)
  return reducer_properties.is_commutative(step) and "commutative"
    or reducer_properties.is_associative(step) and "associative"
    or "unproved"
end

describe("reducer_properties", function()
  for expected, sources in pairs({
    commutative = {
      "(a, b) return a + b",
      "(a, b) return b * a",
      "(a, b) return math.max(a, b)",
      "(a, b) return bit.bor(a, b)",
      "(a, b) return a < b and a or b",
      "(a, b) if a >= b then return a end return b",
      "(a, n, b, m) return a + b, math.min(m, n)",
      "(a, b) return { n = a.n + b.n, range = { math.min(a.range[1], b.range[1]), nil } }",
    },
    associative = {
      "(a) return a",
      "(_, b) return b",
      "(a, b) return a or b",
      "(a, b) return a .. ',' .. b",
      "(a, name, b) return a + b, name",
      "(a, b) a.n = a.n + b.n return a",
      "(a, b) if b.high > a.high then a.high = b.high end return a",
    },
    unproved = {
      "(a) return a + 1",
      "(a, b) return a - b",
      "(a, b) return (a + b) / 2",
      "(a, b) return a + b + 1",
      "(a, b) return a + a",
      "(a, b) return a .. b .. a",
      "(a, b) return math.min(a + b, 100)",
      "(a, b) if a > 100 then return a end return a + b",
      "(a, b) return math.random() < 0.5 and a or b",
      "(a, n, b, m) return a + m, n + b",
      "(a, n, b, m) return a + n, b + m",
      "(a, b) return { x = a.x + b.y, y = a.y + b.x }",
      "(a, b) return { n = a.n + b.n, merged = true }",
      "(a, b) a.n = a.n + b.n a.n = a.n + b.n return a",
      "(a, b) a.n = a.n + b.n a.m = a.m + a.n return a",
      "(a, b) b.n = a.n + b.n return a",
      "(a, b) total = a return a + b",
      "(a, b) while a < b do a = a + b end return a",
      "(...) return (...)",
    },
  }) do
    for _, source in ipairs(sources) do
      it(("classifies function%s as %s"):format(source, expected), function()
        assert.equal(expected, classify_step({ op = "reduceByKey", f = compile_function(source) }))
      end)
    end
  end

  it("takes a builtin as the reducer", function()
    assert.equal("commutative", classify_step({ op = "reduceByKey", f = math.min }))
    assert.equal("unproved", classify_step({ op = "reduceByKey", f = math.fmod }))
  end)

  local SUM, MAX = "(a, b) return a + b", "(a, b) return math.max(a, b)"
  local ADD_FIELDS = "(a, x) a.n = a.n + 1 a.sum = a.sum + x.amount return a"
  local MERGE_FIELDS = "(a, b) a.n = a.n + b.n a.sum = a.sum + b.sum return a"
  for index, case in ipairs({
    { "commutative", SUM, SUM, zero = 0 },
    { "unproved", SUM, SUM, zero = 10 },
    { "unproved", "(a, b) return a * b", "(a, b) return a * b", zero = 0 },
    { "commutative", MAX, MAX, zero = 10 },
    { "commutative", "(a, word) return a + #word", SUM, zero = 0 },
    { "unproved", "(a, x) return a + a * x", SUM, zero = 0 },
    { "unproved", SUM, MAX, zero = 0 },
    { "unproved", "(a) return a + 1", "(a) return a + 1", zero = 0 },
    { "commutative", ADD_FIELDS, MERGE_FIELDS, zero = { n = 0, sum = 0 } },
    { "unproved", ADD_FIELDS, MERGE_FIELDS, zero = { n = 1, sum = 0 } },
    { "unproved", ADD_FIELDS, "(a, b) a.n = a.n + b.n return a", zero = { n = 0, sum = 0 } },
    { "commutative", SUM, SUM, create = "(x) return x" },
    { "unproved", SUM, SUM, create = "(x) return x + 100" },
  }) do
    it(("classifies fold %d as %s"):format(index, case[1]), function()
      local step =
        { op = "foldByKey", f = compile_function(case[2]), merge = compile_function(case[3]) }
      step.zero, step.create = case.zero, case.create and compile_function(case.create)
      assert.equal(case[1], classify_step(step))
    end)
  end
end)
