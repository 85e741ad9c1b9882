--- Writes the input files to DIRECTORY, and a list of pipelines with the model's outcomes to
--- DIRECTORY/generated.
---
---     sinter spec/rdd/pipelines/generate.lua DIRECTORY small|large FIRST_SEED LAST_SEED [STRIDE]
---     sinter spec/rdd/pipelines/generate.lua DIRECTORY switch NAME
package.path = "./?.lua;" .. package.path
local buffer = require("string.buffer")
local generator = require("spec.rdd.pipelines.generator")
local shell = require("spec.support.shell")
local switch_workloads = require("spec.rdd.pipelines.switch_workloads")

jit.off() -- the model must not share a miscompilation with the engine

local CREATORS = { small = generator.create_pipeline, large = generator.create_large_pipeline }

local directory, kind, pipelines = arg[1], arg[2], {}
generator.write_inputs(directory)
if kind == "switch" then
  local action = assert(switch_workloads[arg[3]], "switch_workloads.lua lacks " .. arg[3])
  pipelines[1] = generator.create_from_source(arg[3], "return {}, " .. action, directory)
else
  for seed = tonumber(arg[3]), tonumber(arg[4]), tonumber(arg[5]) or 1 do
    table.insert(pipelines, CREATORS[kind](seed, directory))
  end
end
shell.write(directory .. "/generated", buffer.encode(pipelines))
