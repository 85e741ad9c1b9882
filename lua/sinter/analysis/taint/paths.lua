--- Paths into a record: a value's index in it, then field names, list indexes and wildcards.
local core = require("sinter.util.core")
local tables = require("sinter.value.tables")

local C = core.C

local paths = {}

---@alias sinter.RecordPath (string|number|table)[]

--- The wildcards, which are the only keys that are tables.
paths.ANY_FIELD = { name = "any field" }
paths.ANY_ITEM = { name = "any item" }
paths.ANY_KEY = { name = "any key" }

--- Ends a path, and matches the value itself and all that it holds at any depth.
paths.ANY_DESCENDANT = { name = "any descendant" }

---@param path sinter.RecordPath
---@param first integer
---@return boolean
function paths.has_wildcard(path, first)
  for index = first, #path do
    if type(path[index]) == "table" then
      return true
    end
  end
  return false
end

--- Whether `value` is an integer that %.14g rounds.
---@param value any
---@return boolean
function paths.is_long_integer(value)
  return type(value) == "number" and math.abs(value) >= 1e14 and C.number_is_long_integer(value)
end

--- `value[key]` for a table or a broadcast, or else nil. It calls no metamethod of a table.
---@param value any
---@param key string|number
---@return any
function paths.get_field(value, key)
  if type(value) ~= "table" then
    local class = type(value) == "userdata" and getmetatable(value)
    return type(class) == "table" and rawget(class, "__lazy_field") == key and value[key] or nil
  end
  local field = rawget(value, key)
  local row_type = type(field) == "nil" and tables.get_row_type(value)
  if row_type then
    return rawget(value, row_type.find_column(key))
  end
  return field
end

--- Calls `visit` for each long integer that matches `path` from `index` on.
---@param value any What the keys before `index` lead to.
---@param path sinter.RecordPath
---@param index integer
---@param keys any[] A stack of the keys that lead to `value`.
---@param visit fun(number: number, keys: any[])
---@param visited? table<table, true>
function paths.visit_long_integers(value, path, index, keys, visit, visited)
  local key, depth = path[index], #keys + 1
  local is_recursive = key == paths.ANY_DESCENDANT
  if key ~= nil and type(key) ~= "table" then
    keys[depth] = key
    paths.visit_long_integers(paths.get_field(value, key), path, index + 1, keys, visit)
  elseif key == nil or type(value) ~= "table" then
    if (key == nil or is_recursive) and paths.is_long_integer(value) then
      visit(value, keys)
    end
  elseif not (visited and visited[value]) then
    if is_recursive then
      visited = visited or {}
      visited[value] = true
    end
    local next_index = is_recursive and index or index + 1
    for own_key, field in next, value do
      keys[depth] = own_key
      if is_recursive or key == paths.ANY_KEY then
        paths.visit_long_integers(own_key, path, next_index, keys, visit, visited)
      end
      if key ~= paths.ANY_KEY and (key ~= paths.ANY_ITEM or type(own_key) == "number") then
        paths.visit_long_integers(field, path, next_index, keys, visit, visited)
      end
    end
  end
  keys[depth] = nil
end

--- Whether `keys` may match `path`, ignoring the first of each.
---@param path sinter.RecordPath
---@param keys any[]
---@param number number The value that `keys` lead to.
---@return boolean
function paths.may_match(path, keys, number)
  for index = 2, #path do
    local key = path[index]
    if key == paths.ANY_DESCENDANT then
      return true
    elseif key == paths.ANY_KEY and keys[index] ~= number and type(keys[index]) ~= "table" then
      return false
    elseif type(key) ~= "table" and key ~= keys[index] then
      return false
    end
  end
  return #path == #keys
end

return paths
