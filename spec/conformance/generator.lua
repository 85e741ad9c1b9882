--- Plans random pipelines whose results both Spark and Sinter guarantee. Each step is run as it is
--- generated, because its size and order determine which steps can follow.
local operators = require("spec.conformance.operators")
local suggestions = require("sinter.util.suggestions")

local random = math.random

local generator = {}

local MAX_RECORDS = 4000

local function create_set(names)
  local members = {}
  for name in names:gmatch("%S+") do
    members[name] = true
  end
  return members
end

--- The engines hash differently, and Spark does not order what it shuffles. So the records' order,
--- or also their partitions, are the same only until the first step that is not listed here.
local UNORDERED, ORDERED, PARTITIONED = 0, 1, 2
local KEEPS_PARTITIONS =
  create_set([[map filter filterMap flatMap mapMulti mapValues flatMapValues keys values
  mapPartitions mapPartitionsWithIndex glom pipe zip zipPartitions zipWithIndex zipWithUniqueId
  sample sampleByKey filterByRange]])
local KEEPS_ORDER = create_set("cache persist checkpoint localCheckpoint")
local NEEDS_PARTITIONS = create_set("mapPartitionsWithIndex glom zipWithUniqueId foldByKeyFromTen")
local NEEDS_ORDER = create_set("zipWithIndex collectInOrder first take")
local NEEDS_RECORDS = create_set("first min max reduce treeReduce stats histogram")

--- Spark's range partitioner loses partitions when its bounds repeat, so sorts need varied keys.
local function has_varied_keys(input, line)
  local ranges = math.max(line.n, input.rdd:getNumPartitions())
  local keys = line.name == "sortBy" and input.rdd:values() or input.rdd:keys()
  for _, count in pairs(keys:countByValue()) do
    if count * ranges * 3 > input.size then
      return false
    end
  end
  return input.size > 0
end

local function is_applicable(line, input, other, properties)
  local name = line.name
  if name == "sortByKey" or name == "sortBy" then
    -- Two of Spark's range partitioners are equal if their bounds are.
    return not (name == "sortByKey" and properties.has_ranges) and has_varied_keys(input, line)
  elseif name == "filterByRange" then
    -- Spark drops the partitions that it prunes. The action `sortedRange` covers their records.
    return not tostring(input.rdd:partitioner()):find("Range")
  elseif name == "cartesian" then
    return input.size * other.size <= MAX_RECORDS
      and input.rdd:getNumPartitions() * other.rdd:getNumPartitions() <= 16
  end
  return input.order
      >= (NEEDS_PARTITIONS[name] and PARTITIONED or NEEDS_ORDER[name] and ORDERED or 0)
    and (input.size > 0 or not NEEDS_RECORDS[name])
end

local function get_output_order(name, input, other)
  if name == "sortBy" then
    return ORDERED
  elseif name == "coalesce" or name == "union" then
    return input.order == PARTITIONED
        and (name == "coalesce" or other.order == PARTITIONED)
        and PARTITIONED
      or UNORDERED
  end
  return KEEPS_PARTITIONS[name] and input.order
    or KEEPS_ORDER[name] and math.min(input.order, ORDERED)
    or UNORDERED
end

local function create_random_line(kind, latest)
  local names = suggestions.get_sorted_names(operators[kind])
  local partitioners = { 0, 0, 0, 0, -1, 3, 3, random(6) }
  return {
    kind = kind,
    name = names[random(#names)],
    left = latest,
    right = random(math.max(latest, 1)),
    a = random(60),
    n = random(5),
    p = partitioners[random(#partitioners)],
  }
end

local function create_random_source()
  local line = create_random_line("source", 0)
  line.name = random(20) == 1 and "emptyRDD" or random(2) == 1 and "range" or "parallelize"
  line.a = random(8) == 1 and random(0, 3) or random(20, 300)
  return line
end

--- The lines of one pipeline: `{ kind, name, left, right, a, n, p }`.
function generator.create_pipeline(seed)
  math.randomseed(seed)
  local lines, rdds, properties = {}, {}, {}
  local function try_add_line(line)
    local input, other = properties[line.left], properties[line.right]
    if line.kind ~= "source" and not is_applicable(line, input, other, properties) then
      return false
    elseif line.kind ~= "action" then
      local rdd = operators.define(line, rdds)
      local size = rdd:count()
      if size > MAX_RECORDS or input and size == 0 and input.size > 0 and random(4) > 1 then
        return false
      end
      rdds[#rdds + 1] = rdd
      properties[#rdds] = {
        rdd = rdd,
        size = size,
        order = input and get_output_order(line.name, input, other) or PARTITIONED,
      }
      properties.has_ranges = properties.has_ranges or line.name == "sortByKey"
    end
    lines[#lines + 1] = line
    return true
  end
  local function add(kind)
    repeat
    until try_add_line(create_random_line(kind, #rdds))
  end

  for _ = 1, 2 do
    try_add_line(create_random_source())
    for _ = 1, random(3) do
      add("step")
    end
  end
  local collect = create_random_line("action", #rdds)
  collect.name = properties[#rdds].order >= ORDERED and "collectInOrder" or "collect"
  try_add_line(collect)
  add("action")
  return lines
end

return generator
