--- Delivers the reports that tasks sent with `task:report`, deduplicated per run and in a
--- deterministic order.
local buffer = require("string.buffer")

local task_reports = {}

---@class sinter.Report
---@field topic string
---@field rdd integer?
---@field partition integer
---@field payload string
---@field progress number

---@type table<string, fun(payload: string, rdd: integer?, partition: integer, progress: number)>
task_reports.handlers = {}

--- The sort key of a report with no `rdd`, which comes from the action and sorts last.
local ACTION_SORT_KEY = math.huge

---@param parent table
---@param key any
---@return table
local function get_or_create_table(parent, key)
  parent[key] = parent[key] or {}
  return parent[key]
end

---@param a sinter.Report
---@param b sinter.Report
---@return boolean
local function is_ordered_before(a, b)
  if a.rdd ~= b.rdd then
    return (a.rdd or ACTION_SORT_KEY) < (b.rdd or ACTION_SORT_KEY)
  elseif a.partition ~= b.partition then
    return a.partition < b.partition
  end
  return a.topic < b.topic
end

--- Returns one report per (rdd, topic, partition): the first with the greatest `progress`.
---@param bytes any A `byte_buffer` of encoded lists.
---@return sinter.Report[]
local function decode_distinct_reports(bytes)
  local lists, distinct_reports, by_rdd = buffer.new():set(bytes.data, bytes.size), {}, {}
  while #lists > 0 do
    ---@type any
    local list = lists:decode()
    for _, report in ipairs(list) do
      local index_by_partition = get_or_create_table(
        get_or_create_table(by_rdd, report.rdd or ACTION_SORT_KEY),
        report.topic
      )
      local index = index_by_partition[report.partition] or #distinct_reports + 1
      if not distinct_reports[index] or report.progress > distinct_reports[index].progress then
        index_by_partition[report.partition], distinct_reports[index] = index, report
      end
    end
  end
  return distinct_reports
end

---@param bytes any The `byte_buffer` of one run's reports.
function task_reports.deliver_reports(bytes)
  local distinct_reports = decode_distinct_reports(bytes)
  table.sort(distinct_reports, is_ordered_before)
  for _, report in ipairs(distinct_reports) do
    local handler = task_reports.handlers[report.topic]
    if handler then
      handler(report.payload, report.rdd, report.partition, report.progress)
    end
  end
end

return task_reports
