local serializer = require("sinter.serializer")

local function round_trip(f)
  return serializer.decode((serializer.encode(f)))
end

describe("a deserialised function's table constructors", function()
  it("give the same tables", function()
    math.randomseed(1)
    -- stylua: ignore
    local ENTRIES = {
      "x", "1", "2.5", "'text'", "true", "a = x", "b = 1", "c = x and 1 or 2", "[9] = x",
      "[0.5] = 1", "d = { 1, x }", "e = (function() return { p = 1, q = x } end)()", "f = 1LL",
      ("k"):rep(200) .. " = x", "g = nil", "[-1] = 7",
    }
    for _ = 1, 300 do
      local entries = {}
      for i = 1, math.random(8) do
        entries[i] = ENTRIES[math.random(#ENTRIES)]
      end
      local source = ("return function(x) return { %s } end"):format(table.concat(entries, ", "))
      local f = assert(loadstring(source))()
      assert.same(f(5), round_trip(f)(5), source)
    end
  end)

  it("start with a slot for each key", function()
    local f = round_trip(function(x)
      return { a = 1, b = x, c = x, d = x }
    end)
    local template = require("jit.util").funck(f, -1)
    assert.equal(1, template.a)
    for _, key in ipairs({ "b", "c", "d" }) do
      assert.is_true((pcall(next, template, key)), key)
      -- A later LuaJIT marks the absent value with the template itself.
      assert.is_true(template[key] == nil or template[key] == template, key)
    end
    assert.is_false((pcall(next, template, "e")))
  end)
end)
