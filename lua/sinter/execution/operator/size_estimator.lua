--- Estimates the memory size of Lua values. The estimate depends only on their contents, never on
--- the garbage collector, so that a rerun spills at the same records.
local size_estimator = {}

local SAMPLES = 32
local SLOT, STRING, TABLE, ENTRY, BOX = 8, 32, 64, 36, 16
local MAX_DEPTH = 16

---@param value any Not a table.
---@return number bytes
local function measure_scalar(value)
  return type(value) == "string" and STRING + #value or type(value) == "cdata" and BOX or 0
end

--- Returns the bytes that `value` references, and the number of values visited. Each table counts
--- once, so cycles end. The traversal is breadth-first, so that the tables within MAX_DEPTH do not
--- depend on the order of `next`.
---@param value any
---@return number bytes, integer work
local function measure_value(value)
  if type(value) ~= "table" then
    return measure_scalar(value), 1
  end
  local bytes, work, queue, depths = 0, 1, { value }, { [value] = 0 }

  local function visit_value(item, depth)
    if type(item) ~= "table" then
      bytes = bytes + measure_scalar(item)
    elseif depth <= MAX_DEPTH and not depths[item] then
      queue[#queue + 1], depths[item] = item, depth
    end
  end

  for _, current in ipairs(queue) do
    local length, depth = #current, depths[current] + 1
    bytes = bytes + TABLE
    for key, item in next, current do
      local in_array = type(key) == "number" and key >= 1 and key <= length
      bytes, work = bytes + (in_array and 1.5 * SLOT or ENTRY), work + 1
      if type(item) ~= "number" then
        visit_value(item, depth)
      end
      if not in_array then
        visit_value(key, depth)
      end
    end
  end
  return bytes, work
end

--- Returns the bytes that `value` references.
---@param value any
---@return number
function size_estimator.estimate_size(value)
  return (measure_value(value))
end

--- Returns the mean bytes per slot for the first `count` slots of `arrays`, from a sample.
---@param arrays any[][]
---@param count integer
---@return number bytes, integer work
function size_estimator.estimate_slot_size(arrays, count)
  local samples, bytes, work = math.min(count, SAMPLES), 0, 0
  for sample = 0, samples - 1 do
    local slot = math.floor((sample + 0.5) * count / samples)
    for _, array in ipairs(arrays) do
      local value_bytes, value_work = measure_value(array[slot])
      bytes, work = bytes + value_bytes, work + value_work
    end
  end
  return 2 * SLOT * #arrays + bytes / math.max(samples, 1), work
end

jit.off(true, true) -- the traversal would repeatedly abort traces

return size_estimator
