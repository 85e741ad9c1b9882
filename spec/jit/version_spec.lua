local Trace = require("sinter.util.jit.trace")
local shell = require("spec.support.shell")

--- Loads the version module as it would run on another LuaJIT.
local function load_version(fake_jit, ceil)
  local environment = { jit = fake_jit, math = { ceil = ceil or math.ceil } }
  local chunk = assert(loadfile("lua/sinter/util/jit/version.lua"))
  return setfenv(chunk, setmetatable(environment, { __index = _G }))()
end

describe("the LuaJIT version check", function()
  local beta = { version = "LuaJIT 2.1.0-beta3", version_num = 20100 }
  local openresty = { version = beta.version, version_num = 20100, prngstate = print }

  it("rejects builds before luajit2, and names that package", function()
    assert.error_matches(load_version(beta).check_supported, "package luajit2")
    assert.error_matches(load_version(openresty, math.abs).check_supported, "package luajit2")
  end)

  it("accepts luajit2 and later releases, and orders them", function()
    for _, case in ipairs({
      { openresty, true, true },
      { { version = "LuaJIT 2.1.ROLLING", version_num = 20199 }, true, true },
      { { version = "LuaJIT 2.1.1744318430", version_num = 20199 }, false, true },
      { { version = "LuaJIT 2.1.1790000000", version_num = 20199 }, false, false },
    }) do
      local version = load_version(case[1])
      version.check_supported()
      assert.equal(case[2], version.is_before("2025-04"))
      assert.equal(case[3], version.is_before("2026-08"))
    end
  end)
end)

describe("the trace reader", function()
  it("numbers IR opcodes as this LuaJIT does", function()
    local names = require("jit.vmdef").irnames
    for opcode, name in pairs(Trace.OPCODES) do
      assert.equal(name, names:sub(6 * opcode + 1, 6 * opcode + 6):match("%S+"))
    end
  end)
end)

describe("the build", function()
  it("rejects a compiler for another processor", function()
    local output, status = shell.run("tools/check-compiler sh -c 'echo aarch64-linux-gnu'")
    assert.equal(1, status)
    assert.matches("only x86%-64 processors.* compiles for aarch64%-linux%-gnu", output)
  end)
end)
