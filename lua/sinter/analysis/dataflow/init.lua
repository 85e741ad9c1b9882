--- Forward dataflow analysis by abstract interpretation of a function's bytecode. It iterates until
--- the sets of abstract values at each branch target reach a fixed point. Uses of a value are
--- recorded on the abstract value, and side effects on the `Flow`.
---
--- A function that stores or passes a captured table is `stateful`. In any other function, a value
--- without `shared` neither is nor contains a captured table.
local TRANSFER_FUNCTIONS = require("sinter.analysis.dataflow.transfer_functions")
local abstract_values = require("sinter.analysis.dataflow.abstract_values")
local builtins = require("sinter.analysis.environment.builtins")
local callee_summaries = require("sinter.analysis.dataflow.callee_summaries")
local field_assignments = require("sinter.analysis.dataflow.field_assignments")
local free_variables = require("sinter.analysis.environment.free_variables")
local null = require("sinter.value.null")
local string_analysis = require("sinter.analysis.dataflow.string_analysis")
local string_set = require("sinter.util.string_set")

local mark_materialized = abstract_values.mark_materialized

--- A `return`: its fixed `values`, and the count of `more` results, which is nil if unknown.
---@class sinter.Exit
---@field values sinter.AbstractValue[][]
---@field slots table<any, sinter.AbstractValue[]>
---@field more? integer
---@field or_nil? boolean May return a single nil instead of `values`.

---@class sinter.Flow
---@field prototype sinter.Prototype
---@field variable_info table<integer|string, sinter.FreeVariable>
---@field summarize_callee fun(f: function): sinter.FunctionSummary
---@field parameters sinter.AbstractValue[]
---@field exits sinter.Exit[] One for each visit to a `return`.
---@field stateful boolean
---@field mutates_upvalues? boolean
---@field mutates_without_emit? boolean
---@field emits? true
---@field mutates_tables boolean May mutate a table that it did not allocate.
---@field stores? boolean The function's own instructions or builtin calls may mutate a table that
--- it did not allocate.
---@field assumes_strings? boolean
---@field callee_reads_variables? boolean
---@field accesses table<integer|string, sinter.VariableAccess>
---@field assigned_names string[] The constant keys that are assigned, in any table.
---@field variables table<integer|string, sinter.AbstractValue> The abstract value of each free
--- variable.
---@field has_arithmetic? true
---@field ends_in_gsub boolean
---@field jit_abort_reason? string Why LuaJIT cannot compile the function.
---@field pc integer
---@field allocation_sites table<any, sinter.Allocation[]> The versions of each site's table.
---@field strings sinter.AbstractString[] One for each of `string_paths`.
---@field slots table<any, sinter.AbstractValue[]> The state at `pc`. `string_analysis` and
--- `field_assignments` add pseudo-slots.
---@field open table The results of the latest multi-result call or `...`.
---@field entries table<integer, table> The slots at each branch target.
---@field pending integer[] The worklist of branch targets.
---@field captured table<integer, true> The slots that nested closures can read and assign.
---@field constants table<any, sinter.AbstractValue>
---@field sets table<string, sinter.AbstractValue[]>
local Flow = {}
Flow.__index = Flow

--- A pseudo-slot that is set on each path that has called a parameter.
local HAS_EMITTED = -1

local NIL = {}
local NO_RESULTS = { arity = 0 }

local TAKES_LIST =
  string_set("_G.ipairs _G.next _G.pairs _G.unpack table.concat table.maxn table.remove table.sort")
local READS_RAW = { ["_G.next"] = true, ["_G.pairs"] = true, ["_G.rawget"] = true }
local RETURNS_ARGUMENTS =
  { ["_G.assert"] = true, ["_G.select"] = true, ["_G.ipairs"] = true, ["_G.pairs"] = true }

---@param value any A scalar, a function or a library.
---@return sinter.AbstractValue[]
function Flow:get_constant_set(value)
  if value ~= value or (value == 0 and 1 / value < 0) then
    return self.sets.unknown -- NaN and -0 cannot be distinct table keys
  end
  local key, kind = type(value) == "nil" and NIL or value, type(value)
  if not self.constants[key] then
    local is_scalar = kind ~= "function"
      and kind ~= "table"
      and kind ~= "userdata"
      and not rawequal(value, null)
    self.constants[key] = abstract_values.new({
      kind = is_scalar and "constant" or "reference",
      value = value,
      shared = not is_scalar,
      is_string = kind == "string",
    })
  end
  return self.constants[key].singleton
end

--- Marks the values in `set` as reaching code that the analysis does not track.
---@param set sinter.AbstractValue[]
---@param is_read_only? boolean The values go to a function that is proved only to read them.
function Flow:mark_escaped(set, is_read_only)
  for _, abstract_value in ipairs(set) do
    abstract_value.is_materialized = true
    if not is_read_only then
      abstract_values.mark_escaping(abstract_value)
    end
    self.stateful = self.stateful or abstract_value.shared or false
    self.mutates_upvalues = self.mutates_upvalues
      or abstract_value.shared and not is_read_only and abstract_value.kind ~= "reference"
    if abstract_value.root then
      abstract_value.root.has_escaped_member = true
    end
  end
end

--- Whether a path to the current instruction has called a parameter, such as `emit`.
---@return boolean
function Flow:has_emitted()
  return self.slots[HAS_EMITTED] ~= nil
end

---@param set sinter.AbstractValue[] A table that is assigned to.
function Flow:mark_mutated(set)
  self:mark_escaped(set)
  for _, abstract_value in ipairs(set) do
    local is_foreign = abstract_value.kind ~= "allocation"
    self.mutates_tables, self.mutates_without_emit =
      self.mutates_tables or is_foreign, self.mutates_without_emit or is_foreign
    self.stores = self.stores or is_foreign
    if abstract_value.access then
      abstract_value.access.is_mutated = true
    end
    local outer = abstract_value.root and abstract_value.root.of
    while outer do
      self:mark_escaped(outer.singleton)
      outer = outer.of
    end
  end
end

---@param slot integer
---@param set sinter.AbstractValue[]
function Flow:set_slot(slot, set)
  if self.captured[slot] then
    self:mark_escaped(set)
    set = self.sets.unknown
  end
  self.slots[slot] = set
end

---@param first integer
---@param count integer
---@return sinter.AbstractValue[][]
function Flow:get_slots(first, count)
  return table.move(self.slots, first, first + count - 1, 1, {})
end

--- Merges the current slots into the entry state of `target`, and queues `target` if that grew.
---@param target integer
function Flow:merge_into(target)
  local entry, has_grown = self.entries[target] or {}, not self.entries[target]
  for slot, set in pairs(self.slots) do
    local merged = entry[slot] and abstract_values.union(entry[slot], set) or set
    entry[slot], has_grown = merged, has_grown or merged ~= entry[slot]
  end
  self.entries[target] = entry
  if has_grown then
    table.insert(self.pending, target)
  end
end

---@class sinter.CallResult
---@field first sinter.AbstractValue[]
---@field rest sinter.AbstractValue[]
---@field values? sinter.AbstractValue[][] One set for each result, if they are tracked separately.
---@field arity? integer
---@field string_call? sinter.StringCall
---@field is_gsub? boolean
---@field raises? boolean

---@param arguments sinter.AbstractValue[][]
---@return sinter.AbstractValue[]
function Flow:get_argument_members(arguments)
  local members = self.sets.unknown
  for _, argument in ipairs(arguments) do
    members = abstract_values.union(members, abstract_values.get_members(argument))
  end
  return members
end

--- Records that a builtin may call the values in `set`.
---@param set sinter.AbstractValue[]
function Flow:pass_callback(set)
  self:mark_escaped(set)
  for _, abstract_value in ipairs(set) do
    local summary = self:get_callee_summary(abstract_value)
    self.mutates_without_emit = self.mutates_without_emit
      or summary and summary.mutates_without_emit
      or not summary and abstract_value.shared
    self.mutates_upvalues = self.mutates_upvalues or summary and summary.mutates_upvalues
  end
end

---@param builtin sinter.Builtin
---@param arguments sinter.AbstractValue[][]
---@return sinter.CallResult
function Flow:call_builtin(builtin, arguments)
  for i, argument in ipairs(arguments) do
    if TAKES_LIST[builtin.name] then -- its parameters after the list are optional
      local mark = i == 1 and abstract_values.mark_used_as_list or abstract_values.mark_nil_tested
      mark(argument)
    end
    if builtin.effect == "writes" and i == 1 then
      self:mark_mutated(argument)
    elseif builtin.effect then
      self:pass_callback(argument)
    elseif READS_RAW[builtin.name] then
      abstract_values.mark_operand(argument)
    elseif builtin.name == "_G.type" then
      abstract_values.mark_nil_tested(argument)
    end
  end
  local result_kind = builtin.result_kind
  local rest = (result_kind == "members" or result_kind == "iterator")
      and self:get_argument_members(arguments)
    or self.sets.unknown
  if RETURNS_ARGUMENTS[builtin.name] then
    for _, argument in ipairs(arguments) do
      rest = abstract_values.union(rest, argument)
    end
  end
  return {
    first = self.sets[result_kind] or rest,
    rest = rest,
    arity = builtin.arity,
    is_gsub = builtin.name == "string.gsub",
    raises = result_kind == "error",
  }
end

--- Analyses a call of a method that has a name from `string`. Unless the receiver is provably a
--- string, the results are unknown and `assumes_strings` is set.
---@param callee sinter.AbstractValue
---@param arguments sinter.AbstractValue[][]
---@return sinter.CallResult?
function Flow:call_method(callee, arguments)
  local builtin = callee.name and not callee.shared and builtins.find_string_method(callee.name)
  if not builtin then
    return nil
  end
  local call_result = self:call_builtin(builtin, arguments)
  if not callee.is_string_method then
    call_result.arity, self.assumes_strings = nil, true
    for i = 2, #arguments do
      for _, abstract_value in ipairs(arguments[i]) do
        self:mark_mutated(abstract_value.root and abstract_value.singleton or {})
      end
    end
    if builtin.result_kind ~= "iterator" then
      call_result.first, call_result.rest = self.sets.unknown, self.sets.unknown
    end
  end
  return call_result
end

---@param callee sinter.AbstractValue
---@return sinter.FunctionSummary?
function Flow:get_callee_summary(callee)
  local f = callee.value
  return type(f) == "function" and not builtins.find(f) and self.summarize_callee(f) or nil
end

--- Records a call of a parameter, such as `emit`. The tables allocated so far may now be aliased.
function Flow:record_emit()
  for slot, set in pairs(self.slots) do
    self.slots[slot] = set[1].kind == "allocation" and abstract_values.union(set, self.sets.unknown)
      or set
  end
  self.slots[HAS_EMITTED] = self.sets.unknown
end

--- Records a call of a function that has no model or summary.
---@param callee sinter.AbstractValue
function Flow:call_unknown(callee)
  if callee.kind == "parameter" then
    self:record_emit()
  end
  if callee.index == 1 then
    self.emits = true
  elseif not (callee.kind == "reference" and builtins.preserves_tables(callee.value)) then
    self.mutates_without_emit = true
  end
  self.stateful, self.mutates_tables = true, true
  self.mutates_upvalues = self.mutates_upvalues or callee.shared and callee.kind ~= "reference"
end

---@param callee sinter.AbstractValue
---@param arguments sinter.AbstractValue[][]
---@return sinter.CallResult
function Flow:call_value(callee, arguments)
  callee.is_materialized, callee.is_called = true, true
  local builtin = callee.kind == "reference" and builtins.find(callee.value)
  if builtin then
    return self:call_builtin(builtin, arguments)
  elseif callee.kind == "iterator" then
    local members = self:get_argument_members(arguments)
    return { first = members, rest = members }
  end
  local call_result = self:call_method(callee, arguments)
  if call_result then
    return call_result
  end
  local summary = self:get_callee_summary(callee)
  if summary then
    return callee_summaries.call(self, summary, arguments, false)
  end
  for _, argument in ipairs(arguments) do
    self:mark_escaped(argument)
    abstract_values.mark_used_as_list(
      callee.kind ~= "parameter" and callee.value ~= print and argument or {}
    )
  end
  self:call_unknown(callee)
  return { first = self.sets.unknown, rest = self.sets.unknown, is_gsub = callee.name == "gsub" }
end

---@param callees sinter.AbstractValue[]
---@param arguments sinter.AbstractValue[][]
---@param has_multres? boolean The last set represents any number of arguments.
---@return sinter.CallResult
function Flow:call(callees, arguments, has_multres)
  local call_result = string_analysis.call(callees, arguments, self.sets.unknown)
  if call_result then
    self.slots[call_result.string_call] = self.sets.unknown
    return call_result
  end
  local summary = #callees == 1 and not has_multres and self:get_callee_summary(callees[1])
  if summary then
    return callee_summaries.call(self, summary, arguments, true)
  end
  for _, argument in ipairs(arguments) do
    mark_materialized(argument)
  end
  call_result = self:call_value(callees[1], arguments)
  for i = 2, #callees do
    local other = self:call_value(callees[i], arguments)
    call_result = {
      first = abstract_values.union(call_result.first, other.first),
      rest = abstract_values.union(call_result.rest, other.rest),
      arity = call_result.arity == other.arity and other.arity or nil,
      is_gsub = call_result.is_gsub and other.is_gsub,
      raises = call_result.raises and other.raises,
    }
  end
  return call_result
end

--- Analyses the call of a CALL, CALLM, CALLT or CALLMT.
---@param base integer
---@param count integer The number of fixed arguments.
---@param has_multres boolean
---@return sinter.CallResult
function Flow:call_slot(base, count, has_multres)
  local arguments = self:get_slots(base + self.prototype.call_gap, count)
  if has_multres then
    arguments[count + 1] = abstract_values.union(self.open.first, self.open.rest)
  end
  return self:call(self.slots[base], arguments, has_multres)
end

--- Stores the `b - 1` results of `instruction`, or leaves them in `open`. Returns true if the call
--- always raises.
---@param instruction sinter.Instruction
---@param call_result sinter.CallResult
---@return boolean?
function Flow:store_results(instruction, call_result)
  if call_result.raises then
    return true
  end
  self.open = call_result
  for i = 0, instruction.b - 2 do
    local set = call_result.values and (call_result.values[i + 1] or self.sets.unknown)
    self:set_slot(instruction.a + i, set or i == 0 and call_result.first or call_result.rest)
  end
end

---@param values sinter.AbstractValue[][]
---@param open? sinter.CallResult The call whose results follow `values`.
---@return true
function Flow:record_exit(values, open)
  if open and open.raises then
    return true
  end
  local returned = open and abstract_values.union(open.first, open.rest) or {}
  if open and open.values and (open.arity or #values == 0) then
    table.move(open.values, 1, #open.values, #values + 1, values)
    table.insert(
      self.exits,
      { values = values, slots = self.slots, more = 0, or_nil = not open.arity }
    )
  else
    mark_materialized(returned)
    table.insert(
      self.exits,
      { values = values, slots = self.slots, more = (open or NO_RESULTS).arity }
    )
  end
  for _, set in ipairs(values) do
    returned = abstract_values.union(returned, set)
  end
  string_analysis.mark_nullable(self.slots, returned)
  for _, abstract_value in ipairs(returned) do
    abstract_values.mark_escaping(abstract_value)
    self.stateful = self.stateful or abstract_value.shared or false
  end
  self.ends_in_gsub = self.ends_in_gsub or open and open.is_gsub or false
  return true
end

--- Returns the abstract value of a free variable.
---@param key integer|string An upvalue's index from 1, or a global's name.
---@return sinter.AbstractValue[]
function Flow:read_variable(key)
  local variable = self.variable_info[key]
  if variable.is_constant then
    return self:get_constant_set(variable.value)
  end
  local may_run_code = variable == free_variables.OPAQUE
  self.stateful, self.mutates_without_emit =
    self.stateful or may_run_code, self.mutates_without_emit or may_run_code
  if not self.variables[key] then
    local access = { value_escapes = may_run_code or nil }
    self.accesses[key] = access
    self.variables[key] =
      abstract_values.new({ kind = "other", shared = true, access = access, is_variable = true })
  end
  return self.variables[key].singleton
end

---@param set sinter.AbstractValue[]
---@param name string|integer
---@return sinter.AbstractValue[]
function Flow:read_field(set, name)
  local result = {}
  for _, abstract_value in ipairs(set) do
    local value = abstract_value.kind == "reference"
      and free_variables.get_library_field(abstract_value.value, name)
    abstract_value.is_materialized = abstract_value.is_materialized
      or not (
        abstract_values.has_fields(abstract_value)
        or string_analysis.has_method(abstract_value, name)
      )
    local override = value and self:get_constant_set(value)
      or field_assignments.read_field(self, abstract_value, name)
    result = abstract_values.union(
      result,
      override or abstract_values.get_member(abstract_value, name).singleton
    )
  end
  return result
end

---@param prototype sinter.Prototype
---@return table<integer, true>
local function find_captured_slots(prototype)
  local captured = {}
  for _, i in ipairs(prototype.code) do
    for _, upvalue in ipairs(i.op == "FNEW" and prototype.objects[i.d].upvalues or {}) do
      captured[upvalue.index] = captured[upvalue.index] or upvalue.is_local or nil
    end
  end
  return captured
end

--- Interprets from `pc` to the next exit or branch target. Returns false on an unsupported opcode.
---@param pc integer
---@return boolean
function Flow:run_block(pc)
  self.slots = {}
  for slot, set in pairs(self.entries[pc]) do
    self.slots[slot] = set
  end
  while true do
    local instruction = self.prototype.code[pc]
    local step = TRANSFER_FUNCTIONS[instruction.op]
    self.pc = pc
    if not step or step(self, instruction, pc) then
      return step ~= nil
    end
    pc = pc + 1
    if self.entries[pc] then
      self:merge_into(pc)
      return true
    end
  end
end

jit.off(true, true) -- runs once per closure, too rarely to benefit from compilation

---@param prototype sinter.Prototype
---@param variable_info table<integer|string, sinter.FreeVariable>
---@param summarize_callee fun(f: function): sinter.FunctionSummary
---@param string_paths sinter.ParameterPath[] The parameters and fields that are strings.
---@return sinter.Flow?
return function(prototype, variable_info, summarize_callee, string_paths)
  local self = setmetatable({
    prototype = prototype,
    variable_info = variable_info,
    summarize_callee = summarize_callee,
    parameters = {},
    exits = {},
    stateful = false,
    mutates_tables = false,
    ends_in_gsub = false,
    slots = {},
    entries = {},
    pending = {},
    captured = find_captured_slots(prototype),
    constants = {},
    accesses = {},
    assigned_names = {},
    variables = {},
    allocation_sites = {},
    strings = {},
    pc = 1,
    sets = {
      string = abstract_values.new({ kind = "other", is_string = true }).singleton,
      iterator = abstract_values.new({ kind = "iterator" }).singleton,
      unknown = abstract_values.new({ kind = "other" }).singleton,
    },
  }, Flow)
  for i = 1, prototype.parameters do
    self.parameters[i] = abstract_values.create_parameter(i)
    self:set_slot(i - 1, self.parameters[i].singleton)
  end
  for i, path in ipairs(string_paths) do
    local abstract_value = self.parameters[path[1]]
    for step = 2, #path do
      abstract_value = abstract_values.get_member(abstract_value, path[step])
    end
    self.strings[i] = string_analysis.track_string(abstract_value)
  end
  field_assignments.initialize(self)
  self:merge_into(1)
  while #self.pending > 0 do
    if not self:run_block(table.remove(self.pending)) then
      return nil
    end
  end
  -- A stateful function can reach user-defined methods through its free variables.
  if self.assumes_strings and self.stateful then
    self.mutates_tables, self.mutates_without_emit = true, true
  end
  return self
end
