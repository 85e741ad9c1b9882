--- Writes random pipelines as Lua source, which runs alike on `sc` and on the model.
local expressions = require("spec.rdd.pipelines.expressions")
local hazards = require("spec.rdd.pipelines.hazards")
local large = require("spec.rdd.pipelines.large")
local model = require("spec.rdd.pipelines.model")
local operators = require("spec.rdd.pipelines.operators")
local stateful_module = require("spec.rdd.pipelines.stateful_module")
local values = require("spec.rdd.pipelines.values")

local pick, random = expressions.pick, math.random

local generator = {}

local MAX_VALUES = 24

local function call_once(create_closure)
  return create_closure()
end

--- The globals of a pipeline. Its global assignments go to this table.
---@param context table `sc`, or the model.
---@param directory string Holds the files that `write_inputs` made.
function generator.create_environment(context, directory)
  local globals = { sc = context, directory = directory, text = require("sinter.text") }
  globals.sinter, globals.shared = require("sinter"), context:broadcast({ "k1", "k2", "other" })
  globals.settings = stateful_module
  globals.per_partition = context == model and model.per_partition or call_once
  for name in
    ("digest digest_all int64 is_join_key long_lines mixed upto squares generate"):gmatch("%S+")
  do
    globals[name] = values[name]
  end
  return setmetatable(globals, { __index = _G })
end

function generator.run(source, environment)
  return setfenv(assert(loadstring(source, "=pipeline")), environment)()
end

--- What a pipeline returned, as text that is equal exactly when the results agree.
function generator.format_outcome(is_ordered, records, ...)
  local lines = {}
  for i, record in ipairs(records) do
    lines[i] = values.to_text(record)
  end
  if not is_ordered then
    table.sort(lines)
  end
  return values.to_text({ ... }) .. "\n" .. table.concat(lines, "\n")
end

function generator.write_inputs(directory)
  local lines, rows =
    assert(io.open(directory .. "/lines.txt", "w")), assert(io.open(directory .. "/rows.csv", "w"))
  rows:write("id,name\n")
  for i = 1, 400 do
    lines:write(("k%d "):format(i * i % 17):rep(i % 4), i % 9 == 0 and "\tEnd" or "", "\n")
    rows:write(i * 37 % 101, ",k", i % 9, i % 5 == 0 and " and more" or "", "\n")
  end
  lines:close()
  rows:close()
end

local function sort_values_by_key(map)
  local names, list = {}, {}
  for name in pairs(map) do
    names[#names + 1] = name
  end
  table.sort(names)
  for i, name in ipairs(names) do
    list[i] = map[name]
  end
  return list
end

local STEPS, ACTIONS = sort_values_by_key(operators.steps), sort_values_by_key(operators.actions)
for _, common in ipairs({ "map", "map", "map", "filter", "reduceByKey", "reduceByKey", "store" }) do
  STEPS[#STEPS + 1] = operators.steps[common]
end
local HAZARD_STEPS, HAZARD_ACTIONS =
  sort_values_by_key(hazards.steps), sort_values_by_key(hazards.actions)

--- Most sizes are enough for the JIT to compile the loops, and a few span several batches.
local function pick_size()
  return random(25) == 1 and 5000 or pick({ 0, 1, 7, 40, 150, 150, 300, 300 })
end

local function pick_source()
  local kind, partitions = random(20), random(5)
  if kind <= 5 then
    return ("sc:range(0, %d, 3, %d)"):format(pick_size() * 3 - 1, partitions), { "int" }
  elseif kind <= 7 then
    return ("sc:textFile(directory .. '/lines.txt', %d)"):format(partitions),
      { "str" },
      operators.ORDERED
  elseif kind <= 10 then
    local source = "sc:csvFile(directory .. '/rows.csv', { partitions = %d })"
    return source:format(partitions), { "row" }, operators.ORDERED
  elseif kind == 11 and random(3) == 1 then
    return "sc:emptyRDD()", { "int", "str" }
  end
  local item = pick({ "pair", "pair", unpack(expressions.TYPES) })
  local f = expressions.fill("function(v1) return <" .. item .. "> end", { "int" })
  local list = ("generate(%d, %d, %s), %d"):format(pick_size(), random(1e6), f, partitions)
  if kind <= 14 then
    return "sc:pairs(" .. list .. ")", { "int", item }
  end
  return "sc:parallelize(" .. list .. ")", { item }
end

local Pipeline = {}
Pipeline.__index = Pipeline

--- Adds a line, and runs it on the model. Returns its shape, or nil if it makes too many records.
function Pipeline:define(source, types, order)
  local name = "r" .. #self.lines + 1
  local line = name .. " = " .. source
  local succeeded, size =
    pcall(generator.run, ("%s return %s:count()"):format(line, name), self.environment)
  if not succeeded then
    assert(size:find("too large"), line .. "\n" .. size)
    return nil
  end
  table.insert(self.lines, line)
  local shape = { name = name, types = types, order = order or operators.PARTITIONED, size = size }
  shape.is_stored = source:find("^r%d+:[cpl][aeho][cre]") ~= nil
  table.insert(self.shapes, shape)
  return shape
end

--- A second input with about these types: a new source or an earlier step, mapped.
function Pipeline:create_other_input(types)
  local base = random(2) == 1 and pick(self.shapes) or self:define(pick_source())
  local buildable = {}
  for i, kind in ipairs(types) do
    buildable[i] = (kind == "opaque" or kind == "optional") and "mixed" or kind
  end
  if table.concat(base.types, " ") == table.concat(types, " ") and random(3) > 1 then
    return base
  end
  local f = "function(<parameters>) return "
    .. expressions.create_record_template(buildable)
    .. " end"
  local source = base.name .. ":map(" .. expressions.fill(f, base.types) .. ")"
  if #types > 1 and random(4) == 1 then
    return self:define(source .. ":partitionBy(3)", types, operators.UNORDERED)
  end
  return self:define(source, types, base.order)
end

function Pipeline:add_step(input)
  local source, types, order = pick(random(4) == 1 and HAZARD_STEPS or STEPS)(
    input,
    function(requested_type)
      return self:create_other_input(requested_type)
    end
  )
  local is_usable = source and #types <= MAX_VALUES
  local output = is_usable and self:define(source:gsub("%$", input.name), types, order)
  local became_empty = output and output.size == 0 and input.size > 0 and random(5) > 1
  return output and not became_empty and output or self:add_step(input)
end

--- The pipeline for a seed: its `source`, whether it `is_ordered`, and the model's `outcome`.
function generator.create_pipeline(seed, directory)
  math.randomseed(seed)
  local environment = generator.create_environment(model, directory)
  local pipeline = setmetatable({ lines = {}, shapes = {}, environment = environment }, Pipeline)
  local last = pipeline:define(pick_source())
  for _ = 1, random(6) do
    last = pipeline:add_step(last)
  end
  local action
  repeat
    action = pick(random(4) == 1 and HAZARD_ACTIONS or ACTIONS)(last)
  until action
  local finish = ("settings.configure(0, 0) return $:collect(), " .. action):gsub("%$", last.name)
  local is_ordered = last.order >= operators.ORDERED
  return {
    seed = seed,
    source = table.concat(pipeline.lines, "\n") .. "\n" .. finish,
    is_ordered = is_ordered,
    outcome = generator.format_outcome(is_ordered, generator.run(finish, environment)),
  }
end

--- A pipeline that returns what `source` does, in an order that is known.
function generator.create_from_source(label, source, directory)
  local environment = generator.create_environment(model, directory)
  local outcome = generator.format_outcome(true, generator.run(source, environment))
  return { seed = label, source = source, is_ordered = true, outcome = outcome }
end

--- The large pipeline for a seed.
function generator.create_large_pipeline(seed, directory)
  math.randomseed(seed)
  return generator.create_from_source(seed, large.write_source(seed), directory)
end

return generator
