--- A module whose state the random pipelines change in the driver, between their steps.
local settings = { offset = 0, MISSING = {} }

local factor, history = 0, {}

--- Changes a private variable, a private table and a public field.
function settings.configure(new_factor, new_offset)
  factor, history.previous_offset, settings.offset = new_factor, new_offset + 1, new_offset
end

function settings.scale(n)
  return (n * factor + history.previous_offset) % 1009
end

local Box = {}
Box.__index = Box
settings.Box = Box

function Box.new(content)
  return setmetatable({ content = content }, Box)
end

function Box:get_content()
  return self.content
end

settings.configure(0, 0)

return settings
