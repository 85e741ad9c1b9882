--- The order, equality and hash of Lua values as keys, as the C core defines them.
local ffi = require("ffi")
local packing = require("sinter.value.packing")

local C = require("sinter.util.core").C

local keys = {}

---@type any
local normalized = ffi.new("byte_buffer")

--- Returns the normalised key of `value`: a string with the same equality and order.
---@param value any
---@return string
function keys.normalize(value)
  normalized.size = 0
  C.packed_append_normalized_key(normalized, packing.pack_to_scratch(value).data)
  return ffi.string(normalized.data, normalized.size)
end

--- Returns a negative number if `a` sorts before `b`, a positive one if after, and 0 if equal.
---@param a any
---@param b any
---@return integer
function keys.compare(a, b)
  local key_type = type(a)
  if
    key_type == type(b) and (key_type == "string" or key_type == "number" and a == a and b == b)
  then
    return a < b and -1 or a > b and 1 or 0
  end
  return C.packed_compare(packing.pack(a), packing.pack(b))
end

--- Returns the hash that hash partitioners use: an integer from 0 to 2^32 - 1.
---@param value any
---@return integer
function keys.hash(value)
  return C.key_hash(packing.pack_to_scratch(value).data)
end

return keys
