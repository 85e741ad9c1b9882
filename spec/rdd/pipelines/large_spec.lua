local Runner = require("spec.rdd.pipelines.runner")

local PIPELINE_COUNT = Runner.IS_EXHAUSTIVE and 180 or 18

describe("large random pipelines", function()
  local runner, pipelines = Runner.for_suite(), nil

  setup(function()
    pipelines = runner:generate("large 1 " .. PIPELINE_COUNT)
  end)

  it("agree when their joins adapt", function()
    local _, events = runner:check("", pipelines, "--memory 1G")
    assert.same({ broadcast = true, skewed = true }, events)
  end)

  it("agree when they spill", function()
    local _, events = runner:check("", pipelines, "--memory 16M")
    assert.same({ true, true }, { events.map_spill, events.result_spill })
  end)
end)
