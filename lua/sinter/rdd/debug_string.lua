--- Formats an RDD for `tostring`, and its lineage for `toDebugString`.
local checkpoint_registry = require("sinter.rdd.checkpoint_registry")
local escape = require("sinter.value.format").escape
local partitioners = require("sinter.rdd.partitioners")

local debug_string = {}

--- Caps the indentation, so that the output size is linear in the number of nodes.
local MAX_INDENT_LENGTH = 120

---@param node sinter.Node
---@return string
local function format_title(node)
  local name = node:name()
  local label = name and (' "%s"'):format(name) or ""
  return escape(("%s[%d]%s at %s"):format(node.operator, node.id, label, node.call_site))
end

--- Returns labels for the node's partitioner, storage level and checkpoint, if it has them.
---@param node sinter.Node
---@return string[]
local function list_attributes(node)
  local list, handle = {}, node:partitioner()
  list[#list + 1] = handle and tostring(partitioners.from_handle(handle)) or nil
  list[#list + 1] = node:get_level() ~= "NONE" and "cached " .. node:get_level() or nil
  list[#list + 1] = checkpoint_registry.is_written(node) and "checkpointed" or nil
  return list
end

---@param node sinter.Node
---@return string
function debug_string.describe_rdd(node)
  local parts = list_attributes(node)
  table.insert(
    parts,
    1,
    node.partitions .. (node.partitions == 1 and " partition" or " partitions")
  )
  parts[#parts + 1] = node:get_level() == "NONE" and "not cached" or nil
  return ("RDD %s: %s"):format(format_title(node), table.concat(parts, ", "))
end

---@class sinter.LineageTreeEntry
---@field node sinter.Node
---@field indent string The indentation of the stage that reads this node.
---@field connector? string Set if the node starts a stage: "+-", or "" for the root.
---@field is_last? boolean

--- Returns the prefix of the entry's own line, and the indentation of its inputs.
---@param entry sinter.LineageTreeEntry
---@return string, string
local function get_prefixes(entry)
  if not entry.connector then
    return entry.indent, entry.indent
  end
  local count = ("(%d)"):format(entry.node.partitions)
  local outer = entry.indent:gsub("| +$", ""):sub(1, MAX_INDENT_LENGTH)
  local vertical_line = entry.connector == "" and "" or entry.is_last and "  " or "| "
  local left = math.floor((#count - 1) / 2)
  local inner = outer .. vertical_line .. (" "):rep(left) .. "|" .. (" "):rep(#count - left)
  return outer .. entry.connector .. count .. " ", inner
end

--- The inputs of a node that several paths reach are listed only once.
---@param root sinter.Node
---@return string
function debug_string.format_lineage(root)
  local lines, visited = {}, {}
  local stack = { { node = root, indent = "", connector = "" } }
  while #stack > 0 do
    local entry = table.remove(stack)
    local node, inputs = entry.node, entry.node:dependencies()
    local prefix, indent = get_prefixes(entry)
    local attributes = table.concat(list_attributes(node), ", ")
    local line = prefix
      .. format_title(node)
      .. (attributes ~= "" and " [" .. attributes .. "]" or "")
    if visited[node.id] and #inputs > 0 then
      line, inputs = line .. " (inputs as above)", {}
    end
    lines[#lines + 1], visited[node.id] = line, true
    for i = #inputs, 1, -1 do
      stack[#stack + 1] = {
        node = inputs[i].parent,
        indent = indent,
        connector = inputs[i].shuffle and "+-",
        is_last = i == #inputs,
      }
    end
  end
  return table.concat(lines, "\n")
end

return debug_string
