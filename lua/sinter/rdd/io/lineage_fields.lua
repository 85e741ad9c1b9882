--- Finds the field names of an RDD's records that its lineage shows, whatever the data is.
local record_fields = require("sinter.analysis.record_fields")
local serializer = require("sinter.serializer")
local string_set = require("sinter.util.string_set")

local lineage_fields = {}

--- The operators whose output records are among their input records.
local PRESERVES_RECORDS = string_set("coalesce distinct filter repartition sample sortBy union")

local RETURNS_RECORDS = string_set("filterMap map")

--- Returns the set of fields that the closures which build the records of `rdd` write.
---@param rdd sinter.RDD
---@return table<string, true>
function lineage_fields.find_written_fields(rdd)
  local is_field, is_removed = {}, {}
  local nodes, is_visited = { rdd._node }, {}
  for _, node in ipairs(nodes) do
    local preserves_fields = PRESERVES_RECORDS[node.operator]
    local dependencies = node:dependencies()
    if RETURNS_RECORDS[node.operator] and dependencies[1] then -- A checkpoint has no closure.
      local is_written
      is_written, preserves_fields =
        record_fields.find_written(serializer.inspect((node:get_plan())).steps[1].f)
      for name, has_value in pairs(is_written) do
        is_removed[name] = is_removed[name] or not has_value
        is_field[name] = is_field[name] or not is_removed[name] or nil
      end
    end
    for _, dependency in ipairs(preserves_fields and dependencies or {}) do
      nodes[#nodes + 1] = not is_visited[dependency.parent] and dependency.parent or nil
      is_visited[dependency.parent] = true
    end
  end
  return is_field
end

--- Returns the set of columns of the CSV files that `rdd` reads, or nil if it reads none.
---@param rdd sinter.RDD
---@return table<string, true>?
function lineage_fields.find_input_columns(rdd)
  local is_column
  for _, node in ipairs(rdd._node:find_ancestors()) do
    local source = node.operator == "csvFile" and serializer.inspect((node:get_plan())).source or {}
    for _, layout in ipairs(source.layouts or {}) do
      is_column = is_column or {}
      for _, names in ipairs({ layout.names, source.path_field_names }) do
        for _, name in ipairs(names) do
          is_column[name] = true
        end
      end
    end
  end
  return is_column
end

return lineage_fields
