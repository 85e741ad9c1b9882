local quicksort = require("sinter.util.quicksort")
local table_sort = require("sinter.util.table_sort")

local function generate_list(make_item)
  local list = {}
  for i = 1, math.random(0, ({ 6, 40, 300 })[math.random(3)]) do
    list[i] = make_item(i)
  end
  return list
end

--- Sorts a copy, and describes the list and the error.
local function describe_sort(sort, list, less)
  local copy = { unpack(list) }
  local _, error_value = pcall(function()
    sort(copy, less)
  end)
  for i, item in ipairs(copy) do
    copy[i] = tostring(item)
  end
  return table.concat(copy, " ") .. " " .. tostring(error_value)
end

describe("the compiled table.sort", function()
  before_each(function()
    math.randomseed(1)
  end)

  it("sorts numbers as the stock one does", function()
    local special_values = { 0, -1 / math.huge, 0 / 0, math.huge, -math.huge, "text" }
    for round = 1, 600 do
      local list = generate_list(function()
        local is_special = round % 3 == 0 and math.random(20) == 1
        return is_special and special_values[math.random(#special_values)]
          or math.random(-round, round) / 2
      end)
      assert.equal(describe_sort(table.sort, list), describe_sort(table_sort.sort, list))
    end
  end)

  it("orders ties, and fails on a bad comparator, as the stock one does", function()
    local comparators = {
      function(a, b)
        return a[1] > b[1]
      end,
      function(a, b)
        return a[1] <= b[1]
      end,
      function(a, b)
        return (a[1] + 2 * b[1]) % 3 == 0
      end,
    }
    for round = 1, 600 do
      local less = comparators[round % 3 + 1]
      local list = generate_list(function()
        return { math.random(round) }
      end)
      local expected = describe_sort(table.sort, list, less)
      assert.equal(expected, describe_sort(quicksort, list, less))
      assert.equal(expected, describe_sort(table_sort.sort, list, less))
    end
  end)
end)
