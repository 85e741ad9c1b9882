--- A taint analysis that finds the parts of a record that a step's closures may format with %.14g:
--- by `..`, `tostring`, `table.concat`, `%s` and the like. It follows helper functions, local
--- tables and captured values. Text that only goes to `error`, `assert` or stderr is exempt, and so
--- is `print` outside `foreach`.
local Analysis = require("sinter.analysis.taint.analysis")
local Heap = require("sinter.analysis.taint.heap")
local ReadLog = require("sinter.analysis.taint.read_log")
local Witness = require("sinter.analysis.taint.witness")
local bytecode = require("sinter.bytecode")
local paths = require("sinter.analysis.taint.paths")
local sets = require("sinter.analysis.taint.sets")

local UNKNOWN = Heap.UNKNOWN

local taint = {}

--- How a step calls its closures.
---@class sinter.CallingConvention
---@field style "record"|"emit"|"reduce"|"fold"|"iterators"
---@field is_keyed? boolean The closures do not get the record's key.
---@field prints_results? boolean `print` is the output of the job.
---@field iterator_index? integer Which argument is the iterator over these records.

--- Calls the step's closure of that name, and returns its results.
---@alias sinter.TaintInvoker fun(name: string, arguments: sinter.TaintTuple): sinter.TaintTuple

--- Each function makes one pass over a step's calls. `state` persists between passes.
---@type table<string, fun(invoke: sinter.TaintInvoker, values: sinter.TaintSet[], state: table)>
local styles = {}

function styles.record(invoke, values)
  invoke("f", values)
end

function styles.emit(invoke, values)
  invoke("f", sets.concat_tuples({ UNKNOWN }, values))
end

function styles.reduce(invoke, values, state)
  local accumulators = state.accumulators or { unpack(values) }
  local results = invoke("f", sets.concat_tuples(accumulators, values))
  for index = 1, #values do
    state.heap:add_values(accumulators, index, sets.get_item(results, index))
  end
  state.accumulators = accumulators
end

function styles.fold(invoke, values, state)
  state.accumulator = state.accumulator or sets.new_value({ kind = "table" }).set
  local function keep_result(results)
    state.heap:add_values(state, "accumulator", sets.union(sets.get_item(results, 1), UNKNOWN))
  end
  keep_result(invoke("create", values))
  keep_result(invoke("f", sets.concat_tuples({ state.accumulator }, values)))
  keep_result(invoke("merge", { state.accumulator, state.accumulator }))
end

function styles.iterators(invoke, values, state)
  state.iterator = state.iterator or sets.new_value({ kind = "iterator", results = values })
  local arguments = { rest = UNKNOWN }
  for index = 1, state.convention.iterator_index do
    arguments[index] = UNKNOWN
  end
  arguments[#arguments] = state.iterator.set
  invoke("f", arguments)
end

--- Creates the abstract arguments that the closures receive for a record of `width` values.
---@param heap sinter.TaintHeap
---@param width integer
---@param is_keyed? boolean
---@return sinter.TaintSet[]
local function create_inputs(heap, width, is_keyed)
  local values = {}
  for index = 1, width do
    values[index] = heap:new_input(index).set
  end
  if is_keyed then -- a lone value is a list of the key and the value
    return width == 1 and { heap:get_field(values[1], 2) } or { unpack(values, 2) }
  end
  return values
end

---@param input sinter.TaintValue
---@return sinter.RecordPath
local function get_path(input)
  local path = input.parent and get_path(input.parent) or {}
  path[#path + 1] = input.key
  return path
end

---@param step table
---@param convention sinter.CallingConvention
---@param width integer
---@param loads_broadcasts boolean
---@param witness? sinter.Witness
---@return sinter.RecordPath[] formatted
---@return sinter.TaintHeap heap
---@return sinter.TaintTuple? results Those of `step.f`, if the analysis is complete.
local function analyse_step(step, convention, width, loads_broadcasts, witness)
  local heap = Heap.new(ReadLog.new(step))
  heap.loads_broadcasts, heap.witness = loads_broadcasts, witness
  heap.prints_results = convention.prints_results
  local analysis, values = Analysis.new(heap), create_inputs(heap, width, convention.is_keyed)
  local state, sites = { heap = heap, convention = convention }, {}

  local function invoke(name, arguments)
    sites[name] = sites[name]
      or { callees = heap:abstract_value(heap.log:read(rawget, step, name)) }
    local site = sites[name]
    local results = analysis:call_functions(site.callees, arguments, site)
    site.results = results
    analysis:mark_escaped(sets.union_from(results, 1))
    local iterators = sets.flat_map(sets.get_item(results, 1), function(value)
      return value.kind == "function" and value.set or nil
    end)
    local items = analysis:call_functions(iterators, sets.slice_from(results, 2), site)
    analysis:mark_escaped(sets.union_from(items, 1))
    return results
  end
  local is_complete = analysis:run_to_fixed_point(function()
    styles[convention.style](invoke, values, state)
  end)

  for _, value in ipairs(is_complete and {} or values) do -- assume that it formats everything
    heap:get_child(value[1], paths.ANY_DESCENDANT).is_formatted = true
  end
  local formatted = {}
  for _, input in ipairs(heap.inputs) do
    formatted[#formatted + 1] = input.is_formatted and get_path(input) or nil
  end
  for _, path in ipairs(heap.skipped_broadcast and formatted or {}) do
    if path[1] > 0 and paths.has_wildcard(path, 1) then -- a broadcast may name the fields
      return analyse_step(step, convention, width, true, witness)
    end
  end
  heap:generalize_reads()
  return formatted, heap, is_complete and sites.f.results or nil
end

--- The latest result for each prototype or C function, by convention and width.
---@type table<any, table<string, { paths: sinter.RecordPath[], reads: sinter.LoggedRead[] }>>
local cache = setmetatable({}, { __mode = "k" })

--- Returns the paths in a record of `width` values that `step` may format. The result is cached, so
--- callers must not mutate it. A path that starts with `-i` leads into `objects[i]` instead, which
--- is a captured table or a broadcast.
---@param step { f: any, create?: function, merge?: function }
---@param convention sinter.CallingConvention
---@param width integer
---@return sinter.RecordPath[] paths
---@return any[] objects
function taint.find_formatted_paths(step, convention, width)
  local prototype = bytecode.get_prototype(step.f)
  local owner = prototype or step.f
  local results = cache[owner] or {}
  local key = ("%s %s %s %s %d"):format(
    convention.style,
    convention.is_keyed,
    convention.prints_results,
    convention.iterator_index,
    width
  )
  local objects = results[key] and ReadLog.replay_reads(results[key].reads, step)
  if not objects then
    local formatted, heap = analyse_step(step, convention, width, false)
    results[key], cache[owner] = { paths = formatted, reads = heap.log.reads }, results
    objects = heap.log.objects
  end
  return results[key].paths, objects
end

--- Returns a function that tells whether `step` may format one long integer, given the branches
--- that this integer takes. `keys[1]` is an index in the record, or a captured object.
---@param step table
---@param convention sinter.CallingConvention
---@param width integer
---@return fun(number: number, keys: any[]): boolean
function taint.create_format_test(step, convention, width)
  local verdicts = {}
  local function find_verdict(number, keys)
    for _, verdict in ipairs(verdicts) do
      if Witness.satisfies_guards(verdict.guards, number, keys) then
        return verdict
      end
    end
    local witness = Witness.new(number, keys)
    local formatted, heap = analyse_step(step, convention, width, false, witness)
    table.insert(
      verdicts,
      { guards = witness.guards, paths = formatted, objects = heap.log.objects }
    )
    return verdicts[#verdicts]
  end
  return function(number, keys)
    local verdict = find_verdict(number, keys)
    for _, path in ipairs(verdict.paths) do
      if
        (verdict.objects[-path[1]] or path[1]) == keys[1] and paths.may_match(path, keys, number)
      then
        return true
      end
    end
    return false
  end
end

--- Returns a function that tells whether the part of a `map` step's results at `keys` is always a
--- computed float.
---@param step table
---@return fun(keys: any[]): boolean
function taint.create_float_test(step)
  local width = math.max(1, debug.getinfo(step.f, "u").nparams)
  local _, _, results = analyse_step(step, { style = "record" }, width, false)
  return function(keys)
    local values = results and sets.get_item(results, keys[1]) or sets.EMPTY
    for index = 2, #keys do
      local is_new_table = #values == 1 and values[1].kind == "table" and not values[1].value
      local field = is_new_table and values[1].stored and values[1].stored[keys[index]]
      values = field and not values[1].stored[paths.ANY_FIELD] and field or sets.EMPTY
    end
    return #values == 1 and values[1] == Heap.FLOAT[1]
  end
end

jit.off(true, true) -- runs once per closure, too rarely to benefit from compilation
jit.on(taint.create_format_test, true)

return taint
