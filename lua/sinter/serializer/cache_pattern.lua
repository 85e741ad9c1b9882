--- Proves by symbolic execution that a function cannot tell a filled cache from an empty one.
---
---     if not rows then rows = build() end    cache[a] = cache[a] or {}
---     return rows[n].value                   cache[a][b] = cache[a][b] or compute(a, b)
---
--- The function tests an entry before any other use. After a miss it stores the entry, which it
--- computes from no argument but the keys, and then continues in the same state as after a hit. The
--- tables that contain the entries are only indexed.
---
--- A register holds a symbol: "p0" for a parameter, "v7" for the result of instruction 7 ("m7"
--- after a miss), "=text" for a string, "empty" for a new table, "nil" for a missing entry, "owner"
--- for the table that has the cache as a field, or a location such as "@" or "@[p0][p1]".
local registers = require("sinter.bytecode.registers")
local string_set = require("sinter.util.string_set")

local MAX_STEP_COUNT = 2000

local IS_TRUTH_TEST = string_set("IST ISF ISTC ISFC")
local JUMPS_ON_HIT = string_set("IST ISTC ISNEP")
local IS_NEUTRAL = string_set("JMP UCLO LOOP")
local IS_REJECTED = string_set("GSET USETS USETN USETP VARG")

---@class sinter.CachePath
---@field [integer] string? The symbol in each register.
---@field pc integer
---@field container? string The deepest location that is known to be a table of entries.
---@field entry? string The entry's location, once it is known to be filled.
---@field test_pc? integer The instruction that tested the entry.
---@field missing? string Between a miss and its join with the hit, the location that was tested.
---@field stored? string The symbol that has been stored at `missing`.

---@class sinter.CacheProof
---@field prototype sinter.Prototype
---@field cache sinter.Cache
---@field step_count integer
---@field key_parts table<string, table<string, true>> By symbol, the operands of a concatenation.
---@field entry_pc? integer
local Proof = {}
Proof.__index = Proof

---@param path sinter.CachePath
---@param pc integer
---@return sinter.CachePath
local function copy_path(path, pc)
  local copy = {}
  for key, value in pairs(path) do
    copy[key] = value
  end
  copy.pc = pc
  return copy
end

---@param path sinter.CachePath
---@param old_symbol string
---@param new_symbol string
local function replace_symbol(path, old_symbol, new_symbol)
  for register, symbol in pairs(path) do
    path[register] = type(register) == "number" and symbol == old_symbol and new_symbol or symbol
  end
end

---@param symbol? string
---@return boolean
local function is_location(symbol)
  return symbol ~= nil and symbol:sub(1, 1) == "@"
end

--- Whether `symbol` is the entry, which may have any use.
---@param path sinter.CachePath
---@param symbol string
---@return boolean
local function is_entry(path, symbol)
  return symbol == path.entry or path.stored ~= nil and symbol == path.missing
end

--- The location that the instruction at `path.pc` loads or stores, if it is part of the cache.
---@param path sinter.CachePath
---@return string?
function Proof:get_location(path)
  local instruction, cache = self.prototype.code[path.pc], self.cache
  local op, base = instruction.op, path[instruction.b]
  if op == "UGET" or op == "USETV" then
    local index = (op == "UGET" and instruction.d or instruction.a) + 1
    return index == cache.index and (cache.field and "owner" or "@") or nil
  elseif op == "TGETS" or op == "TSETS" then
    return base == "owner" and self.prototype.objects[instruction.c] == cache.field and "@" or nil
  elseif
    (op == "TGETV" or op == "TSETV")
    and base
    and is_location(base)
    and not is_entry(path, base)
  then
    return ("%s[%s]"):format(base, path[instruction.c])
  end
end

--- Whether the code that handles a miss may read `symbol`.
---@param path sinter.CachePath
---@param symbol string
---@return boolean
function Proof:is_derived_from_keys(path, symbol)
  local missing = assert(path.missing)
  for key in missing:gmatch("%[(.-)%]") do
    if key == symbol or (self.key_parts[key] or {})[symbol] then
      return true
    end
  end
  return not symbol:find("^[pv]%d")
end

--- Records the operands of a concatenation that alternates them with one separator.
---@param path sinter.CachePath
---@param instruction sinter.Instruction
---@param symbol string
function Proof:record_key_parts(path, instruction, symbol)
  local parts, separator = {}, path[instruction.b + 1] or ""
  for register = instruction.b, instruction.c, 2 do
    parts[path[register] or ""] = true
    if register < instruction.c and path[register + 1] ~= separator then
      return
    end
  end
  if separator:find("^=.$") and (instruction.c - instruction.b) % 2 == 0 then
    self.key_parts[symbol] = parts
    self.cache.separator = separator:sub(2)
    self.cache.separator_count = (instruction.c - instruction.b) / 2
  end
end

--- Whether the instruction at `path.pc` may have the operands that it has.
---@param path sinter.CachePath
---@param location? string
---@return boolean
function Proof:check_operands(path, location)
  local instruction = self.prototype.code[path.pc]
  local op = instruction.op
  for _, register in ipairs(registers.list_reads(self.prototype, path.pc)) do
    local symbol = path[register] or "nil"
    local is_base = register == instruction.b and (location or symbol == "owner" and op == "TGETS")
    local is_restricted = symbol == "owner" or is_location(symbol) and not is_entry(path, symbol)
    local is_stored_back = symbol == location
    if is_restricted and not (op == "MOV" or is_base or is_stored_back) then
      return false
    elseif path.missing and not self:is_derived_from_keys(path, symbol) then
      return false
    elseif symbol == "empty" and not (location or op == "MOV") then
      replace_symbol(path, symbol, "m" .. path.pc)
    end
  end
  return true
end

--- Applies a store to `path`. Returns false if it breaks the pattern.
---@param path sinter.CachePath
---@param location? string
---@return boolean
function Proof:execute_store(path, location)
  local instruction = self.prototype.code[path.pc]
  local symbol = path[instruction.op == "USETV" and instruction.d or instruction.a]
  if not location then
    self.cache.stores = self.cache.stores or not path.missing
    path.stored = path.stored and path[instruction.b] == path.missing and "m" or path.stored
    return instruction.op ~= "USETV"
  elseif location == path.missing and not path.stored then
    path.stored = symbol
    replace_symbol(path, symbol or "nil", location)
    return symbol ~= "nil"
  end
  return location == symbol
end

--- Applies the instruction at `path.pc` to the registers. Returns false if it breaks the pattern.
---@param path sinter.CachePath
---@return boolean
function Proof:execute(path)
  local instruction, location = self.prototype.code[path.pc], self:get_location(path)
  local op, object = instruction.op, self.prototype.objects[instruction.d]
  self.step_count = self.step_count + 1
  if
    self.step_count > MAX_STEP_COUNT
    or IS_REJECTED[op]
    or op == "FNEW" and (object.upvalues[1] or not path.missing)
    or not self:check_operands(path, location)
  then
    return false
  elseif op:find("^.SET") then
    return self:execute_store(path, location)
  end
  local symbol = (path.missing and "m" or "v") .. path.pc
  if op == "CAT" and not (path.missing or path.entry) then
    self:record_key_parts(path, instruction, symbol)
  elseif op:find("^CALL") and not path.missing then
    self.cache.has_calls = true
  elseif location then
    symbol = location == path.missing and not path.stored and "nil" or location
  elseif op == "MOV" or op == "KSTR" then
    symbol = op == "MOV" and path[instruction.d] or op == "KSTR" and "=" .. object or symbol
  elseif op == "TNEW" and path.missing then
    replace_symbol(path, "empty", symbol)
    symbol = "empty"
  end
  local first, last = registers.get_written_range(instruction)
  for register = first, last do
    path[register] = first == last and symbol or symbol .. "." .. register
  end
  return true
end

--- The paths that follow the instruction at `path.pc`.
---@param path sinter.CachePath
---@return sinter.CachePath[]
function Proof:list_successors(path)
  local instruction, paths = self.prototype.code[path.pc], {}
  for i, pc in ipairs(registers.list_successors(instruction, path.pc)) do
    paths[i] = copy_path(path, pc)
  end
  if instruction.op == "ISTC" or instruction.op == "ISFC" then
    paths[1][instruction.a] = path[instruction.d]
  end
  return paths
end

--- Calls `visit` for each distinct state that `start` leads to. It returns the states that follow,
--- or nil to reject the function.
---@param start sinter.CachePath
---@param visit fun(path: sinter.CachePath): sinter.CachePath[]?
---@return boolean
local function explore(start, visit)
  local pending, visited = { start }, {}
  for _, path in ipairs(pending) do
    local entries = {}
    for key, value in pairs(path) do
      entries[#entries + 1] = key .. " " .. value
    end
    table.sort(entries)
    local signature = table.concat(entries, "\n")
    local successors = visited[signature] and {} or visit(path)
    if not successors then
      return false
    end
    visited[signature] = true
    table.move(successors, 1, #successors, #pending + 1, pending)
  end
  return true
end

--- Advances the path of a hit on `location` past the instructions that only move that value.
---@param hit sinter.CachePath
---@param location string
---@return sinter.CachePath
function Proof:advance_hit(hit, location)
  while true do
    local instruction, accessed = self.prototype.code[hit.pc], self:get_location(hit)
    local is_move = instruction.op == "MOV" and hit[instruction.d] == location
      or accessed and (accessed == "owner" or location:sub(1, #accessed) == accessed)
    if not ((IS_NEUTRAL[instruction.op] or is_move) and self:execute(hit)) then
      return hit
    end
    hit = self:list_successors(hit)[1]
  end
end

--- Whether `miss` has stored its value, and has the same live registers as `hit`.
---@param miss sinter.CachePath
---@param hit sinter.CachePath
---@return boolean
function Proof:is_joined(miss, hit)
  for register, symbol in pairs(miss) do
    if
      type(register) == "number"
      and symbol ~= hit[register]
      and registers.is_live(self.prototype, hit.pc, register)
    then
      return false
    end
  end
  return miss.stored ~= nil
end

--- Checks the test of `location` at `path.pc`. Returns the path on which the hit and the miss join.
---@param path sinter.CachePath
---@param location string
---@return sinter.CachePath?
function Proof:check_test(path, location)
  local code, is_container = self.prototype.code, true
  local hit, miss = unpack(self:list_successors(path))
  if not JUMPS_ON_HIT[code[path.pc].op] then
    hit, miss = miss, hit
  end
  hit, miss.missing = self:advance_hit(hit, location), location
  replace_symbol(miss, location, "nil")
  local function returns_location(candidate)
    return code[candidate.pc].op == "RET1" and candidate[code[candidate.pc].a] == location
  end
  local is_valid = explore(miss, function(current)
    if current.pc == hit.pc or returns_location(hit) and returns_location(current) then
      is_container = is_container and current.stored == "empty"
      return (current.pc ~= hit.pc or self:is_joined(current, hit)) and {} or nil
    end
    is_container = is_container and not code[current.pc].op:find("^CALL")
    local successors = self:execute(current) and self:list_successors(current)
    return successors and successors[1] and successors or nil
  end)
  if is_container then
    hit.container = location
  elseif (self.entry_pc or path.pc) == path.pc then
    self.entry_pc, hit.entry, hit.test_pc = path.pc, location, path.pc
    self.cache.key_count = select(2, location:gsub("%[", ""))
  else
    return nil
  end
  return is_valid and hit or nil
end

---@param path sinter.CachePath
---@return sinter.CachePath[]?
function Proof:visit(path)
  local instruction = self.prototype.code[path.pc]
  local op = instruction.op
  local is_nil_test = (op == "ISEQP" or op == "ISNEP") and instruction.d == 0
  local tested = is_nil_test and path[instruction.a] or IS_TRUTH_TEST[op] and path[instruction.d]
  if tested and is_location(tested) and not path.entry and tested ~= path.container then
    local joined = self:check_test(path, tested)
    return joined and { joined }
  end
  local successors = self:execute(path) and self:list_successors(path) or nil
  local next_pc = successors and successors[1] and successors[1].pc or math.huge
  -- In a loop around the test, one symbol would stand for several keys.
  return (next_pc > path.pc or next_pc > (path.test_pc or math.huge)) and successors or nil
end

jit.off(true, true) -- it runs once for each module, which never repays a trace

--- Whether `prototype` uses the variable or field that `cache` names only as a cache. If so, this
--- sets the other fields of `cache`.
---@param prototype sinter.Prototype
---@param cache sinter.Cache
---@return boolean
return function(prototype, cache)
  local proof =
    setmetatable({ prototype = prototype, cache = cache, step_count = 0, key_parts = {} }, Proof)
  local start = { pc = 1 }
  for register = 0, prototype.parameters - 1 do
    start[register] = "p" .. register
  end
  return explore(start, function(path)
    return proof:visit(path)
  end) and proof.entry_pc ~= nil
end
