--- Lists the persisted RDDs with their cached partition counts and sizes.
local C = require("sinter.util.core").C
local labels = require("sinter.diagnostics.labels")
local persisted_nodes = require("sinter.rdd.persisted_nodes")

local storage_info = {}

---@class sinter.StoredRDD
---@field id integer
---@field label string
---@field level sinter.StorageLevel
---@field cached integer The number of cached partitions.
---@field partitions integer
---@field bytes number

--- Returns the persisted RDDs in order of id.
---@return sinter.StoredRDD[]
function storage_info.list_persisted_rdds()
  local list = {}
  for id, node in pairs(persisted_nodes) do
    list[#list + 1] = node:get_level() ~= "NONE"
        and {
          id = id,
          label = labels.format_node(node),
          level = node:get_level(),
          cached = C.rdd_cached_count(node.pointer),
          partitions = node.partitions,
          bytes = tonumber(C.rdd_cached_bytes(node.pointer)),
        }
      or nil
  end
  table.sort(list, function(a, b)
    return a.id < b.id
  end)
  return list
end

return storage_info
