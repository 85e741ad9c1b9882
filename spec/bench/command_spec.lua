local shell = require("spec.support.shell")

describe("sinter bench", function()
  local directory

  before_each(function()
    directory = shell.create_temporary_directory()
  end)

  after_each(function()
    shell.remove(directory)
  end)

  local function run_bench(source, options)
    shell.write(directory .. "/script.lua", source)
    local command = "cd %s && %s bench --workers 2 %s script.lua"
    return shell.run(command:format(shell.quote(directory), shell.sinter, options or "--runs 1"))
  end

  local function read_saved_rows()
    return sc:jsonFile(directory .. "/saved.json"):collect()
  end

  --- Returns a script whose variants `a`, `b`... are self-timed commands with these outputs.
  local function make_printing_script(...)
    local variants = {}
    for index, output in ipairs({ ... }) do
      local variant = "{ name = %q, selfTimed = true, command = { 'printf', %q } }"
      variants[index] = variant:format(string.char(96 + index), output)
    end
    return ("return { variants = { %s } }"):format(table.concat(variants, ","))
  end

  local function make_returning_script(first, second)
    local source = [[return { variants = {
      { name = "a", run = function() return %s end },
      { name = "b", run = function() return %s end },
    } }]]
    return source:format(first, second)
  end

  it("ranks a variant that is known to be slower last", function()
    local source = make_returning_script("os.execute('sleep 0.1') and 1", "1")
    local output, status = run_bench(source, "--runs 3")
    assert.equal(0, status)
    assert.matches("\n  b [^\n]* 1%.00x +3 [^\n]*\n  a ", output)
    assert.not_matches("differ", output)
  end)

  it("flags results that differ, and fails on them only if strict", function()
    local source = make_returning_script("{ x = { 1, 2 } }", "{ x = { 1, 3 } }")
    local output, status = run_bench(source)
    assert.matches('results differ, b against a: result["x"][2] is 3 against 2', output, 1, true)
    assert.equal(0, status)
    assert.equal(1, select(2, run_bench(source, "--runs 1 --strict")))
  end)

  it("allows for rounding, and for nothing more", function()
    local describe_difference = require("sinter.bench.difference").describe_difference
    assert.is_nil(describe_difference({ 0.1 + 0.2, 0 / 0, 1 / 0 }, { 0.3, 0 / 0, 1 / 0 }))
    assert.is_string(describe_difference(1e12, 1e12 + 1))
    assert.is_string(describe_difference(0.3, 0.30001))
    assert.is_string(describe_difference(1 / 0, 0.5))
    assert.is_string(describe_difference({ 1 }, { 1, 2 }))
    assert.is_string(describe_difference({ false }, {}))
    assert.is_string(describe_difference("1", 1))
  end)

  it("flags a variant that differs from itself", function()
    local source = "n = n or 0; " .. make_returning_script("rawset(_G, 'n', n + 1).n", "1")
    assert.matches("a against its own first run", (run_bench(source)))
  end)

  it("exits with 1 on a regression against a saved run", function()
    assert.equal(0, select(2, run_bench(make_printing_script("seconds: 2"), "--json saved.json")))
    assert.equal(
      0,
      select(2, run_bench(make_printing_script("seconds: 2.1"), "--baseline saved.json"))
    )

    local output, status = run_bench(make_printing_script("seconds: 2.5"), "--baseline saved.json")
    assert.matches("regression: script: a took 2.5 s, and 2 s in the baseline", output, 1, true)
    assert.equal(1, status)
    local lenient = "--baseline saved.json --tolerance 30"
    assert.equal(0, select(2, run_bench(make_printing_script("seconds: 2.5"), lenient)))
  end)

  it("fails on a baseline that has none of the variants", function()
    shell.write(directory .. "/saved.json", '[{"benchmark": "other", "seconds": 1}]')
    local output, status = run_bench(make_printing_script("seconds: 1"), "--baseline saved.json")
    assert.matches("has none of these variants", output)
    assert.equal(1, status)
  end)

  it("takes a self-timed command's best run, and compares the rest of its output", function()
    local output =
      run_bench(make_printing_script("seconds: 3\nseconds: 1\nx 2.0", "x\t2\nseconds: 4\n"))
    assert.matches("a +best 1 s +±25.0%% +1.00x", output)
    assert.matches("b +best 4 s +±0.0%% +4.00x", output)
    assert.matches("the times of a are noisy", output)
    assert.not_matches("differ", output)
    local long_ids =
      make_printing_script("seconds: 1\n9007199254740993", "seconds: 1\n9007199254740992")
    assert.matches("results differ", (run_bench(long_ids)))
  end)

  it("interleaves the variants at each point, with a set-up before each run", function()
    local output = run_bench(
      [[
      local function variant(name)
        return { name = name, run = function(input) io.write(name, input, " ") end }
      end
      return {
        grid = { x = { 1, 2 }, y = { "p" } },
        setup = function(point) return point.x .. point.y end,
        variants = { variant("a"), variant("b") },
      }]],
      "--runs 2"
    )
    assert.matches("^a1p b1p b1p a1p a1p b1p script x=1 y=p\n", output)
    assert.matches("\na2p b2p b2p a2p a2p b2p script x=2 y=p\n", output)
  end)

  it("picks the number of runs from the time allowed", function()
    assert.matches("1%.00x +3 ", (run_bench(make_returning_script(1, 1), "--seconds 0")))
    assert.matches("1%.00x +50 ", (run_bench(make_returning_script(1, 1), "--seconds 1e6")))
  end)

  it("does not reuse shuffle files between runs", function()
    local source = "local shared = sc:range(1, 100, 1, 2):repartition(2); "
      .. make_returning_script("shared:count()", "shared:count()")
    assert.equal(0, select(2, run_bench(source, "--runs 2 --json saved.json")))
    for _, row in ipairs(read_saved_rows()) do
      assert.equal(2, row.stages)
      assert.is_true(row.shuffleBytes > 0)
    end
  end)

  it("measures the memory of a command's children too", function()
    local allocating_source = "local s = ('x'):rep(5e7); os.execute('sleep 0.1')"
    local line = ("%s -e %s; true"):format(shell.sinter, shell.quote(allocating_source))
    local source = "return { variants = { { name = 'a', command = { 'sh', '-c', %q } } } }"
    run_bench(source:format(line), "--runs 1 --json saved.json")
    assert.is_true(read_saved_rows()[1].peakMemory > 5e7)
  end)

  it("escapes names in every export", function()
    local name = 'a|"b",\n<c>\27\\'
    local source = ("return { variants = { { name = %q, run = function() end } } }"):format(name)
    local output =
      run_bench(source, "--runs 1 --json saved.json --csv saved.csv --markdown saved.md")
    assert.not_matches("\27", output)
    assert.equal(name, read_saved_rows()[1].variant)
    assert.equal(name, sc:csvFile(directory .. "/saved.csv"):first().variant)
    local markdown = shell.read(directory .. "/saved.md")
    assert.matches('| script | a\\|"b",\\\\n\\<c\\>', markdown, 1, true)
  end)

  it("reports the cause of an invalid script", function()
    for source, message in pairs({
      ["return 1"] = "the script must return a benchmark",
      ["return { variant = {} }"] = 'unknown field "variant"',
      ["return { variants = { { name = 'a' } } }"] = "needs either `run` or `command`",
      ["return { variants = { { run = print } } }"] = "item 1 needs a name",
      ["return { variants = { { name = 'a', command = { 'false' } } } }"] = "exited with status 1",
      [make_returning_script("sc:range(1, 2)", 1)] = "end it with an action",
      [make_printing_script("no time")] = "printed no line such as",
    }) do
      local output, status = run_bench(source)
      assert.matches(message, output, 1, true)
      assert.equal(1, status)
    end
  end)

  it("exits with 2 on a usage error", function()
    assert.equal(2, select(2, run_bench("", "--runs 0")))
    assert.equal(2, select(2, run_bench("", "missing.lua")))
  end)
end)
