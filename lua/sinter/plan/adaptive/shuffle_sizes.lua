--- The size estimates that adaptive execution uses. None depends on which blocks are cached or
--- lost, so a job makes the same decisions after a worker failure.
local C = require("sinter.util.core").C

local shuffle_sizes = {}

local MIN_RECORD_BYTES = 16

--- Returns the stored bytes of each reducer as a list, and their total.
---@param shuffle sinter.Shuffle
---@return number[]
---@return number
function shuffle_sizes.get_reducer_sizes(shuffle)
  local reducer_sizes, total = {}, 0
  for reducer = 1, shuffle.reducers do
    reducer_sizes[reducer] = C.shuffle_reducer_bytes(shuffle.pointer, reducer - 1)
    total = total + reducer_sizes[reducer]
  end
  return reducer_sizes, total
end

--- Estimates the bytes of `shuffle` before compression, which can shrink a record to a few bytes.
---@param shuffle sinter.Shuffle
---@return number
function shuffle_sizes.estimate_shuffle_size(shuffle)
  local _, stored_bytes = shuffle_sizes.get_reducer_sizes(shuffle)
  return math.max(stored_bytes, MIN_RECORD_BYTES * C.shuffle_record_count(shuffle.pointer))
end

--- Estimates how many bytes the stage that ends in `last_node` reads from its sources and from
--- shuffles that have run.
---@param last_node sinter.Node
---@return number
function shuffle_sizes.estimate_input_size(last_node)
  local total = 0
  for _, node in ipairs(last_node:find_narrow_ancestors()) do
    total = total + node.pointer.size_hint
    for _, input in ipairs(node:dependencies()) do
      total = total + (input.shuffle and shuffle_sizes.estimate_shuffle_size(input.shuffle) or 0)
    end
  end
  return total
end

return shuffle_sizes
