--- Copies, compares and restores the shallow state of a table or a function. The state of a table
--- is its entries, with its metatable at `object_state.METATABLE`. That of a function is its
--- upvalues.
local object_state = {}

local next, rawequal, rawget, rawset, type = next, rawequal, rawget, rawset, type
local get_metatable, set_metatable = debug.getmetatable, debug.setmetatable

local METATABLE = {}
object_state.METATABLE = METATABLE

--- Like `rawequal`, except that NaN equals NaN and 0 differs from -0.
---@param a any
---@param b any
---@return boolean
local function is_identical(a, b)
  if type(a) == "number" and type(b) == "number" then
    return a == b and (a ~= 0 or 1 / a == 1 / b) or a ~= a and b ~= b
  end
  return rawequal(a, b)
end
object_state.is_identical = is_identical

---@param object table|function
---@return table
function object_state.copy(object)
  local copy = {}
  if type(object) == "function" then
    for i = 1, debug.getinfo(object, "u").nups do
      copy[i] = select(2, debug.getupvalue(object, i))
    end
    return copy
  end
  for key, value in next, object do
    copy[key] = value
  end
  copy[METATABLE] = get_metatable(object)
  return copy
end

local NO_KEYS = {}

--- The keys at which the table `current` differs from the state `expected`. Callers may only
--- remove keys from the result.
---@param current table
---@param expected table
---@return table<any, true>
function object_state.get_changed_keys(current, expected)
  local keys = NO_KEYS
  for key, value in next, current do
    local old_value = expected[key]
    local may_differ = rawequal(value, 0) or not rawequal(old_value, value)
    if may_differ and not is_identical(old_value, value) then
      keys = keys == NO_KEYS and {} or keys
      keys[key] = true
    end
  end
  for key in next, expected do
    if type(rawget(current, key)) == "nil" and not rawequal(key, METATABLE) then
      keys = keys == NO_KEYS and {} or keys
      keys[key] = true
    end
  end
  if not rawequal(rawget(current, METATABLE) or get_metatable(current), expected[METATABLE]) then
    keys = keys == NO_KEYS and {} or keys
    keys[METATABLE] = true
  end
  return keys
end

--- Whether the table `current` differs from the state `expected`, and one key at which it does.
---@param current table
---@param expected table
---@return boolean, any
function object_state.find_difference(current, expected)
  local key, differs = next(object_state.get_changed_keys(current, expected))
  return differs or false, key
end

--- As `not object_state.find_difference(current, expected)`, but compiled, for large amounts of
--- data.
---@param current table
---@param expected table
---@return boolean
function object_state.is_equal(current, expected)
  local count = get_metatable(current) and 1 or 0
  for key, value in next, current do
    if not is_identical(expected[key], value) then
      return false
    end
    count = count + 1
  end
  for _ in next, expected do
    count = count - 1
  end
  return count == 0 and rawequal(get_metatable(current), expected[METATABLE])
end

--- Gives the table `target` the state `expected`. Returns true if that changed it.
---@param target table
---@param expected table
---@return boolean
function object_state.assign(target, expected)
  local keys = object_state.get_changed_keys(target, expected)
  for key in next, keys do
    if rawequal(key, METATABLE) then
      set_metatable(target, expected[key])
    else
      rawset(target, key, expected[key])
    end
  end
  return keys ~= NO_KEYS
end

jit.off(true, true) -- its loops see tables of every shape, so they would gather traces without end
jit.on(is_identical)
jit.on(object_state.is_equal)

return object_state
