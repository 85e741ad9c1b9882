local Terminal = require("spec.support.terminal")
local shell = require("spec.support.shell")

describe("the REPL in a terminal", function()
  local directory, terminal

  local function start_repl()
    terminal =
      Terminal.start("SINTER_HISTORY=history " .. shell.sinter .. " --workers 2", directory)
    terminal:wait_for("sinter>$")
  end

  --- Types `text`, and returns the output before the next prompt.
  local function enter_lines(text)
    local before = #terminal:capture_screen()
    terminal:type(text .. "\n")
    local last_line = text:match("[^\n]*$"):sub(-12):gsub("%p", "%%%0")
    local screen = terminal:wait_for(("^%s.*%s.*\nsinter>$"):format(("."):rep(before), last_line))
    return screen:sub(before):match(last_line .. "\n(.-)\n?sinter>$")
  end

  before_each(function()
    directory = shell.create_temporary_directory()
    start_repl()
  end)

  after_each(function()
    terminal:close()
    shell.remove(directory)
  end)

  it("keeps locals from line to line, and serializes them in closures", function()
    assert.equal("", enter_lines("local factor = 2"))
    assert.equal("", enter_lines("local function grow() factor = factor * 5 end"))
    assert.equal("", enter_lines("grow()"))
    assert.equal("10, nil", enter_lines("factor, _G.factor"))
    local scaled = "sc:range(1, 3):map(function(n)\nreturn n * factor end):collect()"
    assert.equal("{ 10, 20, 30 }", enter_lines(scaled))
    assert.equal(
      "",
      enter_lines("local r = sc:range(1, 4)\n  :filter(function(n) return n > 1 end)")
    )
    assert.matches("^RDD filter.* at repl:8: .*not cached$", enter_lines("r"))
    assert.equal("3", enter_lines(":count()"))
    assert.matches("count +│ repl:10", enter_lines(".jobs"))
  end)

  it("completes globals, methods and paths", function()
    shell.run(
      ("cd %s && mkdir inputs && echo one >inputs/lines.txt"):format(shell.quote(directory))
    )
    terminal:type('tostr\t(sc:textF\t("inp\t\t"):isE\t())\n')
    terminal:wait_for('tostring%(sc:textFile%("inputs/lines.txt"%):isEmpty%(%)%)\n"false"')
    terminal:type("sc:range(1, 2):mapP\t\t")
    terminal:wait_for("\nmapPartitions +mapPartitionsWithIndex\nsinter> .*mapPartitions$")
  end)

  it("cancels a job on Ctrl-C, and keeps variables and caches", function()
    assert.equal("5", enter_lines("kept = sc:range(1, 5, 1, 2):cache() return kept:count()"))
    terminal:type("kept:foreach(function() while true do end end)\n")
    terminal:wait_for("0/2 tasks, .* s: foreach at repl:2$")
    terminal:press("C-c")
    assert.not_matches("tasks", terminal:wait_for("sinter: interrupted\nsinter>$"))
    assert.matches("MEMORY_ONLY │ 2 of 2", enter_lines(".storage"))
    terminal:type("half a line")
    terminal:wait_for("half a line$")
    terminal:press("C-c")
    terminal:wait_for("half a line\nsinter>$")
    assert.equal("15", enter_lines("kept:sum()"))
    terminal:press("C-d")
    terminal:wait_for("%[exit 0%]")
  end)

  it("fits tables to the terminal, and escapes control characters", function()
    local rendered = enter_lines('sc:pairs({ ["日本語\\27[2J"] = ("wide "):rep(40) }):show()')
    assert.matches("日本語\\027%[2J", rendered)
    for line in rendered:gsub("\n[^\n]*$", ""):gmatch("[^\n]+") do
      assert.equal(72, require("sinter.value.terminal_text").get_width(line))
    end
  end)

  it("inspects state with dot commands", function()
    enter_lines("local sums = sc:pairs({ a = 1, b = 2 }, 2):reduceByKey(math.max)")
    assert.matches("because reduceByKey at repl:1", enter_lines(".explain"))
    assert.matches("pairs.* at repl:1", enter_lines(".lineage sums"))
    assert.equal("The timer is on.", enter_lines(".timer on"))
    assert.matches("^2\nTime: ", enter_lines("sums:count()"))
    assert.matches("ShuffleMap.*Result", enter_lines(".stages"))
    assert.matches("worker │ +pid", enter_lines(".workers"))
    assert.matches("^Worker 1 and its blocks are gone", enter_lines(".kill 1"))
    assert.matches("^rdd:reduceByKey%(f %[, partitioner%]%)", enter_lines(".help reduceByKey"))
    assert.matches("did you mean 'cogroup'", enter_lines(".help cogrup"))
    assert.matches("unknown command .nope", enter_lines(".nope"))
  end)

  it("restores its history in the next session", function()
    assert.equal("42", enter_lines("6 * 7"))
    terminal:close()
    os.remove(directory .. "/tmux")
    start_repl()
    terminal:press("Up")
    terminal:wait_for("sinter> 6 %* 7$")
  end)
end)

describe("the REPL on a pipe", function()
  it("continues after an error", function()
    local lines = shell.quote("local a = 1\nerror('no')\na +\n1\n")
    local output, status = shell.run(("printf %%s %s | %s -i"):format(lines, shell.sinter))
    assert.same({ "sinter: repl:2: no\n2\n", 0 }, { output, status })
  end)
end)
