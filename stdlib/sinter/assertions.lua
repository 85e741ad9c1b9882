--- Assertions on RDDs for busted. Require this module in a spec, and run `busted --lua=sinter`.
--- It adds the `has_` assertions below to luassert. `assert.is_not.has_shuffles(...)` negates one.
--- It also lets `assert.same` compare tables that contain `sinter.null`.
local luassert = require("luassert")
local say = require("say")
local sinter = require("sinter")
local util = require("luassert.util")

local assertions = {}

--- The number of shuffles that computing an RDD from its sources involves.
---
---     require("sinter.assertions").countShuffles(sc:range(1, 9):distinct():repartition(2)) --> 2
---@param rdd sinter.RDD
---@return integer
function assertions.countShuffles(rdd)
  local count, seen, stack = 0, { [rdd] = true }, { rdd }
  while #stack > 0 do
    for _, dependency in ipairs(table.remove(stack):dependencies()) do
      count = count + (dependency.kind == "Shuffle" and 1 or 0)
      if not seen[dependency.rdd] then
        seen[dependency.rdd], stack[#stack + 1] = true, dependency.rdd
      end
    end
  end
  return count
end

---@param records any[]
---@return any[]
local function copy_sorted(records)
  local copy = table.move(records, 1, #records, 1, {})
  table.sort(copy, function(a, b)
    return sinter.compare(a, b) < 0
  end)
  return copy
end

local NULL_MARKER = newproxy(false)

--- Returns `value`, or a shallow copy of it, with `NULL_MARKER` in place of each null.
local function replace_nulls(value)
  local copy
  for key, item in next, type(value) == "table" and value or {} do
    if rawequal(item, sinter.null) then
      copy = copy or util.shallowcopy(value)
      copy[key] = NULL_MARKER
    end
  end
  return rawequal(value, sinter.null) and NULL_MARKER or copy or value
end

local compare_deeply = util.deepcompare

-- luassert tests for a missing key with `== nil`, which also holds for `sinter.null`.
function util.deepcompare(left, right, ...)
  return compare_deeply(replace_nulls(left), replace_nulls(right), ...)
end

--- Registers `assert.has_<noun>(expected, rdd)` and its negation.
---@param noun string
---@param get_actual fun(rdd: sinter.RDD): any
---@param matches fun(expected: any, actual: any): boolean
local function register_assertion(noun, get_actual, matches)
  local positive, negative = "sinter." .. noun, "sinter.not_" .. noun
  say:set(positive, ("Expected the RDD's %s to be:\n%%s\nbut found:\n%%s"):format(noun))
  say:set(negative, ("Expected the RDD's %s to differ from:\n%%s\nbut found:\n%%s"):format(noun))
  local function check(_, arguments)
    arguments[2] = get_actual(arguments[2])
    return matches(arguments[1], arguments[2])
  end
  luassert:register("assertion", "has_" .. noun, check, positive, negative)
end

local function are_equal(expected, actual)
  return expected == actual
end

--- Asserts the number of shuffles in the lineage of `rdd`.
---
---     require("sinter.assertions")
---     require("luassert").has_shuffles(1, sc:range(1, 9):distinct())
register_assertion("shuffles", assertions.countShuffles, are_equal)

--- Asserts the partitioner of `rdd`.
---
---     require("sinter.assertions")
---     require("luassert").has_partitioner(sinter.HashPartitioner(2), sc:pairs({}):partitionBy(2))
register_assertion("partitioner", function(rdd)
  return rdd:partitioner()
end, are_equal)

--- Asserts the partition count of `rdd`.
---
---     require("sinter.assertions")
---     require("luassert").has_partitions(3, sc:range(1, 9, 1, 3))
register_assertion("partitions", function(rdd)
  return rdd:getNumPartitions()
end, are_equal)

--- Asserts that `rdd` has the records in the list `expected`, in any order.
---
---     require("sinter.assertions")
---     require("luassert").has_records({ 2, 1 }, sc:range(1, 2))
register_assertion("records", function(rdd)
  return copy_sorted(rdd:collect())
end, function(expected, actual)
  return sinter.compare(copy_sorted(expected), actual) == 0
end)

return assertions
