--- `string.match`, `find`, `gmatch` and `gsub` on compiled patterns, written so that the JIT can
--- compile their callers. Unsupported arguments go to the stock function in a tail call, so that an
--- error has the stock message and the caller's line.
local clear_table = require("table.clear")
local ffi = require("ffi")

local C = require("sinter.util.core").C

local patterns = {}

local stock_match, stock_find, stock_gmatch = string.match, string.find, string.gmatch
local stock_gsub, sub, type = string.gsub, string.sub, type

---@class sinter.Pattern
---@field program any
---@field captures integer
---@field [integer] boolean Whether each capture is a position.

--- Returns nil if only the stock functions support `source`.
---@param source string
---@param syntax integer A `pattern_syntax`.
---@return sinter.Pattern?
function patterns.compile(source, syntax)
  local program = C.pattern_compile(source, #source, syntax)
  if program == nil then
    return nil
  end
  local pattern = {
    program = ffi.gc(program, C.pattern_destroy),
    captures = C.pattern_capture_count(program),
  }
  for capture = 1, pattern.captures do
    pattern[capture] = C.pattern_is_position(program, capture)
  end
  return pattern
end

--- Whether `string.find` takes `source` as plain text.
---@param source string
---@return boolean
function patterns.is_plain(source)
  return not stock_find(source, "[%^%$%*%+%?%.%(%[%%%-]")
end

-- Compiling costs as much as dozens of matches, and a job may build a new pattern for each record.
-- So a pattern is compiled only after repeated use, and a full cache is cleared. `gmatch` has a
-- lower threshold, or its loop would be traced with the stock iterator.
local SEARCHES_BEFORE_COMPILING, ITERATIONS_BEFORE_COMPILING = 24, 2
local MAX_CACHED_PATTERNS = 1000

--- Returns a table that maps a source to its pattern, or to false if the stock function must run.
---@param min_use_count integer
---@param compile fun(source: string): sinter.Pattern?
---@return table<any, sinter.Pattern|false>
local function create_cache(min_use_count, compile)
  local use_counts, count = {}, 0
  local function handle_miss(cache, source)
    if type(source) ~= "string" then
      return false
    elseif not use_counts[source] then
      count = count + 1
      if count > MAX_CACHED_PATTERNS then
        use_counts, count = {}, 1
        clear_table(cache)
      end
    end
    use_counts[source] = (use_counts[source] or 0) + 1
    if use_counts[source] >= min_use_count then
      C.switch_record_use("patterns")
      cache[source] = compile(source) or false
    end
    return rawget(cache, source) or false
  end
  return setmetatable({}, { __index = handle_miss })
end

local match_cache = create_cache(SEARCHES_BEFORE_COMPILING, function(source)
  return patterns.compile(source, C.PATTERN_MATCH)
end)

local gmatch_cache = create_cache(ITERATIONS_BEFORE_COMPILING, function(source)
  return patterns.compile(source, C.PATTERN_GMATCH)
end)

-- The stock search for plain text is already compiled into traces.
local find_cache = create_cache(SEARCHES_BEFORE_COMPILING, function(source)
  return not patterns.is_plain(source) and patterns.compile(source, C.PATTERN_MATCH) or nil
end)

---@type any
local marks = ffi.new("int32_t[?]", C.PATTERN_MAX_MARKS)

--- The JIT drops the strings of the captures that the caller does not use.
---@param pattern sinter.Pattern
---@param text string
---@param capture integer 0 for the whole match.
---@return string|integer
local function get_capture(pattern, text, capture)
  local first = marks[2 * capture] + 1
  return pattern[capture] and first or sub(text, first, marks[2 * capture + 1])
end

--- For each number of captures, a function that returns that many, and has no loop.
---@type table<integer, fun(pattern: sinter.Pattern, text: string): ...>
local capture_readers = setmetatable({}, {
  __index = function(readers, count)
    local values = {}
    for capture = math.min(count, 1), count do
      values[#values + 1] = ("(get_capture(pattern, text, %d))"):format(capture)
    end
    local source = "local get_capture = ... return function(pattern, text) return %s end"
    local chunk = loadstring(source:format(table.concat(values, ", ")), "@sinter/util/generated")
    readers[count] = assert(chunk)(get_capture)
    return readers[count]
  end,
})

--- Returns the offset at which a search starts, or nil if the stock function must handle the call.
---@param text any
---@param init any
---@return integer?
local function get_start_offset(text, init)
  if type(text) ~= "string" then
    return nil
  elseif type(init) == "nil" then
    return 0
  elseif type(init) == "number" and init >= 1 and init <= #text + 1 and init % 1 == 0 then
    return init - 1
  end
end

-- A trace cannot start in a vararg function, so the vararg entry points call these fixed-arity
-- functions.

local function match(pattern, text, from)
  if C.pattern_search(pattern.program, text, #text, from, marks) then
    return capture_readers[pattern.captures](pattern, text)
  end
  return nil
end

local function find(pattern, text, from)
  if not C.pattern_search(pattern.program, text, #text, from, marks) then
    return nil
  elseif pattern.captures == 0 then
    return marks[0] + 1, marks[1]
  end
  return marks[0] + 1, marks[1], capture_readers[pattern.captures](pattern, text)
end

function patterns.match(...)
  local text, source, init = ...
  local from = get_start_offset(text, init)
  local pattern = from and match_cache[source]
  if pattern then
    return match(pattern, text, from)
  end
  return stock_match(...)
end

function patterns.find(...)
  local text, source, init, plain = ...
  local from = not plain and get_start_offset(text, init)
  local pattern = from and find_cache[source]
  if pattern then
    return find(pattern, text, from)
  end
  return stock_find(...)
end

--- The output buffer of `gsub`.
---@type any
local gsub_buffer = ffi.gc(ffi.new("byte_buffer"), C.byte_buffer_free)

function patterns.gsub(...)
  local text, source, replacement, max_count = ...
  local is_supported = type(text) == "string"
    and type(replacement) == "string"
    and type(max_count) == "nil"
  local pattern = is_supported and match_cache[source]
  local count = pattern
    and C.substitution_run(pattern.program, text, #text, replacement, #replacement, gsub_buffer)
  if count and count >= 0 then
    return count == 0 and text or gsub_buffer.size == 0 and "" or ffi.string(
      gsub_buffer.data,
      gsub_buffer.size
    ),
      count
  end
  return stock_gsub(...)
end

--- Creating a closure aborts a trace, so iterators are preallocated in batches. Each is used once.
local pool = { count = 0, iterators = {}, states = {} }
local POOL_SIZE = 256

local function fill_pool()
  for i = 1, POOL_SIZE do
    ---@type any[]
    local state = { false, false, 0 } -- the pattern, the text, the next search offset
    pool.states[i], pool.iterators[i] =
      state, function()
        local pattern, text, from = state[1], state[2], state[3]
        if from <= #text and C.pattern_search(pattern.program, text, #text, from, marks) then
          state[3] = math.max(marks[1], marks[0] + 1)
          return capture_readers[pattern.captures](pattern, text)
        end
      end
  end
  pool.count = POOL_SIZE
end
jit.off(fill_pool)

function patterns.gmatch(...)
  local text, source = ...
  local pattern = type(text) == "string" and gmatch_cache[source]
  if not pattern then
    return stock_gmatch(...)
  elseif pool.count == 0 then
    fill_pool()
  end
  local last = pool.count
  local iterator, state = pool.iterators[last], pool.states[last]
  pool.count, pool.iterators[last], pool.states[last] = last - 1, false, false
  state[1], state[2] = pattern, text
  return iterator
end

return patterns
