--- Reads the settings that `make` passes to a benchmark script.
local settings = {}

function settings.get_string(name)
  local value = os.getenv(name)
  return value ~= "" and value or nil
end

function settings.get_positive_number(name, default)
  local number = tonumber(settings.get_string(name) or default)
  return number and number > 0 and number or error(name .. " must be a number above 0", 0)
end

--- Returns the `items` whose name or group is in the comma-separated variable `name`.
--- If the variable is unset, uses `default`, or else selects every item.
function settings.select_items(name, items, default)
  local selected, names = {}, {}
  for index, item in ipairs(items) do
    names[index] = item.name
  end
  for word in (settings.get_string(name) or default or table.concat(names, ",")):gmatch("[^, ]+") do
    local before = #selected
    for _, item in ipairs(items) do
      selected[#selected + 1] = (item.name == word or item.group == word) and item or nil
    end
    if #selected == before then
      error(("%s=%s is unknown; choose from %s"):format(name, word, table.concat(names, ", ")), 0)
    end
  end
  return selected
end

return settings
