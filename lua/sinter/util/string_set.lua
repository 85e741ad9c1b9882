--- Returns the set of the whitespace-separated words in `names`.
---@param names string
---@return table<string, true>
return function(names)
  local set = {}
  for name in names:gmatch("%S+") do
    set[name] = true
  end
  return set
end
