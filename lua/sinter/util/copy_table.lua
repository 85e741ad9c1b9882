--- Returns a shallow copy of `source`, without its metatable.
---@param source table
---@return table
return function(source)
  local copy = {}
  for key, value in pairs(source) do
    copy[key] = value
  end
  return copy
end
