local shell = require("spec.support.shell")

--- A prelude that prints the advice for each action, regardless of its cost.
local PRINT_ALL = [[
  require("sinter.driver").add_tick_listener(function(job, target)
    local advice = require("sinter.diagnostics.advice")
    for _, found in ipairs(job.running and {} or advice.analyze_lineage(target)) do
      print("ADVICE " .. found.code)
    end
  end)
]]

local function collect_advice_codes(command)
  local output, status =
    shell.run(("%s --workers 2 -e %s %s"):format(shell.sinter, shell.quote(PRINT_ALL), command))
  assert.equal(0, status, output)
  local codes = {}
  for code in output:gmatch("ADVICE (%S+)") do
    codes[code] = true
  end
  return codes
end

--- Examples that deliberately show an anti-pattern next to its rewrite.
local EXPECTED_CODES = {
  ["jobs/coalesce_trap.lua"] = "coalesce-starves-stage",
  ["jobs/join.lua"] = "recomputed",
  ["jobs/salting.lua"] = "recomputed",
}

describe("the example", function()
  for path in shell.run("ls jobs/*.lua"):gmatch("[^\n]+") do
    if EXPECTED_CODES[path] then
      it(path .. " gets advice on its anti-pattern", function()
        assert.is_true(collect_advice_codes(path)[EXPECTED_CODES[path]])
      end)
    else
      it(path .. " gets no advice", function()
        assert.same({}, collect_advice_codes(path))
      end)
    end
  end

  for _, command in ipairs({
    "jobs/bench/join.lua jobs/data/events.csv jobs/data/users.csv",
    "jobs/bench/pagerank.lua jobs/data/links.csv",
    "jobs/bench/sales.lua jobs/data/sales.csv",
    "jobs/bench/wordcount.lua jobs/data/kiln.txt",
    "jobs/bench/wordcount_plain.lua jobs/data/kiln.txt",
  }) do
    it(command .. " gets no advice", function()
      assert.same({}, collect_advice_codes(command))
    end)
  end
end)

describe("a script", function()
  it("prints advice that cost it time, once", function()
    local output = shell.run_job(
      [[
      local slow = sc:range(1, 2, 1, 2):map(function(n) os.execute("sleep 0.55") return n end)
      for _ = 1, 3 do print(slow:count()) end
    ]],
      "--workers 2"
    )
    local line = "sinter: job.lua:1: advice: the map at job.lua:1 was computed 2 times; "
      .. "cache() it before its first use [recomputed]\n"
    assert.equal("2\n" .. line .. "2\n2\n", output)
  end)

  it("does not print advice that cost it nothing, however long it ran", function()
    local output = shell.run_job(
      [[
      local numbers = sc:range(1, 2, 1, 2):map(function(n) os.execute("sleep 0.55") return n end)
      for _ = 1, 100 do numbers = numbers:map(math.abs) end
      print(numbers:count(), numbers:advice()[1].code)
    ]],
      "--workers 2"
    )
    assert.equal("2\tlong-lineage\n", output)
  end)

  it("does not run the advice rules while its jobs are short", function()
    local monitor = dofile("lua/sinter/diagnostics/advice/monitor.lua")
    local raising_target = setmetatable({}, { __index = error })
    monitor.handle_tick({ started = 0, ended = 0.3 }, raising_target)
    assert.has_error(function()
      monitor.handle_tick({ started = 1, ended = 1.3 }, raising_target)
    end)
  end)
end)
