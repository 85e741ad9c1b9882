--- Retries the driver's own writes, with the same number of attempts that a task gets.
local core = require("sinter.util.core")

local MAX_ATTEMPTS = 4

--- Calls `write` until it returns, retrying only after an I/O error.
---@param write fun()
return function(write)
  for attempt = 1, MAX_ATTEMPTS do
    ---@type boolean, any
    local succeeded, error_value = pcall(write)
    if succeeded then
      return
    elseif attempt == MAX_ATTEMPTS or core.get_error_kind(error_value) ~= core.C.ERROR_IO then
      error(error_value, 0)
    end
  end
end
