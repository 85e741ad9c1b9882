--- Allocates a stream of `math.random` to each plan, in the driver. The streams are numbered from
--- the latest `math.randomseed`, so the same calls after the same seed get the same streams.
local module_registry = require("sinter.serializer.module_registry")

local random_streams = {}

local seed, stream_count = 0, 0

--- Replaces `math.randomseed` with a function that also seeds the streams.
function random_streams.install()
  local stock_randomseed = math.randomseed
  module_registry.replace_builtin("math", "randomseed", function(...)
    local succeeded, message = pcall(stock_randomseed, ...)
    if not succeeded then
      error((tostring(message):gsub("'%?'", "'randomseed'")), 2)
    end
    seed, stream_count = tonumber((...)) or math.random(), 0
  end)
end

--- The seed and the next stream number, or nil if the plan cannot reach `math.random`.
---@param encoder sinter.Encoder
---@return number? seed, integer? stream
function random_streams.allocate(encoder)
  local stock_random = assert(module_registry.get_load_state(math)).random
  if
    encoder.ids[math]
    or encoder.ids[package.loaded.math]
    or encoder.ids[stock_random]
    or encoder.image.search
    or encoder.image.restored
  then
    stream_count = stream_count + 1
    return seed, stream_count
  end
end

return random_streams
