--- Deep copies of plain tables, for an operator that keeps a record which a closure may reuse.
local json_objects = require("sinter.value.json_objects")
local tables = require("sinter.value.tables")

local MAX_DEPTH = require("sinter.util.core").C.PACKED_MAX_DEPTH

local snapshot = {}

---@param value any
---@return boolean
local function is_plain_table(value)
  local metatable = getmetatable(value)
  return type(value) == "table"
    and (not metatable or json_objects.is_object(value) or tables.get_row_type(value) ~= nil)
end

---@param value any
---@param excluded table<any, any>
---@param copies? table<table, table> Created once a table proves to hold another.
---@param depth integer
---@return any copy, boolean is_independent
local function copy_value(value, excluded, copies, depth)
  if not is_plain_table(value) or excluded[value] or depth > MAX_DEPTH then
    return value, not tables.is_mutable(value)
  elseif copies and copies[value] then
    return copies[value], true
  end
  local copy, is_independent = {}, true
  if copies then
    copies[value] = copy
  end
  for key, item in next, value do
    if tables.is_mutable(item) then
      local is_item_independent
      copies = copies or { [value] = copy }
      item, is_item_independent = copy_value(item, excluded, copies, depth + 1)
      is_independent = is_independent and is_item_independent
    end
    copy[key], is_independent = item, is_independent and not tables.is_mutable(key)
  end
  return setmetatable(copy, getmetatable(value)), is_independent
end

--- Copies the plain tables in `value`. Objects with metatables, functions, table keys and the
--- tables in `excluded` keep their identity; `is_independent` says that there were none.
---@param value any
---@param excluded table<any, any>
---@param copies? table<table, table> Receives the copy of each table.
---@return any copy, boolean is_independent
function snapshot.take(value, excluded, copies)
  return copy_value(value, excluded, copies, 1)
end

local NO_EXCLUSIONS = {}

--- Returns a snapshot of `value` with no excluded tables.
---@param value any
---@return any
function snapshot.copy(value)
  return (copy_value(value, NO_EXCLUSIONS, nil, 1))
end

--- A snapshot of `value` if it is one of the `reused` tables, or else `value` itself.
---@param value any
---@param reused table<table, true>
---@return any
function snapshot.copy_reused(value, reused)
  return reused[value] and snapshot.copy(value) or value
end

--- Applies the changes that were made to some copies to their originals.
---@param copies table<table, table> By original.
function snapshot.write_back(copies)
  local originals = {}
  for original, copy in next, copies do
    originals[copy] = original
  end
  for original, copy in next, copies do
    for key in next, original do
      if type(rawget(copy, key)) == "nil" then
        rawset(original, key, nil)
      end
    end
    for key, item in next, copy do
      rawset(original, key, type(item) == "table" and originals[item] or item)
    end
    setmetatable(original, getmetatable(copy))
  end
end

return snapshot
