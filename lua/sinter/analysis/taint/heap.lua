--- The abstract values of one analysis, and what their fields may hold. Stores only add values, in
--- any order, so `has_grown` stays false once the analysis has reached its fixed point.
local ReadLog = require("sinter.analysis.taint.read_log")
local bytecode = require("sinter.bytecode")
local paths = require("sinter.analysis.taint.paths")
local sets = require("sinter.analysis.taint.sets")

local EMPTY, flat_map, new_value, union = sets.EMPTY, sets.flat_map, sets.new_value, sets.union
local ANY_FIELD, ANY_ITEM, ANY_KEY = paths.ANY_FIELD, paths.ANY_ITEM, paths.ANY_KEY

--- Beyond this depth, or this many nested inputs, one input represents all descendants of a field.
local MAX_INPUT_DEPTH = 6
local MAX_NESTED_INPUTS = 60

--- Bounds the time of one analysis. A step is one instruction, or one value that it processes.
local MAX_STEPS = 200000

--- The entries of a larger captured table are one input, unless their keys are constants.
local MAX_ENUMERATED_ENTRIES = 256

local MAX_ENUMERATED_INDEXES = 32

local OUTPUT_METHODS = { write = true, put = true, putf = true }

---@alias sinter.TaintKind
---| "input" # The part of the record at `key` in `parent`.
---| "non_number" # The input `source`, where a test of its type has excluded numbers.
---| "text" # A string that contains the input `source`, formatted with %.14g if it is a number.
---| "type_name" # What `type` returned for `subjects`.
---| "constant" # The string or integer `value`.
---| "number" # Any computed number.
---| "unknown" # Any value that is not from the record.
---| "table" # The tables of one allocation site, or the captured table `value`.
---| "function" # A Lua function: the closures of one site, or the captured function `value`.
---| "library" # The standard or engine function `name`.
---| "method" # The method `name` of a string, file or string buffer.
---| "iterator" # A function that returns `results`.
---| "userdata" # The captured userdata `value`.
---| "stderr" # `io.stderr`, or one of its methods.

---@class sinter.TaintValue
---@field kind sinter.TaintKind
---@field set sinter.TaintSet
---@field is_inspected? true The analysis has used this constant as a key or an operand.
---@field stored? table<any, sinter.TaintSet> What has been assigned, by constant key or wildcard.
---@field originals? sinter.TaintSet The inputs whose entries have been copied into it.
---@field metatables? sinter.TaintSet
---@field [string] any

---@class sinter.TaintHeap
---@field log sinter.ReadLog
---@field has_grown boolean
---@field inputs sinter.TaintValue[] Each has `is_formatted` once its text affects a result.
---@field witness? sinter.Witness
---@field prints_results? boolean `print` is the output of the job, and not a diagnostic.
---@field loads_broadcasts? boolean
---@field skipped_broadcast? boolean
---@field private nested_input_count integer
---@field private step_count number
---@field private interned table<any, sinter.TaintValue>
---@field private methods table<string, sinter.TaintValue>
local Heap = {}
Heap.__index = Heap

local NUMBER = new_value({ kind = "number" }).set
local UNKNOWN = new_value({ kind = "unknown" }).set
local STDERR = new_value({ kind = "stderr" }).set
Heap.NUMBER, Heap.UNKNOWN = NUMBER, UNKNOWN

--- A result of division or of a function such as `math.exp`, which is an integer only by rounding.
Heap.FLOAT = new_value({ kind = "number" }).set

---@param log sinter.ReadLog
---@return sinter.TaintHeap
function Heap.new(log)
  local self = { log = log, has_grown = false, inputs = {}, interned = {}, methods = {} }
  self.nested_input_count, self.step_count = 0, 0
  return setmetatable(self, Heap)
end

--- What `count_steps` raises.
Heap.STEP_LIMIT_REACHED = {}

---@param count number
function Heap:count_steps(count)
  self.step_count = self.step_count + count
  if self.step_count > MAX_STEPS then
    error(Heap.STEP_LIMIT_REACHED)
  end
end

--- Adds `set` to `owner[key]`.
---@param owner table
---@param key any
---@param set sinter.TaintSet
function Heap:add_values(owner, key, set)
  local before = owner[key] or EMPTY
  self:count_steps((#before + #set) / 8)
  owner[key] = union(before, set)
  self.has_grown = self.has_grown or owner[key] ~= before
end

---@param value any
---@return table
local function describe_concrete(value)
  local kind = type(value)
  if kind == "function" then
    local name = ReadLog.get_library_name(value)
    local prototype = not name and bytecode.get_prototype(value) or nil
    local own_kind = prototype and "function" or "library"
    return { kind = own_kind, name = name, prototype = prototype, value = value, cells = {} }
  end
  return { kind = (kind == "string" or kind == "number") and "constant" or kind, value = value }
end

--- The abstract value of a constant, or of a value that was read through `log`.
---@param value any
---@return sinter.TaintSet
function Heap:abstract_value(value)
  local kind = type(value)
  if value == nil or kind == "boolean" then -- or sinter.null
    return EMPTY
  elseif kind == "cdata" or kind == "thread" then
    return UNKNOWN
  elseif kind == "number" and value % 1 ~= 0 then
    return NUMBER
  elseif rawequal(value, io.stderr) then
    return STDERR
  end
  self.interned[value] = self.interned[value] or new_value(describe_concrete(value))
  return self.interned[value].set
end

---@param key any For a value of the record, its index. See also `get_captured_input`.
---@param parent? sinter.TaintValue
---@return sinter.TaintValue
function Heap:new_input(key, parent)
  local depth = parent and parent.depth + 1 or 1
  local input = new_value({ kind = "input", key = key, parent = parent, depth = depth })
  input.children = {}
  input.text = new_value({ kind = "text", source = input })
  input.non_number = new_value({ kind = "non_number", source = input })
  table.insert(self.inputs, input)
  return input
end

---@param input sinter.TaintValue
---@param key any
---@return sinter.TaintValue
function Heap:get_child(input, key)
  if input.key == paths.ANY_DESCENDANT then
    return input
  elseif not input.children[key] and input.depth > 2 then
    self.nested_input_count = self.nested_input_count + 1
    if input.depth >= MAX_INPUT_DEPTH or self.nested_input_count > MAX_NESTED_INPUTS then
      while input.depth > 2 do
        input = input.parent
      end
      key = paths.ANY_DESCENDANT
    end
  end
  input.children[key] = input.children[key] or self:new_input(key, input)
  return input.children[key]
end

--- Returns the constant or wildcard key that `value` represents.
---@param value sinter.TaintValue
---@return any
local function to_key(value)
  if value.kind == "constant" then
    value.is_inspected = true
    return value.value
  elseif value.kind ~= "method" then -- a method is always paired with its field
    return value.kind == "number" and ANY_ITEM or ANY_FIELD
  end
end

--- Whether two constants or wildcards may be the same key.
---@param first any
---@param second any
---@return boolean
local function may_alias(first, second)
  if first == ANY_KEY or second == ANY_KEY then
    return first == second
  end
  return first == second
    or first == ANY_FIELD
    or second == ANY_FIELD
    or first == ANY_ITEM and type(second) == "number"
    or second == ANY_ITEM and type(first) == "number"
end

---@param captured table
---@return integer? count Nil if it is over MAX_ENUMERATED_ENTRIES.
local function count_entries(captured)
  local count = 0
  for _ in next, captured do
    count = count + 1
    if count > MAX_ENUMERATED_ENTRIES then
      return nil
    end
  end
  return count
end

--- The input for `captured[key]`. Its path starts with the negated index of `captured` in the log.
---@private
---@param captured table|userdata
---@param key any
---@return sinter.TaintSet
function Heap:get_captured_input(captured, key)
  local owner = self:abstract_value(captured)[1]
  owner.input = owner.input or self:new_input(-self.log:get_index(captured))
  return self:get_child(owner.input, key).set
end

---@private
---@param captured table
---@param key any
---@return sinter.TaintSet
function Heap:read_captured(captured, key)
  if type(key) ~= "table" then
    local value = self.log:read(rawget, captured, key)
    return paths.is_long_integer(value) and self:get_captured_input(captured, key)
      or self:abstract_value(value)
  elseif captured == _G or captured == package.loaded then
    return UNKNOWN
  elseif not self.log:read(count_entries, captured) then
    return self:get_captured_input(captured, key)
  end
  local result = EMPTY
  for own_key in next, captured do
    if type(own_key) == "string" or type(own_key) == "number" then
      local field = self:read_captured(captured, own_key)
      if key == ANY_KEY then
        result = union(result, self:abstract_value(own_key))
      elseif may_alias(key, own_key) then
        result = union(result, field)
      end
    else
      result = union(result, UNKNOWN)
    end
  end
  return result
end

---@param key any
---@return sinter.TaintSet
function Heap:get_method(key)
  if not (OUTPUT_METHODS[key] or type(key) == "string" and rawget(package.loaded.string, key)) then
    return EMPTY
  end
  self.methods[key] = self.methods[key] or new_value({ kind = "method", name = key })
  return self.methods[key].set
end

--- What the metatables of `owner` hold under `name`.
---@param owner sinter.TaintValue
---@param name string
---@return sinter.TaintSet
function Heap:get_metafield(owner, name)
  if owner.kind == "table" and owner.value and not owner.metatables then
    owner.metatables = self:abstract_value(self.log:read(debug.getmetatable, owner.value))
  end
  self:count_steps(#(owner.metatables or EMPTY))
  return flat_map(owner.metatables or EMPTY, function(metatable)
    return self:get_own_field(metatable, name)
  end)
end

--- What has been assigned to `owner` under `key`.
---@param owner sinter.TaintValue
---@param key any
---@return sinter.TaintSet
function Heap:get_stored(owner, key)
  local result = flat_map(owner.originals or EMPTY, function(original)
    return self:get_child(original, key).set
  end)
  local stored = owner.stored or EMPTY
  if type(key) ~= "table" then
    local items = type(key) == "number" and stored[ANY_ITEM] or EMPTY
    return union(union(result, stored[key] or EMPTY), union(stored[ANY_FIELD] or EMPTY, items))
  end
  for stored_key, set in pairs(stored) do
    if may_alias(key, stored_key) then
      self:count_steps(1 + (#result + #set) / 8)
      result = union(result, set)
    end
  end
  return result
end

---@private
---@param owner sinter.TaintValue
---@param key any
---@return sinter.TaintSet
function Heap:get_own_field(owner, key)
  local initial = EMPTY
  if owner.kind == "input" then
    initial = union(self:get_child(owner, key).set, self:get_method(key))
  elseif owner.kind == "stderr" then
    return STDERR
  elseif owner.kind == "userdata" and key == "value" then
    self.skipped_broadcast = not self.loads_broadcasts
    local value = self.loads_broadcasts and self.log:read(paths.get_field, owner.value, key)
    return type(value) == "table" and self:abstract_value(value)
      or value and not paths.is_long_integer(value) and self:abstract_value(value)
      or self:get_captured_input(owner.value, key)
  elseif owner.kind ~= "table" then
    return union(self:get_method(key), owner.kind == "constant" and EMPTY or UNKNOWN)
  elseif owner.value then
    owner.initial = owner.initial or {}
    initial = owner.initial[key] or self:read_captured(owner.value, key)
    owner.initial[key] = initial
  end
  return union(initial, self:get_stored(owner, key))
end

--- What `owners` may hold under one constant or wildcard, also through `__index`.
---@param owners sinter.TaintSet
---@param key any
---@param visited? table<sinter.TaintValue, true>
---@return sinter.TaintSet
function Heap:get_field(owners, key, visited)
  self:count_steps(#owners)
  return flat_map(owners, function(owner)
    owner = owner.kind == "non_number" and owner.source or owner
    if visited and visited[owner] then
      return nil
    end
    local field = self:get_own_field(owner, key)
    self:count_steps(#field / 4)
    local is_shadowed = type(key) ~= "table" and owner.initial and owner.initial[key][1]
    local parents = (is_shadowed or key == ANY_KEY) and EMPTY
      or self:get_metafield(owner, "__index")
    if not parents[1] then
      return field
    end
    local chain = visited or {}
    chain[owner] = true
    return union(field, self:get_field(parents, key, chain))
  end)
end

---@param owners sinter.TaintSet
---@param keys sinter.TaintSet
---@return sinter.TaintSet
function Heap:index_tables(owners, keys)
  Heap.mark_used(keys)
  return flat_map(keys, function(value)
    local key = to_key(value)
    return key and self:get_field(owners, key)
  end)
end

--- Adds `value` to `owner` under each of `keys`. In a loop that copies `target[k] = source[k]`,
--- each field keeps its own key.
---@private
---@param owner sinter.TaintValue
---@param keys sinter.TaintSet
---@param value sinter.TaintValue
function Heap:store_value(owner, keys, value)
  local parent = value.parent
  if parent and value.key == ANY_FIELD and keys[parent.children[ANY_KEY]] then
    return self:add_values(owner, "originals", parent.set)
  elseif parent and keys[self.interned[value.key]] then
    keys = self.interned[value.key].set
  end
  for _, key_value in ipairs(keys) do
    self:add_values(owner.stored, to_key(key_value) or ANY_FIELD, value.set)
  end
end

--- Assigns `values` to `owners` under `keys`. Returns true if an owner may outlive the call.
---@param owners sinter.TaintSet
---@param keys sinter.TaintSet
---@param values sinter.TaintSet
---@return boolean
function Heap:store_field(owners, keys, values)
  Heap.mark_used(keys)
  keys = flat_map(keys, function(key)
    return key.kind ~= "method" and key.set or nil
  end)
  local is_external = false
  for _, owner in ipairs(owners) do
    owner = owner.kind == "non_number" and owner.source or owner
    is_external = is_external or owner.kind ~= "table" or owner.value ~= nil
    if owner.kind == "table" or owner.kind == "input" then
      self:count_steps(#keys * #values / 4)
      owner.stored = owner.stored or {}
      self:add_values(owner.stored, ANY_KEY, keys)
      for _, value in ipairs(values) do
        self:store_value(owner, keys, value)
      end
    end
  end
  return is_external
end

--- Gives `owner` the constants of a table constructor.
---@param owner sinter.TaintValue
---@param template table
function Heap:store_template(owner, template)
  if not count_entries(template) then
    self:store_field(owner.set, UNKNOWN, UNKNOWN)
    return
  end
  for key, value in next, template do
    local values = type(value) == "table" and EMPTY or self:abstract_value(value) -- a placeholder
    self:store_field(owner.set, self:abstract_value(key), values)
  end
end

--- The string that Lua makes of a value in `set`.
---@param set sinter.TaintSet
---@return sinter.TaintSet
function Heap.convert_to_text(set)
  local texts = flat_map(set, function(value)
    return value.kind == "input" and value.text.set or value.kind == "text" and value.set or nil
  end)
  return union(texts, UNKNOWN)
end

--- Records that the strings in `set` affect a result.
---@param set sinter.TaintSet
function Heap.mark_used(set)
  for _, value in ipairs(set) do
    if value.kind == "text" then
      value.source.is_formatted = true
    end
  end
end

--- The integers from `first` to `last` if those are nearby constants, or else any number.
---@param first sinter.TaintSet
---@param last sinter.TaintSet
---@return sinter.TaintSet
function Heap:get_index_range(first, last)
  local low, high = Heap.get_integer(first), Heap.get_integer(last)
  if not (low and high) or math.abs(high - low) > MAX_ENUMERATED_INDEXES then
    return NUMBER
  end
  local range = EMPTY
  for offset = 0, math.abs(high - low) do
    range = union(range, self:abstract_value(math.min(low, high) + offset))
  end
  return range
end

--- The value of `set`, if it is one integer constant.
---@param set sinter.TaintSet
---@return integer?
function Heap.get_integer(set)
  if #set == 1 and type(set[1].value) == "number" then
    set[1].is_inspected = true
    return set[1].value
  end
end

--- Lets each logged integer match any integer, unless the analysis depended on its value. A loop of
--- jobs whose closures capture its counter then needs only one analysis.
function Heap:generalize_reads()
  for _, read in ipairs(self.log.reads) do
    local value = read.type == "number" and self.interned[read.fingerprint]
    read.matches_any_integer = value and not value.is_inspected or nil
  end
end

jit.off(true, true) -- runs once per closure, too rarely to benefit from compilation

return Heap
