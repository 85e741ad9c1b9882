local class = require("sinter.rdd.class")
local string_set = require("sinter.util.string_set")

local TIMED_AS_FORMATS = string_set([[
  csvFile jsonFile objectFile textFile wholeTextFiles
  saveAsCsvFile saveAsJsonFile saveAsObjectFile saveAsTextFile
]])

local SIZE_INDEPENDENT = string_set([[
  advice defaultParallelism dependencies emptyRDD explain getNumPartitions
  getStorageLevel id isCheckpointed jobs killWorker lastJob name partitioner
  recoveryPlan setCheckpointDir setName show toDebugString toDot unpersist
  workers
]])

describe("the scaling benchmark", function()
  it("has a case for every call whose work grows with its input", function()
    local cases, missing = dofile("bench/scaling/operators.lua"), {}
    for _, module in ipairs({ "sinter.rdd.context", "sinter.rdd" }) do
      for _, name in ipairs(class.list_methods(require(module))) do
        local is_covered = cases[name] or TIMED_AS_FORMATS[name] or SIZE_INDEPENDENT[name]
        missing[#missing + 1] = not is_covered and name or nil
      end
    end
    assert.same({}, missing)
  end)
end)
