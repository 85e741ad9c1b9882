--- Generates the text of `rdd:explain()`.
local history = require("sinter.driver.history")
local inspect_stages = require("sinter.diagnostics.stages")
local labels = require("sinter.diagnostics.labels")
local printable = require("sinter.value.terminal_text").escape_unprintable
local shuffle_reasons = require("sinter.diagnostics.shuffle_reasons")
local units = require("sinter.util.units")

---@alias sinter.AddLine fun(depth: integer, text: string)

---@param item sinter.Node|sinter.PartitionerHandle
---@return string
local function describe_pending(item)
  if not item.operator then
    ---@cast item sinter.PartitionerHandle
    return "sample the keys for " .. labels.format_node(assert(item:get_sampled_node()))
  end
  ---@cast item sinter.Node
  return (item:is_pending("checkpoint") and "checkpoint " or "prepare ") .. labels.format_node(item)
end

--- Describes the inputs of `node`. Returns nil for a source, or if its only input is a narrow
--- dependency on `previous`.
---@param node sinter.Node
---@param previous sinter.Node?
---@return string?
local function describe_inputs(node, previous)
  local inputs, names = node:dependencies(), {}
  if #inputs == 0 or #inputs == 1 and not inputs[1].shuffle and inputs[1].parent == previous then
    return nil
  end
  for index, input in ipairs(inputs) do
    names[index] = input.shuffle and "stage " .. input.shuffle.id
      or labels.format_node(assert(input.parent))
  end
  return "reads " .. table.concat(names, " and ")
end

---@param add_line sinter.AddLine
---@param node sinter.Node
---@param previous sinter.Node?
local function add_node(add_line, node, previous)
  local notes = {}
  notes[#notes + 1] = describe_inputs(node, previous)
  notes[#notes + 1] = labels.format_storage(node)
  add_line(
    1,
    labels.format_node(node) .. (#notes > 0 and " (" .. table.concat(notes, "; ") .. ")" or "")
  )
  if node:get_adaptation() then
    add_line(2, "adapted: " .. node:get_adaptation())
  end
  for _, line in ipairs(shuffle_reasons.explain_avoided_shuffles(node)) do
    add_line(2, line)
  end
end

---@param metrics any A `stage_metrics`.
---@return string
local function describe_run(metrics)
  local totals, seconds = metrics.totals, units.format_seconds(metrics.ended - metrics.started)
  local parts =
    { ("%s in %s"):format(units.format_count(tonumber(metrics.task_count) or 0, "task"), seconds) }
  local function add_if_positive(amount, text)
    parts[#parts + 1] = amount > 0 and text or nil
  end
  local written = units.format_count(totals.shuffle_write_records, "record")
  add_if_positive(
    totals.input_records,
    "read " .. units.format_count(totals.input_records, "record")
  )
  add_if_positive(
    totals.shuffle_read_bytes,
    "fetched " .. units.format_bytes(totals.shuffle_read_bytes)
  )
  add_if_positive(totals.spilled_bytes, "spilled " .. units.format_bytes(totals.spilled_bytes))
  add_if_positive(
    totals.shuffle_write_records,
    ("shuffled %s (%s)"):format(written, units.format_bytes(totals.shuffle_write_bytes))
  )
  return "last run: " .. table.concat(parts, ", ")
end

---@param add_line sinter.AddLine
---@param stage sinter.InspectedStage
local function add_stage(add_line, stage)
  add_line(0, labels.format_stage(stage))
  for index, node in ipairs(stage.nodes) do
    add_node(add_line, node, stage.nodes[index - 1])
  end
  local shuffle = stage.shuffle
  if shuffle then
    local combining = shuffle.map_side_combine and ", combining first" or ""
    add_line(1, "=> shuffle by " .. shuffle_reasons.describe_partitioning(shuffle) .. combining)
    add_line(
      2,
      "because "
        .. shuffle_reasons.explain_shuffle(assert(stage.reader), assert(stage.shuffle_input))
    )
  end
  if stage.metrics then
    local bypass_description = history.describe_aggregation_bypass(stage.metrics)
    if bypass_description then
      add_line(2, "adapted: " .. bypass_description)
    end
    add_line(1, describe_run(stage.metrics))
  end
end

local INDENTS = { [0] = "", "  ", "     " }

---@param target sinter.Node
---@return string
return function(target)
  local lines = {}
  local function add_line(depth, text)
    lines[#lines + 1] = INDENTS[depth] .. printable(text)
  end
  for _, item in ipairs(target:find_pending()) do
    add_line(0, "The next action will first " .. describe_pending(item))
  end
  for _, stage in ipairs(inspect_stages(target)) do
    lines[#lines + 1] = #lines > 0 and "" or nil
    add_stage(add_line, stage)
  end
  return table.concat(lines, "\n")
end
