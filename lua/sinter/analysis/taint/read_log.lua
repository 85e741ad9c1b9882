--- Logs each read that an analysis makes of captured state. Closures are decoded afresh for each
--- partition, so a cached result serves any closure on which the same reads give equal values.
local builtins = require("sinter.analysis.environment.builtins")
local bytecode = require("sinter.bytecode")
local module_registry = require("sinter.serializer.module_registry")

---@class sinter.LoggedRead
---@field accessor fun(object: any, key: any): any
---@field object_index? integer
---@field key any A scalar.
---@field type string Of the value that was read.
---@field fingerprint any
---@field matches_any_integer? true

---@class sinter.ReadLog
---@field reads sinter.LoggedRead[] They keep no captured object alive.
---@field objects any[] In order of first appearance.
---@field private indexes table<any, integer> Into `objects`.
local ReadLog = {}
ReadLog.__index = ReadLog

--- The name of a standard or engine function, such as `string.format`. Nil for any other function.
---@param f function
---@return string?
function ReadLog.get_library_name(f)
  local member = builtins.is_library_value(f) and module_registry.members[f]
  return member and member.module.name .. (member.key and "." .. member.key or "") or nil
end

---@param root table The object from which all reads start.
---@return sinter.ReadLog
function ReadLog.new(root)
  return setmetatable({ reads = {}, objects = { root }, indexes = { [root] = 1 } }, ReadLog)
end

--- Returns everything about `value` that the analysis can distinguish without another read.
---@private
---@param value any
---@return any
function ReadLog:get_fingerprint(value)
  local kind = type(value)
  if kind == "string" or kind == "number" and value % 1 == 0 then
    return value
  elseif kind ~= "table" and kind ~= "function" and kind ~= "userdata" then
    return nil
  elseif self.indexes[value] then
    return self.indexes[value]
  end
  table.insert(self.objects, value)
  self.indexes[value] = #self.objects
  if kind == "function" then
    return ReadLog.get_library_name(value) or (bytecode.get_prototype(value) or {}).dump
  end
  return rawequal(value, io.stderr)
end

--- Returns `accessor(object, key)`. `object` is nil, the root or the result of an earlier read.
---@param accessor fun(object: any, key: any): any
---@param object any
---@param key? any
---@return any
function ReadLog:read(accessor, object, key)
  local value = accessor(object, key)
  table.insert(self.reads, {
    accessor = accessor,
    object_index = self.indexes[object],
    key = key,
    type = type(value),
    fingerprint = self:get_fingerprint(value),
  })
  return value
end

---@param object any The result of an earlier read.
---@return integer index Into `objects`.
function ReadLog:get_index(object)
  return self.indexes[object]
end

--- Repeats `reads` from `root`. Returns the objects that they reach, or nil if a value differs.
---@param reads sinter.LoggedRead[]
---@param root table
---@return any[]?
function ReadLog.replay_reads(reads, root)
  local log = ReadLog.new(root)
  for _, read in ipairs(reads) do
    local value = read.accessor(log.objects[read.object_index], read.key)
    local fingerprint = log:get_fingerprint(value)
    local is_equal = fingerprint == read.fingerprint or read.matches_any_integer and fingerprint
    if type(value) ~= read.type or not is_equal then
      return nil
    end
  end
  return log.objects
end

jit.off(true, true) -- runs once per closure, too rarely to benefit from compilation

return ReadLog
