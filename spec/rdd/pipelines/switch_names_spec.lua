local shell = require("spec.support.shell")
local switches = require("sinter.cli.switches")

local SWITCH_NAMES = switches.get_names()

describe("SINTER_DISABLE", function()
  it("accepts exactly the names that the sources test", function()
    local command = [[grep -rhoP 'switch_is_on\("\K[a-z_-]+' lua runtime | LC_ALL=C sort -u]]
    assert.equal(table.concat(SWITCH_NAMES, "\n") .. "\n", (shell.run(command)))
  end)

  it("rejects any other name, and lists the switches", function()
    for disabled, unknown in pairs({
      fuson = "fuson",
      ["jit,all"] = "all",
      ["jit, arity"] = " arity",
    }) do
      local command = "SINTER_DISABLE=%s %s -e 'print(1)'"
      local output, status = shell.run(command:format(shell.quote(disabled), shell.sinter))
      assert.equal(2, status)
      assert.matches(('unknown switch "%s"'):format(unknown), output, 1, true)
      assert.matches(table.concat(SWITCH_NAMES, ", "), output, 1, true)
    end
  end)
end)
