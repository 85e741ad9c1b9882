--- One benchmark case for every operator whose work grows with its input, by name.
---
--- Each takes RDDs of `n` records: `numbers`, and `pairs` whose keys each come four times, in no
--- order. An RDD that it returns is then counted.
local function add(a, b) return a + b end
local function identity(...) return ... end
local function is_even(i) return i % 2 == 0 end
local function duplicate(i) return { i, i } end
local function ignore() end

local function drain(records)
  for _ in records do
  end
end

local operators = {}

--- Adds cases that consist of one call of a method on one input.
local function define(field, arguments_by_method)
  for name, arguments in pairs(arguments_by_method) do
    operators[name] = function(input) return input[field][name](input[field], unpack(arguments)) end
  end
end

-- stylua: ignore
define("numbers", {
  map = { identity }, filter = { is_even }, filterMap = { is_even }, flatMap = { duplicate },
  mapMulti = { function(emit, i) emit(i) end }, keyBy = { is_even }, glom = {}, pipe = { "cat" },
  mapPartitions = { identity },
  mapPartitionsWithIndex = { function(_, records) return records end },
  coalesce = { 1 }, repartition = { 8 }, zipWithIndex = {}, zipWithUniqueId = {},
  sample = { false, 0.5, 1 }, takeSample = { false, 100, 1 },
  groupBy = { function(i) return i % 999 end },
  cache = {}, persist = { "DISK_ONLY" }, collect = {}, count = {}, countApproxDistinct = {},
  first = {}, take = { 100 }, isEmpty = {}, top = { 10 }, takeOrdered = { 10 }, min = {}, max = {},
  reduce = { add }, treeReduce = { add }, fold = { 0, add }, aggregate = { 0, add, add },
  treeAggregate = { 0, add, add }, sum = {}, mean = {}, stats = {}, variance = {}, stdev = {},
  sampleVariance = {}, sampleStdev = {},
  histogram = { 10 }, foreach = { ignore }, foreachPartition = { drain },
})

-- stylua: ignore
define("pairs", {
  keys = {}, values = {}, mapValues = { identity }, flatMapValues = { duplicate },
  partitionBy = { 8 },
  reduceByKey = { add }, foldByKey = { 0, add }, aggregateByKey = { 0, add, add }, groupByKey = {},
  combineByKey = { identity, add, add }, distinct = {}, sortByKey = {}, sortBy = { identity },
  repartitionAndSortWithinPartitions = { 8 }, filterByRange = { 10, 1000 }, lookup = { 7 },
  collectAsMap = {}, countByKey = {}, reduceByKeyLocally = { add },
})

-- stylua: ignore
for _, name in ipairs({
  "join", "leftOuterJoin", "rightOuterJoin", "fullOuterJoin", "broadcastJoin", "cogroup", "union",
  "groupWith",
  "subtractByKey", "subtract", "intersection",
}) do
  operators[name] = function(input)
    return input.pairs[name](input.pairs, sc:range(1, input.n / 8):map(function(i) return i, i end))
  end
end

local function key_by_hundred(input)
  return input.numbers:map(function(i) return i % 100, i end)
end

function operators.cartesian(input) return input.numbers:cartesian(sc:range(1, 2, 1, 1)) end
function operators.range(input) return sc:range(1, input.n):sum() end
function operators.unpack(input) return input.numbers:map(duplicate):unpack() end
function operators.zip(input) return input.numbers:zip(input.pairs) end
function operators.zipPartitions(input)
  local left, right = input.numbers, input.pairs
  return left:zipPartitions(right, identity)
end
function operators.randomSplit(input) return input.numbers:randomSplit({ 1, 1 }, 1)[1] end
function operators.toLocalIterator(input) drain(input.numbers:toLocalIterator()) end
function operators.countByValue(input) return input.pairs:keys():countByValue() end
function operators.countApproxDistinctByKey(input)
  return key_by_hundred(input):countApproxDistinctByKey()
end

function operators.sampleByKey(input)
  return input.numbers:keyBy(is_even):sampleByKey(false, { [true] = 0.1, [false] = 0.5 }, 1)
end

function operators.accumulator(input)
  local total = sc:accumulator(0)
  input.numbers:foreach(function(i) total:add(i) end)
end

function operators.Partitioner(input)
  return input.pairs:partitionBy(sinter.Partitioner(8, function(key) return key % 8 + 1 end))
end

function operators.RangePartitioner(input)
  return input.pairs:partitionBy(sinter.RangePartitioner(8, input.pairs))
end

function operators.localCheckpoint(input)
  input.pairs:localCheckpoint()
  return input.pairs
end

function operators.checkpoint(input)
  sc:setCheckpointDir(input.directory)
  input.pairs:checkpoint()
  return input.pairs
end

local function create_list(n)
  local list = {}
  for i = 1, n do
    list[i] = i
  end
  return list
end

function operators.parallelize(input) return sc:parallelize(create_list(input.n)) end
function operators.pairs(input) return sc:pairs(create_list(input.n)) end

function operators.broadcast(input)
  local list = sc:broadcast(create_list(input.n))
  return input.numbers:map(function(i) return list.value[i] end)
end

return operators
