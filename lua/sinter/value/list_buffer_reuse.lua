--- Decodes lists of numbers into reused tables, for closures that only read them. That saves
--- allocating and collecting a table for each record.
local ffi = require("ffi")
local new_table = require("table.new")
local shapes = require("sinter.value.shapes")

local C = require("sinter.util.core").C

local list_buffer_reuse = {}

local doubles, words = ffi.typeof("const double *"), ffi.typeof("const uint32_t *")
local TAG_SIZE = C.PACKED_TAG_SIZE
local DOUBLE_SIZE = C.PACKED_DOUBLE_SIZE
local HEADER_SIZE = C.PACKED_HEADER_SIZE
local MAX_UNROLLED_LENGTH, MAX_RETAINED_LENGTH = 16, 256

--- A longer list is never reused.
list_buffer_reuse.MAX_RETAINED_LENGTH = MAX_RETAINED_LENGTH

local FIXED_LENGTH = [[
local cast, doubles, list = ...
return function(slices, row)
  local numbers = cast(doubles, slices[row].data + %d)
  %s
  return list
end]]

-- There is a table for each length, so none has items to clear.
local ANY_LENGTH = [[
local cast, doubles, words, lists = ...
return function(slices, row)
  local count = cast(words, slices[row].data + %d)[0]
  local list = lists[count]
  for i = 1, count do
    list[i] = cast(doubles, slices[row].data + %d)[i]
  end
  return list
end]]

---@param lists table<integer, number[]>
---@param count integer
---@return number[]
local function add_list(lists, count)
  local list = new_table(count, 0)
  lists[count] = count <= MAX_RETAINED_LENGTH and list or nil
  return list
end

--- Returns the candidate decoders for a column whose first value is at `pointer`, fastest first.
--- Each requires that all values of the column start with `prefix`. The function from `create`
--- takes the column's slices and a row, and returns a list that is valid until its next call.
---@param pointer any
---@return { prefix: string, create: fun(): function }[]
function list_buffer_reuse.get_decoders(pointer)
  if pointer[0] ~= C.PACKED_NUMBER_LIST then
    return {}
  end
  local count = ffi.cast(words, pointer + TAG_SIZE)[0]
  local any_length = { prefix = ffi.string(pointer, TAG_SIZE) }
  function any_length.create()
    local lists = setmetatable({}, { __index = add_list })
    local source = ANY_LENGTH:format(TAG_SIZE, HEADER_SIZE - DOUBLE_SIZE) -- items count from 1
    return shapes.compile(source, ffi.cast, doubles, words, lists)
  end
  local fixed_length = { prefix = ffi.string(pointer, HEADER_SIZE) }
  function fixed_length.create()
    local source = FIXED_LENGTH:format(
      HEADER_SIZE,
      shapes.repeat_template("list[#] = numbers[# - 1]", count, "\n")
    )
    return shapes.compile(source, ffi.cast, doubles, new_table(count, 0))
  end
  return count <= MAX_UNROLLED_LENGTH and { fixed_length, any_length } or { any_length }
end

return list_buffer_reuse
