local helpers = require("spec.rdd.helpers")
local shell = require("spec.support.shell")

describe("a handle", function()
  local function assert_raises(expected, f)
    local succeeded, message = pcall(f)
    assert.is_false(succeeded)
    assert.matches(expected, tostring(message), 1, true)
  end

  local cases = {
    { "an RDD is not a list; call count()", sc:range(1, 3) },
    { "a broadcast is not a list; use its .value", sc:broadcast({ 1, 2 }) },
    { "an accumulator is not a list; use its .value", sc:accumulator(0) },
    { "a partitioner is not a list; use its .numPartitions", sinter.HashPartitioner(2) },
    { "the context is not a list", sc },
  }
  for _, case in ipairs(cases) do
    local expected, value = case[1], case[2]
    it("raises '" .. expected .. "' when it is used as a table", function()
      assert_raises(expected, function()
        return #value
      end)
      assert_raises(expected, function()
        for _ in value do -- luacheck: ignore 512
          break
        end
      end)
      for _, builtin in ipairs({ ipairs, pairs, next, unpack, table.concat }) do
        assert.is_false((pcall(builtin, value)))
      end
    end)
  end

  it("names the method to call when a script passes it to ipairs", function()
    local output, status = shell.run_job("for _, n in ipairs(sc:range(1, 3)) do print(n) end")
    assert.equal(1, status)
    assert.matches("job.lua:1: .*an RDD is not a list; call count%(%), collect%(%)", output)
  end)

  it("is not a list in a task either", function()
    local names = sc:broadcast({ "a", "b" })
    local lengths = sc:range(1, 1):map(function()
      return #names
    end)
    helpers.assert_rejects("a broadcast is not a list; use its .value", lengths, "count")
    local visited = sc:range(1, 1):map(function()
      return select("#", pairs(names))
    end)
    helpers.assert_rejects("a broadcast is not a list; use its .value", visited, "count")
  end)

  it("reaches a task through _G", function()
    local output = shell.run_job([[
      names = sc:broadcast({ "a", "b" })
      print(sc:range(2, 2):map(function(n) return _G["na" .. "mes"].value[n] end):first())
    ]])
    assert.equal("b\n", output)
  end)

  it("is garbage collected", function()
    local references = setmetatable({}, { __mode = "v" })
    local function create_handles()
      references[1], references[2] = sc:range(1, 3):map(tostring), sc:broadcast({ 1 })
    end
    create_handles()
    collectgarbage()
    collectgarbage()
    assert.is_nil(next(references))
  end)
end)
