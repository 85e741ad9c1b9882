-- sinter bench jobs/compare/group_or_reduce.lua [ROWS]
--
-- groupByKey shuffles every record. reduceByKey shuffles one for each key and partition, which
-- saves more the fewer keys there are.
local rows = tonumber(arg[1]) or 5e6

local function add(a, b) return a + b end

local function sum(values)
  local total = 0
  for _, value in ipairs(values) do
    total = total + value
  end
  return total
end

return {
  name = "sum by key",
  grid = { keys = { 100, 100000 } },
  setup = function(parameters)
    return sc:range(1, rows):map(function(i) return i * 7919 % parameters.keys, i end)
  end,
  variants = {
    {
      name = "groupByKey",
      run = function(records) return records:groupByKey():mapValues(sum):values():max() end,
    },
    {
      name = "reduceByKey",
      run = function(records) return records:reduceByKey(add):values():max() end,
    },
  },
}
