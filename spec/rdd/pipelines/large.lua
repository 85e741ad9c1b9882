--- Pipelines with enough bytes to adapt their joins, and to spill under `--memory 16M`. Their
--- records are few and long, which keeps the model quick.
local expressions = require("spec.rdd.pipelines.expressions")
local hazards = require("spec.rdd.pipelines.hazards")

local pick, random = expressions.pick, math.random

local large = {}

local ADD = "function(a, b) return a + b end"

--- Records of a key and a line of 3 KB. The key is an expression over the line's number `n`.
local function write_long_lines(key, partition_count, line_count)
  local source = "sc:parallelize(long_lines(%d, 3000), %d):map(function(line) "
    .. "local n = tonumber(line:match('^%%d+')) return %s, line end)"
  return source:format(line_count or random(2500, 3000), partition_count, key)
end

--- A side to broadcast, a skewed partition to split, and two sides that exceed the memory.
local JOIN_INPUTS = {
  function()
    local small = "sc:range(0, 299, 1, 2):map(function(n) return 100 + n % 250, tostring(n) end)"
    return write_long_lines("n % 400", random(3, 5)), small
  end,
  function()
    -- It has more input than the skewed side, so it is not run first and broadcast.
    local sparse = write_long_lines("n", 3, 3300) .. ":filter(function(n) return n % 100 < 9 end)"
    return write_long_lines("n % 10 < 8 and 7 or n", random(4, 6)), sparse
  end,
  function()
    return write_long_lines("n % 2000", 2), write_long_lines("n + 100", 3)
  end,
}

--- Actions on records of two ints whose results depend on neither partitions nor order.
local ORDER_FREE_ACTIONS = {
  ":count()",
  ":values():sum()",
  ":reduceByKey(" .. ADD .. ", 2):sortByKey():collect()",
}

--- Actions whose results depend on which records share a partition, which adaptation would change.
local function write_partition_dependent_action()
  return pick({
    (":sample(false, 0.5, %d):count()"):format(random(1000)),
    (":sample(true, 1, %d):count()"):format(random(1000)),
    ":values():fold(10, " .. ADD .. ")",
    ":mapValues(function() return 1 end)" .. pick(hazards.KEYED_FOLDS) .. ", 2):collectAsMap()",
    ":mapValues(function() return 1 end)" .. pick(hazards.KEYED_FOLDS) .. ", 2):collectAsMap()",
  })
end

local function write_join(write_inputs, action)
  local left, right = write_inputs()
  local source = "%s:%s(%s, 4):map(function(key, a, b) "
    .. "return key %% 7, (key + #(a or '') * 3 + #(b or '')) %% 1009 end)%s"
  return source:format(left, pick({ "join", "join", "leftOuterJoin" }), right, action)
end

--- Keys of 3 KB, so that a table of them exceeds the memory on both sides of the shuffle.
local function write_aggregation()
  local keyed = "sc:range(1, 7000, 1, 2):map(function(n) "
    .. ("return n %% %d .. (' '):rep(3000), n %% 97 end)"):format(random(1200, 1600))
  local operator = pick({
    pick(hazards.KEYED_FOLDS) .. ", 1)",
    pick(hazards.KEYED_FOLDS) .. ", 1)",
    ":groupByKey(1):mapValues(digest)",
    ":sortByKey(true, 1):zipWithIndex():mapValues(function(n, index) return n * index end)",
  })
  local summary = ":map(function(key, n) return (tonumber(key) * 31 + n) % 100003 end):sum()"
  return keyed .. operator .. summary
end

--- Consecutive seeds take the kinds of pipeline in turn.
---@param seed integer
---@return string
function large.write_source(seed)
  local kind = seed % 9
  local action = kind < 3 and pick(ORDER_FREE_ACTIONS) or write_partition_dependent_action()
  local source = kind < 6 and write_join(JOIN_INPUTS[kind % 3 + 1], action) or write_aggregation()
  return "return {}, " .. source
end

return large
