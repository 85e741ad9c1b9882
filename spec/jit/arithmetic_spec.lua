-- Compiled code, vectorised expressions and the interpreter give the same bits.
local NAN, MINUS_ZERO = 0 / 0, 1 / -math.huge
local EDGES = { 0, MINUS_ZERO, NAN, math.huge, -math.huge, 1, -1, -0.5, -0.9, 5e-324 }

local function format_exactly(number)
  return number ~= number and "nan" or ("%a"):format(number)
end

--- Checks `expression` of `x` and `y` in the driver and in a task, on lists of operands.
local function assert_consistent(expression, xs, ys)
  local source = "local x, y = ... return " .. expression
  local interpreted, compiled = assert(loadstring(source)), assert(loadstring(source))
  jit.off(interpreted)
  local in_task = sc:parallelize(xs, 1)
    :zip(sc:parallelize(ys, 1))
    :map(assert(loadstring("return function(x, y) return " .. expression .. " end"))())
    :collect()
  local in_driver = {}
  jit.flush()
  for i = 1, #xs do
    in_driver[i] = compiled(xs[i], ys[i])
  end
  for i = 1, #xs do
    local expected = format_exactly(interpreted(xs[i], ys[i]))
    if format_exactly(in_driver[i]) ~= expected or format_exactly(in_task[i]) ~= expected then
      local message = "%s for x = %a, y = %a: expected %s, got %a in the driver and %a in a task"
      error(message:format(expression, xs[i], ys[i], expected, in_driver[i], in_task[i]))
    end
  end
end

describe("arithmetic", function()
  it("squares alike in every form", function()
    local xs, twos = {}, {}
    for i = 1, 20000 do
      xs[i], twos[i] = i / 7 + math.sqrt(i), 2
    end
    for _, expression in ipairs({ "x ^ 2", "math.pow(x, 2)", "x ^ y - x ^ 2" }) do
      assert_consistent(expression, xs, twos)
    end
    assert.same({ 8, 0.25, 3 }, { twos[1] ^ 3, twos[1] ^ -2, (twos[1] + 7) ^ 0.5 })
  end)

  local xs, ys = {}, {}
  for i = 0, 2999 do
    xs[i + 1], ys[i + 1] = EDGES[i % #EDGES + 1], EDGES[math.floor(i / #EDGES) % #EDGES + 1]
  end
  for _, expression in ipairs({
    "math.ceil(x)",
    "math.min(x, y)",
    "math.max(y, x)",
    "math.max(0, x)",
    "math.min(y, x, 1)",
    "math.max(x, y, -1, x)",
    "1 / math.min(x, y) + 1 / math.min(y, x)",
  }) do
    it("agrees on NaN and signed zeros for " .. expression, function()
      assert_consistent(expression, xs, ys)
    end)
  end

  it("keeps the results and errors of math.min and math.max", function()
    ---@type function, function
    local min, max = math.min, math.max
    assert.same(
      { 1, 2, 9, 4, 10 },
      { min(NAN, 1), min(2), min("10", 9), max(1, 4, 2), max(1, "10") }
    )
    assert.equal("nan", format_exactly(max(1, NAN)))
    assert.equal(-math.huge, 1 / math.ceil(-0.5))
    assert.equal(7, max(3, 7, 1, 2, 5))
    local _, message = pcall(function()
      return (max(1, 2, 3, {}))
    end)
    assert.matches("arithmetic_spec.lua:%d+: bad argument #4 to 'max'", message)
  end)
end)
