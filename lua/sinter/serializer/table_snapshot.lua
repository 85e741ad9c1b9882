--- The contents of many tables in flat arrays, which compiled code compares quickly.
local object_state = require("sinter.serializer.object_state")

local table_snapshot = {}

local next, rawget, type, get_metatable = next, rawget, type, debug.getmetatable
local is_identical = object_state.is_identical

---@class sinter.TableSnapshot
---@field tables table[]
---@field metatables (table|false)[] By table.
---@field ends integer[] By table, the index of its last entry in `keys` and `values`.
---@field keys any[]
---@field values any[]

--- Records the tables that `root` reaches through values.
---@param root table
---@param states? table<any, table> The contents to record instead of the current ones.
---@return sinter.TableSnapshot
function table_snapshot.take(root, states)
  local tables, metatables, ends, keys, values, count = { root }, {}, { [0] = 0 }, {}, {}, 0
  local visited = { [root] = true }
  for i, source in ipairs(tables) do
    source = states and states[source] or source
    for key, value in next, source do
      count = count + 1
      keys[count], values[count] = key, value
      if type(value) == "table" and not visited[value] then
        visited[value], tables[#tables + 1] = true, value
      end
    end
    metatables[i], ends[i] = get_metatable(source) or false, count
  end
  return { tables = tables, metatables = metatables, ends = ends, keys = keys, values = values }
end

--- The index of the first table from `first` on that differs from `snapshot`, if there is one.
---@param snapshot sinter.TableSnapshot
---@param first integer
---@return integer?
function table_snapshot.find_change(snapshot, first)
  local tables, ends, keys, values = snapshot.tables, snapshot.ends, snapshot.keys, snapshot.values
  for i = first, #tables do
    local current, index = tables[i], ends[i - 1]
    for _ in next, current do
      index = index + 1
      if not is_identical(rawget(current, keys[index]), values[index]) then
        return i
      end
    end
    if index ~= ends[i] or (get_metatable(current) or false) ~= snapshot.metatables[i] then
      return i
    end
  end
end

--- Undoes every change to the tables of `snapshot`.
---@param snapshot sinter.TableSnapshot
function table_snapshot.restore(snapshot)
  local i = table_snapshot.find_change(snapshot, 1)
  while i do
    local state = { [object_state.METATABLE] = snapshot.metatables[i] or nil }
    for index = snapshot.ends[i - 1] + 1, snapshot.ends[i] do
      state[snapshot.keys[index]] = snapshot.values[index]
    end
    object_state.assign(snapshot.tables[i], state)
    i = table_snapshot.find_change(snapshot, i + 1)
  end
end

return table_snapshot
