local bytecode = require("sinter.bytecode")
local peel_loops = require("sinter.bytecode.loop_peeling")

local function load_peeled(f)
  local prototype = assert(bytecode.get_prototype(f))
  local dump = peel_loops(prototype, prototype.dump)
  return assert(loadstring(dump)), dump ~= prototype.dump
end

local BOUNDS = { "1", "0", "3", "17", "40", "#list", "n", "-n", "n / 2", '"2"', "nothing" }
local STEPS = { "", "", ", 2", ", -1", ", 0.5" }
local STATEMENTS = {
  "total = total * 0.5 + i",
  "local item = list[i]; total = total + item",
  "list[i] = math.floor(total) % 7",
  "i = i + 1; total = total + i",
  "if i == n then break end",
  "for j = 1, n do total = total + j * i end",
}

local function generate_source()
  local function pick(choices)
    return choices[math.random(#choices)]
  end
  local lines = { "local list, n, nothing = ...", "local total = 0" }
  for _ = 1, math.random(3) do
    local loop = ("for i = %s, %s%s do\n%s\n%s\nend"):format(
      pick(BOUNDS),
      pick(BOUNDS),
      pick(STEPS),
      pick(STATEMENTS),
      pick(STATEMENTS)
    )
    lines[#lines + 1] = math.random(3) == 1 and "if n > 2 then " .. loop .. " end" or loop
  end
  return table.concat(lines, "\n") .. "\nreturn total, #list"
end

describe("peeling", function()
  it("changes no result and no error message of random loops", function()
    math.randomseed(9)
    local changed_count = 0
    for _ = 1, 300 do
      local source = generate_source()
      local original = assert(loadstring(source, "=loops"))
      local copy, differs = load_peeled(original)
      changed_count = changed_count + (differs and 1 or 0)
      for iteration = 1, 70 do
        local function capture_result(f)
          local list = {}
          for i = 1, iteration % 23 do
            list[i] = i * i
          end
          return { pcall(f, list, iteration % 19) }
        end
        assert.same(capture_result(original), capture_result(copy), source)
      end
    end
    assert.is_true(changed_count > 150)
  end)
end)
