--- The RDD API in plain Lua, as simply as it can be written. A chain of per-record steps takes one
--- record at a time to its end, and whatever stores a record stores a deep copy. Most shuffles give
--- one partition, in the order of the input; the generator knows when the engine's may differ.
local random = require("sinter.util.random")
local sinter = require("sinter")
local values = require("spec.rdd.pipelines.values")

local MAX_RECORDS = 12000

--- An instance has a `partition_count`, and `stream(emit, index)`, which pushes one partition's
--- records. Reading `partitions` stores them all, and later streams replay those.
local Model, context = {}, {}

local function pack(...)
  return { n = select("#", ...), ... }
end

local function unpack_record(record, first)
  return unpack(record, first or 1, record.n)
end

local function copy_deeply(value)
  if type(value) ~= "table" then
    return value
  end
  local copy = {}
  for key, item in pairs(value) do
    copy[key] = copy_deeply(item)
  end
  return copy
end

local function materialize_partitions(model)
  local partitions, total = {}, 0
  for index = 1, model.partition_count do
    local rows = {}
    partitions[index] = rows
    model.stream(function(...)
      total, rows[#rows + 1] = total + 1, copy_deeply(pack(...))
      assert(total <= MAX_RECORDS, "too large")
    end, index)
  end
  function model.stream(emit, index)
    for _, record in ipairs(partitions[index]) do
      emit(unpack_record(record))
    end
  end
  model.partitions = partitions
  return partitions
end

function Model.__index(model, name)
  return name == "partitions" and materialize_partitions(model) or Model[name]
end

local function create_model(partition_count, stream)
  return setmetatable({ partition_count = partition_count, stream = stream }, Model)
end

--- The closures from `per_partition`, and the functions that make them.
local factories = setmetatable({}, { __mode = "k" })

--- Each partition starts from the state that a closure had at the call. The engine copies that
--- state; the model calls `create_closure` again.
function context.per_partition(create_closure)
  local closure = create_closure()
  factories[closure] = create_closure
  return closure
end

local function record_to_value(record, first)
  first = first or 1
  if record.n == first then
    return record[first]
  end
  return { unpack_record(record, first) }
end

local function concat(left, ...)
  local record = pack(unpack_record(left))
  record.n = left.n + select("#", ...)
  return table.move({ ... }, 1, select("#", ...), left.n + 1, record)
end

local function to_pair(record)
  return record.n == 1 and pack(record[1][1], record[1][2]) or record
end

local function emit_all(emit, result, ...)
  if type(result) == "table" then
    for _, item in ipairs(result) do
      emit(item)
    end
  elseif result then
    local state, control = ...
    local record = pack(result(state, control))
    while type(record[1]) ~= "nil" do
      emit(unpack_record(record))
      record = pack(result(state, record[1]))
    end
  end
end

local function create_iterator(rows)
  local position = 0
  return function()
    position = position + 1
    return unpack_record(rows[position] or { n = 0 })
  end
end

function Model:list_records()
  local all = {}
  for _, rows in ipairs(self.partitions) do
    table.move(rows, 1, #rows, #all + 1, all)
  end
  return all
end

--- `create_step(index)` returns what is called with each record of one partition.
function Model:transform_with_state(create_step)
  return create_model(self.partition_count, function(emit, index)
    local step, position = create_step(index), 0
    self.stream(function(...)
      position = position + 1
      step(emit, pack(...), index, position)
    end, index)
  end)
end

function Model:transform(step)
  return self:transform_with_state(function()
    return step
  end)
end

--- The groups of records with one key, in order of first appearance, and also by the key's text.
function Model:list_groups()
  local groups = {}
  for _, record in ipairs(self:list_records()) do
    record = to_pair(record)
    local text = values.to_text(record[1])
    if not groups[text] then
      groups[text] = { key = record[1], text = text }
      groups[#groups + 1] = groups[text]
    end
    table.insert(groups[text], record)
  end
  return groups
end

function Model:transform_groups(f)
  return create_model(1, function(emit)
    for _, group in ipairs(self:list_groups()) do
      f(emit, group)
    end
  end)
end

function context.parallelize(_, list, count)
  return create_model(count, function(emit, index)
    for i = math.floor((index - 1) * #list / count) + 1, math.floor(index * #list / count) do
      emit(list[i])
    end
  end)
end

function context:range(first, last, step, count)
  local list = {}
  for number = first, last, step do
    list[#list + 1] = number
  end
  return self:parallelize(list, count)
end

function context:pairs(list, count)
  return self:parallelize(values.upto(#list), count):map(function(i)
    return i, list[i]
  end)
end

function context.emptyRDD()
  return create_model(0)
end

function context.textFile(_, path)
  return create_model(1, function(emit)
    emit_all(emit, io.lines(path))
  end)
end

function context:csvFile(path)
  return self:textFile(path):filterMap(function(line)
    local id, name = line:match("^(%d+),(.*)")
    return id and { id = tonumber(id), name = name }
  end)
end

function context.broadcast(_, value)
  return { value = value }
end

function context.union(_, inputs)
  local partitions = {}
  for _, input in ipairs(inputs) do
    table.move(input.partitions, 1, #input.partitions, #partitions + 1, partitions)
  end
  return create_model(#partitions, function(emit, index)
    for _, record in ipairs(partitions[index]) do
      emit(unpack_record(record))
    end
  end)
end

-- Each of these makes a method from what it does with one record and the method's arguments.
for name, step in pairs({
  map = function(emit, record, f)
    emit(f(unpack_record(record)))
  end,
  filter = function(emit, record, f)
    return f(unpack_record(record)) and emit(unpack_record(record))
  end,
  filterMap = function(emit, record, f)
    local result = pack(f(unpack_record(record)))
    return result[1] and emit(unpack_record(result))
  end,
  flatMap = function(emit, record, f)
    emit_all(emit, f(unpack_record(record)))
  end,
  mapMulti = function(emit, record, f)
    f(emit, unpack_record(record))
  end,
  mapValues = function(emit, record, f)
    emit(to_pair(record)[1], f(unpack_record(to_pair(record), 2)))
  end,
  flatMapValues = function(emit, record, f)
    emit_all(function(...)
      emit(to_pair(record)[1], ...)
    end, f(unpack_record(to_pair(record), 2)))
  end,
  keyBy = function(emit, record, f)
    emit(f(unpack_record(record)), unpack_record(record))
  end,
  keys = function(emit, record)
    emit(to_pair(record)[1])
  end,
  values = function(emit, record)
    emit(unpack_record(to_pair(record), 2))
  end,
  unpack = function(emit, record)
    emit(unpack(record[1]))
  end,
  partitionBy = function(emit, record)
    emit(unpack_record(to_pair(record)))
  end,
  filterByRange = function(emit, record, lower, upper)
    local key = to_pair(record)[1]
    local is_within = values.compare(key, lower) >= 0 and values.compare(key, upper) <= 0
    return is_within and emit(unpack_record(to_pair(record)))
  end,
  sampleByKey = function(emit, record, _, fractions)
    return fractions[record[1]] == 1 and emit(unpack_record(record))
  end,
}) do
  Model[name] = function(self, first, second)
    return self:transform_with_state(function()
      local argument = factories[first] and factories[first]() or first
      return function(emit, record)
        step(emit, record, argument, second)
      end
    end)
  end
end

for name in ("cache persist checkpoint localCheckpoint coalesce repartition pipe"):gmatch("%S+") do
  Model[name] = function(self)
    return context:union({ self })
  end
end

--- The engine's generators define which records a seed selects.
function Model:sample(with_replacement, fraction, seed)
  return self:transform_with_state(function(index)
    local draw = (with_replacement and random.create_poisson or random.create_uniform)(
      seed or 0,
      index - 1
    )
    return function(emit, record)
      for _ = 1, with_replacement and draw(fraction) or draw() < fraction and 1 or 0 do
        emit(unpack_record(record))
      end
    end
  end)
end

function Model:randomSplit()
  return { self, create_model(0) }
end

function Model:union(other)
  return context:union({ self, other })
end

function Model:mapPartitionsWithIndex(f)
  return create_model(self.partition_count, function(emit, index)
    emit_all(emit, f(index, create_iterator(self.partitions[index])))
  end)
end

function Model:mapPartitions(f)
  return self:mapPartitionsWithIndex(function(_, records)
    return f(records)
  end)
end

function Model:zipPartitions(other, f)
  return self:mapPartitionsWithIndex(function(index, records)
    return f(records, create_iterator(other.partitions[index]))
  end)
end

local function records_to_values(records, first)
  local list = {}
  for i, record in ipairs(records or {}) do
    list[i] = record_to_value(record, first)
  end
  return list
end

function Model:glom()
  return create_model(self.partition_count, function(emit, index)
    emit(records_to_values(self.partitions[index]))
  end)
end

function Model:zip(other)
  return self:transform(function(emit, record, index, position)
    emit(unpack_record(concat(record, unpack_record(other.partitions[index][position]))))
  end)
end

function Model:zipWithIndex()
  local offsets = { 0 }
  for index, rows in ipairs(self.partitions) do
    offsets[index + 1] = offsets[index] + #rows
  end
  return self:transform(function(emit, record, index, position)
    emit(unpack_record(concat(record, offsets[index] + position)))
  end)
end

function Model:zipWithUniqueId()
  return self:transform(function(emit, record, index, position)
    emit(unpack_record(concat(record, index + (position - 1) * self.partition_count)))
  end)
end

function Model:cartesian(other)
  local others = other:list_records()
  return self:transform(function(emit, record)
    for _, right in ipairs(others) do
      emit(unpack_record(concat(record, unpack_record(right))))
    end
  end)
end

local function identity(...)
  return ...
end

--- One record for each key, from folding its values in order.
function Model:fold_groups(create, add)
  return self:transform_groups(function(emit, group)
    local total = pack(create(unpack_record(copy_deeply(group[1]), 2)))
    for i = 2, #group do
      total = pack(add(unpack_record(concat(total, unpack_record(copy_deeply(group[i]), 2)))))
    end
    emit(group.key, unpack_record(total))
  end)
end

--- Folds within each partition, and then merges the partitions' results in order.
function Model:combineByKey(create, add, merge)
  local combined = {}
  for index in ipairs(self.partitions) do
    local partition = create_model(1, function(emit)
      self.stream(emit, index)
    end)
    combined[index] = partition:fold_groups(create, add)
  end
  return context:union(combined):fold_groups(identity, merge)
end

function Model:reduceByKey(f)
  return self:combineByKey(identity, f, f)
end

function Model:aggregateByKey(zero, add, merge)
  return self:combineByKey(function(...)
    return add(copy_deeply(zero), ...)
  end, add, merge)
end

function Model:foldByKey(zero, f)
  return self:aggregateByKey(zero, f, f)
end

function Model:cogroup(other)
  local left, right = self:list_groups(), other:list_groups()
  return self:union(other):transform_groups(function(emit, group)
    emit(group.key, records_to_values(left[group.text], 2), records_to_values(right[group.text], 2))
  end)
end

function Model:groupByKey()
  return self:transform_groups(function(emit, group)
    emit(group.key, records_to_values(group, 2))
  end)
end

function Model:groupBy(f)
  return self:keyBy(f):groupByKey()
end

local ABSENT = { pack(nil, nil) }

--- The partitions that a hash partitioner gives.
function Model:partition_by_hash(partition_count)
  local records = self:list_records()
  return create_model(partition_count, function(emit, index)
    for _, record in ipairs(records) do
      if math.floor(sinter.hash(record[1]) * partition_count / 2 ^ 32) == index - 1 then
        emit(unpack_record(record))
      end
    end
  end)
end

local function create_join(keeps_left, keeps_right)
  return function(self, other, partitioner)
    local lefts, rights = self:list_groups(), other:list_groups()
    local joined = self:union(other):transform_groups(function(emit, group)
      for _, left in ipairs(lefts[group.text] or keeps_right and ABSENT or {}) do
        for _, right in ipairs(rights[group.text] or keeps_left and ABSENT or {}) do
          emit(group.key, unpack_record(concat(left, unpack_record(right, 2)), 2))
        end
      end
    end)
    return type(partitioner) == "number" and joined:partition_by_hash(partitioner) or joined
  end
end

Model.join = create_join(false, false)
Model.leftOuterJoin, Model.rightOuterJoin = create_join(true, false), create_join(false, true)
Model.fullOuterJoin = create_join(true, true)

function Model:subtractByKey(other)
  local others = other:list_groups()
  return self:partitionBy():filter(function(key)
    return not others[values.to_text(key)]
  end)
end

function Model:broadcastJoin(small, kind)
  if kind == "semi" or kind == "anti" then
    local groups = small:list_groups()
    return self:partitionBy():filter(function(key)
      return (groups[values.to_text(key)] ~= nil) == (kind == "semi")
    end)
  end
  return create_join(kind == "left", false)(self, small)
end

function Model:key_by_record()
  return self:transform(function(emit, record)
    emit(record_to_value(record), unpack_record(record))
  end)
end

function Model:distinct()
  return self:key_by_record():transform_groups(function(emit, group)
    emit(unpack_record(group[1], 2))
  end)
end

function Model:subtract(other)
  return self:key_by_record():subtractByKey(other:key_by_record()):values()
end

function Model:intersection(other)
  return self:subtract(self:subtract(other)):distinct()
end

function Model:sortBy(f, ascending)
  local records, keys, positions = self:list_records(), {}, {}
  for i, record in ipairs(records) do
    keys[i], positions[i] = record_to_value(pack(f(unpack_record(record)))), i
  end
  table.sort(positions, function(a, b)
    local difference = values.compare(keys[a], keys[b]) * (ascending == false and -1 or 1)
    return difference < 0 or difference == 0 and a < b
  end)
  return create_model(1, function(emit)
    for _, position in ipairs(positions) do
      emit(unpack_record(records[position]))
    end
  end)
end

function Model:sortByKey(ascending)
  return self:partitionBy():sortBy(function(key)
    return key
  end, ascending)
end

function Model:repartitionAndSortWithinPartitions()
  return self:sortByKey()
end

function Model:collect()
  return records_to_values(self:list_records())
end

function Model:count()
  return #self:list_records()
end

function Model:isEmpty()
  return self:count() == 0
end

function Model:take(count)
  return table.move(self:collect(), 1, count, 1, {})
end

function Model:first()
  return unpack_record(self:list_records()[1])
end

function Model:takeOrdered(count, f)
  return self:sortBy(f):take(count)
end

function Model:top(count, f)
  return self:sortBy(f, false):take(count)
end

function Model:min(f)
  return self:sortBy(f):first()
end

function Model:max(f)
  return self:sortBy(f, false):first()
end

function Model:reduce(f)
  local function same_key()
    return 1
  end
  return self:keyBy(same_key):reduceByKey(f):values():first()
end

function Model:aggregate(zero, add, merge)
  local total = copy_deeply(zero)
  for _, rows in ipairs(self.partitions) do
    local accumulator = copy_deeply(zero)
    for _, record in ipairs(rows) do
      accumulator = add(accumulator, unpack_record(copy_deeply(record)))
    end
    total = merge(total, accumulator)
  end
  return total
end

function Model:fold(zero, f)
  return self:aggregate(zero, f, f)
end

Model.treeReduce, Model.treeAggregate = Model.reduce, Model.aggregate

--- Exact, as the high and low halves of the 64-bit integers are added apart.
function Model:sum()
  local high, low, has_integers = 0, 0, false
  for _, number in ipairs(self:collect()) do
    if type(number) == "cdata" then
      high, number, has_integers = high + tonumber(number / 2 ^ 32), number % 2 ^ 32, true
    end
    low = low + tonumber(number)
  end
  local nearest, high_word = high * 2 ^ 32 + low, high + math.floor(low / 2 ^ 32)
  local is_integer = has_integers and low % 1 == 0 and high_word >= -2 ^ 31 and high_word < 2 ^ 31
  return is_integer and values.int64(high) * 2 ^ 32 + low or nearest
end

function Model:lookup(key)
  return records_to_values(self:list_groups()[values.to_text(key)], 2)
end

function Model:collectAsMap()
  local map = {}
  for _, record in ipairs(self:partitionBy():list_records()) do
    map[record[1]] = record_to_value(record, 2)
  end
  return map
end

function Model:reduceByKeyLocally(f)
  return self:reduceByKey(f):collectAsMap()
end

function Model:countByKey()
  return self
    :groupByKey()
    :mapValues(function(group)
      return #group
    end)
    :collectAsMap()
end

function Model:countByValue()
  return self:key_by_record():countByKey()
end

return context
