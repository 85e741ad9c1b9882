local shell = require("spec.support.shell")

--- An expression that adds one operator to `rdd` (1, 2 and 3), and the expected final sum.
local STEPS = {
  { "rdd:map(increment)", 300006 },
  { "rdd:union(nothing)", 6 },
  { "rdd:mapPartitions(function(records) return records end)", 6 },
  { "rdd:map(increment):cache()", 300006 },
}

describe("a lineage 100,000 deep", function()
  for _, step in ipairs(STEPS) do
    it("runs and prints: " .. step[1], function()
      local output = shell.run_job(([[
        local function increment(x) return x + 1 end
        local rdd, nothing = sc:range(1, 3, 1, 1), sc:emptyRDD()
        for _ = 1, 100000 do rdd = %s end
        print(select(2, rdd:toDebugString():gsub("\n", "")) >= 100000, #rdd:explain() > 0)
        print(rdd:sum())]]):format(step[1]))
      assert.equal("true\ttrue\n" .. step[2] .. "\n", shell.strip_advice(output))
    end)
  end
end)
