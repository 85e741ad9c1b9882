--- Tables that were decoded from a JSON object which is empty or has null fields. A null field is
--- nil in Lua, so the table's metatable, its object type, records the null keys for the encoder.
---
--- Object types form a trie: each has the null keys of its parent, and one more. The links are kept
--- outside the metatables, so that a captured object reaches no state that changes.
local json_objects = {}

local WEAK_VALUES = { __mode = "v" }

---@class sinter.ObjectTypeNode
---@field parent? metatable
---@field null_key? any
---@field children table<any, metatable>

---@type table<metatable, sinter.ObjectTypeNode>
local nodes = setmetatable({}, { __mode = "k" })

---@param object table
local function serialize_object(object)
  local fields = {}
  for key, value in pairs(object) do
    fields[key] = value
  end
  return json_objects.restore, { fields = fields, null_keys = json_objects.get_null_keys(object) }
end

---@param parent? metatable
---@param null_key? any
---@return metatable
local function create_type(parent, null_key)
  local object_type = { __serialize = serialize_object }
  nodes[object_type] =
    { parent = parent, null_key = null_key, children = setmetatable({}, WEAK_VALUES) }
  return object_type
end

--- The type with no null keys. An empty table of this type is encoded as `{}`, not `[]`.
local BASE_TYPE = create_type()

---@param fields table
---@return table fields
function json_objects.mark_as_object(fields)
  return setmetatable(fields, BASE_TYPE)
end

--- Returns the type that has the null keys of `object_type`, and `key`.
---@param object_type? metatable
---@param key any
---@return metatable
function json_objects.add_null_key(object_type, key)
  object_type = object_type or BASE_TYPE
  local children = nodes[object_type].children
  local child = children[key]
  if not child then
    child = create_type(object_type, key)
    children[key] = child
  end
  return child
end

---@param value any
---@return boolean
function json_objects.is_object(value)
  return nodes[getmetatable(value)] ~= nil
end

--- Returns the keys of `t` that were null when it was decoded, and are still nil.
---@param t table
---@return any[]
function json_objects.get_null_keys(t)
  local keys, node = {}, nodes[getmetatable(t)]
  while node and node.parent do
    if type(t[node.null_key]) == "nil" then
      keys[#keys + 1] = node.null_key
    end
    node = nodes[node.parent]
  end
  return keys
end

--- Deserialises an object that a closure captured.
---@param serialized { fields: table, null_keys: any[] }
---@return table
function json_objects.restore(serialized)
  local object_type = BASE_TYPE
  for index = #serialized.null_keys, 1, -1 do
    object_type = json_objects.add_null_key(object_type, serialized.null_keys[index])
  end
  return setmetatable(serialized.fields, object_type)
end

return json_objects
