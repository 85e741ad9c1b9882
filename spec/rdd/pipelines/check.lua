--- Runs pipelines on the engine, and prints those whose outcome is not the model's.
---
---     sinter spec/rdd/pipelines/check.lua DIRECTORY              those in DIRECTORY/pipelines
---     sinter spec/rdd/pipelines/check.lua DIRECTORY FIRST LAST   those of a range of seeds
package.path = "./?.lua;" .. package.path
local generator = require("spec.rdd.pipelines.generator")

local MAX_REPORTS = 3

local directory, first, last = arg[1], tonumber(arg[2]), tonumber(arg[3])
sc:setCheckpointDir(directory .. "/checkpoints")

local pipelines = {}
if first then
  jit.off()
  generator.write_inputs(directory)
  for seed = first, last or first do
    pipelines[#pipelines + 1] = generator.create_pipeline(seed, directory)
  end
else
  local file = assert(io.open(directory .. "/pipelines", "rb"))
  pipelines = require("string.buffer").decode(file:read("*a"))
  file:close()
end

local function describe_first_difference(expected, actual)
  local next_actual = actual:gmatch("[^\n]+")
  for line in expected:gmatch("[^\n]+") do
    local other = next_actual()
    if other ~= line then
      return ("the model gives %q\nthe engine gives %q"):format(line, other or "no more")
    end
  end
  return ("the engine also gives %q"):format(next_actual() or "")
end

local function find_mismatch(pipeline)
  local outcome = generator.format_outcome(
    pipeline.is_ordered,
    generator.run(pipeline.source, generator.create_environment(sc, directory))
  )
  return outcome ~= pipeline.outcome and describe_first_difference(pipeline.outcome, outcome)
end

--- Which kinds of adaptation and of spill have happened.
local events = {}

local function record_events(job)
  for _, stage in ipairs(job and job.stages or {}) do
    for _, adaptation in ipairs({ "broadcast", "skewed" }) do
      events[adaptation] = (stage.adaptations or ""):find(adaptation) or events[adaptation]
    end
    if stage.spilledBytes > 0 then
      events[stage.kind == "Result" and "result_spill" or "map_spill"] = true
    end
  end
end

local failures = 0
for _, pipeline in ipairs(pipelines) do
  local _, mismatch = pcall(find_mismatch, pipeline)
  record_events(sc:lastJob())
  failures = failures + (mismatch and 1 or 0)
  if mismatch and failures <= MAX_REPORTS then
    print(("seed %s:\n%s\n%s\n"):format(pipeline.seed, pipeline.source, mismatch))
  end
end
print(("%d of %d agree"):format(#pipelines - failures, #pipelines))
io.write("events:")
for event in pairs(events) do
  io.write(" ", event)
end
print()
