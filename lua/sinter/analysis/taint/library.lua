--- Taint models of the standard functions. A function without a model formats nothing, and may
--- retain its arguments.
local Heap = require("sinter.analysis.taint.heap")
local Witness = require("sinter.analysis.taint.witness")
local paths = require("sinter.analysis.taint.paths")
local sets = require("sinter.analysis.taint.sets")

local EMPTY, flat_map, get_item, union = sets.EMPTY, sets.flat_map, sets.get_item, sets.union
local NUMBER, UNKNOWN, convert_to_text = Heap.NUMBER, Heap.UNKNOWN, Heap.convert_to_text

--- The number of results of `unpack` that are tracked separately if the call has no constant count.
local UNPACKED_ITEM_COUNT = 12

--- Takes the analysis, the arguments, and the call site's state, which persists between passes.
---@alias sinter.TaintModel fun(_: sinter.TaintAnalysis, _: sinter.TaintTuple, _: table): table

---@type table<string, sinter.TaintModel>
local models = {}

---@param prefix string
---@param names string
---@param model sinter.TaintModel
local function define_models(prefix, names, model)
  for name in names:gmatch("%S+") do
    models[prefix .. "." .. name] = model
  end
end

---@param site table
---@return sinter.TaintSet
local function allocate_table(site)
  site.table = site.table or sets.new_value({ kind = "table" })
  return site.table.set
end

-- Diagnostic output is not part of a job's result.
define_models("_G", "error", function()
  return {}
end)

define_models("_G", "print", function(analysis, arguments)
  return analysis.heap.prints_results and models["io.write"](analysis, arguments, {}) or {}
end)

define_models("_G", "assert", function(_, arguments)
  local results = sets.slice_from(arguments, 1)
  results[2] = arguments[2]
    and flat_map(arguments[2], function(value)
      return value.kind ~= "text" and value.set or nil -- the message
    end)
  return results
end)

--- These return an integer argument unchanged, or its absolute value.
local function select_number(_, arguments)
  local all = sets.union_from(arguments, 1)
  Heap.mark_used(all)
  local inputs = flat_map(all, function(value)
    return value.kind == "input" and value.set or nil
  end)
  return { union(NUMBER, inputs) }
end
define_models("math", "max min", select_number)
for name in ("abs ceil floor fmod"):gmatch("%S+") do
  define_models("math", name, function(analysis, arguments, site)
    local result = name == "fmod" and NUMBER or select_number(analysis, arguments)[1]
    if analysis.heap.witness then
      local left = Witness.get_expression(get_item(arguments, 1))
      local right = name ~= "fmod" and left or Witness.get_expression(get_item(arguments, 2))
      local expression = Witness.combine_expressions("math." .. name, left, right)
      result = Witness.attach_expression(site, result, expression)
    end
    return { result }
  end)
end

define_models("math", "cosh exp pow sinh sqrt tan", function(_, arguments)
  Heap.mark_used(sets.union_from(arguments, 1))
  return { Heap.FLOAT }
end)

define_models("_G", "tonumber", select_number)

define_models("_G", "type", function(_, arguments, site)
  site.type_name = site.type_name or sets.new_value({ kind = "type_name" })
  site.type_name.subjects = get_item(arguments, 1)
  return { site.type_name.set }
end)

---@type sinter.TaintModel
local function call_tostring(analysis, arguments, site)
  local subjects = get_item(arguments, 1)
  local custom = flat_map(subjects, function(value)
    local methods = analysis.heap:get_metafield(value, "__tostring")
    return methods[1] and get_item(analysis:call_functions(methods, { value.set }, site), 1)
  end)
  return { convert_to_text(union(subjects, custom)) }
end
define_models("_G", "tostring", call_tostring)

--- Whether argument `index` of `string.format` may meet `%s` or `%q`. `index` is 1 for the first
--- after `template`, and `is_open` includes all later ones.
---@param template sinter.TaintValue
---@param index integer
---@param is_open boolean
---@return boolean
local function is_string_conversion(template, index, is_open)
  if type(template.value) ~= "string" then
    return template.kind ~= "method"
  end
  local count = 0
  for conversion in template.value:gmatch("%%[-+ #.%d]*(.)") do
    count = count + (conversion == "%" and 0 or 1)
    if (count == index or is_open and count > index) and conversion:find("[sq]") then
      return true
    end
  end
  return false
end

define_models("string", "format", function(analysis, arguments, site)
  local templates = get_item(arguments, 1)
  local result = convert_to_text(templates)
  for index = 2, #arguments + 1 do
    local argument = get_item(arguments, index)
    for _, template in ipairs(templates) do
      if is_string_conversion(template, index - 1, index > #arguments) then
        result = union(result, call_tostring(analysis, { argument }, site)[1])
      else
        Heap.mark_used(argument)
      end
    end
  end
  return { result }
end)

define_models("string", "lower rep reverse sub upper", function(_, arguments)
  return { convert_to_text(get_item(arguments, 1)) }
end)

local function scan_text(_, arguments)
  Heap.mark_used(convert_to_text(union(get_item(arguments, 1), get_item(arguments, 2))))
  return { rest = UNKNOWN }
end
define_models("string", "byte find gmatch len match", scan_text)
define_models("sinter.text", "split words", scan_text)

--- What `gsub` passes to its replacement. They are constants if `subjects` and `patterns` are.
---@param heap sinter.TaintHeap
---@param subjects sinter.TaintSet
---@param patterns sinter.TaintSet
---@return sinter.TaintTuple
local function get_captures(heap, subjects, patterns)
  local captures = {}
  local function add_captures(...)
    for index, capture in ipairs({ ... }) do
      captures[index] = union(captures[index] or EMPTY, heap:abstract_value(capture))
    end
  end
  local is_constant = #subjects == 1
    and #patterns == 1
    and pcall(string.gsub, subjects[1].value, patterns[1].value, add_captures)
  return is_constant and captures or { rest = UNKNOWN }
end

define_models("string", "gsub", function(analysis, arguments, site)
  local subjects, patterns = get_item(arguments, 1), get_item(arguments, 2)
  local captures = get_captures(analysis.heap, subjects, patterns)
  local replacements = flat_map(get_item(arguments, 3), function(value)
    if value.kind == "function" or value.kind == "library" then
      return get_item(analysis:call_functions(value.set, captures, site), 1)
    end
    return union(value.set, analysis.heap:index_tables(value.set, get_item(captures, 1)))
  end)
  Heap.mark_used(convert_to_text(patterns))
  return { convert_to_text(union(subjects, replacements)), NUMBER }
end)

define_models("io", "write", function(_, arguments)
  Heap.mark_used(convert_to_text(sets.union_from(arguments, 1)))
  return { UNKNOWN }
end)

define_models("table", "concat", function(analysis, arguments)
  local indexes = analysis.heap:get_index_range(get_item(arguments, 3), get_item(arguments, 4))
  local items = analysis.heap:index_tables(get_item(arguments, 1), indexes)
  return { convert_to_text(union(items, get_item(arguments, 2))) }
end)

--- Records that each item of `lists` may move to any index, and returns the items.
---@param analysis sinter.TaintAnalysis
---@param lists sinter.TaintSet
---@return sinter.TaintSet
local function permute_items(analysis, lists)
  for _, list in ipairs(lists) do
    analysis.heap:store_field(list.set, NUMBER, analysis.heap:get_field(list.set, paths.ANY_ITEM))
  end
  return analysis.heap:get_field(lists, paths.ANY_ITEM)
end

define_models("table", "insert", function(analysis, arguments)
  local lists = get_item(arguments, 1)
  if #arguments > 2 then
    permute_items(analysis, lists)
  end
  analysis:assign_field(lists, NUMBER, sets.union_from(arguments, math.max(#arguments, 2)))
  return {}
end)

define_models("table", "remove", function(analysis, arguments)
  return { permute_items(analysis, get_item(arguments, 1)) }
end)

define_models("table", "sort", function(analysis, arguments, site)
  local items = permute_items(analysis, get_item(arguments, 1))
  Heap.mark_used(items)
  if arguments[2] then
    analysis:call_functions(arguments[2], { items, items }, site)
  end
  return {}
end)

define_models("table", "move", function(analysis, arguments)
  local sources = get_item(arguments, 1)
  local indexes = analysis.heap:get_index_range(get_item(arguments, 2), get_item(arguments, 3))
  local targets = arguments[5] or sources
  analysis:assign_field(targets, NUMBER, analysis.heap:index_tables(sources, indexes))
  return { targets }
end)

define_models("table", "new", function(_, _, site)
  return { allocate_table(site) }
end)

define_models("table", "pack", function(analysis, arguments, site)
  analysis:assign_items(allocate_table(site), 1, arguments)
  return { allocate_table(site) }
end)

define_models("_G", "unpack", function(analysis, arguments)
  local heap, lists = analysis.heap, get_item(arguments, 1)
  local first, last = Heap.get_integer(get_item(arguments, 2)), nil
  if first or not arguments[2] then
    first, last = first or 1, Heap.get_integer(get_item(arguments, 3))
  end
  local is_bounded = last and last - first < UNPACKED_ITEM_COUNT
  local results = { rest = not is_bounded and heap:get_field(lists, paths.ANY_ITEM) or nil }
  for index = 1, is_bounded and last - first + 1 or first and UNPACKED_ITEM_COUNT or 0 do
    results[index] = heap:get_field(lists, first + index - 1)
  end
  return results
end)
models["table.unpack"] = models["_G.unpack"]

define_models("_G", "select", function(_, arguments)
  local selectors = get_item(arguments, 1)
  local index = Heap.get_integer(selectors)
  if #selectors == 1 and selectors[1].value == "#" then
    return { NUMBER }
  end
  return index and index > 0 and sets.slice_from(arguments, index + 1)
    or { rest = sets.union_from(arguments, 2) }
end)

define_models("_G", "next", function(analysis, arguments)
  local heap, owners = analysis.heap, get_item(arguments, 1)
  return { heap:get_field(owners, paths.ANY_KEY), heap:get_field(owners, paths.ANY_FIELD) }
end)

define_models("ipairs", "next", function(analysis, arguments)
  return { NUMBER, analysis.heap:get_field(get_item(arguments, 1), paths.ANY_ITEM) }
end)

for name, step_name in pairs({ pairs = "_G.next", ipairs = "ipairs.next" }) do
  local step = sets.new_value({ kind = "library", name = step_name })
  define_models("_G", name, function(_, arguments)
    return { step.set, get_item(arguments, 1) }
  end)
end

define_models("_G", "rawget", function(analysis, arguments)
  return { analysis.heap:index_tables(get_item(arguments, 1), get_item(arguments, 2)) }
end)

define_models("_G", "rawset", function(analysis, arguments)
  analysis:assign_field(get_item(arguments, 1), get_item(arguments, 2), get_item(arguments, 3))
  return { get_item(arguments, 1) }
end)

define_models("_G", "setmetatable", function(analysis, arguments)
  for _, owner in ipairs(get_item(arguments, 1)) do
    if owner.kind == "table" or owner.kind == "input" then
      analysis.heap:add_values(owner, "metatables", get_item(arguments, 2))
    end
  end
  return { get_item(arguments, 1) }
end)

for name, first_argument in pairs({ pcall = 2, xpcall = 3 }) do
  define_models("_G", name, function(analysis, arguments, site)
    local passed = sets.slice_from(arguments, first_argument)
    local results = analysis:call_functions(get_item(arguments, 1), passed, site)
    return sets.concat_tuples({ EMPTY }, results)
  end)
end

--- A call of the result, or a `resume`, passes its arguments to the coroutine's function.
define_models("coroutine", "create wrap", function(analysis, arguments)
  analysis:mark_escaped(get_item(arguments, 1))
  return { union(get_item(arguments, 1), UNKNOWN) }
end)
models["coroutine.resume"] = models["_G.pcall"]

---@param _ any
---@param name string
---@return any
local function get_loaded_module(_, name)
  return package.loaded[name]
end

--- The chunk of a Lua module, which is analysed but never run.
---@param _ any
---@param name string
---@return function?
local function compile_module(_, name)
  local path = package.searchpath(name, package.path)
  return path and loadfile(path)
end

define_models("_G", "require", function(analysis, arguments, site)
  local heap = analysis.heap
  local loaded = flat_map(get_item(arguments, 1), function(name)
    if type(name.value) ~= "string" then
      return UNKNOWN
    elseif not name.module then
      name.module = heap:abstract_value(heap.log:read(get_loaded_module, nil, name.value))
      name.chunk = not name.module[1]
        and heap:abstract_value(heap.log:read(compile_module, nil, name.value))
    end
    return name.chunk and get_item(analysis:call_functions(name.chunk, {}, site), 1) or name.module
  end)
  return { loaded }
end)

local library = {}

---@param name? string Such as `string.format`.
---@return sinter.TaintModel?
function library.get_function_model(name)
  return models[name]
end

--- The model of a method of a string, file or string buffer. Numbers have no methods, so the
--- receiver is never formatted.
---@param name string
---@return sinter.TaintModel?
function library.get_method_model(name)
  local is_output = name == "write" or name == "put" or name == "putf"
  local model = models[is_output and "io.write" or "string." .. name]
  return model
    and function(analysis, arguments, site)
      local receivers = flat_map(get_item(arguments, 1), function(value)
        return value.kind == "input" and UNKNOWN or value.set
      end)
      local others = sets.slice_from(arguments, 2)
      others = name == "putf" and models["string.format"](analysis, others, site) or others
      return model(analysis, sets.concat_tuples({ receivers }, others), site)
    end
end

jit.off(true, true) -- runs once per closure, too rarely to benefit from compilation

return library
