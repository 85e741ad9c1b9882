--- `table.sort` without a call from C for each comparison. It leaves every list exactly as the
--- stock function would, ties included.
local ffi = require("ffi")

local C = require("sinter.util.core").C

local table_sort = {}

local stock_sort, type = table.sort, type

--- Below this many items in all, compiling a sort for a comparator costs more than it saves.
local ITEMS_BEFORE_COMPILING = 4000
local MAX_RETAINED_NUMBERS = 65536

---@type any
local retained_buffer
local retained_capacity = 0

--- Returns a buffer with capacity for `2 * count` doubles.
---@param count integer
---@return any
local function reserve_buffer(count)
  if count <= retained_capacity then
    return retained_buffer
  end
  local numbers = ffi.new("double[?]", 4 * count)
  if count <= MAX_RETAINED_NUMBERS then
    retained_buffer, retained_capacity = numbers, 2 * count
  end
  return numbers
end

--- Returns false, with `list` unchanged, if it holds a non-number or values whose order depends on
--- the algorithm.
---@param list any[]
---@return boolean
local function sort_numbers(list)
  local count = #list
  local numbers = reserve_buffer(count)
  for i = 1, count do
    local item = list[i]
    if type(item) ~= "number" then
      return false
    end
    numbers[i - 1] = item
  end
  if not C.number_sort(numbers, numbers + count, count) then
    return false
  end
  for i = 1, count do
    list[i] = numbers[i - 1]
  end
  return true
end

--- Keyed by the comparator's prototype. Each prototype gets a private copy of the quicksort, so
--- that traces inline the comparator.
---@type table<any, {item_count: integer, sort: function?}>
local by_prototype = setmetatable({}, { __mode = "k" })
local by_comparator = setmetatable({}, { __mode = "k" })

-- Finding a comparator's prototype costs as much as a short sort, so for short lists only one call
-- in LOOKUP_INTERVAL looks it up.
local MIN_LOOKUP_LENGTH, LOOKUP_INTERVAL = 10, 64
local lookup_count = 0

---@param less function
---@param count integer
---@return function
local function select_sort(less, count)
  local entry = by_comparator[less]
  if not entry then
    lookup_count = lookup_count + 1
    local is_worthwhile = count >= MIN_LOOKUP_LENGTH or lookup_count % LOOKUP_INTERVAL == 0
    local prototype = is_worthwhile and require("jit.util").funcinfo(less).proto
    if not prototype then
      return stock_sort
    end
    entry = by_prototype[prototype]
    if not entry then
      entry = { item_count = 0 }
      by_prototype[prototype], by_comparator[less] = entry, entry
    end
  end
  entry.item_count = entry.item_count + count
  if not entry.sort and entry.item_count >= ITEMS_BEFORE_COMPILING then
    C.switch_record_use("sorting")
    entry.sort = assert(loadstring(string.dump(require("sinter.util.quicksort"))))
  end
  return entry.sort or stock_sort
end

function table_sort.sort(...)
  local list, less = ...
  if type(list) == "table" and not getmetatable(list) then
    if type(less) == "function" and #list > 3 then
      return select_sort(less, #list)(list, less)
    elseif
      type(less) == "nil" and (#list < 2 or type(list[1]) == "number" and sort_numbers(list))
    then
      return
    end
  end
  return stock_sort(...)
end

return table_sort
