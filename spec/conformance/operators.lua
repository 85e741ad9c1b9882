--- What each line of a plan does on Sinter. Conformance.scala is the Spark counterpart.
---
--- Every RDD holds pairs of whole numbers. A step gets its inputs `x` and `y`, a number `a`, a
--- partition count `n` and an optional partitioner `p`. It is written as the body of a function,
--- in which `[k, v -> k + v]` stands for a closure.
local operators = {}

local helpers = {}

function helpers.mix(a, b)
  return (a * 31 + b + 7) % 1009
end

function helpers.add(a, b)
  return a + b
end

function helpers.swap(key, value)
  return value, key
end

function helpers.parse(line)
  local key, value = line:match("(%d+)\t(%d+)")
  return tonumber(key), tonumber(value)
end

local mix = helpers.mix

--- The list of what `f` returns for each item of a list, or for 1 to a count.
function helpers.each(items, f)
  local list = {}
  for i = 1, type(items) == "table" and #items or items do
    list[i] = f(type(items) == "table" and items[i] or i)
  end
  return list
end

function helpers.digest(values)
  local digest = 0
  for _, value in ipairs(values) do
    digest = digest + mix(value, 1)
  end
  return digest % 1009
end

function helpers.digest_in_order(values)
  local digest = 0
  for _, value in ipairs(values) do
    digest = mix(digest, value)
  end
  return digest
end

--- An iterator over what `f` returns for the records of another.
function helpers.mapped(records, f)
  return function()
    local key, value = records()
    if key then
      return f(key, value)
    end
  end
end

--- The pairs of a map, or of an iterator.
function helpers.entries(map)
  local list = {}
  for key, value in type(map) == "table" and next or map, map do
    list[#list + 1] = { key, value }
  end
  return list
end

function helpers.odd_keys(rdd)
  local fractions = {}
  for key in pairs(rdd:countByKey()) do
    fractions[key] = key % 2
  end
  return fractions
end

function helpers.numbers(...)
  local texts = {}
  for _, list in ipairs({ ... }) do
    for _, number in ipairs(list) do
      texts[#texts + 1] = ("%.3f"):format(number)
    end
  end
  return table.concat(texts, " ")
end

function helpers.in_order(list)
  local texts = {}
  for i, item in ipairs(list) do
    texts[i] = type(item) == "table" and item[1] .. ":" .. item[2] or item
  end
  return table.concat(texts, " ")
end

function helpers.sorted(list)
  table.sort(list, function(a, b)
    return require("sinter.value.keys").compare(a, b) < 0
  end)
  return helpers.in_order(list)
end

local function compile(parameters, bodies)
  local compiled = {}
  for name, body in pairs(bodies) do
    local source, found = body:find("return") and body or "return " .. body, 1
    while found > 0 do
      source, found = source:gsub("%[([%w_, ]*)%->([^][]*)%]", "function(%1) return %2 end")
    end
    local chunk = assert(loadstring(("local %s = ...; %s"):format(parameters, source), "=" .. name))
    compiled[name] = setfenv(chunk, setmetatable(helpers, { __index = _G }))
  end
  return compiled
end

operators.source = compile("a, n", {
  parallelize = "sc:parallelize(each(a, [i -> { i * i % 97, mix(i, a) }]), n):unpack()",
  range = "sc:range(1, a, 1, n):map([i -> i % 61, i])",
  emptyRDD = "sc:emptyRDD()",
})

operators.step = compile("x, y, a, n, p", {
  map = "x:map([k, v -> mix(k, v) % (a + 5), v])",
  filter = "x:filter([k, v -> (k + v + a) % 4 ~= 0])",
  filterMap = "x:filterMap([k, v -> v % 3 ~= 0 and v, k])",
  flatMap = "x:flatMap([k, v -> each(v % 3, [i -> { k + i, v }])]):unpack()",
  mapMulti = "x:mapMulti(function(emit, k, v) for i = 1, v % 3 do emit(k + i, v) end end)",
  mapValues = "x:mapValues([v -> mix(v, a)])",
  flatMapValues = "x:flatMapValues([v -> each(v % 3, math.abs)])",
  mapPartitions = "x:mapPartitions([all -> mapped(all, [k, v -> k, v + 1])], a % 2 == 0)",
  mapPartitionsWithIndex = "x:mapPartitionsWithIndex([i, all -> mapped(all, [k, v -> k, v + i])])",
  keys = "x:keys():keyBy([k -> k % 7])",
  values = "x:values():keyBy([v -> v % 7])",
  glom = "x:values():glom():map([all -> #all, digest_in_order(all)])",
  pipe = "x:pipe('cat'):map(parse)",

  union = "x:union(y)",
  unionAll = "sc:union({ x, y, x })",
  coalesce = "x:coalesce(n)",
  repartition = "a % 2 == 0 and x:repartition(n) or x:coalesce(n, true)",
  partitionBy = "x:partitionBy(p or n)",
  cartesian = "x:cartesian(y):map([k, v, l, w -> k + l, mix(v, w)])",
  zip = "x:zip(x:values()):map([k, v, w -> k, v + w])",
  zipPartitions = "x:zipPartitions(x:keys(), [l,r -> mapped(l, [k, v -> k, v + r()])], a % 2 == 0)",
  zipWithIndex = "x:zipWithIndex():map([k, _, i -> k, i])",
  zipWithUniqueId = "x:zipWithUniqueId():map([k, _, i -> k, i])",
  sample = "x:sample(false, 1)",
  sampleByKey = "x:sampleByKey(false, odd_keys(x))",
  randomSplit = "sc:union(x:randomSplit({ 1, 2 }))",
  filterByRange = "x:filterByRange(a, a + 40)",

  reduceByKey = "x:reduceByKey(add, p)",
  foldByKey = "x:foldByKey(0, add, p)",
  foldByKeyFromTen = "x:foldByKey(10, add)",
  aggregateByKey = "x:aggregateByKey(0, [s, v -> s + mix(v, a)], add, p)",
  combineByKey = "x:combineByKey([_ -> 1], [s, _ -> s + 1], add, p)",
  groupByKey = "x:groupByKey(p):mapValues(digest)",
  groupBy = "x:groupBy([_, v -> v % 11], p):mapValues([all -> digest(each(all, unpack))])",
  countApproxDistinctByKey = "x:mapValues([v -> v % 3]):countApproxDistinctByKey(0.01, p)",
  cogroup = "x:cogroup(y, p):mapValues([v, w -> mix(digest(v), digest(w))])",
  join = "x:join(y, p):mapValues(mix)",
  leftOuterJoin = "x:leftOuterJoin(y, p):mapValues([v, w -> mix(v, w or 500)])",
  rightOuterJoin = "x:rightOuterJoin(y, p):mapValues([v, w -> mix(v or 500, w)])",
  fullOuterJoin = "x:fullOuterJoin(y, p):mapValues([v, w -> mix(v or 500, w or 500)])",
  broadcastJoin = "x:broadcastJoin(y):mapValues(mix)",
  groupWith = "x:groupWith(y):mapValues([v, w -> mix(digest(v), digest(w))])",
  subtractByKey = "x:subtractByKey(y, p)",
  distinct = "x:distinct(a % 2 == 1 and n or nil)",
  intersection = "x:intersection(y, a % 2 == 1 and n or nil)",
  subtract = "x:subtract(y, a % 2 == 1 and n or nil)",
  sortByKey = "a % 3 == 0 and x:sortByKey() or x:sortByKey(a % 2 == 0, n)",
  sortBy = "x:sortBy(swap, a % 2 == 0, n)",
  repartitionAndSortWithinPartitions = "x:repartitionAndSortWithinPartitions(p or n)",

  cache = "x:mapValues(math.abs):cache()",
  persist = "x:mapValues(math.abs):persist('DISK_ONLY')",
  localCheckpoint = "x:mapValues(math.abs):localCheckpoint()",
  checkpoint = "x:mapValues(math.abs):checkpoint()",
})

operators.action = compile("x, a, directory", {
  collect = "sorted(x:collect())",
  collectInOrder = "in_order(x:collect())",
  toLocalIterator = "sorted(entries(x:toLocalIterator()))",
  count = "x:count()",
  isEmpty = "x:isEmpty()",
  first = "in_order({ { x:first() } })",
  take = "in_order(x:take(a))",
  top = "in_order(x:top(a))",
  takeOrdered = "in_order(x:takeOrdered(a, swap))",
  takeSample = "sorted(x:takeSample(false, 100000))",
  min = "in_order({ { x:min() } })",
  max = "in_order({ { x:max(swap) } })",
  lookup = "sorted(x:lookup(a))",
  sortedRange = "sorted(x:sortByKey(a % 2 == 0, 4):filterByRange(a, a + 30):collect())",
  collectAsMap = "sorted(entries(x:reduceByKey(add):collectAsMap()))",
  reduceByKeyLocally = "sorted(entries(x:reduceByKeyLocally(add)))",
  countByKey = "sorted(entries(x:countByKey()))",
  countByValue = "sorted(entries(x:values():countByValue()))",
  countApproxDistinct = "x:map([_, v -> v % 5]):countApproxDistinct(0.01)",
  reduce = "x:values():reduce(add)",
  treeReduce = "x:values():treeReduce(add)",
  fold = "x:values():fold(10, add)",
  aggregate = "x:aggregate(10, [s, k, _ -> s + k], add)",
  treeAggregate = "x:treeAggregate(0, [s, k, _ -> s + k], add)",
  sum = "x:values():sum()",
  stats = [[local v = x:values()
    return numbers({ v:mean(), v:variance(), v:stdev(), v:stats().min, v:stats().max })]],
  histogram = [[local edges, counts = x:values():histogram(4)
    return numbers(edges, counts, x:values():histogram({ 1, 2, 50, 500 }))]],
  foreach = [[local total = sc:accumulator(0)
    x:foreach([_, v -> total:add(v)])
    x:foreachPartition([_ -> total:add(1)])
    return total.value]],
  saveAsTextFile = [[x:saveAsTextFile(directory)
    return sorted(sc:textFile(directory):map(parse):collect())]],
  saveAsObjectFile = [[x:saveAsObjectFile(directory)
    return sorted(sc:objectFile(directory):collect())]],
})

local custom = sinter.Partitioner(3, function(key)
  return key % 3 + 1
end)

--- Runs a source or a step on the RDDs that its pipeline has so far.
function operators.define(line, rdds)
  if line.kind == "source" then
    return operators.source[line.name](line.a, line.n)
  end
  local partitioner = line.p < 0 and custom or line.p > 0 and line.p or nil
  return operators.step[line.name](rdds[line.left], rdds[line.right], line.a, line.n, partitioner)
end

return operators
