-- sinter bench jobs/compare/salting.lua [ROWS]
--
-- One task gets all of a hot key. A salt splits the key among tasks, and a second, small shuffle
-- puts the parts together again.
local rows = tonumber(arg[1]) or 2e6
local SALTS = 16

local function add(a, b) return a + b end

local function score(values)
  local total = 0
  for _, value in ipairs(values) do
    for _ = 1, 50 do
      value = value * 48271 % 2147483647
    end
    total = total + value % 100
  end
  return total
end

local function plain(records) return records:groupByKey():mapValues(score):collectAsMap() end

local function salted(records)
  return records
    :map(function(key, value) return key * SALTS + math.random(0, SALTS - 1), value end)
    :groupByKey()
    :map(function(salted_key, values) return math.floor(salted_key / SALTS), score(values) end)
    :reduceByKey(add)
    :collectAsMap()
end

return {
  name = "score each key's values",
  grid = { hotPercent = { 0, 90 } },
  setup = function(parameters)
    return sc:range(1, rows)
      :map(function(i) return i % 100 < parameters.hotPercent and 0 or i % 1009, i end)
  end,
  variants = { { name = "plain", run = plain }, { name = "salted", run = salted } },
}
