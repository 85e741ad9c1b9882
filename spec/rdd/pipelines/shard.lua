--- Defines one shard of the tests on small pipelines. Each shard has its own spec file, so that
--- make runs the shards in parallel.
local Runner = require("spec.rdd.pipelines.runner")
local assert = require("luassert")
local busted = require("busted")
local shell = require("spec.support.shell")
local switches = require("sinter.cli.switches")

local shard = {}

local SHARD_COUNT = 4
local SWITCH_NAMES = switches.get_names()
local HAS_AVX2 = jit.arch == "x64" and shell.read("/proc/cpuinfo"):find(" avx2 ") ~= nil

--- All the shard's pipelines run with every switch on, and with every switch off. With one switch
--- off, only a sample runs, unless `Runner.IS_EXHAUSTIVE`.
---@param shard_index integer From 1 to `SHARD_COUNT`.
function shard.define_tests(shard_index)
  busted.describe(("random pipelines of shard %d"):format(shard_index), function()
    local runner, pipelines = Runner.for_suite(), nil

    local function generate_small(first_seed, stride)
      return runner:generate(
        ("small %d %d %d"):format(first_seed, Runner.SMALL_PIPELINE_COUNT, stride)
      )
    end

    busted.setup(function()
      pipelines = generate_small(shard_index, SHARD_COUNT)
    end)

    busted.it("agree with the model", function()
      runner:check("", pipelines)
    end)

    busted.it("agree with every specialisation and the JIT off", function()
      assert.same({}, (runner:check("all", pipelines)))
    end)

    local names = {}
    for index = shard_index, #SWITCH_NAMES, SHARD_COUNT do
      table.insert(names, SWITCH_NAMES[index])
    end
    for index, name in ipairs(names) do
      busted.it("agree with the switch " .. name .. " off, which stops its mechanism", function()
        local workload = runner:generate("switch " .. name)[1]
        local is_supported = name ~= "simd" or HAS_AVX2
        assert.equal(is_supported, runner:check("", { workload })[name] == true)

        local sample = Runner.IS_EXHAUSTIVE and generate_small(1, 1) or {}
        if not Runner.IS_EXHAUSTIVE then
          for position = index, #pipelines, #names do
            table.insert(sample, pipelines[position])
          end
        end
        table.insert(sample, 1, workload)
        assert.is_nil(runner:check(name, sample)[name])
      end)
    end
  end)
end

return shard
