local shell = require("spec.support.shell")

local function run_job(source)
  return shell.strip_advice((shell.run_job(source, "--workers 1")))
end

describe("the globals of a task", function()
  it("are the fields of an environment from setfenv or module", function()
    local output = run_job([=[
      for _, metatable in ipairs({ {}, { __index = _G } }) do
        local environment = setmetatable({ amount = 0 }, metatable)
        local formula = setfenv(loadstring("return amount * 2"), environment)
        local numbers = sc:range(1, 3000, 1, 2)
        print(numbers:map(function(n) environment.amount = n return formula() end):sum())
        local assigned = numbers:map(function(n) environment.amount = n return n end)
        print(assigned:map(next(metatable) and function() return environment and formula() end
          or formula):sum())
      end
      package.preload.legacy = loadstring([[
        module("legacy", package.seeall)
        factor = 0
        function set_factor(value) factor = tonumber(value) end]])
      local legacy = require("legacy")
      print(sc:range(1, 3000):map(function(n) legacy.set_factor(n) return legacy.factor end):sum())
    ]=])
    assert.equal(("9003000\n"):rep(4) .. "4501500\n", output)
  end)

  it("are shared by the steps of a partition if one holds _G", function()
    local output = run_job([[
      CURRENT, LIMIT = 0, 1
      local numbers = sc:range(1, 3000, 1, 2)
      local assigned = numbers:map(function(n) _G.CURRENT = n return LIMIT end)
      print(assigned:map(function() return CURRENT end):sum())
      LIMIT = 2
      print(assigned:map(function(limit) return CURRENT + LIMIT - limit end):sum())
      local counted = numbers:map(function(n) rawset(_G, "COUNT", (COUNT or 0) + 1) return n end)
      print(counted:map(function() return COUNT end):max())
      print(numbers:map(function(n) LAST = n return n end):map(function() return _G.LAST end):sum())
    ]])
    assert.equal("4501500\n4504500\n1500\n4501500\n", output)
  end)

  it("are visible to code that the task loads", function()
    local output = run_job([[
      RATE = 2
      local function run(f) return sc:range(1, 1):map(f):first() end
      print(run(function() return loadstring("return RATE")(), load("return RATE")() end))
      print(run(function() loadstring("RATE = 3")() return RATE, getfenv(1)["RA" .. "TE"] end))
      print(run(function() return load("return RATE", "chunk", "t", { RATE = 4 })() end))
      local function draw() return loadstring("return math.random()")() end
      print(run(draw) ~= run(draw))]])
    assert.equal("2\t2\n3\t3\n4\ntrue\n", output)
  end)

  it("and of the driver do not change the stock functions that the engine calls", function()
    local output = run_job([[
      local floor, stock_ipairs = math.floor, ipairs
      math.floor, table.insert, ipairs = function(x) return floor(x) + 1 end, error, error
      print(sc:range(1, 3000, 1, 2):count(), math.floor(1))
      math.floor, ipairs = floor, stock_ipairs
      print(sc:range(1, 100, 1, 2):map(function(n)
        math.floor, math.min, math.max = error, error, error
        return n % 3, n
      end):groupByKey():count())]])
    assert.equal("3000\t2\n3\n", output)
  end)
end)
