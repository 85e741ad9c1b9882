--- Escape analysis of the tables that a function allocates. A table that is only assigned under
--- constant keys and then returned can be replaced by its field values.
---
--- Each store creates a new version of the table, so the version in a slot identifies the stores
--- that have definitely run.
local abstract_values = require("sinter.analysis.dataflow.abstract_values")
local string_analysis = require("sinter.analysis.dataflow.string_analysis")

local allocations = {}

local MAX_KEYS = 16

---@class sinter.Allocation: sinter.AbstractValue
---@field allocation_site sinter.Allocation[] All versions from the same constructor.
---@field before? sinter.Allocation The version before the latest store.
---@field key? string|integer The key of the latest store.
---@field stored? sinter.AbstractValue[] The values of the latest store.
---@field after table<string|integer, sinter.Allocation> By the key of the next store.

---@param allocation_site sinter.Allocation[]
---@param before? sinter.Allocation
---@param key? string|integer
---@return sinter.Allocation
local function create_version(allocation_site, before, key)
  local allocation = {
    kind = "allocation",
    allocation_site = allocation_site,
    before = before,
    key = key,
    after = {},
  }
  allocation.stored = before and {}
  table.insert(allocation_site, abstract_values.new(allocation))
  return allocation
end

--- Returns the initial, empty version of the table allocated at `site_id`.
---@param flow sinter.Flow
---@param site_id any
---@return sinter.Allocation
function allocations.get_empty_table(flow, site_id)
  if not flow.allocation_sites[site_id] then
    flow.allocation_sites[site_id] = {}
    create_version(flow.allocation_sites[site_id])
  end
  return flow.allocation_sites[site_id][1]
end

--- Returns the version of `allocation` after storing `set` under `key`.
---@param flow sinter.Flow
---@param allocation sinter.Allocation
---@param key string|integer
---@param set sinter.AbstractValue[]
---@return sinter.Allocation
function allocations.store_field(flow, allocation, key, set)
  local after = allocation.after[key] or create_version(allocation.allocation_site, allocation, key)
  allocation.after[key], after.stored = after, abstract_values.union(after.stored, set)
  string_analysis.mark_nullable(flow.slots, set)
  for _, abstract_value in ipairs(set) do
    abstract_value.escapes = true
    if abstract_value.shared or abstract_value.kind == "allocation" then
      flow:mark_escaped(abstract_value.singleton)
    end
  end
  return after
end

--- Returns the table in `slot`, if it is definitely a local allocation that no other slot aliases.
---@param flow sinter.Flow
---@param slot integer
---@return sinter.Allocation?
function allocations.get_unaliased(flow, slot)
  local allocation = flow.slots[slot][1] --[[@as sinter.Allocation]]
  if #flow.slots[slot] > 1 or allocation.kind ~= "allocation" then
    return nil
  end
  for other, set in pairs(flow.slots) do
    for _, abstract_value in ipairs(other ~= slot and set or {}) do
      if abstract_value.allocation_site == allocation.allocation_site then
        return nil
      end
    end
  end
  return allocation
end

---@param allocation_site sinter.Allocation[]
---@return boolean
function allocations.is_site_materialized(allocation_site)
  for _, allocation in ipairs(allocation_site) do
    if allocation.is_materialized then
      return true
    end
  end
  return false
end

--- Marks the values stored in each materialized table as escaped.
---@param flow sinter.Flow
function allocations.finalize(flow)
  for _, allocation_site in pairs(flow.allocation_sites) do
    for _, allocation in
      ipairs(allocations.is_site_materialized(allocation_site) and allocation_site or {})
    do
      flow:mark_escaped(allocation.stored or {})
    end
  end
end

--- Returns the keys in encoding order, if they are all strings or exactly 1 to n.
---@param entries table<string|integer, any>
---@return (string|integer)[]?
local function get_sorted_keys(entries)
  local names, count = {}, 0
  for key in pairs(entries) do
    count, names[#names + 1] = count + 1, type(key) == "string" and key or nil
  end
  table.sort(names)
  for i = 1, #names == 0 and count or 0 do
    names[#names + 1] = entries[i] and i or nil
  end
  return #names == count and count > 0 and count <= MAX_KEYS and names or nil
end

--- If `set` holds only allocations with equal keys, returns the keys and each key's possible
--- values.
---@param set sinter.AbstractValue[]
---@return (string|integer)[]? keys, table<string|integer, sinter.AbstractValue[]>? entries
function allocations.get_shape(set)
  local merged, count = {}, nil
  for _, abstract_value in ipairs(set) do
    ---@type any
    local allocation = abstract_value
    local seen, key_count = {}, 0
    while allocation.before do
      if not seen[allocation.key] then
        seen[allocation.key], key_count = true, key_count + 1
        merged[allocation.key] =
          abstract_values.union(merged[allocation.key] or {}, allocation.stored)
      end
      allocation = allocation.before
    end
    count = math.min(count or key_count, key_count)
  end
  local keys = get_sorted_keys(merged)
  if keys and #keys == count then
    return keys, merged
  end
end

jit.off(true, true) -- runs once per closure, too rarely to benefit from compilation

return allocations
