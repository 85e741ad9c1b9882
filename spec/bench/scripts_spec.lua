local shell = require("spec.support.shell")

describe("the shipped benchmarks", function()
  for path in shell.run("ls jobs/compare/*.lua"):gmatch("[^\n]+") do
    it("agree on their results in " .. path, function()
      local command = "%s bench --workers 2 --runs 1 --strict %s 2000"
      local output, status = shell.run(command:format(shell.sinter, path))
      assert.equal(0, status, output)
    end)
  end

  it("run every workload of make bench on small inputs", function()
    local cache = shell.create_temporary_directory()
    finally(function()
      shell.remove(cache)
    end)
    local settings = ("SINTER_CACHE=%s WORKLOAD= PEER=none WORKERS=2 SCALE=0.0001"):format(
      shell.quote(cache)
    )
    local command = "%s %s bench --runs 1 --strict bench/suite.lua"
    local output, status = shell.run(command:format(settings, shell.sinter))
    assert.equal(0, status, output)
    for _, workload in ipairs(dofile("bench/workloads.lua")) do
      assert.matches("\n  " .. workload.name .. " +%d", output)
    end
  end)
end)
