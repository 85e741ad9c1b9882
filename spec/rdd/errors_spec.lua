local helpers = require("spec.rdd.helpers")

describe("an error that a script catches", function()
  local function create_failing_rdd(error_value)
    return sc:range(1, 2):map(function()
      error(error_value)
    end)
  end

  local failures = {
    ["a closure's string"] = function()
      create_failing_rdd("bad row"):count()
    end,
    ["a closure's table"] = function()
      create_failing_rdd({ code = 7 }):count()
    end,
    ["toLocalIterator"] = function()
      create_failing_rdd("bad row"):toLocalIterator()()
    end,
    ["a missing file"] = function()
      sc:textFile("/nonexistent/input.txt"):count()
    end,
    ["an invalid key"] = function()
      sinter.hash(print)
    end,
  }
  for name, fail in pairs(failures) do
    it("is a string for " .. name, function()
      local succeeded, message = pcall(fail)
      assert.same({ false, "string" }, { succeeded, type(message) })
    end)
  end

  it("is a string in a task, and fails it even after many others", function()
    local rethrowing = create_failing_rdd("bad row"):mapPartitions(function(next_record)
      local _, message = pcall(next_record)
      error("caught " .. message:match("bad row"))
    end)
    helpers.assert_rejects("caught bad row", rethrowing, "count")
    local swallowing = sc:range(1, 200, 1, 1):map(function(n)
      return (pcall(sinter.hash, n == 1 and print or coroutine.create(print)))
    end)
    helpers.assert_rejects("function", swallowing, "count")
  end)
end)
