--- Repairs the table templates of a function that was loaded from a dump.
---
--- For `{ x = a, y = b }`, the parser makes a template with slots for both keys. `string.dump`
--- leaves out the keys whose values are not constants, so the loaded function would grow each table
--- key by key, at three times the cost.
local util = require("jit.util")

--- The keys that the code stores in each template's copy before it next uses the copy's slot.
---@param prototype sinter.Prototype
---@return table<integer, (string|integer)[]> keys By the template's index among the constants.
local function find_stored_keys(prototype)
  local keys, keys_by_slot = {}, {}
  for _, i in ipairs(prototype.code) do
    if keys_by_slot[i.b] and (i.op == "TSETS" or i.op == "TSETB") then
      table.insert(keys_by_slot[i.b], i.op == "TSETB" and i.c or prototype.objects[i.c])
    end
    keys_by_slot[i.a] = i.op == "TDUP" and {} or nil
    if keys_by_slot[i.a] then
      keys[i.d] = keys_by_slot[i.a]
    end
  end
  return keys
end

--- Allocates a slot for each of `keys`. A key that is set to nil keeps its slot.
---@param template table
---@param keys (string|integer)[]
local function reserve_keys(template, keys)
  local added = {}
  for _, key in ipairs(keys) do
    if template[key] == nil then
      template[key], added[#added + 1] = false, key
    end
  end
  for _, key in ipairs(added) do
    template[key] = nil
  end
end

---@param f any A function, or a prototype object within one.
---@param prototype sinter.Prototype
local function repair_templates(f, prototype)
  if not prototype.has_templates then
    return
  end
  for index, keys in pairs(find_stored_keys(prototype)) do
    reserve_keys(util.funck(f, -1 - index), keys)
  end
  for _, i in ipairs(prototype.code) do
    if i.op == "FNEW" then
      repair_templates(util.funck(f, -1 - i.d), prototype.objects[i.d])
    end
  end
end

jit.off(true, true) -- runs once per closure, too rarely to benefit from compilation

return repair_templates
