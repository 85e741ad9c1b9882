--- Selects the table shapes that get specialised code, and compiles that code.
---
--- A shape is a table's list of keys. Code for one shape has no loop, so the JIT inlines it into
--- the loop that calls it, and can often drop the table or its unused fields altogether.
local C = require("sinter.util.core").C

local shapes = {}

shapes.ENABLED = C.switch_is_on("shapes")
shapes.MAX_KEYS = 64

local MAX_SHAPES = 256 -- tables used as dictionaries must not generate unbounded code
local MAX_CANDIDATES = 4096
local MIN_OCCURRENCES = 8

--- Returns a function that counts an occurrence of a shape, and returns true when code should be
--- generated for it.
---@return fun(header: string, key_count: integer): boolean
function shapes.create_counter()
  local occurrences, candidate_count, generated_count = {}, 0, 0
  return function(header, key_count)
    if not shapes.ENABLED or key_count > shapes.MAX_KEYS or generated_count == MAX_SHAPES then
      return false
    end
    if not occurrences[header] then
      if candidate_count == MAX_CANDIDATES then
        occurrences, candidate_count = {}, 0
      end
      candidate_count = candidate_count + 1
    end
    occurrences[header] = (occurrences[header] or 0) + 1
    if occurrences[header] < MIN_OCCURRENCES then
      return false
    end
    C.switch_record_use("shapes")
    occurrences[header], generated_count = 0, generated_count + 1
    return true
  end
end

--- Joins `count` copies of a template, each with its number in place of `#`.
---@param template string
---@param count integer
---@param separator string
---@return string
function shapes.repeat_template(template, count, separator)
  local parts = {}
  for i = 1, count do
    parts[i] = template:gsub("#", i)
  end
  return table.concat(parts, separator)
end

--- Runs source that returns a function.
---@param source string
---@param ... any The chunk's arguments.
---@return function
function shapes.compile(source, ...)
  return assert(loadstring(source, "@sinter/value/generated"))(...)
end

return shapes
