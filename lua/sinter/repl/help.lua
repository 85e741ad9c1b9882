--- Implements `.help NAME` from the API reference embedded in the executable.
local ffi = require("ffi")
local suggestions = require("sinter.util.suggestions")

local C = require("sinter.util.core").C

local help = {}

--- Returns the text of each entry, keyed by full name ("rdd:map") and by short name ("map").
---@return table<string, string>
function help.load_topics()
  local file, topics = C.embedded_file_find("api.md"), {}
  local page = ffi.string(file.data, file.size):gsub("\n(#+ )", "\n\0%1")
  for signature, body in page:gmatch("%z### `([^\n]*)`\n(%Z*)") do
    local text = body:gsub("```lua\n(.-)```\n", function(example)
      return (example:gsub("[^\n]+", "    %0"))
    end)
    local entry = signature .. "\n" .. text:gsub("%s+$", "") .. "\n"
    local name = signature:match("^[^(]*")
    local short = name:match("[%w_]*$")
    topics[name], topics[short] = entry, topics[short] and topics[short] .. "\n" .. entry or entry
  end
  return topics
end

---@param name string
---@return string
function help.get_entry(name)
  local topics = help.load_topics()
  if topics[name] then
    return topics[name]
  end
  local nearest = suggestions.find_nearest(name, suggestions.get_sorted_names(topics))
  local hint = nearest and ("did you mean '%s'?"):format(nearest) or "Tab lists the topics"
  error(("there is no help on '%s'; %s"):format(name, hint), 0)
end

return help
