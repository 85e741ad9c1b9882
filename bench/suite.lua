--- The script behind `make bench`: each workload as a whole Sinter process, against its baseline
--- queries. It runs from the top of the checkout, and reads WORKLOAD, PEER, WORKERS and SCALE.
local baseline_engines = require("baseline_engines")
local runs = require("runs")
local settings = require("settings")
local workloads = require("workloads")

local scale = settings.get_positive_number("SCALE", 1)
local workers = settings.get_positive_number("WORKERS", sc:defaultParallelism())
local selected_engines = settings.get_string("PEER") == "none" and {}
  or settings.select_items("PEER", baseline_engines)

local function create_variants(workload)
  local query = workload.baseline_query or workload.name
  local variants = { runs.create_variant("sinter", workload, workers) }
  for _, engine in ipairs(selected_engines) do
    local function command(input)
      return runs.append_arguments(engine.command(query, workers), input)
    end
    if engine.has_query(query) then
      table.insert(variants, { name = engine.name, command = command, selfTimed = true })
    end
  end
  return variants
end

local suite = { summary = require("summary") }
for index, workload in ipairs(settings.select_items("WORKLOAD", workloads)) do
  suite[index] = runs.create_benchmark(workload.name, workload, scale, create_variants(workload))
end
return suite
