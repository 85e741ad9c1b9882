--- Large trees of plain tables that a module's loader built, such as lookup tables. While the
--- driver leaves one unchanged, it is encoded once, and a worker whose own is equal uses that.
local buffer = require("string.buffer")
local module_registry = require("sinter.serializer.module_registry")
local object_state = require("sinter.serializer.object_state")
local table_snapshot = require("sinter.serializer.table_snapshot")

local data_trees = {}

local members = module_registry.members

local IS_SCALAR = { number = true, string = true, boolean = true }
local MIN_ENTRY_COUNT = 256

--- Limits the length of a table's path in its module. `string.buffer` encodes at most 100 levels.
local MAX_DEPTH = 64

---@class sinter.DataTree
---@field root? table Nil for the value of a cache.
---@field is_flat boolean The root has no table as a value.
---@field is_intact? boolean In a worker: no plan has overlaid it, so it holds only plain data.
---@field snapshot? sinter.TableSnapshot Its contents at load.
---@field encoded? string

--- By each of their tables. A tree does not refer to the tables that have no module.
---@type table<table, sinter.DataTree>
local trees_by_table = setmetatable({}, { __mode = "k" })

--- The number of entries under the member `value` at load, or nil if they are no plain tree. Adds
--- the root of each maximal plain tree that is large enough to `roots`.
---@param value table|function
---@param depth integer
---@param roots any[]
---@return integer?
local function count_entries(value, depth, roots)
  local owner, root_count = members[value], #roots
  local load_states = owner.module.load_states
  local total, is_plain = 0, type(value) == "table"
  for key, item in next, load_states[value] do
    ---@type integer?
    local count = IS_SCALAR[type(item)] and 0 or nil
    local member = not count and depth < MAX_DEPTH and load_states[item] and members[item]
    local path_key = rawequal(key, object_state.METATABLE) or key
    if member and member.parent == owner and member.key == path_key then
      count = count_entries(item, depth + 1, roots)
    end
    is_plain = is_plain and count ~= nil and IS_SCALAR[type(key)]
    total = total + (count or 0) + 1
  end
  if is_plain and total >= MIN_ENTRY_COUNT then
    for i = #roots, root_count + 1, -1 do
      roots[i] = nil
    end
    roots[root_count + 1] = value
  end
  return is_plain and total or nil
end

---@param module sinter.Module
local function find_trees(module)
  local roots = {}
  if module.load_states[module.value] then
    count_entries(module.value, 1, roots)
  end
  module.data_trees, module.other_states = {}, {}
  for i, root in ipairs(roots) do
    local snapshot = table_snapshot.take(root, module.load_states)
    local tree = { root = root, snapshot = snapshot, is_flat = #snapshot.tables == 1 }
    module.data_trees[i] = tree
    for _, member in ipairs(snapshot.tables) do
      trees_by_table[member] = tree
    end
  end
  for member, load_state in pairs(module.load_states) do
    module.other_states[member] = not trees_by_table[member] and load_state or nil
  end
end

---@param module sinter.Module
---@return sinter.DataTree[]
function data_trees.get_all(module)
  if not module.data_trees then
    find_trees(module)
  end
  return module.data_trees
end

--- The load states of the members of `module` that are in no data tree.
---@param module sinter.Module
---@return table<table|function, table>
function data_trees.get_other_states(module)
  data_trees.get_all(module)
  return module.other_states
end

--- The data tree that has `value`, a member of a user module.
---@param value table|function
---@return sinter.DataTree?
function data_trees.find(value)
  data_trees.get_all(members[value].module)
  return trees_by_table[value]
end

--- The tree that has `value`, if it is known to hold only plain data. An analysis need not enter
--- it.
---@param value any
---@return sinter.DataTree?
function data_trees.get_intact(value)
  local tree = trees_by_table[value]
  return tree and tree.is_intact and tree or nil
end

--- Whether `root` reaches only scalars and tables that have no metatable and no module.
---@param root table
---@return boolean
local function holds_only_data(root)
  local snapshot = table_snapshot.take(root)
  for i, inner in ipairs(snapshot.tables) do
    if snapshot.metatables[i] or members[inner] then
      return false
    end
  end
  for i, key in ipairs(snapshot.keys) do
    local kind = type(snapshot.values[i])
    if not (IS_SCALAR[type(key)] and (IS_SCALAR[kind] or kind == "table")) then
      return false
    end
  end
  return true
end

--- Makes `get_intact` accept `value`, which a cache retains, if it holds only plain data.
---@param value any
function data_trees.register_if_plain(value)
  if type(value) == "table" and holds_only_data(value) then
    trees_by_table[value] = { is_intact = true, is_flat = false }
  end
end

---@param tree sinter.DataTree
---@return boolean
function data_trees.is_unchanged(tree)
  return not table_snapshot.find_change(assert(tree.snapshot), 1)
end

---@param tree sinter.DataTree Must be unchanged.
---@return string
function data_trees.encode(tree)
  tree.encoded = tree.encoded or buffer.encode(tree.root)
  return tree.encoded
end

--- Whether `tree` had, at load, the contents of the plain tree `driver_root`.
---@param tree sinter.DataTree
---@param driver_root table
---@return boolean
local function has_contents(tree, driver_root)
  local snapshot, driver_tables = assert(tree.snapshot), { driver_root }
  for i = 1, #snapshot.tables do
    local driver_table, index = driver_tables[i], snapshot.ends[i - 1]
    for _ in next, driver_table do
      index = index + 1
      local value, driver_value = snapshot.values[index], driver_table[snapshot.keys[index]]
      if type(value) == "table" and type(driver_value) == "table" then
        driver_tables[#driver_tables + 1] = driver_value
      elseif not object_state.is_identical(value, driver_value) then
        return false
      end
    end
    if index ~= snapshot.ends[i] then
      return false
    end
  end
  return true
end

--- Whether this process's member `local_value` is the root of a tree equal to the driver's
--- `encoded` one.
---@param local_value any
---@param encoded string
---@return boolean
function data_trees.matches(local_value, encoded)
  local tree = type(local_value) == "table"
    and module_registry.get_load_state(local_value)
    and data_trees.find(local_value)
  if tree and tree.root == local_value and tree.encoded ~= encoded then
    tree.encoded = has_contents(tree, buffer.decode(encoded)) and encoded or tree.encoded
  end
  local is_match = tree and tree.root == local_value and tree.encoded == encoded or false
  if tree and is_match then
    tree.is_intact = true
  end
  return is_match
end

return data_trees
