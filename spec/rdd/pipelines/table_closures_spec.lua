local Sandbox = require("spec.support.sandbox")
local shell = require("spec.support.shell")

describe("random closures that read, change and create tables", function()
  local sandbox = Sandbox.for_each_test()

  it("agree with plain Lua", function()
    local command = "%s --workers 1 spec/rdd/pipelines/table_closures.lua %s 1 150"
    local output = shell.run(command:format(shell.sinter, shell.quote(sandbox.directory)))
    assert.matches("300 of 300 agree", output)
  end)
end)
