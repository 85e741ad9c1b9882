--- Lets several tasks read one JSON array. At the first action, a job summarizes each split, and
--- the driver derives the nesting state at which each task starts. The algorithm is described in
--- runtime/formats/json/json_nesting.h.
local action = require("sinter.rdd.action")
local builder = require("sinter.rdd.builder")
local core = require("sinter.util.core")
local deferred_jobs = require("sinter.rdd.deferred_jobs")
local ffi = require("ffi")
local file_source = require("sinter.rdd.io.file_source")
local json = require("sinter.datasource.json")
local node_metadata = require("sinter.driver.node_metadata")
local serializer = require("sinter.serializer")

local C = core.C

local json_array_splits = {}

--- A split that covers only part of a JSON array file.
---@class sinter.ArraySplit: sinter.Split
---@field partition integer

--- The array splits of each source in file order, by node id.
---@type table<integer, sinter.ArraySplit[]>
local array_splits_by_node = node_metadata.new()

---@param call sinter.Call
---@param array_splits sinter.ArraySplit[]
---@return table[] summaries One `json_split_summary` per split, as plain data.
local function summarize_splits(call, array_splits)
  local function summarize_split(index)
    return json.summarize_split(array_splits[index])
  end
  local summaries = builder.create_source(call, {
    source = { op = "range", first = 1, step = 1, count = #array_splits },
    steps = { { op = "map", f = summarize_split } },
    partitions = #array_splits,
  })
  return action.collect(call, summaries, {})
end

--- Reads `file` from its start in one task, to raise its first syntax error. Tasks that start
--- after an unbalanced quote or bracket would report misleading errors.
---@param call sinter.Call
---@param file sinter.File
local function raise_syntax_error(call, file)
  local rdd = file_source.create_rdd(call, {
    files = { file },
    partition_count = 1,
    reader = { open = json.open_reader, framing = C.JSON_ARRAY },
  })
  action.compute_offsets(call, rdd)
end

--- Adds `initial_nesting` to the source in the plan of `rdd`.
---@param call sinter.Call
---@param rdd sinter.RDD
local function resolve_plan(call, rdd)
  local node, initial_nesting = rdd._node, {}
  local array_splits = array_splits_by_node[node.id]
  ---@type any
  local nesting = ffi.new("json_nesting")
  for index, summary in ipairs(summarize_splits(call, array_splits)) do
    local split = array_splits[index]
    if split.start > 0 then
      initial_nesting[split.partition] =
        { depth = tonumber(nesting.depth), in_string = nesting.in_string }
    end
    C.json_nesting_advance(nesting, ffi.new("json_split_summary", summary))
    if split.stop == split.size and (nesting.depth ~= 0 or nesting.in_string) then
      raise_syntax_error(call, split)
    end
  end
  local encoded_plan, blocks = node:get_plan()
  local plan = serializer.decode_in_driver(encoded_plan)
  plan.source.initial_nesting = initial_nesting
  node:set_plan((serializer.encode(plan)), blocks)
  array_splits_by_node[node.id] = nil
end

deferred_jobs.register("jsonFile", resolve_plan)

--- Marks the plan of `rdd` as pending if any array file is divided among partitions.
---@param rdd sinter.RDD
---@param splits_by_partition sinter.Split[][]
---@param is_array table<integer, boolean> Keyed by a split's `file_index`.
function json_array_splits.register_splits(rdd, splits_by_partition, is_array)
  local array_splits = {}
  for index, split_list in ipairs(splits_by_partition) do
    for _, split in ipairs(split_list) do
      if is_array[split.file_index] and split.stop - split.start < split.size then
        ---@cast split sinter.ArraySplit
        array_splits[#array_splits + 1], split.partition = split, index - 1
      end
    end
  end
  if #array_splits > 0 then
    array_splits_by_node[rdd._node.id] = array_splits
    rdd._node:set_pending("plan", true)
  end
end

return json_array_splits
