local Sandbox = require("spec.support.sandbox")
local shell = require("spec.support.shell")

describe("a shuffle of 10,000 maps by 1,000 reducers", function()
  it("works with 1,024 open files", function()
    local sandbox = Sandbox.new()
    sandbox:write(
      "job.lua",
      [[
      local sums = sc:range(1, 1e6, 1, 10000)
        :map(function(x) return x % 5003, x end)
        :reduceByKey(function(a, b) return a + b end, 1000)
      io.write(sums:values():sum())]]
    )
    local output = sandbox:run(("ulimit -n 1024 && %s job.lua 2>/dev/null"):format(shell.sinter))
    sandbox:remove()
    assert.equal("500000500000", output)
  end)
end)
