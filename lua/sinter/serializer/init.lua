--- Serialises any Lua value for another process, closures included. docs/closures.md has the rules.
---
--- A metatable's `__serialize` field controls how its objects are serialised:
---
---     __serialize = function(object) return restore, argument, handle end
---     __serialize = "it is an RDD, and only the driver can use one"
---
--- The first is deserialised as `restore(argument)`; `restore` must be a field of an engine module
--- or of a standard library. The second makes `encode` raise an error with that reason.
local buffer = require("string.buffer")
local random_streams = require("sinter.serializer.random_streams")

local serializer = {}

local scratch = buffer.new()

--- The scratch buffer is freed after it has held more bytes than this.
local MAX_RETAINED_BYTES = 1024 * 1024

--- Precedes the image in a plan's bytes. It differs between calls that capture equal values, so it
--- is kept apart from the image, whose bytes are a cache key.
---@class sinter.PlanHeader
---@field objects? table<integer, integer> By id, the version of each captured table or function.
---@field variables? table<integer, integer> By id, the version of each upvalue or global.
---@field assigned? integer[] The versions of the variables that the plan's functions assign.
---@field uses_modules? boolean Decoding the plan changes the worker's modules or libraries.
---@field uses_retained_state? boolean It reaches a broadcast, a cache or a module's data tree.
---@field holds_globals? boolean It can read or assign any global, as through `_G`.
---@field overrides_strings? boolean
---@field random_seed? number
---@field random_stream? integer

--- Returns a snapshot of `value`, and each `handle` that a `__serialize` function returned. Raises
--- an input error that names the variable if a value cannot be serialised.
---
--- A later snapshot can share upvalues with this one for as long as `pins` is reachable.
---@param value any
---@return string bytes, any[] handles, table? pins
function serializer.encode(value)
  local handles = {}
  local image, encoder = require("sinter.serializer.encoder")(value, handles)
  local header, pins = {}, nil
  if encoder and (encoder.variables[1] or image.has_overlay) then
    header, pins = require("sinter.serializer.snapshot_versions").assign(encoder)
    header.uses_modules = (image.has_overlay or image.required or image.string_overrides) and true
    header.uses_retained_state = (image.has_retained_state or handles[1]) and true
    header.holds_globals = image.globals and true
    header.overrides_strings = image.string_overrides and true
    header.random_seed, header.random_stream = random_streams.allocate(encoder)
  end
  local bytes = scratch:reset():encode(header):encode(image):tostring()
  if #bytes > MAX_RETAINED_BYTES then
    scratch:free()
  end
  return bytes, handles, pins
end

--- The header of a plan, and the offset in `bytes` at which its image starts.
---@param bytes string
---@return sinter.PlanHeader, integer
function serializer.read_header(bytes)
  local header = scratch:set(bytes):decode()
  local image_size = #scratch
  scratch:free()
  return header, --[[@as sinter.PlanHeader]]
    #bytes - image_size
end

---@param bytes string
---@param offset? integer From `read_header`.
---@return sinter.Image
local function read_image(bytes, offset)
  offset = offset or select(2, serializer.read_header(bytes))
  local image = scratch:set(bytes):skip(offset):decode()
  scratch:free()
  -- Using `bytes` here keeps them alive while the buffer borrows them.
  assert(#bytes > 0)
  return image --[[@as sinter.Image]]
end
serializer.read_image = read_image

--- Returns a copy that shares no prototype, upvalue or table with any other. This runs the bytecode
--- in `bytes`, so they must come from this job's own driver or workers.
---@param bytes string
---@return any
function serializer.decode(bytes)
  return require("sinter.serializer.decoder").decode(read_image(bytes))
end

--- Like `decode`, but returns nil if decoding would change this process's libraries, which must not
--- happen in the driver. Plain data and engine functions never change them.
---@param bytes string
---@return any
function serializer.decode_in_driver(bytes)
  local image, decoder = read_image(bytes), require("sinter.serializer.decoder")
  return decoder.is_self_contained(image) and decoder.decode(image) or nil
end

--- A copy whose functions can be read but not called. Unlike `decode`, it leaves this process's
--- modules and search paths alone, so the driver can use it.
---@param bytes string
---@return any
function serializer.inspect(bytes)
  return require("sinter.serializer.decoder").decode_for_inspection(read_image(bytes))
end

--- Records the state of all that `f` captures. The returned function returns the path of a variable
--- that has changed since, such as `totals.north`, or nil.
---@param f function
---@param includes_modules? boolean Whether to include the state of the user's modules.
---@return fun(): string?
function serializer.watch_mutations(f, includes_modules)
  return require("sinter.serializer.mutation_detector")(f, includes_modules)
end

jit.off(true, true) -- it runs once for each plan, which never repays a trace

return serializer
