local function_summary = require("sinter.analysis.function_summary")
local serializer = require("sinter.serializer")

--- Serializes and deserializes the function that `source` returns.
local function round_trip(source)
  return serializer.decode((serializer.encode(assert(loadstring(source))())))
end

local function summarize_source(parameters, code, prelude)
  return function_summary.summarize(
    round_trip(("%s return function(%s) %s end"):format(prelude or "", parameters, code))
  )
end

local function create_parameter(index)
  return { kind = "parameter", index = index }
end

local function create_constant(value)
  return { kind = "constant", value = value }
end

describe("a function summary", function()
  it("resolves results that are parameters or constants", function()
    local summary = summarize_source("word", "return word, 1")
    local returned = { is_materialized = false, fields = {}, indexed = false, escapes = true }
    assert.same({ 2, { returned }, false }, { summary.arity, summary.uses, summary.stateful })
    assert.same({ create_parameter(1), create_constant(1) }, summary.results)
  end)

  it("lists the fields that are read", function()
    local summary =
      summarize_source("r", "if r.amount > 1 then return r.store, r.amount end return r.store, 0")
    assert.same(
      { { is_materialized = false, fields = { "amount" }, indexed = false } },
      summary.uses
    )
    assert.same({ { kind = "field", of = create_parameter(1), name = "store" } }, summary.results)
  end)

  it("materializes a parameter that escapes", function()
    for _, code in ipairs({
      "r:f()",
      "r[1] = 1",
      "r.x = 1",
      "r.x.y = 1",
      "return function() return r end",
    }) do
      assert.is_true(summarize_source("r", code).uses[1].is_materialized, code)
    end
    assert.is_true(summarize_source("r", "return r[2]").uses[1].indexed)
    assert.same({}, summarize_source("r", "r.x.y = 1 return r").results)
  end)

  it("reads an assigned field only if its old value is observable", function()
    local use =
      summarize_source("r", "r.x = -r.y r.z = r.x if r.y then r.w = 1 end return r").uses[1]
    assert.same(
      { false, { "w", "y" }, { "w", "x", "z" } },
      { use.is_materialized, use.fields, use.assigned_fields }
    )
  end)

  it("tracks nested fields, also through callees", function()
    local use = summarize_source(
      "r",
      "return big(r)",
      "local function big(r) return r.size.x > 1 end"
    ).uses[1]
    assert.same(
      { false, { "size" }, { "x" } },
      { use.is_materialized, use.fields, use.nested.size.fields }
    )
  end)

  it("resolves a table that is only allocated and returned", function()
    local items = { [2] = { kind = "field", of = create_parameter(1), name = 1 } }
    assert.same(
      { { kind = "table", keys = { "a", "b" }, items = items } },
      summarize_source("r", "return { b = r[1], a = r.x + 1 }").results
    )
    for _, code in ipairs({
      "local t = { r } return t, t",
      "local t = {} if r then t.x = 1 end return t",
      "local t = { r } local u = t u[2] = 1 return t",
      "return { r, x = 1 }",
      "return { r() }",
      "return { [false] = 1 }",
    }) do
      assert.same({}, summarize_source("r", code).results, code)
    end
  end)

  it("infers the arity through calls of known functions", function()
    assert.equal(2, summarize_source("x", "return x, math.floor(x)").arity)
    assert.equal(1, summarize_source("x", "return ('%d'):format(x)").arity)
    assert.equal(
      2,
      summarize_source("x", "return g(x)", "local function g(x) return x, x end").arity
    )
    assert.equal(1, summarize_source("x", "if x then return 1 end error('no')").arity)
    assert.is_nil(summarize_source("x", "if x then return 1 end").arity)
    assert.is_nil(summarize_source("x", "return x:format()").arity)
    assert.is_nil(
      summarize_source("x", "g = x return g(x)", "local function g() return 1 end").arity
    )
  end)

  it("recovers the return expressions", function()
    local lower =
      { kind = "call", method = "lower", arguments = { create_parameter(1) }, open = true }
    assert.same(
      { { kind = "call", callee = tonumber, arguments = { lower }, open = true } },
      summarize_source("s", "return tonumber(s:lower())").body
    )
    assert.same(
      { { kind = "list", items = { create_parameter(1), create_constant(7) } } },
      summarize_source("s", "return { s, n }", "local n = 7").body
    )
    assert.is_nil(summarize_source("s", "s:lower() return s").body)
    assert.is_nil(summarize_source("s", "return table.remove(s)").body)
  end)

  it("distinguishes closures of one prototype by their upvalues", function()
    for n = 1, 2 do
      assert.same(
        { create_constant(n) },
        summarize_source("", "return n", "local n = " .. n).results
      )
    end
  end)

  it("detects mutable state, closure creation and a trailing gsub", function()
    assert.is_false(summarize_source("k", "return t[k] + 1", "local t = {1}").stateful)
    local stateful = { "t[k] = 1", "return t", "return {t}", "x = 1", "return math.random()" }
    for _, code in ipairs(stateful) do
      assert.is_true(summarize_source("k", code, "local t = {}").stateful, code)
    end
    assert.is_false(summarize_source("k", "return function() end").is_compilable)
    assert.is_true(summarize_source("s", "return 1, s:gsub('a', '')").ends_in_gsub)
    assert.is_false(summarize_source("s", "return (s:gsub('a', ''))").ends_in_gsub)
  end)

  it("terminates on mutually recursive callees", function()
    local names, definitions = {}, {}
    for i = 1, 30 do
      names[i] = "f" .. i
    end
    for i, name in ipairs(names) do
      definitions[i] = ("function %s() %s() end"):format(name, table.concat(names, "() "))
    end
    local chunk = assert(loadstring(table.concat(definitions, " ") .. " return f1"))
    assert.equal(
      0,
      function_summary.summarize(serializer.decode((serializer.encode(setfenv(chunk, {})())))).arity
    )
  end)

  it("is conservative for a builtin", function()
    local summary = function_summary.summarize(math.floor)
    assert.same({ true, true }, { summary.vararg, summary.stateful })
    assert.is_nil(summary.arity)
  end)
end)

describe("summaries of generated functions", function()
  local PRELUDE = [[
    local count, store, limit, name = 0, { inner = {} }, 2, "x"
    local function pair(x) return x, 1 end
    local function mutate(x) if type(x) == "table" then x.mutated = true end return x end
    local function project(r) return { r.x, r.t.y } end
    local function wrap(x) return { x } end
    local function state() return count, store end
    return state, ]]
  -- stylua: ignore
  local EXPRESSIONS = {
    "a", "b", "a", "b", "u", "v", "a.x", "a.y", "b.x", "a.t", "a[1]", "1", "'k'", "nil", "limit",
    "count", "store.inner", "(E or E)", "(E and E)", "(E == E)", "type(E)", "pair(E)", "mutate(E)",
    "{ p = E, q = E }", "a.t.y", "a.t.y", "project(a)", "project(b)", "wrap(E)",
    "a[name]", "project(a, E)", "{ E, E }", "select(2, E, E)", "(function() return u end)()",
    "math.floor(a.x)",
  }
  -- stylua: ignore
  local STATEMENTS = {
    "u = E", "v = E", "u, v = v, u", "a, b = b, a", "mutate(E)", "a.t.z = 5", "count = count + 1",
    "if E then S end", "if E then S else S end", "if E then R end", "for _ = 1, 2 do S end",
    "for _, w in ipairs({ E }) do u = w S end", "repeat S until true", "local _ = E",
    "do local function set() v = E end set() end", "table.insert(a.t, 1)",
  }
  -- stylua: ignore
  local RETURNS = { "return E", "return E, E", "return a, E", "return a.x, b", "return a.t",
    "local t = { E } t[2] = E return t", "local t = { p = a.x } u = t S return t, u" }

  local function generate_source(template, depth)
    return (
      template:gsub("%f[%w][ESR]%f[%W]", function(symbol)
        local choices = ({ E = EXPRESSIONS, S = STATEMENTS, R = RETURNS })[symbol]
        local limit = depth > 2 and ({ E = 15, S = 4 })[symbol] or #choices
        return generate_source(choices[math.random(limit)], depth + 1)
          .. (symbol == "S" and ";" or "")
      end)
    )
  end

  local function create_records()
    return { { x = 1, y = false, t = { y = 7 }, "a1" }, { x = 2, y = "by", t = {}, "b1" } }
  end

  local function evaluate_all(expressions, arguments)
    local values = { n = 0 }
    for _, e in ipairs(expressions) do
      local results = { n = 1, e.value }
      if e.kind == "parameter" then
        results[1] = arguments[e.index]
      elseif e.kind == "field" then
        results[1] = evaluate_all({ e.of }, arguments)[1][e.name]
      elseif e.kind == "list" then
        results[1] = evaluate_all(e.items, arguments)
        results[1].n = nil
      elseif e.kind == "call" then
        local inputs = evaluate_all(e.arguments, arguments)
        results = (function(...)
          return { n = e.open and select("#", ...) or 1, ... }
        end)(e.callee(unpack(inputs, 1, inputs.n)))
      end
      table.move(results, 1, results.n, values.n + 1, values)
      values.n = values.n + results.n
    end
    return values
  end

  local function call_function(f, arguments)
    return (function(...)
      return { n = select("#", ...), ... }
    end)(f(arguments[1], arguments[2]))
  end

  local function project_record(record, use)
    local projection = {}
    for _, name in ipairs(use.fields) do
      local inner = use.nested and use.nested[name]
      projection[name] = inner and project_record(record[name], inner) or record[name]
    end
    return projection
  end

  --- Creates the arguments, each projected to the fields that `summary.uses` lists.
  local function project_arguments(summary)
    local arguments = create_records()
    for i, use in ipairs(summary.uses) do
      arguments[i] = use.is_materialized and arguments[i] or project_record(arguments[i], use)
    end
    return arguments
  end

  --- Replaces the parts of `returned` that `result` resolves with their evaluated expressions.
  local function restore_result(returned, result)
    if not result then
      return returned
    elseif result.kind ~= "table" then
      return evaluate_all({ result }, create_records())[1]
    end
    local rebuilt = {}
    for i, key in ipairs(result.keys) do
      rebuilt[key] = restore_result(returned[key], result.items[i])
    end
    return rebuilt
  end

  it("match the functions' behaviour at run time", function()
    math.randomseed(1)
    local property_counts = { results = 0, tables = 0, body = 0, stateless = 0, partial = 0 }
    for _ = 1, 1500 do
      local code = generate_source(("S "):rep(math.random(0, 3)) .. "R", 0)
      local uses_locals = code:find("%f[%w][uv]%f[%W]") and "local u, v = 3, b.y " or ""
      local source = PRELUDE .. "function(a, b) " .. uses_locals .. code .. " end"
      local bytes = serializer.encode({ assert(loadstring(source))() })
      local state, f = unpack(serializer.decode(bytes))
      local summary, inputs = function_summary.summarize(f), create_records()
      local expected = call_function(f, inputs)
      assert.equal(summary.arity or expected.n, expected.n, code)

      local projections = project_arguments(summary)
      local actual = call_function(serializer.decode(bytes)[2], projections)
      for position = 1, actual.n do
        for i, use in ipairs(summary.uses) do
          local is_returned = use.may_be_returned
            and not use.is_materialized
            and actual[position] == projections[i]
          actual[position] = is_returned and create_records()[i] or actual[position]
        end
      end
      for position, result in pairs(summary.results) do
        actual[position], property_counts.results =
          restore_result(actual[position], result), property_counts.results + 1
        property_counts.tables = property_counts.tables + (result.keys and 1 or 0)
      end
      assert.same(expected, actual, code)
      property_counts.partial = property_counts.partial
        + (summary.uses[1].is_materialized and 0 or 1)

      if summary.body then
        assert.same(expected, evaluate_all(summary.body, create_records()), code)
        property_counts.body = property_counts.body + 1
      end
      if not (summary.mutates_tables and summary.mutates_without_emit) then
        assert.same(create_records(), inputs, code)
      end
      if not summary.stateful then
        local count, store = state()
        assert.same({ 0, { inner = {} } }, { count, store }, code)
        assert.is_false(rawequal(expected[1], store.inner), code)
        property_counts.stateless = property_counts.stateless + 1
      end
    end
    for name, count in pairs(property_counts) do
      assert.is_true(count > 100, name)
    end
  end)
end)
