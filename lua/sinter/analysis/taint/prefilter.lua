--- A quick test that lets most closures skip the taint analysis, so most workers never load it.
local bytecode = require("sinter.bytecode")
local string_set = require("sinter.util.string_set")

local prefilter = {}

local UNSAFE_OPCODES = string_set("CAT CALL CALLM CALLT CALLMT FNEW GGET")

--- Whether the only closure of `step` concatenates nothing, and can reach no other function.
---@param step table
---@return boolean
function prefilter.is_trivially_safe(step)
  local prototype = not (step.create or step.merge) and bytecode.get_prototype(step.f)
  if not prototype then
    return false
  end
  for index = 1, #prototype.upvalues do
    local kind = type((select(2, debug.getupvalue(step.f, index))))
    if kind == "function" or kind == "table" or kind == "userdata" then
      return false
    end
  end
  for _, instruction in ipairs(prototype.code) do
    if UNSAFE_OPCODES[instruction.op] then
      return false
    end
  end
  return true
end

jit.off(true, true) -- it runs once for each step, too rarely to compile

return prefilter
