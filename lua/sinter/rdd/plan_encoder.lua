--- Serialises the plans that a call of the public API creates.
local serializer = require("sinter.serializer")

local plan_encoder = {}

--- Encodes `plan`, and adds the pins of its upvalues to `call.pins`.
---@param call sinter.Call
---@param plan table
---@return string
---@return sinter.SharedBlock[]
local function encode_pinned(call, plan)
  local bytes, blocks, pins = serializer.encode(plan)
  call.pins = pins and { pins, call.pins } or call.pins
  return bytes, blocks
end

--- Serialises `plan`, with the current values of its upvalues.
---@param call sinter.Call
---@param plan table
---@return string
---@return sinter.SharedBlock[]
function plan_encoder.encode(call, plan)
  return call:run_protected(encode_pinned, call, plan)
end

--- Serialises steps that belong to no node, tagged with the name and call site for error messages.
---@param call sinter.Call
---@param steps table[]
---@return string
---@return sinter.SharedBlock[]
function plan_encoder.encode_steps(call, steps)
  local tagged_steps = {}
  for i, step in ipairs(steps) do
    tagged_steps[i] = { name = call.name, call_site = call.call_site }
    for key, value in pairs(step) do
      tagged_steps[i][key] = value
    end
  end
  return plan_encoder.encode(
    call,
    { steps = tagged_steps, name = call.name, call_site = call.call_site }
  )
end

jit.off(true, true) -- runs once per RDD, too rarely to benefit from compilation

return plan_encoder
