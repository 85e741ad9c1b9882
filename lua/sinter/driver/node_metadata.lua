--- Tables of driver-side metadata whose entries are removed when their node or shuffle is freed.
--- A key is a node id or a negated shuffle id. Weak keys would not work, because a node outlives
--- its Lua handle while it is the input of another node.
local C = require("sinter.util.core").C

local node_metadata = {}

---@type { entries: table<integer, any>, on_free?: fun(entry: any) }[]
local registered_tables = {}

---@param on_free? fun(entry: any) Called with each entry that `sweep` removes.
---@return table<integer, any>
function node_metadata.new(on_free)
  C.lineage_log_frees()
  registered_tables[#registered_tables + 1] = { entries = {}, on_free = on_free }
  return registered_tables[#registered_tables].entries
end

--- Removes the entries of the nodes and shuffles that have been freed.
function node_metadata.sweep()
  local key = tonumber(C.lineage_take_freed_key())
  while key ~= 0 do
    for _, metadata_table in ipairs(registered_tables) do
      local entry = metadata_table.entries[key]
      metadata_table.entries[key] = nil
      if entry and metadata_table.on_free then
        metadata_table.on_free(entry)
      end
    end
    key = tonumber(C.lineage_take_freed_key())
  end
end

jit.off(true, true) -- runs once per RDD, too rarely to benefit from compilation

return node_metadata
