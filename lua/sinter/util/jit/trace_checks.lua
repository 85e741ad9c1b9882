--- Recognises the traces that a LuaJIT bug may have miscompiled. Each check tests for the
--- preconditions of its bug, so it also matches some correct traces.
local Trace = require("sinter.util.jit.trace")
local ffi = require("ffi")
local string_set = require("sinter.util.string_set")

local TYPES = Trace.TYPES
local CTYPE_INT64, CTYPE_UINT64 = 11, 12
local STORE_FOR_LOAD = { ALOAD = "ASTORE", HLOAD = "HSTORE", ULOAD = "USTORE" }
local IS_STORE = string_set("ASTORE HSTORE USTORE")
local READS_REFERENCES = string_set("LT GE LE GT ULT UGE ULE UGT EQ NE ADD SUB MUL DIV NEWREF")

--- Twice the number of instructions that the assembler searches for a conflict before it gives up.
local MAX_FUSION_DISTANCE = 62

local band, rshift, rol, ror = bit.band, bit.rshift, bit.rol, bit.ror

--- Whether the first use of `load` follows an instruction that may clear or rehash a table. A store
--- does not count as a use, since its value is never fused.
---@param trace sinter.Trace
---@param load integer
---@return boolean
local function is_first_used_after_rehash(trace, load)
  local follows_rehash = false
  for reference = load + 1, math.min(load + MAX_FUSION_DISTANCE, trace.length) do
    local opcode = trace.opcodes[reference]
    if trace.left[reference] == load or trace.right[reference] == load then
      if follows_rehash and not IS_STORE[opcode] then
        return true
      elseif READS_REFERENCES[opcode] then -- other operands may be literals that equal `load`
        return false
      end
    end
    follows_rehash = follows_rehash or opcode == "NEWREF" or opcode == "CALLS"
  end
  return false
end

--- Issue 1117: a load is fused into the instruction that uses it, past `table.clear` or a rehash.
---@param trace sinter.Trace
---@return boolean
local function has_load_fused_past_rehash(trace)
  if not (trace.references.NEWREF or trace.references.CALLS) then
    return false
  end
  for _, opcode in ipairs({ "ALOAD", "HLOAD" }) do
    for _, load in trace:find_all(opcode) do
      if trace.types[load] == TYPES.NUMBER and is_first_used_after_rehash(trace, load) then
        return true
      end
    end
  end
  return false
end

--- Whether the loop body checks the bounds for `address`, an AREF.
---@param trace sinter.Trace
---@param address integer
---@return boolean
local function has_bounds_check(trace, address)
  local owner = trace.left[trace.left[address]]
  for _, check in trace:find_all("ABC") do
    local size = trace.left[check]
    local is_owner_size = trace.opcodes[size] == "FLOAD" and trace.left[size] == owner
    if
      check > trace.loop_reference
      and trace.right[check] == trace.right[address]
      and is_owner_size
    then
      return true
    end
  end
  return false
end

--- Issue 1194: a bounds check is hoisted out of a loop, although the table or its size changes.
---@param trace sinter.Trace
---@return boolean
local function has_hoisted_bounds_check(trace)
  local is_hoisted, is_phi = false, {}
  for _, check in trace:find_all("ABC") do
    is_hoisted = is_hoisted or trace.types[check] ~= TYPES.INTEGER
  end
  if not (is_hoisted and trace.loop_reference) then
    return false
  end
  for _, phi in trace:find_all("PHI") do
    is_phi[trace.left[phi]] = true
  end
  for _, address in trace:find_all("AREF") do
    local array = trace.left[address]
    local is_variant = array > trace.loop_reference or is_phi[array]
    if
      address > trace.loop_reference
      and is_variant
      and trace.right[address] > 0
      and not has_bounds_check(trace, address)
    then
      return true
    end
  end
  return false
end

--- Issue 1128: a side trace inserts a sunk table's key once for each store to it.
---@param trace sinter.Trace
---@return boolean
local function has_repeated_sunk_key(trace)
  local is_stored = {}
  for _, store in trace:find_all("HSTORE") do
    local address = trace.left[store]
    if trace.is_sunk[store] and trace.opcodes[address] == "NEWREF" then
      if is_stored[address] then
        return true
      end
      is_stored[address] = true
    end
  end
  return false
end

--- Issue 1052: a trace exit restores every sunk field store as a store of the metatable.
---@param trace sinter.Trace
---@return boolean
local function has_sunk_flag_store(trace)
  for _, store in trace:find_all("FSTORE") do
    local value = trace.right[store]
    if trace.is_sunk[store] and value < 0 and type(trace:get_constant(value)) ~= "table" then
      return true
    end
  end
  return false
end

--- Issue 1295: a value that only a sunk allocation holds moves to another register between two
--- guards of one snapshot, and the first guard's exit restores it from the wrong register.
---@param trace sinter.Trace
---@return boolean
local function has_renamed_sunk_value(trace)
  local is_renamed = {}
  for _, rename in trace:find_all("RENAME") do
    is_renamed[trace.left[rename]] = true
  end
  for _, opcode in ipairs({ "ASTORE", "HSTORE", "FSTORE", "XSTORE", "CNEWI" }) do
    for _, store in trace:find_all(opcode) do
      local value = trace.right[store]
      local unconverted = trace.opcodes[value] == "CONV" and trace.left[value]
      if trace.is_sunk[store] and (is_renamed[value] or is_renamed[unconverted]) then
        return true
      end
    end
  end
  return false
end

--- Issue 994: a load from a table that the previous iteration allocated is folded to a constant of
--- the type that the pre-roll loaded.
---@param trace sinter.Trace
---@return boolean
local function has_load_from_previous_allocation(trace)
  if not (trace.loop_reference and (trace.references.TNEW or trace.references.TDUP)) then
    return false
  end
  local slots, cache = trace:get_loop_slots(), {}

  --- Returns the set of references that may replace `reference` in the loop body.
  local function get_substitutes(reference)
    if cache[reference] then
      return cache[reference]
    end
    local opcode, operand = trace.opcodes[reference], trace.left[reference]
    local substitutes = { [opcode == "SLOAD" and slots[operand] or reference] = true }
    if STORE_FOR_LOAD[opcode] then
      local tables = opcode ~= "ULOAD" and get_substitutes(trace:get_table(operand))
      for _, store in trace:find_all(STORE_FOR_LOAD[opcode]) do
        if not tables or tables[trace:get_table(trace.left[store])] then
          substitutes[trace.right[store]] = true
        end
      end
    end
    cache[reference] = substitutes
    return substitutes
  end

  for load = 1, trace.loop_reference do
    if trace.opcodes[load] == "ALOAD" or trace.opcodes[load] == "HLOAD" then
      local source = trace:get_table(trace.left[load])
      for substitute in pairs(get_substitutes(source)) do
        if substitute ~= source and trace:is_new_table(substitute) then
          return true
        end
      end
    end
  end
  return false
end

--- Issue 1244: the loop body calls a variadic C function through a pointer that the pre-roll
--- computed, and the pointer gets no PHI even if it changes in each iteration.
---@param trace sinter.Trace
---@return boolean
local function has_hoisted_variadic_callee(trace)
  local loop = trace.loop_reference or trace.length
  for _, call in trace:find_all("CALLXS") do
    local callee = trace.right[call]
    if call > loop and callee < loop and trace.opcodes[callee] == "CARG" then
      return true
    end
  end
  return false
end

--- Issue 980: a load from a new table misses an array store whose key a rehash has since moved to
--- the hash part.
---@param trace sinter.Trace
---@return boolean
local function has_number_lookup_after_rehash(trace)
  local references = trace.references
  if not (references.NEWREF and references.ASTORE) then
    return false
  end
  for _, guard in trace:find_all("ULE") do -- tests that an index is beyond the array part
    local size = trace.left[guard]
    local is_after_stores = size > references.NEWREF[1] and size > references.ASTORE[1]
    if is_after_stores and trace:is_new_table(trace.left[size]) then
      return true
    end
  end
  return false
end

--- Returns the type of the key in an HREFK, HREF or NEWREF instruction, and its value if constant.
---@param trace sinter.Trace
---@param address integer
---@return integer type, any value
local function get_key(trace, address)
  local key = trace.right[address]
  if key > 0 then
    return trace.types[key], nil
  end
  local value, key_type = trace:get_constant(key)
  return key_type, value
end

--- Issue 1133: a store skips `__newindex` although a store of nil may have removed its key, if one
--- of the two uses HREFK and the other does not use the same hash slot.
---@param trace sinter.Trace
---@return boolean
local function has_store_after_aliased_removal(trace)
  local removals = {}
  for _, store in trace:find_all("HSTORE") do
    local address = trace.left[store]
    local key_type, key = get_key(trace, address)
    for _, removal in ipairs(removals) do
      local removed_type, removed_key = get_key(trace, removal)
      if
        (trace.opcodes[address] == "HREFK" or trace.opcodes[removal] == "HREFK")
        and trace.right[address] ~= trace.right[removal]
        and key_type == removed_type
        and (rawequal(key, nil) or rawequal(removed_key, nil) or rawequal(key, removed_key))
      then
        return true
      end
    end
    if trace.types[store] == TYPES.NIL then
      table.insert(removals, address)
    end
  end
  return false
end

--- Whether the trace may create a 64-bit integer cdata, even one that was optimised away.
---@param constants table<function|integer, true>
---@return boolean
local function has_64_bit_box(constants)
  return constants[CTYPE_INT64] or constants[CTYPE_UINT64] or false
end

--- Issue 1079: a right shift or a rotation of `band(x, mask)` shifts a 64-bit mask in 32 bits. The
--- result may be folded away, so only the constants show that the trace called these functions.
---@param trace sinter.Trace
---@return boolean
local function has_shifted_64_bit_mask(trace)
  local constants = trace:collect_constants()
  return constants[band] ~= nil
    and (constants[rshift] or constants[rol] or constants[ror]) ~= nil
    and has_64_bit_box(constants)
end

--- Issue 1499: `-a / -b` is folded to `a / b` for unsigned operands too.
---@param trace sinter.Trace
---@return boolean
local function has_unsigned_division(trace)
  for _, division in trace:find_all("DIV") do
    if trace.types[division] == TYPES.UINT64 and trace.right[division] > 0 then
      return true
    end
  end
  return false
end

---@param trace sinter.Trace
---@param reference integer
---@return boolean
local function is_converted_double(trace, reference)
  return trace.opcodes[reference] == "CONV" and trace.types[trace.left[reference]] == TYPES.NUMBER
end

--- Issue 1236: converting `x + 1` to a 64-bit integer converts `x` and then adds, which differs for
--- a negative fraction and above 2^53. This misses a trace in which the addition then cancels out.
---@param trace sinter.Trace
---@return boolean
local function has_narrowed_64_bit_sum(trace)
  for _, opcode in ipairs({ "ADD", "SUB" }) do
    for _, sum in trace:find_all(opcode) do
      if
        (trace.types[sum] == TYPES.INT64 or trace.types[sum] == TYPES.UINT64)
        and (is_converted_double(trace, trace.left[sum]) or is_converted_double(
          trace,
          trace.right[sum]
        ))
        and has_64_bit_box(trace:collect_constants())
      then
        return true
      end
    end
  end
  return false
end

--- Results that stay below 2^63 in practice, and the sizes that the engine reads from C.
local SMALL_UNSIGNED_OPCODES = string_set("MOD DIV BAND BSHR CONV XLOAD CALLXS")

--- Compiled code rounds twice when it converts an unsigned integer of 2^63 or more to a double.
---@param trace sinter.Trace
---@return boolean
local function has_large_unsigned_conversion(trace)
  for _, conversion in trace:find_all("CONV") do
    local source = trace.left[conversion]
    if
      trace.types[conversion] == TYPES.NUMBER
      and trace.right[conversion] % 32 == TYPES.UINT64
      and not SMALL_UNSIGNED_OPCODES[trace.opcodes[source]]
    then
      return true
    end
  end
  return false
end

--- Whether `reference` is a small negative constant, or an integer that a subtraction produced.
---@param trace sinter.Trace
---@param reference integer
---@return boolean
local function may_be_negative_integer(trace, reference)
  if reference < 0 then
    local value = ffi.cast("int64_t", (trace:get_constant(reference)))
    return value < 0 and value >= -2 ^ 53
  end
  return trace.opcodes[reference] == "CONV" and trace.opcodes[trace.left[reference]] == "SUBOV"
end

--- Compiled code sign-extends a negative integer that meets an unsigned 64-bit integer in a
--- comparison, whereas the interpreter converts it as a double.
---@param trace sinter.Trace
---@return boolean
local function has_negative_unsigned_comparison(trace)
  for _, opcode in ipairs({ "ULT", "UGE", "ULE", "UGT" }) do
    for _, guard in trace:find_all(opcode) do
      if
        trace.types[guard] == TYPES.UINT64
        and (
          may_be_negative_integer(trace, trace.left[guard])
          or may_be_negative_integer(trace, trace.right[guard])
        )
      then
        return true
      end
    end
  end
  return false
end

--- A 64-bit `bit` function uses the address of a string operand instead of its numeric value.
---@param trace sinter.Trace
---@return boolean
local function has_string_bit_operand(trace)
  local function is_string_address(reference)
    local source = trace.left[reference]
    return trace.opcodes[reference] == "CONV"
      and trace.right[reference] % 32 == TYPES.POINTER
      and (
        source < 0
        or trace.opcodes[source] == "ADD" and trace.types[trace.left[source]] == TYPES.STRING
      )
  end
  for _, opcode in ipairs({ "BAND", "BOR", "BXOR" }) do
    for _, operation in trace:find_all(opcode) do
      if is_string_address(trace.left[operation]) or is_string_address(trace.right[operation]) then
        return true
      end
    end
  end
  return false
end

jit.off(true, true) -- it runs inside the JIT's event handler

---@class sinter.TraceCheck
---@field matches fun(trace: sinter.Trace): boolean
---@field optimization? string The `jit.opt` flag without which the bug cannot occur, if any.
---@field fixed_in? sinter.Release Absent if no release has a fix.

---@type sinter.TraceCheck[]
return {
  { matches = has_hoisted_bounds_check, optimization = "abc", fixed_in = "2025-04" },
  { matches = has_load_fused_past_rehash, optimization = "fuse", fixed_in = "2025-04" },
  { matches = has_repeated_sunk_key, optimization = "sink", fixed_in = "2025-04" },
  { matches = has_sunk_flag_store, optimization = "sink", fixed_in = "2025-04" },
  { matches = has_renamed_sunk_value, optimization = "sink", fixed_in = "2025-04" },
  { matches = has_load_from_previous_allocation, optimization = "loop", fixed_in = "2025-04" },
  { matches = has_hoisted_variadic_callee, optimization = "loop", fixed_in = "2025-04" },
  { matches = has_number_lookup_after_rehash, optimization = "fwd", fixed_in = "2025-04" },
  { matches = has_store_after_aliased_removal, optimization = "fwd", fixed_in = "2025-04" },
  { matches = has_shifted_64_bit_mask, optimization = "fold", fixed_in = "2025-04" },
  { matches = has_unsigned_division, optimization = "fold", fixed_in = "2026-08" },
  { matches = has_narrowed_64_bit_sum, optimization = "narrow" },
  { matches = has_large_unsigned_conversion },
  { matches = has_negative_unsigned_comparison },
  { matches = has_string_bit_operand },
}
