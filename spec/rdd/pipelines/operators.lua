--- The steps and the final actions of random pipelines.
---
--- A step gets the shape of its input, `{ name, types, order, size }`, and a function that gives
--- another input with the types that it asks for. It returns source in which `$` is the input, the
--- types of the result, and what is known of its order; or nothing, if it does not apply to the
--- input.
local expressions = require("spec.rdd.pipelines.expressions")

local pick, random = expressions.pick, math.random

--- What the model predicts: only the records; also their order; also their partitions.
local UNORDERED, ORDERED, PARTITIONED = 0, 1, 2

local operators = { UNORDERED = UNORDERED, ORDERED = ORDERED, PARTITIONED = PARTITIONED }

local SORTABLE = { int = true, str = true, mixed = true, list = true, pair = true }

local function concat_types(...)
  local all = {}
  for _, types in ipairs({ ... }) do
    table.move(types, 1, #types, #all + 1, all)
  end
  return all
end

local function write_closure(types, body)
  return expressions.fill("function(<parameters>) " .. body .. " end", types)
end

local function write_mapper(from, to)
  return write_closure(from, "return " .. expressions.create_record_template(to))
end

local function are_all_allowed(allowed, types)
  for _, kind in ipairs(types) do
    if not allowed[kind] then
      return false
    end
  end
  return true
end

local function has_nils(types)
  return table.concat(types, " "):find("optional")
end

local function pick_partitioner()
  local custom = "sinter.Partitioner(3, function(key) return digest(key) % 3 + 1 end)"
  return pick({ "1", "2", "3", "3", "sinter.HashPartitioner(3)", custom })
end

--- An optional last argument.
local function pick_partitioner_argument(separator)
  return random(2) == 1 and "" or (separator or ", ") .. pick_partitioner()
end

--- Wraps a step for keyed inputs, which also gets the key's type and the values' types.
local function create_keyed_step(step)
  return function(input, other)
    local types = input.types[1] == "pair" and #input.types == 1 and { "int", "str" } or input.types
    if #types > 1 then
      return step(input, types[1], { unpack(types, 2) }, other)
    end
  end
end

operators.write_closure, operators.create_keyed_step, operators.pick_partitioner_argument =
  write_closure, create_keyed_step, pick_partitioner_argument

local steps = {}
operators.steps = steps

function steps.map(input)
  local types = expressions.pick_record_types()
  return "$:map(" .. write_mapper(input.types, types) .. ")", types, input.order
end

function steps.filter(input)
  local test =
    write_closure(input.types, pick({ "return <int> % 3 ~= 1", "return <str> >= 'k3' or nil" }))
  return "$:filter(" .. test .. ")", input.types, input.order
end

function steps.filterMap(input)
  local types = expressions.pick_record_types(true)
  local body = "if <int> % 4 == 2 then return " .. pick({ "nil", "false", "" }) .. " end return "
  local f = write_closure(input.types, body .. expressions.create_record_template(types))
  return "$:filterMap(" .. f .. ")", types, input.order
end

--- What a function may return to `flatMap`, and the types of the records that this makes.
local FLATTENINGS = {
  { "return <list>", { "int" } },
  { "return { <mixed>, <mixed> }", { "mixed" } },
  { "if <int> % 3 > 0 then return { <row> } end", { "row" } },
  { "return (<str>):gmatch('%S+')", { "str" } },
  { "return text.words(<str>)", { "str" } },
  { "return ipairs(<list>)", { "int", "int" } },
  { "return squares(<int> % 3)", { "int", "int" } },
}

function steps.flatMap(input)
  if #input.types == 1 and input.types[1] == "str" and random(2) == 1 then
    return "$:flatMap(text.words)", input.types, input.order
  end
  local body, types = unpack(pick(FLATTENINGS))
  return "$:flatMap(" .. write_closure(input.types, body) .. ")", types, input.order
end

function steps.mapMulti(input)
  local types = expressions.pick_record_types()
  local emit = "emit(" .. expressions.create_record_template(types) .. ")"
  local f = "function(emit, <parameters>) for _ = 1, <int> % 3 do " .. emit .. " end end"
  return "$:mapMulti(" .. expressions.fill(f, input.types) .. ")", types, input.order
end

function steps.keyBy(input)
  local key = { pick(expressions.TYPES) }
  return "$:keyBy(" .. write_mapper(input.types, key) .. ")",
    concat_types(key, input.types),
    input.order
end

function steps.unpack(input)
  local types = { pick(expressions.TYPES), pick(expressions.TYPES), pick(expressions.TYPES) }
  local f =
    write_closure(input.types, "return { " .. expressions.create_record_template(types) .. " }")
  return "$:map(" .. f .. "):unpack()", types, input.order
end

function steps.broadcast(input)
  local f = write_closure(input.types, "return shared.value[<int> % 3 + 1], <int>")
  return "$:map(" .. f .. ")", { "str", "int" }, input.order
end

--- Records of differing widths, through something that stores them.
function steps.ragged(input)
  local body = "if <int> % 3 == 0 then return <int>, <str>, <int> end return <int>, <mixed>"
  local store = pick({ "cache()", "repartition(2)", "partitionBy(2)", "distinct()", "sortByKey()" })
  local widths = "function(...) return select('#', ...), digest({ ... }) end"
  local source = ("$:map(%s):%s:map(%s)"):format(write_closure(input.types, body), store, widths)
  return source, { "int", "int" }, UNORDERED
end

steps.mapValues = create_keyed_step(function(input, key, rest)
  local types = expressions.pick_record_types()
  return "$:mapValues(" .. write_mapper(rest, types) .. ")",
    concat_types({ key }, types),
    input.order
end)

steps.flatMapValues = create_keyed_step(function(input, key, rest)
  local body, types = unpack(pick(FLATTENINGS))
  return "$:flatMapValues(" .. write_closure(rest, body) .. ")",
    concat_types({ key }, types),
    input.order
end)

steps.keys = create_keyed_step(function(input, key)
  return "$:keys()", { key }, input.order
end)

steps.values = create_keyed_step(function(input, _, rest)
  return rest[1] ~= "optional" and "$:values()", rest, input.order
end)

function steps.mapPartitions(input)
  local types = expressions.pick_record_types()
  local f = "function(records) return function() local <parameters> = records() "
    .. ("if type(v1) ~= 'nil' then return %s end end end"):format(
      expressions.create_record_template(types)
    )
  return "$:mapPartitions(" .. expressions.fill(f, input.types) .. ")", types, input.order
end

function steps.mapPartitionsWithIndex(input)
  local f = "function(index, records) local list = {} "
    .. "for <parameters> in records do list[#list + 1] = index + <int> end return list end"
  local source = "$:mapPartitionsWithIndex(" .. expressions.fill(f, input.types) .. ")"
  return input.order == PARTITIONED and source, { "int" }, PARTITIONED
end

function steps.glom(input)
  local source = input.order == PARTITIONED and "$:glom()"
    or "$:glom():flatMap(function(l) return l end)"
  return not has_nils(input.types) and source, { "opaque" }, input.order
end

function steps.zip(input)
  local types = expressions.pick_record_types()
  return "$:zip($:map(" .. write_mapper(input.types, types) .. "))",
    concat_types(input.types, types),
    input.order
end

function steps.zipPartitions(input)
  local f = "function(left, right) return function() local a, b = left(), right() "
    .. "if b then return digest(a), b end end end"
  local other = "$:map(" .. write_mapper(input.types, { "str" }) .. ")"
  return ("$:zipPartitions(%s, %s)"):format(other, f), { "int", "str" }, input.order
end

function steps.zipWithIndex(input)
  return input.order >= ORDERED and "$:zipWithIndex()",
    concat_types(input.types, { "int" }),
    input.order
end

function steps.zipWithUniqueId(input)
  return input.order == PARTITIONED and "$:zipWithUniqueId()",
    concat_types(input.types, { "int" }),
    PARTITIONED
end

function steps.cartesian(input, other)
  local right = other({ pick(expressions.TYPES) })
  return "$:cartesian(" .. right.name .. ")", concat_types(input.types, right.types), UNORDERED
end

function steps.pipe(input)
  local source = "$:map(" .. write_mapper(input.types, { "str" }) .. "):pipe({ 'cat' })"
  return random(4) == 1 and source, { "str" }, input.order
end

function steps.sample(input)
  local source = pick({
    "$:sample(false, 1)",
    "$:sample(false, 1)",
    random(4) == 1 and "$:sample(true, 0)" or "sc:union($:randomSplit({ 1, 2 }))",
  })
  return source, input.types, source:find("Split") and UNORDERED or input.order
end

function steps.sampleByKey(input)
  local source = "$:keyBy(%s):sampleByKey(false, { [0] = 1, 0, 1 })"
  local key = write_closure(input.types, "return <int> % 3")
  return source:format(key), concat_types({ "int" }, input.types), input.order
end

function steps.store(input)
  local rare = pick({ "$:persist('DISK_ONLY')", "$:localCheckpoint()", "$:checkpoint()" })
  local source = random(3) == 1 and rare or "$:cache()"
  return not input.is_stored and source, input.types, input.order
end

function steps.coalesce(input)
  return "$:coalesce(" .. random(3) .. ")", input.types, math.min(input.order, ORDERED)
end

function steps.repartition(input)
  return pick({ "$:repartition(%d)", "$:coalesce(%d, true)" }):format(random(4)),
    input.types,
    UNORDERED
end

--- Inputs that share a partitioner interleave, and only those that are not PARTITIONED can have
--- one.
function steps.union(input, other)
  local right = other(input.types)
  local order = math.min(input.order, right.order)
  local is_kept = math.max(input.order, right.order) == PARTITIONED and input.size * right.size > 0
  return "$:union(" .. right.name .. ")", input.types, is_kept and order or UNORDERED
end

function steps.distinct(input)
  return "$:distinct(" .. pick_partitioner_argument("") .. ")", input.types, UNORDERED
end

for _, name in ipairs({ "subtract", "intersection" }) do
  steps[name] = function(input, other)
    local half = "$:filter(" .. write_closure(input.types, "return <int> % 2 == 0") .. ")"
    local right = random(2) == 1 and half or other(input.types).name
    return ("$:%s(%s%s)"):format(name, right, pick_partitioner_argument()), input.types, UNORDERED
  end
end

steps.partitionBy = create_keyed_step(function(_, key, rest)
  return "$:partitionBy(" .. pick_partitioner() .. ")", concat_types({ key }, rest), UNORDERED
end)

steps.reduceByKey = create_keyed_step(function(input, key, rest)
  local f = expressions.create_reducer(rest, input.order >= ORDERED)
  return f and "$:reduceByKey(" .. f .. pick_partitioner_argument() .. ")",
    concat_types({ key }, rest),
    UNORDERED
end)

local ADD = "function(a, b) return a + b end"
local MERGE_TOTALS = "function(a, b) a[1], a[2] = a[1] + b[1], a[2] + b[2] return a end"
local ADD_TO_TOTALS = "function(t, <parameters>) t[1], t[2] = t[1] + <int>, t[2] + 1 return t end"

steps.foldByKey = create_keyed_step(function(_, key, rest)
  local source = "$:mapValues(%s):foldByKey(0, %s%s)"
  return source:format(write_mapper(rest, { "int" }), ADD, pick_partitioner_argument()),
    { key, "int" },
    UNORDERED
end)

steps.aggregateByKey = create_keyed_step(function(_, key, rest)
  local add = expressions.fill(ADD_TO_TOTALS, rest)
  local source = ("$:aggregateByKey({ 0, 0 }, %s, %s%s)"):format(
    add,
    MERGE_TOTALS,
    pick_partitioner_argument()
  )
  return source, { key, "list" }, UNORDERED
end)

steps.combineByKey = create_keyed_step(function(_, key, rest)
  local term, parameters =
    expressions.create_expression("int", rest), expressions.format_parameters(rest)
  local create = ("function(%s) return %s end"):format(parameters, term)
  local add = ("function(sum, %s) return sum + %s end"):format(parameters, term)
  local source = ("$:combineByKey(%s, %s, %s%s)"):format(
    create,
    add,
    ADD,
    pick_partitioner_argument()
  )
  return source, { key, "int" }, UNORDERED
end)

--- Groups are in input order, so where that is unknown only their digests can be compared.
local function make_groups_comparable(source, key, order)
  if order >= ORDERED then
    return source, { key, "opaque" }, UNORDERED
  end
  return source .. ":mapValues(digest_all)", { key, "int" }, UNORDERED
end

steps.groupByKey = create_keyed_step(function(input, key, rest)
  if not has_nils(rest) then
    return make_groups_comparable(
      "$:groupByKey(" .. pick_partitioner_argument("") .. ")",
      key,
      input.order
    )
  end
end)

function steps.groupBy(input)
  local key = pick(expressions.TYPES)
  if not has_nils(input.types) then
    local f = write_mapper(input.types, { key })
    return make_groups_comparable(
      "$:groupBy(" .. f .. pick_partitioner_argument() .. ")",
      key,
      input.order
    )
  end
end

steps.cogroup = create_keyed_step(function(input, key, rest, other)
  local right = not has_nils(rest) and other({ key, pick(expressions.TYPES) })
  if right then
    local source = "$:cogroup(" .. right.name .. pick_partitioner_argument() .. ")"
    if math.min(input.order, right.order) >= ORDERED then
      return source, { key, "opaque", "opaque" }, UNORDERED
    end
    local digests = ":mapValues(function(a, b) return digest_all(a), digest_all(b) end)"
    return source .. digests, { key, "int", "int" }, UNORDERED
  end
end)

--- Returns the source of a join of `$` with `right`, without the records that have null keys.
local function format_join(name, key_type, right, last_arguments)
  local filter = key_type == "mixed" and ":filter(is_join_key)" or ""
  return ("$%s:%s(%s%s%s)"):format(filter, name, right.name, filter, last_arguments)
end

for name, absent in pairs({
  join = "",
  broadcastJoin = "",
  leftOuterJoin = "right",
  rightOuterJoin = "left",
  fullOuterJoin = "left right",
}) do
  steps[name] = create_keyed_step(function(_, key, left, other)
    if absent:find("left") and #left > 1 then
      return nil
    end
    local right =
      { pick(expressions.TYPES), not absent:find("right") and random(3) == 1 and "int" or nil }
    local right_rdd = other(concat_types({ key }, right))
    local source = format_join(
      name,
      key,
      right_rdd,
      name == "broadcastJoin" and "" or pick_partitioner_argument()
    )
    left = absent:find("left") and { "optional" } or left
    right = absent:find("right") and { "optional" } or right
    return source, concat_types({ key }, left, right), UNORDERED
  end)
end

steps.subtractByKey = create_keyed_step(function(_, key, rest, other)
  local source =
    format_join("subtractByKey", key, other({ key, "int" }), pick_partitioner_argument())
  return source, concat_types({ key }, rest), UNORDERED
end)

steps.broadcastJoinWithKind = create_keyed_step(function(_, key, rest, other)
  local kind = pick({ "left", "semi", "anti" })
  local source = format_join("broadcastJoin", key, other({ key, "int" }), (", %q"):format(kind))
  return source, concat_types({ key }, rest, kind == "left" and { "optional" } or {}), UNORDERED
end)

local function pick_sort_arguments()
  return pick({ "", ", false", ", true, 3", ", false, 2", ", true, 1" })
end

steps.sortByKey = create_keyed_step(function(input, key, rest)
  local source = "$:sortByKey(" .. pick_sort_arguments():sub(3) .. ")"
  if random(4) == 1 then
    source = "$:repartitionAndSortWithinPartitions(1)"
  end
  return SORTABLE[key] and source, concat_types({ key }, rest), math.min(input.order, ORDERED)
end)

steps.filterByRange = create_keyed_step(function(input, key, rest)
  local source = pick({ "$", "$:sortByKey(true, 4)", "$:sortByKey(false, 3)" })
    .. pick({ ":filterByRange(2, 40)", ":filterByRange(5, 'k5')", ":filterByRange('k2', {})" })
  return SORTABLE[key] and source, concat_types({ key }, rest), math.min(input.order, ORDERED)
end)

--- Returns a key function, which breaks every tie if the input's order is unknown.
local function write_sort_key(input)
  if input.order >= ORDERED then
    return write_closure(
      input.types,
      pick({ "return <int>", "return <mixed>", "return <str>, <int>" })
    )
  end
  return are_all_allowed(SORTABLE, input.types)
    and write_closure(input.types, "return <int> % 3, <parameters>")
end

function steps.sortBy(input)
  local key = write_sort_key(input)
  return key and "$:sortBy(" .. key .. pick_sort_arguments() .. ")", input.types, ORDERED
end

--- Each function returns the source of an action whose result the model gives exactly.
local actions = {}
operators.actions = actions

function actions.count()
  return pick({ "$:count()", "$:count()", "$:isEmpty()" })
end

function actions.take(input)
  local source = input.size > 0 and random(3) == 1 and "$:first()"
    or "$:take(" .. random(0, 80) .. ")"
  return input.order >= ORDERED and source
end

function actions.extremes(input)
  local key = write_sort_key(input)
  local source = pick({ "$:top(4, %s)", "$:takeOrdered(9, %s)", "$:min(%s)", "$:max(%s)" })
  return key and input.size > 0 and source:format(key)
end

function actions.reduce(input)
  local f = expressions.create_reducer(input.types, input.order >= ORDERED)
  return f and input.size > 0 and pick({ "$:reduce(%s)", "$:treeReduce(%s)" }):format(f)
end

function actions.sum(input)
  return "$:map("
    .. write_mapper(input.types, { "int" })
    .. pick({ "):sum()", "):fold(0, " .. ADD .. ")" })
end

function actions.aggregate(input)
  local add = expressions.fill(ADD_TO_TOTALS, input.types)
  return ("$:%s({ 0, 0 }, %s, %s)"):format(
    pick({ "aggregate", "treeAggregate" }),
    add,
    MERGE_TOTALS
  )
end

function actions.countByValue(input)
  return "$:map(" .. write_mapper(input.types, { "str" }) .. "):countByValue()"
end

actions.lookup = create_keyed_step(function(_, _, rest)
  return not has_nils(rest) and "digest_all($:lookup(" .. pick({ "1", "'k1'", "{ 1 }" }) .. "))"
end)

actions.byKey = create_keyed_step(function(input, key, rest)
  local f = expressions.create_reducer(rest, input.order >= ORDERED)
  local is_plain = key == "int" or key == "str"
  return is_plain and pick({ "$:countByKey()", f and "$:reduceByKeyLocally(" .. f .. ")" })
end)

return operators
