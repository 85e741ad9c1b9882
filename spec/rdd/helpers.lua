--- Helpers for the specs of the RDD API.
local assert = require("luassert")
local keys = require("sinter.value.keys")

local helpers = {}

function helpers.add(a, b)
  return a + b
end

--- Compiles a short function such as "a, b -> a + b".
---@param source string
---@return function
function helpers.compile_lambda(source)
  local parameters, results = source:match("^(.-)%->(.*)$")
  local text = ("return function(%s) return %s end"):format(parameters, results)
  return assert(loadstring(text, "=fn"))()
end

--- Returns the records of `rdd` in sort order.
function helpers.collect_sorted(rdd)
  local list = rdd:collect()
  table.sort(list, function(a, b)
    return keys.compare(a, b) < 0
  end)
  return list
end

--- Creates `count` records whose keys cycle from 0 to `key_count - 1`, each with the value 1.
function helpers.create_keyed_rdd(count, key_count, partitions)
  return sc:range(1, count, 1, partitions):map(function(n)
    return n % key_count, 1
  end)
end

function helpers.get_partition_sizes(rdd)
  return rdd:glom():map(helpers.compile_lambda("list -> #list")):collect()
end

--- Returns the kinds of the dependencies of `rdd`, separated by spaces.
function helpers.get_dependency_kinds(rdd)
  local kinds = {}
  for i, dependency in ipairs(rdd:dependencies()) do
    kinds[i] = dependency.kind
  end
  return table.concat(kinds, " ")
end

--- Returns the sum of `metric` over the stages of the latest job.
function helpers.sum_stage_metric(metric)
  local total = 0
  for _, stage in ipairs(sc:lastJob().stages) do
    total = total + stage[metric]
  end
  return total
end

--- Asserts that a method call raises an error that contains each substring in `expected`.
---@param expected string|string[]
---@return string message
function helpers.assert_rejects(expected, object, method, ...)
  local arguments = { n = select("#", ...), ... }
  local succeeded, error_value = pcall(function()
    return (object[method](object, unpack(arguments, 1, arguments.n)))
  end)
  assert(not succeeded, method .. " was expected to fail")
  for _, substring in ipairs(type(expected) == "table" and expected or { expected }) do
    assert.matches(substring, tostring(error_value), 1, true)
  end
  return tostring(error_value)
end

return helpers
