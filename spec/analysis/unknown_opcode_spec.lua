-- A function with an opcode that Sinter does not know is serialized and called, but never analysed.
local bytecode = require("sinter.bytecode")
local function_summary = require("sinter.analysis.function_summary")
local nodes = require("sinter.expression.nodes")
local peel_loops = require("sinter.bytecode.loop_peeling")
local serializer = require("sinter.serializer")
local vectorize = require("sinter.analysis.vectorizer")

local FIRST_NEW_OPCODE = bytecode.get_opcode("JMP") + 1

local SOURCE = [[
  local scale = ...
  return function(n)
    local sum = 0
    for i = 1, 3 do sum = sum + i * n end
    if scale < 0 then sum = sum ^ n end
    return sum * scale + offset
  end
]]

--- The function in SOURCE. If `is_patched`, its POW instruction, which never runs, is unknown.
local function load_function(is_patched)
  local chunk = assert(loadstring(SOURCE))
  local dump, child = string.dump(chunk), assert(bytecode.get_prototype(chunk)).objects[0]
  for pc, instruction in ipairs(child.code) do
    if is_patched and instruction.op == "POW" then
      local offset = child.upvalues_at - 4 * (#child.code - pc + 1)
      dump = dump:sub(1, offset - 1) .. string.char(FIRST_NEW_OPCODE) .. dump:sub(offset + 1)
    end
  end
  return setfenv(assert(loadstring(dump)), { offset = 1 })(10)
end

local function is_peeled(f)
  local prototype = assert(bytecode.get_prototype(f))
  return peel_loops(prototype, prototype.dump) ~= prototype.dump
end

describe("a function with an unknown opcode", function()
  local plain, opaque = load_function(false), load_function(true)

  it("is not analysed, and neither is it peeled", function()
    assert.is_false(function_summary.summarize(plain).mutates_tables or false)
    assert.is_true(function_summary.summarize(opaque).mutates_tables)
    assert.is_true(is_peeled(plain))
    assert.is_false(is_peeled(opaque))
  end)

  it("is not vectorized", function()
    local function can_vectorize(f)
      local graph, decoded = nodes.new(), serializer.decode(serializer.encode(f))
      local succeeded, error_value = pcall(vectorize, decoded, { graph:add_constant(2) }, graph, {})
      assert(succeeded or error_value == nodes.UNSUPPORTED, error_value)
      return succeeded
    end
    assert.is_true(can_vectorize(plain))
    assert.is_false(can_vectorize(opaque))
  end)

  it("runs in tasks with its upvalues and globals, also as a callee", function()
    assert.same({ 61, 121 }, sc:range(1, 2):map(opaque):collect())
    local doubled = sc:range(1, 2):map(function(n)
      return 2 * opaque(n)
    end)
    assert.same({ 122, 242 }, doubled:collect())
  end)
end)
