--- Formats sizes, counts and durations for display.
local units = {}

local BYTE_UNITS = { "B", "KB", "MB", "GB", "TB" }

--- Returns text such as "812 B" or "1.2 GB", in powers of 1024.
---@param bytes number
---@return string
function units.format_bytes(bytes)
  local unit_index = 1
  while bytes >= 1000 and unit_index < #BYTE_UNITS do
    bytes, unit_index = bytes / 1024, unit_index + 1
  end
  return ((unit_index == 1 or bytes >= 100) and "%.0f %s" or "%.1f %s"):format(
    bytes,
    BYTE_UNITS[unit_index]
  )
end

--- Returns text such as "1 task" or "12,000 records".
---@param count number
---@param noun string Its plural must be formed with "s".
---@return string
function units.format_count(count, noun)
  local digits = ("%.0f"):format(count):reverse():gsub("%d%d%d", "%0,"):reverse():gsub("^,", "")
  return ("%s %s%s"):format(digits, noun, count == 1 and "" or "s")
end

--- Returns text such as "0.4 ms" or "2.31 s".
---@param seconds number
---@return string
function units.format_seconds(seconds)
  return seconds < 1 and ("%.1f ms"):format(seconds * 1000) or ("%.2f s"):format(seconds)
end

return units
