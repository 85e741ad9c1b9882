--- Broadcast variables. The driver holds the value and its block; a task gets only the block's id.
--- Both kinds of process load this module, so each imports its own dependencies on first use.
local call_site = require("sinter.util.call_site")
local handle = require("sinter.util.handle")

local broadcast = {}

---@param name any
local function raise_unknown_field(name)
  local message = "%s: a broadcast has no field '%s'; read its value with .value"
  error(message:format(call_site.get(), tostring(name)), 0)
end

---@class sinter.Broadcast
---@field value any
---@field _block? sinter.SharedBlock
local Broadcast = { __type_name = "a broadcast", __hint = "use its .value" }

function Broadcast.__index(_, name)
  if Broadcast[name] or type(name) == "string" and name:find("^_") then
    return Broadcast[name]
  end
  raise_unknown_field(name)
end

---@param value any
---@return sinter.SharedBlock
local function write_value_block(value)
  return require("sinter.driver").write_block(1, function(kernel)
    require("sinter.value.streaming").write(value, kernel)
  end)
end

function Broadcast:unpersist()
  self._block = nil
end

function Broadcast:__serialize()
  self._block = self._block or write_value_block(self.value)
  return broadcast.create_task_proxy, self._block.id, self._block
end

function Broadcast.__tostring()
  return "broadcast"
end

---@param value any
---@return sinter.Broadcast
function broadcast.new(value)
  return handle.new({ value = value, _block = write_value_block(value) }, Broadcast)
end

--- Deserialises a broadcast in a task. The value is loaded on first access.
---@param block_id integer
---@return userdata
function broadcast.create_task_proxy(block_id)
  local task_context = require("sinter.execution.task.context")
  return handle.new({}, {
    __type_name = Broadcast.__type_name,
    __hint = Broadcast.__hint,
    __task_handle = "broadcast",
    __block_id = block_id,
    __lazy_field = "value", -- loading this field has no side effect visible to a closure
    __index = function(proxy, name)
      if name ~= "value" then
        raise_unknown_field(name)
      end
      proxy.value = task_context.broadcast(block_id)
      return proxy.value
    end,
  })
end

return broadcast
