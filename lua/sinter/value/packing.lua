--- Converts single values to and from the packed format of records.
local decoding = require("sinter.value.decoding")
local encoding = require("sinter.value.encoding")
local ffi = require("ffi")

local C = require("sinter.util.core").C

local packing = {}

local MAX_RETAINED_CAPACITY = 1024 * 1024

---@type any
local scratch = ffi.new("byte_buffer")

--- Packs a value into a buffer that the next call reuses.
---@param value any
---@return any buffer A `byte_buffer`.
function packing.pack_to_scratch(value)
  if scratch.capacity > MAX_RETAINED_CAPACITY then
    C.byte_buffer_free(scratch)
  end
  scratch.size = 0
  encoding.append_value(scratch, value)
  return scratch
end

---@param value any
---@return string
function packing.pack(value)
  local buffer = packing.pack_to_scratch(value)
  return ffi.string(buffer.data, buffer.size)
end

---@param packed string
---@return any
function packing.unpack(packed)
  -- Decoding allocates, and the collector cannot see a string through its address.
  scratch.size = 0
  C.byte_buffer_append(scratch, packed, #packed)
  return decoding.decode(scratch.data)
end

--- Returns a deep copy of `value`, which must be valid in a record.
---@generic T
---@param value T
---@return T
function packing.copy(value)
  if type(value) ~= "table" then
    return value
  end
  return decoding.decode(packing.pack_to_scratch(value).data)
end

return packing
