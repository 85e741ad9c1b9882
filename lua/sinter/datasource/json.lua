--- Creates the kernels that read and write JSON files. These functions run in tasks.
local core = require("sinter.util.core")
local ffi = require("ffi")
local splits = require("sinter.datasource.splits")

local C = core.C

local json = {}

---@class sinter.JsonSource: sinter.ReaderSource
---@field framing integer A `json_framing`.
---@field initial_nesting? table<integer, table> The `json_nesting` of each partition that starts
--- inside an array.

---@param source sinter.JsonSource
---@param partition integer
---@return any kernel
function json.open_reader(source, partition)
  local split_list = splits.read_partition_splits(source, partition)
  local nesting = source.initial_nesting and source.initial_nesting[partition]
  local input = splits.create_reader(split_list, source.encoding)
  local reader =
    C.json_reader_create(input, source.framing, nesting and ffi.new("json_nesting", nesting))
  return splits.add_path_fields(reader, input, source, split_list, function()
    return C.PACKED_MAP
  end)
end

--- Returns the `json_split_summary` of one split of a JSON array, as plain data.
---@param split sinter.Split
---@return table
function json.summarize_split(split)
  local split_reader = ffi.gc(splits.create_reader({ split }), C.split_reader_destroy)
  ---@type any
  local summary = ffi.new("json_split_summary")
  core.check(
    C.split_reader_open_next(split_reader, ffi.new("bool[1]"))
      and C.json_summarize_split(split_reader, summary)
  )
  C.split_reader_destroy(ffi.gc(split_reader, nil))
  return {
    depth_changes = { tonumber(summary.depth_changes[0]), tonumber(summary.depth_changes[1]) },
    has_odd_quotes = summary.has_odd_quotes,
  }
end

---@param output any An `output_stream`.
---@return any kernel
function json.create_writer(output)
  return C.json_writer_create(output)
end

return json
