--- Loads the FFI declarations of the C core, and raises and classifies engine errors.
local ffi = require("ffi")

ffi.cdef(require("sinter.declarations"))

local core = {}

---@type any
local C = ffi.C
core.C = C

--- Caches ctypes by name, since the FFI parses a type name at every call.
---@type table<string, any>
core.types = setmetatable({}, {
  __index = function(types, name)
    types[name] = ffi.typeof(name)
    return types[name]
  end,
})

--- Metadata of an engine error. The error value itself is the message: a plain string, since
--- scripts may catch it.
---@class sinter.ErrorInfo
---@field kind integer An `error_kind`.
---@field is_described? boolean The message already includes the location in the task.

--- Bounds `error_infos` for a script that catches errors in a loop.
local MAX_ERROR_INFOS = 64

---@type table<string, sinter.ErrorInfo>, integer
local error_infos, error_info_count = {}, 0

--- The first engine error since this field was cleared. A task fails if it is set, even if a user's
--- `pcall` caught the error.
---@type string?
core.first_engine_error = nil

--- Registers `message` as an engine error, and returns it.
---@param kind integer An `error_kind`.
---@param message string
---@param is_described? boolean
---@return string
function core.new_error(kind, message, is_described)
  if error_info_count == MAX_ERROR_INFOS then
    local first = core.first_engine_error
    error_infos, error_info_count = first and { [first] = error_infos[first] } or {}, 0
  end
  error_infos[message] = { kind = kind, is_described = is_described }
  error_info_count = error_info_count + 1
  return message
end

---@param error_value any
---@return sinter.ErrorInfo? info Nil unless `error_value` is one of the engine's latest errors.
function core.get_error_info(error_value)
  return error_infos[error_value]
end

---@param error_value any
---@return integer kind An `error_kind`: ERROR_INPUT for an error from a user's code.
function core.get_error_kind(error_value)
  return error_infos[error_value] and error_infos[error_value].kind or C.ERROR_INPUT
end

---@param kind integer An `error_kind`.
---@param message string
function core.raise(kind, message)
  core.new_error(kind, message)
  core.first_engine_error = core.first_engine_error or message
  error(message, 0)
end

--- Raises an ERROR_INPUT, for invalid user data or an invalid call.
---@param format string
---@param ... any
function core.raise_input_error(format, ...)
  core.raise(C.ERROR_INPUT, format:format(...))
end

--- Returns the `result` of a C function, or raises the C error if `result` is false or NULL.
---@generic T
---@param result T
---@return T
function core.check(result)
  if result == false or result == nil then
    core.raise(tonumber(C.error_get_kind()) --[[@as integer]], ffi.string(C.error_get_message()))
  end
  return result
end

---@param bytes any A `slice` or a `byte_buffer`.
---@return string
function core.bytes_to_string(bytes)
  local size = bytes.size
  return size > 0 and ffi.string(bytes.data, size) or ""
end

--- Returns the bytes that `write` appends to a temporary `byte_buffer`.
---@param write fun(buffer: ffi.cdata*)
---@return string
function core.build_string(write)
  ---@type any
  local buffer = ffi.gc(core.types.byte_buffer(), C.byte_buffer_free)
  write(buffer)
  return core.bytes_to_string(buffer)
end

return core
