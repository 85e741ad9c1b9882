--- Steps and actions, as in `operators`, whose results depend on what an optimisation can disturb:
--- state, the identity of tables, exact integers, the order of records and how calls are grouped.
local expressions = require("spec.rdd.pipelines.expressions")
local operators = require("spec.rdd.pipelines.operators")

local write_closure, fill, create_keyed_step =
  operators.write_closure, expressions.fill, operators.create_keyed_step
local pick, random = expressions.pick, math.random
local ORDERED, PARTITIONED, UNORDERED =
  operators.ORDERED, operators.PARTITIONED, operators.UNORDERED

local steps, actions = {}, {}

--- An expression that runs some statements in the driver, which end in a `return`.
local function wrap_statements(statements)
  return "(function() " .. statements .. " end)()"
end

-- Modules, classes and sentinels

function steps.module_state(input)
  local body = pick({ "return settings.scale(<int>)", "return settings.offset + <int>" })
  local statements = "settings.configure(%d, %d) return $:map(%s)"
  local source = statements:format(random(9), random(9), write_closure(input.types, body))
  return wrap_statements(source), { "int" }, input.order
end

function steps.class(input)
  local class = pick({
    "local Box = settings.Box",
    "local Box = {} Box.__index = Box function Box:get_content() return self.content end",
  })
  local wrap = write_closure(input.types, "return setmetatable({ content = <int> }, Box)")
  local test = pick({ "", ":filter(function(box) return box:get_content() % 5 > 0 end)" })
  local unwrap = "function(box) return box:get_content(), getmetatable(box) == Box and 1 or 0 end"
  local source = ("%s return $:map(%s)%s:map(%s)"):format(class, wrap, test, unwrap)
  return wrap_statements(source), { "int", "int" }, input.order
end

function steps.sentinel(input)
  local sentinel = "local MISSING = " .. pick({ "{}", "{ name = 'missing' }", "settings.MISSING" })
  local mark = write_closure(input.types, "return <int> % 3 == 0 and MISSING or { <int> }")
  local consumer = pick({
    ":map(function(v) return v == MISSING and 1000 or #v end)",
    ":filter(function(v) return v ~= MISSING end):map(digest)",
    ":map(function(v) return ({ [MISSING] = 7 })[v] or 1 end)",
  })
  local source = ("%s return $:map(%s)%s"):format(sentinel, mark, consumer)
  return wrap_statements(source), { "int" }, input.order
end

-- Reused and mutated tables

--- Steps that emit one table repeatedly, and leave nothing in it from earlier records.
local TABLE_REUSERS = {
  "local t = {} return $:map(function(<parameters>) t.id, t.name = <int>, <str> return t end)",
  "local t = { tags = {} } return $:map(function(<parameters>) "
    .. "t.id, t.name, t.tags[1] = <int>, <str>, <int> return t end)",
  "return $:mapMulti(function(emit, <parameters>) local t = { id = <int>, name = <str> } "
    .. "emit(t) t.id = t.id + 1 emit(t) t.name = 'changed' end)",
  "return $:flatMap(function(<parameters>) local t = { id = <int>, name = <str> } "
    .. "return { t, t } end)",
  "return $:mapPartitions(function(records) local t = {} return function() "
    .. "local <parameters> = records() if type(v1) ~= 'nil' then "
    .. "t.id, t.name = <int>, <str> return t end end end)",
}

--- Steps that change the row that they receive, and may emit the same table.
local TABLE_MUTATORS = {
  "",
  "",
  ":map(function(row) row.id = row.id + 1 return row end)",
  ":filter(function(row) row.id = row.id * 2 return row.id % 3 > 0 end)",
  ":map(function(row) row.name = row.name:upper() .. '+' "
    .. "return { id = row.id, name = row.name } end)",
}

--- Steps that retain rows across calls, and whether they preserve the order of the records.
local TABLE_RETAINERS = {
  { "", true },
  { ":glom():flatMap(function(rows) return rows end)", true },
  { ":cache():map(function(row) return row end)", true },
  {
    ":mapPartitions(function(records) local rows = {} "
      .. "for row in records do rows[#rows + 1] = row end return rows end)",
    true,
  },
  { ":repartition(2)", false },
  { ":groupBy(function(row) return row.id % 4 end):values():flatMap(function(l) return l end)" },
  {
    ":keyBy(function(row) return row.id % 4 end):reduceByKey(function(a, b) "
      .. "a.id, a.name, a.tags = a.id + b.id, a.name < b.name and a.name or b.name, nil "
      .. "return a end):values()",
  },
}

function steps.reused_table(input)
  local retainer, keeps_order = unpack(pick(TABLE_RETAINERS))
  local source = fill(pick(TABLE_REUSERS), input.types) .. pick(TABLE_MUTATORS) .. retainer
  return wrap_statements(source), { "row" }, keeps_order and input.order or UNORDERED
end

--- A later step changes the table, and the step that made it reads that on the next record.
function steps.running_state(input)
  local create = "function() local t = { id = 0 } return function(<parameters>) "
    .. "t.id, t.name = (t.id + <int>) % 1000, <str> return t end end"
  local source = fill("$:map(per_partition(" .. create .. "))", input.types)
  return input.order == PARTITIONED and source .. pick(TABLE_MUTATORS), { "row" }, PARTITIONED
end

-- 64-bit integers

--- Adjacent integers of this size round to the same double.
local LARGE_INTEGER = "int64(2 ^ 60) + <int>"

function steps.large_integer(input)
  local source = "$:map("
    .. write_closure(input.types, "return " .. LARGE_INTEGER .. ", <int>")
    .. ")"
  local sorted = ":sortByKey():map(function(id, n) return tonumber(id % 1024), n end)"
  if random(3) == 1 then
    return source .. sorted, { "int", "int" }, math.min(input.order, ORDERED)
  end
  return source, { "opaque", "int" }, input.order
end

function actions.integer_sum(input)
  local addend = pick({
    "int64(2 ^ 50) + <int>",
    LARGE_INTEGER,
    "(<int> % 2 == 0 and int64(2 ^ 62) or int64(-2 ^ 62)) + <int>",
    "<int> % 2 == 0 and int64(<int>) or <int> + 0.25",
  })
  return "$:map(" .. write_closure(input.types, "return " .. addend) .. "):sum()"
end

-- Results that depend on the partitions

function steps.seeded_sample(input)
  local arguments = pick({ "false, 0.3", "false, 0.9", "true, 0.5", "true, 2" })
  local source = ("$:sample(%s, %d)"):format(arguments, random(1000))
  return input.order == PARTITIONED and source, input.types, PARTITIONED
end

local NON_ASSOCIATIVE = "function(a, b) return (a * 3 + b + 1) % 1009 end"
local ADD = "function(a, b) return a + b end"

--- Calls that combine the values of a key, each of which is an int.
local KEYED_FOLDS = {
  ":reduceByKey(" .. NON_ASSOCIATIVE,
  ":foldByKey(10, " .. ADD,
  ":foldByKey(3, " .. NON_ASSOCIATIVE,
  ":aggregateByKey(5, " .. NON_ASSOCIATIVE .. ", " .. ADD,
  ":combineByKey(function(n) return n + 100 end, " .. ADD .. ", " .. NON_ASSOCIATIVE,
}

steps.keyed_fold = create_keyed_step(function(input, key, rest)
  local source = "$:mapValues(" .. write_closure(rest, "return <int>") .. ")" .. pick(KEYED_FOLDS)
  return input.order == PARTITIONED and source .. operators.pick_partitioner_argument() .. ")",
    { key, "int" },
    UNORDERED
end)

function actions.fold(input)
  local action = pick({
    ":fold(10, " .. ADD,
    ":fold(3, " .. NON_ASSOCIATIVE,
    ":aggregate(5, " .. NON_ASSOCIATIVE .. ", " .. ADD,
    input.size > 0 and ":reduce(" .. NON_ASSOCIATIVE or nil,
  })
  local source = "$:map(" .. write_closure(input.types, "return <int>") .. ")" .. action .. ")"
  return input.order == PARTITIONED and source
end

return { steps = steps, actions = actions, KEYED_FOLDS = KEYED_FOLDS }
