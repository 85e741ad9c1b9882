--- Notes that a source attaches to its node, to explain the failure of a later job that reads it.
local node_metadata = require("sinter.driver.node_metadata")

local failure_notes = {}

local MAX_NOTES = 5

---@class sinter.FailureNote
---@field patterns string[] The note applies if the first line of an error matches any of these.
---@field text string

---@type table<integer, sinter.FailureNote[]>
local notes_by_node = node_metadata.new()

---@param node sinter.Node
---@param notes sinter.FailureNote[]
function failure_notes.attach_notes(node, notes)
  notes_by_node[node.id] = notes[1] and notes or nil
end

---@param note sinter.FailureNote
---@param line string
---@return boolean
local function is_applicable(note, line)
  for _, pattern in ipairs(note.patterns) do
    if line:find(pattern) then
      return true
    end
  end
  return false
end

--- Returns `message` with the applicable notes of `node` and its ancestors.
---@param message string
---@param node sinter.Node
---@return string
function failure_notes.append_notes(message, node)
  local lines, first_line = { message }, message:match("[^\n]*")
  for _, ancestor in ipairs(next(notes_by_node) and node:find_ancestors() or {}) do
    for _, note in ipairs(ancestor.operator and notes_by_node[ancestor.id] or {}) do
      if #lines <= MAX_NOTES and is_applicable(note, first_line) then
        lines[#lines + 1] = "  note:   " .. note.text
      end
    end
  end
  return table.concat(lines, "\n")
end

return failure_notes
