--- Replaces `math.min` and `math.max` on a LuaJIT whose compiled code may swap their operands. The
--- order matters for a NaN and for zeros of opposite sign: the interpreter returns the second.
local abs, select, type = math.abs, select, type

local min_max = {}

---@param builtin fun(...): number
---@return fun(...): number
local function wrap_builtin(builtin)
  local function choose(a, b)
    return abs(a - b) > 0 and builtin(a, b) or b
  end

  -- Arguments that are not numbers go to the builtin, which converts them or raises its error.
  return function(...)
    local count, a, b, c = select("#", ...), ...
    if type(a) ~= "number" or type(b) ~= "number" then
      return builtin(...)
    elseif count == 2 then
      return choose(a, b)
    elseif count == 3 and type(c) == "number" then -- no loop, which would split the caller's trace
      return choose(choose(a, b), c)
    end
    local values, result = { ... }, a
    for i = 2, count do
      if type(values[i]) ~= "number" then
        return builtin(...)
      end
      result = choose(result, values[i])
    end
    return result
  end
end

function min_max.install()
  math.min, math.max = wrap_builtin(math.min), wrap_builtin(math.max) -- luacheck: ignore 122
end

return min_max
