--- Suggests the intended name for a mistyped name.
local suggestions = {}

--- Returns the number of insertions, deletions, replacements and adjacent transpositions that turn
--- `a` into `b`.
---@param a string
---@param b string
---@return integer
local function get_edit_distance(a, b)
  local second_previous_row, previous_row = {}, {}
  for j = 0, #b do
    previous_row[j] = j
  end
  for i = 1, #a do
    local row = { [0] = i }
    for j = 1, #b do
      local replacement_cost = previous_row[j - 1] + (a:byte(i) == b:byte(j) and 0 or 1)
      row[j] = math.min(previous_row[j] + 1, row[j - 1] + 1, replacement_cost)
      if i > 1 and j > 1 and a:byte(i) == b:byte(j - 1) and a:byte(i - 1) == b:byte(j) then
        row[j] = math.min(row[j], second_previous_row[j - 2] + 1)
      end
    end
    second_previous_row, previous_row = previous_row, row
  end
  return previous_row[#b]
end

---@param name string
---@return string
local function normalize_name(name)
  return (name:lower():gsub("[_%-]", ""))
end

--- Returns the candidate closest to `name`, or nil if none is close. The earliest wins a tie.
---@param name string
---@param candidates string[]
---@return string?
function suggestions.find_nearest(name, candidates)
  local typed = normalize_name(name:sub(1, 100))
  local best, best_distance = nil, math.floor(#typed / 3) + 1
  for _, candidate in ipairs(candidates) do
    local distance = get_edit_distance(typed, normalize_name(candidate))
    if distance < best_distance then
      best, best_distance = candidate, distance
    end
  end
  return best
end

--- Returns the string keys of `map`, sorted.
---@param map table
---@return string[]
function suggestions.get_sorted_names(map)
  local names = {}
  for name in pairs(map) do
    if type(name) == "string" then
      names[#names + 1] = name
    end
  end
  table.sort(names)
  return names
end

--- Returns the suffix of an error message: the nearest candidate, or else all `candidates`.
---@param name any
---@param candidates string[]
---@return string
function suggestions.format_hint(name, candidates)
  local nearest = type(name) == "string" and suggestions.find_nearest(name, candidates)
  if nearest then
    return ("did you mean '%s'?"):format(nearest)
  end
  return "choose from " .. table.concat(candidates, ", ")
end

return suggestions
