--- Generates the Graphviz source of `rdd:toDot()`: a cluster per stage and a thick edge per
--- shuffle.
local inspect_stages = require("sinter.diagnostics.stages")
local labels = require("sinter.diagnostics.labels")
local printable = require("sinter.value.terminal_text").escape_unprintable
local shuffle_reasons = require("sinter.diagnostics.shuffle_reasons")
local shuffle_sizes = require("sinter.plan.adaptive.shuffle_sizes")
local units = require("sinter.util.units")

local HEADER = [[
digraph lineage {
  graph [fontname="sans-serif", fontsize=11, labeljust=l, style=rounded];
  node [fontname="sans-serif", fontsize=11, shape=box, style=filled, fillcolor=white];
  edge [fontname="sans-serif", fontsize=10];]]

--- Escapes for labels, in which Graphviz interprets backslashes and HTML entities.
local LABEL_ESCAPES = { ["\\"] = "\\\\", ['"'] = '\\"', ["&"] = "&amp;" }

--- Returns a quoted label with one line per non-nil argument.
---@param ... string?
---@return string
local function quote_label(...)
  local lines = {}
  for index = 1, select("#", ...) do
    local line = select(index, ...)
    lines[#lines + 1] = line and printable(line):gsub('[\\"&]', LABEL_ESCAPES)
  end
  return '"' .. table.concat(lines, "\\n") .. '"'
end

--- Returns the Graphviz id of `node` in `stage`. An RDD is drawn in each stage that computes it.
---@param stage sinter.InspectedStage
---@param node sinter.Node
---@return string
local function get_vertex_id(stage, node)
  return ("s%d_r%d"):format(stage.id, node.id)
end

---@param lines string[]
---@param stage sinter.InspectedStage
local function add_cluster(lines, stage)
  lines[#lines + 1] = ("  subgraph cluster_%d {"):format(stage.id)
  local style = stage.skipped and ' style="rounded,dashed"; color=gray; fontcolor=gray;' or ""
  lines[#lines + 1] = ("    label=%s;%s"):format(quote_label(labels.format_stage(stage)), style)
  for _, node in ipairs(stage.nodes) do
    local label =
      quote_label(labels.format_node(node), labels.format_storage(node), node:get_adaptation())
    local fill = node:get_level() ~= "NONE" and ", fillcolor=palegreen" or ""
    lines[#lines + 1] = ("    %s [label=%s%s];"):format(get_vertex_id(stage, node), label, fill)
  end
  lines[#lines + 1] = "  }"
end

---@param writer sinter.InspectedStage
---@return string
local function format_shuffle_attributes(writer)
  local shuffle = assert(writer.shuffle)
  local _, bytes = shuffle_sizes.get_reducer_sizes(shuffle)
  local label = quote_label(
    shuffle_reasons.describe_partitioning(shuffle),
    bytes > 0 and units.format_bytes(bytes) or nil
  )
  return (" [label=%s, penwidth=2.5, color=firebrick]"):format(label)
end

---@param lines string[]
---@param stage sinter.InspectedStage
---@param by_id table<integer, sinter.InspectedStage>
local function add_edges(lines, stage, by_id)
  for _, node in ipairs(stage.nodes) do
    for _, input in ipairs(node:dependencies()) do
      local writer = input.shuffle and by_id[input.shuffle.id]
      local from = writer and get_vertex_id(writer, writer.node)
        or get_vertex_id(stage, assert(input.parent))
      local attributes = writer and format_shuffle_attributes(writer) or ""
      lines[#lines + 1] = ("  %s -> %s%s;"):format(from, get_vertex_id(stage, node), attributes)
    end
  end
end

---@param target sinter.Node
---@return string
return function(target)
  local lines, by_id = { HEADER }, {}
  for _, stage in ipairs(inspect_stages(target)) do
    by_id[stage.id] = stage
    add_cluster(lines, stage)
    add_edges(lines, stage, by_id)
  end
  return table.concat(lines, "\n") .. "\n}\n"
end
