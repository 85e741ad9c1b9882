-- A vectorised expression gives the same results as calling its closure.
local BatchLoops = require("sinter.execution.codegen.batch_loops")
local C = require("sinter.util.core").C
local ClosureCall = require("sinter.execution.codegen.closure_call")
local ffi = require("ffi")
local nodes = require("sinter.expression.nodes")
local operands = require("sinter.execution.codegen.operands")
local serializer = require("sinter.serializer")
local vectorize = require("sinter.analysis.vectorizer")

local ROWS = 300
local EDGES = { 0, 1 / -math.huge, 1, -1, 2, 0.5, -2.5, 7, 1e308, 5e-324, math.huge, 0 / 0 }

local PRELUDE = [[
  local weights, limit = { 0.5, -2, 3 }, 2
  local function clamp(x, low)
    if x < low then return low, true end
    return x, false
  end
  return ]]

local GRAMMAR = {
  N = [[a; b; u; v; 2; 0.1; limit; weights[2]; #weights; (N + N); (N - N); (N * N); (N / N);
    (N % N); (N * N + N); (- N); math.abs(N); math.floor(N); math.ceil(N); math.sqrt(N);
    (T and N or N); (clamp(N, N))]],
  T = [[N < N; N <= N; N > N; N >= N; N == N; N ~= 2; not (T); (T and T); (T or T);
    (N ~= nil and T)]],
  S = [[u = N; v = N; u, v = v, u; if T then S end; if T then S else S end;
    if T then S elseif T then S else S end; if T then return N, N end;
    for i = 1, 3 do u = u + weights[i] * N S end; for i = 3, 1, -1 do if T then break end S end;
    for i, w in ipairs(weights) do v = v * w + i S end;
    do local x, is_low = clamp(N, N) if is_low then u = x end end;
    do local n = 0 repeat S n = n + 1 until n == 2 end]],
}
local LEAVES = { N = "a;b;u;v;3", T = "a < b;u >= 1;v == b", S = "u = a - v;v = b * u" }

local function generate(template, depth)
  return (
    template:gsub("%u", function(symbol)
      local choices = {}
      for choice in (depth < 3 and GRAMMAR or LEAVES)[symbol]:gmatch("[^;]+") do
        choices[#choices + 1] = choice
      end
      return generate(choices[math.random(#choices)], depth + 1)
    end)
  )
end

local function pick_number()
  return math.random(3) == 1 and EDGES[math.random(#EDGES)] or math.random(-40, 40) / 8
end

local function format_exact(number)
  return number ~= number and "nan" or ("%a"):format(number)
end

--- The two results for each row of two columns, and whether the closure was vectorised.
local function run(f, columns)
  local batch = ffi.new("batch", ROWS, 2)
  for i = 0, 1 do
    batch.columns[i].type, batch.columns[i].numbers = C.COLUMN_NUMBERS, columns[i + 1]
  end
  local operator, results = { id = 1 }, {}
  local function append_results(first, second)
    results[#results + 1] = format_exact(first) .. " " .. format_exact(second)
  end
  BatchLoops.new(function(code)
    local arguments = { code.loop:column(0), code.loop:column(1) }
    ClosureCall.new(operator, f):call(code, arguments, {}, function(inner, values)
      inner:line("%s(%s)", inner:bind(append_results), operands.load_all(inner, values))
    end)
  end):run(batch, ROWS)
  return results, not operator.has_called
end

describe("a vectorised expression", function()
  it("matches a random closure bit for bit", function()
    math.randomseed(1)
    local formula_count = 0
    for _ = 1, 300 do
      local body = generate("local u, v = a, 1 S S S return N, N", 0)
      local f = serializer.decode(
        serializer.encode(assert(loadstring(PRELUDE .. "function(a, b) " .. body .. " end"))())
      )
      local columns, expected = { ffi.new("double[?]", ROWS), ffi.new("double[?]", ROWS) }, {}
      jit.off(f)
      for row = 0, ROWS - 1 do
        columns[1][row], columns[2][row] = pick_number(), pick_number()
        local first, second = f(columns[1][row], columns[2][row])
        expected[row + 1] = format_exact(first) .. " " .. format_exact(second)
      end
      local results, is_formula = run(f, columns)
      assert.same(expected, results, body)
      formula_count = formula_count + (is_formula and 1 or 0)
    end
    local is_on = C.switch_is_on("vectorized_expressions")
      and C.switch_is_on("late_materialization")
    assert.equal(is_on, formula_count > 200, formula_count)
  end)

  --- Returns the number of expression nodes built for `loop` before it is found unsupported.
  local function count_expression_nodes(loop)
    local source = "return function(n) local turns = 0 " .. loop .. " return turns end"
    local f, graph = serializer.decode(serializer.encode(assert(loadstring(source))())), nodes.new()
    local _, error_value = pcall(
      vectorize,
      f,
      { graph:add_input({ type = "number", input = {} }) },
      graph,
      {}
    )
    assert.equal(nodes.UNSUPPORTED, error_value, loop)
    return #graph.list
  end

  it("stops vectorising early on a loop that ends at a different iteration for each row", function()
    for _, loop in ipairs({
      "while n ~= 1 do n, turns = n % 2 == 0 and n / 2 or 3 * n + 1, turns + 1 end",
      "repeat n, turns = math.floor(n / 10), turns + 1 until n == 0",
      "for divisor = 2, 3000 do if n % divisor == 0 then return divisor end end",
      "::again:: n = n - 7 if n > 0 then goto again end",
    }) do
      assert.is_true(count_expression_nodes(loop) < 2000, loop)
    end
    local searches = "for i = 1, 500 do for j = 2, 30 do if (n + i) % j == 0 then break end end end"
    assert.is_true(count_expression_nodes(searches) < 21000)
  end)

  local centres = { { 0, 0, 0 }, { 5, 5, 5 }, { 9, 0, 2 } }

  local function nearest(all, point)
    local best, least = nil, nil
    for index, centre in ipairs(all) do
      local distance = 0
      for i, x in ipairs(point) do
        distance = distance + math.abs(x - centre[i]) + (point[i] - centre[i]) ^ 2 / #point
      end
      if not best or distance < least then
        best, least = index, distance
      end
    end
    return best, math.min(least, 20)
  end

  local function create_points(get_length)
    local list = {}
    for n = 1, 5000 do
      list[n] = { unpack({ n % 11, n % 7, n % 5 }, 1, get_length(n)) }
    end
    return list
  end

  it("reads lists and broadcasts, and falls back to the closure where lengths differ", function()
    local shared = sc:broadcast(centres)
    local list, expected = create_points(function(n)
      return n == 3000 and 2 or 3
    end), {}
    for n, point in ipairs(list) do
      expected[n] = { nearest(centres, point) }
    end
    local found = sc:parallelize(list, 1):map(function(point)
      return nearest(shared.value, point)
    end)
    assert.same(expected, found:collect())
  end)

  local triples = create_points(function()
    return 3
  end)

  it("returns nil for an index outside every list", function()
    local found = sc:parallelize(triples, 1):map(function(point)
      return (point[2 ^ 32 + 1] or 0) * 2
    end)
    assert.equal(0, found:sum())
  end)

  it("runs no code of a captured table's class", function()
    local class = setmetatable({}, { __index = error })
    local options = setmetatable({}, class)
    local found = sc:parallelize(triples, 1):map(function(point)
      return point[1] * (options.scale or 0)
    end)
    assert.equal(0, found:sum())
  end)

  it("filters", function()
    local function is_inside(p)
      local radius = math.sqrt((p[1] - 5) ^ 2 + (p[2] - 3) ^ 2)
      return radius < 3 and radius > 1 or p[3] * 2 == p[1] + 1
    end
    local expected = {}
    for _, point in ipairs(triples) do
      expected[#expected + 1] = is_inside(point) and point or nil
    end
    assert.same(expected, sc:parallelize(triples, 1):filter(is_inside):collect())
  end)

  it("sees what a call has changed, and leaves errors to the closure", function()
    local rates = { 1 }
    local function scale(x)
      if x == "double" then
        rates[1] = rates[1] * 2
        return 0
      end
      return (x % 3 + x % 5 + x % 7 + x % 11) * rates[1]
    end
    local list, expected = {}, {}
    for n = 1, 7000 do
      list[n] = n == 3000 and "double" or n
    end
    local scaled = sc:parallelize(list, 1):map(scale)
    list[6500] = {}
    local failing = sc:parallelize(list, 1):map(scale)
    list[6500] = 6500
    for n, x in ipairs(list) do
      expected[n] = scale(x)
    end
    assert.same(expected, scaled:collect())
    assert.error_matches(function()
      failing:count()
    end, "attempt to perform arithmetic on local 'x'")
  end)
end)
