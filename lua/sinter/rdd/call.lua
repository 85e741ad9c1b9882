--- Validates the arguments of the public API, and attributes its errors to the user's code.
--- Every script loads this module, so its other imports are loaded on first use.
local call_site = require("sinter.util.call_site")

--- One call of the public API, with its name and call site. Each `check_` method returns its value,
--- or raises an error at the call site, in which `label` names the argument.
---
---     local call = RDD.call(self, "take")
---     count = call:check_integer(count, "the count", 0)
---@class sinter.Call
---@field name string
---@field call_site string The user's `file:line`.
---@field pins? table The pins of the plans that it encoded: see `serializer.encode`.
---@field first_read_time? any The `lineage.next_timestamp()` of an action's first results.
local Call = {}
Call.__index = Call

local MAX_PARTITIONS = 2 ^ 24

---@param name string
---@param location? string A `file:line`. Default: the current call site.
---@return sinter.Call
function Call.new(name, location)
  return setmetatable({ name = name, call_site = location or call_site.get() }, Call)
end

---@param format string
---@param ... any
function Call:fail(format, ...)
  error(("%s: %s: %s"):format(self.call_site, self.name, format:format(...)), 0)
end

--- Returns the type name of an API object, such as "an RDD", or nil for any other value.
---@param value any
---@return string?
local function get_type_name(value)
  local class = getmetatable(value)
  return type(class) == "table" and rawget(class, "__type_name") or nil
end

---@param value any
---@return boolean
local function is_rdd(value)
  local class = getmetatable(value)
  return type(class) == "table" and rawget(class, "__class_name") == "RDD"
end

---@param value any
---@return string
local function describe_value(value)
  return get_type_name(value)
    or type(value) == "function" and "a function"
    or require("sinter.value.format").describe(value)
end

--- Returns `value` if `is_valid`. Otherwise fails, saying that `label` must be `expected`.
---@generic T
---@param is_valid any
---@param value T
---@param label string
---@param expected string
---@return T
function Call:expect(is_valid, value, label, expected)
  if not is_valid then
    self:fail("%s must be %s, but is %s", label, expected, describe_value(value))
  end
  return value
end

--- Also accepts a table with `__call`, which it returns wrapped in a function.
---@param f any
---@param label? string
---@return function
function Call:check_function(f, label)
  local class = type(f) == "table" and getmetatable(f)
  if type(class) == "table" and rawget(class, "__call") then
    return function(...)
      return f(...)
    end
  end
  return self:expect(type(f) == "function", f, label or "the argument", "a function")
end

---@param value any
---@param label string
---@return string
function Call:check_string(value, label)
  return self:expect(type(value) == "string", value, label, "a string")
end

---@param value any
---@param label string
---@return table
function Call:check_table(value, label)
  return self:expect(type(value) == "table" and not get_type_name(value), value, label, "a table")
end

---@param value any
---@param label? string
---@return sinter.RDD
function Call:check_rdd(value, label)
  return self:expect(is_rdd(value), value, label or "the other input", "an RDD")
end

--- Returns a list of the leading RDD arguments, followed by the remaining arguments.
---@param ... any
---@return sinter.RDD[], any ...
function Call:split_leading_rdds(...)
  local rdds = {}
  while #rdds < select("#", ...) and is_rdd((select(#rdds + 1, ...))) do
    rdds[#rdds + 1] = select(#rdds + 1, ...)
  end
  return rdds, select(#rdds + 1, ...)
end

--- Calls `f`, and rethrows any error with the name and call site of this call.
---@param f function
---@param ... any
---@return any, any
function Call:run_protected(f, ...)
  local succeeded, result, second_result = pcall(f, ...)
  if not succeeded then
    self:fail("%s", tostring(result))
  end
  return result, second_result
end

--- Accepts a non-nil value that a record can hold, and returns a copy.
---@param value any
---@param label string
---@return any
function Call:check_value(value, label)
  self:expect(type(value) ~= "nil" and type(value) ~= "function", value, label, "a value")
  return (self:run_protected(require("sinter.value.packing").copy, value))
end

---@param value any
---@param label string
---@param default? boolean Replaces `nil`. Without a default, `nil` is rejected.
---@return boolean
function Call:check_boolean(value, label, default)
  if value == nil then
    value = default
  end
  return self:expect(type(value) == "boolean", value, label, "true or false")
end

--- Accepts a finite number within the optional inclusive bounds `min` and `max`.
---@param value any
---@param label string
---@param min? number
---@param max? number
---@return number
function Call:check_number(value, label, min, max)
  self:expect(type(value) == "number" and value - value == 0, value, label, "a finite number")
  if value < (min or value) then
    self:expect(false, value, label, "at least " .. describe_value(min))
  elseif value > (max or value) then
    self:expect(false, value, label, "at most " .. describe_value(max))
  end
  return value
end

---@param value any
---@param label string
---@param min? integer
---@param max? integer
---@return integer
function Call:check_integer(value, label, min, max)
  self:expect(type(value) == "number" and value % 1 == 0, value, label, "a whole number")
  return self:check_number(value, label, min, max) --[[@as integer]]
end

---@param count any
---@return integer
function Call:check_partition_count(count)
  return self:check_integer(count, "the partition count", 1, MAX_PARTITIONS)
end

--- Accepts a table whose keys are exactly 1 to n.
---@param value any
---@param label string
---@param hint? string Appended to the error for an invalid key.
---@return any[]
function Call:check_list(value, label, hint)
  self:expect(type(value) == "table" and not get_type_name(value), value, label, "a list")
  local length, count = #value, 0
  for key in pairs(value) do
    count = count + 1
    if type(key) ~= "number" or key < 1 or key > length or key % 1 ~= 0 then
      local message = "%s must be a list, with keys 1 to n, but has the key %s%s"
      self:fail(message, label, describe_value(key), hint and "; " .. hint or "")
    end
  end
  if count < length then
    self:fail("%s has a nil among its %d items; use sinter.null or false for a gap", label, length)
  end
  return value
end

---@param value any
---@param label string
---@param choices string[]
---@return string
function Call:check_choice(value, label, choices)
  for _, choice in ipairs(choices) do
    if value == choice then
      return value
    end
  end
  local hint = require("sinter.util.suggestions").format_hint(value, choices)
  self:fail("%s cannot be %s; %s", label, describe_value(value), hint)
  return value
end

--- Checks an optional table of options, and returns a copy.
---@param options any
---@param types table<string, string> Each option's Lua types, such as "string|table".
---@return table<string, any>
function Call:check_options(options, types)
  local suggestions, checked = require("sinter.util.suggestions"), {}
  for name, value in pairs(options == nil and {} or self:check_table(options, "the options")) do
    local allowed = types[name]
    if not allowed then
      local hint = suggestions.format_hint(name, suggestions.get_sorted_names(types))
      self:fail("there is no option %s; %s", describe_value(name), hint)
    end
    local expected = "a " .. allowed:gsub("|", " or a ")
    checked[name] = self:expect(allowed:find(type(value), 1, true), value, name, expected)
  end
  return checked
end

return Call
