--- Models of library functions. A function without a model may have any effect.
local module_registry = require("sinter.serializer.module_registry")
local string_set = require("sinter.util.string_set")

local builtins = {}

--- `members` results may be values within the arguments; `unknown` results never are.
---@alias sinter.BuiltinResultKind "unknown"|"string"|"members"|"iterator"|"error"

---@class sinter.Builtin
---@field name string Such as `string.sub`.
---@field arity? integer
---@field result_kind sinter.BuiltinResultKind
---@field effect? "calls"|"writes" Whether it may call its arguments; `writes` also mutates the
--- first.

---@type table<string, sinter.Builtin>
local builtins_by_name = {}

---@param library string
---@param names string
---@param result_kind sinter.BuiltinResultKind
---@param arity? integer
---@param effect? "calls"|"writes"
local function declare_builtins(library, names, result_kind, arity, effect)
  for name in names:gmatch("%S+") do
    name = library .. "." .. name
    builtins_by_name[name] =
      { name = name, result_kind = result_kind, arity = arity, effect = effect }
  end
end

declare_builtins(
  "math",
  "abs acos asin atan atan2 ceil cos cosh deg exp floor fmod ldexp",
  "unknown",
  1
)
declare_builtins("math", "log log10 max min pow rad sin sinh sqrt tan tanh", "unknown", 1)
declare_builtins("math", "frexp modf", "unknown", 2)
declare_builtins(
  "bit",
  "arshift band bnot bor bswap bxor lshift rol ror rshift tobit",
  "unknown",
  1
)
declare_builtins("bit", "tohex", "string", 1)
declare_builtins("string", "char format lower rep reverse sub upper", "string", 1)
declare_builtins("string", "len", "unknown", 1)
declare_builtins("string", "byte find match", "unknown")
declare_builtins("string", "gmatch", "iterator", 1)
declare_builtins("string", "gsub", "unknown", 2, "calls")
declare_builtins("table", "concat", "string", 1)
declare_builtins("table", "maxn", "unknown", 1)
declare_builtins("table", "insert sort", "members", 0, "writes")
declare_builtins("table", "remove", "members", nil, "writes")
declare_builtins("_G", "rawequal tonumber tostring", "unknown", 1)
declare_builtins("_G", "type", "string", 1)
declare_builtins("_G", "rawget", "members", 1)
declare_builtins("_G", "assert next select unpack", "members")
declare_builtins("_G", "ipairs pairs", "iterator", 3)
declare_builtins("_G", "rawset", "members", 1, "writes")
declare_builtins("_G", "error", "error")
-- These change only their own caches and buffers, which no result depends on.
declare_builtins("sinter.dates", "fields parse truncate tryParse", "unknown", 1)
declare_builtins("sinter.dates", "format formatDate", "string", 1)
declare_builtins("sinter.text", "words", "iterator")
declare_builtins("sinter.text", "split", "unknown", 1)

--- Whether `value` is a builtin or belongs to the engine, and so is assumed to be immutable.
---@param value any
---@return boolean
function builtins.is_library_value(value)
  local member = module_registry.members[value]
  return member ~= nil and (member.module.kind == "builtin" or member.module.kind == "engine")
end

---@param value any
---@return boolean
function builtins.is_engine_value(value)
  local member = module_registry.members[value]
  return member ~= nil and member.module.kind == "engine"
end

--- The functions of the base library and of `os` that do I/O or load code.
local HAS_EXTERNAL_EFFECTS = string_set(
  "_G.dofile _G.load _G.loadfile _G.loadstring _G.print _G.require "
    .. "os.execute os.exit os.remove os.rename os.tmpname"
)

--- Whether a builtin or C function may do I/O, or run code that cannot be analysed.
---@param f function
---@return boolean
function builtins.has_external_effects(f)
  if not builtins.is_library_value(f) then
    return true
  end
  local member = module_registry.members[f]
  local library = member.module.name
  return library == "io"
    or library == "ffi"
    or HAS_EXTERNAL_EFFECTS[("%s.%s"):format(library, member.key)] == true
end

local NON_MUTATING_LIBRARIES = { io = true, math = true, os = true }

--- Whether `f` is a library function that mutates no table and calls no Lua code. It may have other
--- effects.
---@param f any
---@return boolean
function builtins.preserves_tables(f)
  local member = module_registry.members[f]
  return member ~= nil and NON_MUTATING_LIBRARIES[member.module.name] == true
end

---@param f any
---@return sinter.Builtin?
function builtins.find(f)
  local member = module_registry.members[f]
  return member and member.key and builtins_by_name[member.module.name .. "." .. member.key] or nil
end

---@param name string|integer
---@return sinter.Builtin?
function builtins.find_string_method(name)
  return builtins.find(rawget(package.loaded.string, name))
end

return builtins
