local C = require("sinter.util.core").C
local generate = require("spec.support.patterns")
local patterns = require("sinter.util.patterns")
local text = require("sinter.text")

--- Describes the results of a call, or its error message with the reported line.
local function describe_call(library, name, ...)
  local function describe(...)
    local parts = {}
    for i = 1, select("#", ...) do
      parts[i] = type((select(i, ...))) .. ":" .. tostring((select(i, ...)))
    end
    return table.concat(parts, "|")
  end
  return describe(pcall(function(...)
    if name ~= "gmatch" then
      return (describe(library[name](...)))
    end
    local iterator, steps = library.gmatch(...), {}
    repeat
      steps[#steps + 1] = describe(iterator())
    until steps[#steps] == ""
    return table.concat(steps, ";") .. describe(iterator())
  end, ...))
end

local function assert_matches_stock(name, ...)
  local expected, actual = describe_call(string, name, ...), describe_call(patterns, name, ...)
  if expected ~= actual then
    assert.equal(expected, actual, ("%s of %q with %q"):format(name, ...))
  end
end

describe("compiled patterns", function()
  it("give what the stock functions give, errors included", function()
    math.randomseed(1)
    local compiled_count = 0
    for _ = 1, 250 do
      local pattern = generate.create_pattern()
      compiled_count = compiled_count + (patterns.compile(pattern, C.PATTERN_MATCH) and 1 or 0)
      for _ = 1, 45 do
        local subject = generate.create_text()
        local init = math.random(3) == 1 and math.random(-3, #subject + 3) or nil
        assert_matches_stock("match", subject, pattern, init)
        assert_matches_stock("find", subject, pattern, init, math.random(9) == 1)
        assert_matches_stock("gmatch", subject, pattern)
        assert_matches_stock(
          "gsub",
          subject,
          pattern,
          generate.create_replacement(),
          math.random(9) == 1 and 2 or nil
        )
      end
    end
    assert.is_true(compiled_count > 180)
  end)

  it("agree on every class and byte", function()
    local bytes = {}
    for byte = 0, 255 do
      bytes[byte + 1] = string.char(byte)
    end
    for escaped in ("acdglpsuwxzACDGLPSUWXZ@`{e"):gmatch(".") do
      for _ = 1, 25 do
        assert_matches_stock("gmatch", table.concat(bytes), "%" .. escaped .. "+")
      end
    end
  end)

  it("leave unusual arguments and deep patterns to the stock functions", function()
    for _ = 1, 30 do
      for _, name in ipairs({ "match", "find", "gmatch", "gsub" }) do
        assert_matches_stock(name, 1234, "%d")
        assert_matches_stock(name, "1234", 23)
        assert_matches_stock(name, "abc", "%a", 1.5)
        assert_matches_stock(name, "abc", "%a", "x")
        assert_matches_stock(name, nil, "%a")
        assert_matches_stock(name, "abc")
        assert_matches_stock(name, ("a"):rep(300), ("a?"):rep(250))
        assert_matches_stock(name, ("a"):rep(300), ("a?"):rep(190))
        assert_matches_stock(name, ("a"):rep(40), ("(a)"):rep(32))
        assert_matches_stock(name, ("a"):rep(40), ("(a)"):rep(33))
      end
      assert_matches_stock("gsub", "abc", "%a", string.upper)
      assert_matches_stock("gsub", "abc", "%a", { a = 1, b = false })
      assert_matches_stock("gsub", "abc", "%a*", ("x"):rep(1000))
      assert_matches_stock("gsub", ("ab"):rep(40000), "a", "")
      assert_matches_stock("gsub", ("a"):rep(40), ("(a)"):rep(12), "%9%10%:")
    end
  end)
end)

describe("sinter.text", function()
  it("iterates over words", function()
    local words = text.words(" to\tbe\r\n")
    assert.same({ "to", "be" }, { words(), words(), words() })
  end)

  it("splits at plain text, and keeps empty pieces", function()
    assert.same({ "", "a", "", "b", "" }, text.split(".a..b.", "."))
    assert.same({ "a", ":b" }, text.split("a:::b", "::"))
    assert.same({ "" }, text.split("", ","))
  end)

  it("rejects invalid arguments", function()
    assert.error_matches(text.words, "text.words needs a string, and got nil")
    assert.error_matches(function()
      text.split("a", "")
    end, "needs a separator")
  end)
end)
