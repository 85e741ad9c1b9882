--- Handles: the userdata through which scripts hold RDDs, broadcasts and the like. LuaJIT ignores
--- `__len` on a table, so `#`, `pairs` and `ipairs` would treat such an object as an empty list.
local call_site = require("sinter.util.call_site")

local handle = {}

--- The fields of a class that Lua and the serialiser read from a value's own metatable.
local FORWARDED_FIELDS = { "__eq", "__serialize", "__tostring" }

--- Maximum stack levels between `append_hint` and the builtin that raised the error.
local MAX_HANDLER_DEPTH = 6

---@param value any
---@return string? message Why `value` is not a table, and what to use. Nil unless it is a handle.
function handle.describe_misuse(value)
  ---@type any
  local class = type(value) == "userdata" and getmetatable(value)
  local hint = type(class) == "table" and rawget(class, "__hint")
  return hint and ("%s is not a list; %s"):format(class.__type_name, hint) or nil
end

---@param value userdata
local function raise_misuse(value)
  error(("%s: %s"):format(call_site.get(), handle.describe_misuse(value)), 0)
end

--- Returns a handle that forwards reads and writes to `fields`. `getmetatable` gives it `class`.
---@param fields table
---@param class table Becomes the metatable of `fields`. Its `__type_name` and `__hint` go in
--- messages.
---@return any
function handle.new(fields, class)
  local metatable = {
    __index = setmetatable(fields, class),
    __newindex = fields,
    __metatable = class,
    __len = raise_misuse,
    __call = raise_misuse, -- as in `for record in rdd`
  }
  for _, name in ipairs(FORWARDED_FIELDS) do
    if class[name] then
      metatable[name] = class[name]
    end
  end
  local value = newproxy(false)
  debug.setmetatable(value, metatable)
  return value
end

---@param value any
---@return any fields The table behind a handle. Any other value is returned as it is.
function handle.unwrap(value)
  return handle.describe_misuse(value) and debug.getmetatable(value).__index or value
end

--- For a message handler: adds the hint to the error of a builtin, such as `ipairs`, that got a
--- handle in place of a table.
---@param message string
---@return string
function handle.append_hint(message)
  local position = tonumber(message:match("bad argument #(%d+) .*table expected, got userdata%)$"))
  for level = 1, position and MAX_HANDLER_DEPTH or 0 do
    local frame = debug.getinfo(level, "S")
    if frame and frame.what == "C" then
      local hint = handle.describe_misuse((select(2, debug.getlocal(level, assert(position)))))
      if hint then
        return message .. ": " .. hint
      end
    end
  end
  return message
end

jit.off(true, true) -- runs once per RDD, too rarely to benefit from compilation

return handle
