--- Builds the source of one Lua function and loads it.
---
--- Each function gets a new prototype, with users' closures as its upvalues, so the JIT treats them
--- as constants and inlines them.
local execution_context = require("sinter.execution.codegen.execution_context")
local records = require("sinter.value.records")

---@class sinter.FunctionBuilder
---@field private lines string[]
---@field private bound any[]
---@field private names table<any, string>
---@field private tables? table[]
---@field local_count integer
---@field operator_count integer
---@field in_tail boolean The current position is a tail position.
---@field sole_operator? sinter.Operator The operator that is entered before the call and stays
--- current.
---@field unpacked sinter.Operand[] The operands that the code has decoded from columns.
---@field loop? sinter.BatchLoop Set if the function is a batch loop.
---@field once_per_row boolean The current position runs once for each row of `loop`, in order.
local FunctionBuilder = {}
FunctionBuilder.__index = FunctionBuilder

-- LuaJIT allows a function 60 upvalues and 200 locals. These limits reserve enough for one more
-- operator.
local MAX_UPVALUES = 30
local MAX_LOCALS = 70
local MAX_OPERATORS = 24
local MAX_PARAMETERS = 100

local MAX_CACHED_CHUNKS = 500

--- Cached bytecode, by source. Loading bytecode skips the parser, and creates a new prototype with
--- no traces.
---@type table<string, string>
local cache, cached_count = {}, 0

---@param source string
---@return function
local function load_fresh_chunk(source)
  local chunk = assert(loadstring(cache[source] or source, "@sinter/execution/generated"))
  setfenv(chunk, getfenv(1))
  if not (cache[source] or source:find("{", 1, true)) then -- a dump loses the sizes of tables
    if cached_count == MAX_CACHED_CHUNKS then
      cache, cached_count = {}, 0
    end
    cache[source], cached_count = string.dump(chunk), cached_count + 1
  end
  return chunk
end

---@return sinter.FunctionBuilder
function FunctionBuilder.new()
  return setmetatable({
    lines = {},
    bound = {},
    names = {},
    unpacked = {},
    local_count = 0,
    operator_count = 0,
    in_tail = false,
    once_per_row = false,
  }, FunctionBuilder)
end

--- Binds `value` as an upvalue of the function, and returns the upvalue's name.
---@param value any Not nil or NaN.
---@return string
function FunctionBuilder:bind(value)
  local name = self.names[value]
  if not name then
    name = "u" .. (#self.bound + 1)
    self.bound[#self.bound + 1], self.names[value] = value, name
  end
  return name
end

--- Returns an expression for a new table with the function's lifetime. All such tables share one
--- upvalue.
---@return string
function FunctionBuilder:allocate_table()
  self.tables = self.tables or {}
  table.insert(self.tables, {})
  return ("%s[%d]"):format(self:bind(self.tables), #self.tables)
end

--- Returns the name of a new local.
---@return string
function FunctionBuilder:name()
  self.local_count = self.local_count + 1
  return "v" .. self.local_count
end

---@param template string
---@param ... any
function FunctionBuilder:line(template, ...)
  self.lines[#self.lines + 1] = template:format(...)
end

--- Assigns an expression to a new local, and returns the local's name.
---@param template string
---@param ... any
---@return string
function FunctionBuilder:let(template, ...)
  local name = self:name()
  self:line("local %s = %s", name, template:format(...))
  return name
end

--- Declares `count` locals for the values of `expression`, and returns their operands.
---@param count integer
---@param expression string
---@return sinter.Operand[]
function FunctionBuilder:declare_locals(count, expression)
  local operands, names = {}, {}
  for i = 1, count do
    names[i] = self:name()
    operands[i] = { code = names[i] }
  end
  self:line("%s%s", count > 0 and "local " .. table.concat(names, ", ") .. " = " or "", expression)
  return operands
end

--- Writes `if condition then ... end`.
---@param condition string
---@param write_body fun()
function FunctionBuilder:write_if(condition, write_body)
  self.once_per_row = false
  self:line("if %s then", condition)
  write_body()
  self:line("end")
end

--- Emits `call`, discarding its results. A tail call keeps long chains off the stack.
---@param call string
function FunctionBuilder:write_tail_call(call)
  self:line(self.in_tail and "do return %s end" or "%s", call)
end

--- Emits a call of `action` with the given argument expressions, guarded by `condition`.
---@param condition string
---@param action function
---@param ... string
function FunctionBuilder:write_conditional_call(condition, action, ...)
  local arguments = table.concat({ ... }, ", ")
  self:line(
    "if %s then %s %s(%s) end",
    condition,
    FunctionBuilder.END_TRACE,
    self:bind(action),
    arguments
  )
end

--- A statement that ends a trace; any C function call would do. A trace that continued into code
--- with the JIT disabled would abort, and be recorded again many times.
FunctionBuilder.END_TRACE = 'collectgarbage("isrunning")'

--- Emits a store of `operator` as the running operator.
---@param operator sinter.Operator
function FunctionBuilder:enter(operator)
  if operator ~= self.sole_operator then
    self:line("%s[0] = %d", self:bind(execution_context.running), operator.id)
  end
end

---@return boolean
function FunctionBuilder:is_empty()
  return #self.lines == 0
end

--- Whether the function is near LuaJIT's limits, so that the next operator needs a new function.
---@return boolean
function FunctionBuilder:is_near_limits()
  return #self.bound > MAX_UPVALUES
    or self.local_count > MAX_LOCALS
    or self.operator_count >= MAX_OPERATORS
end

---@param head string The source from the parameter list up to the emitted lines.
---@param tail string The source that closes the blocks that `head` opens.
---@return function
function FunctionBuilder:load(head, tail)
  local names = { "type", "collectgarbage" }
  for i = 1, #self.bound do
    names[i + 2] = "u" .. i
  end
  local source = ("local %s = ...\nreturn function%s\n%s\n%s end"):format(
    table.concat(names, ", "),
    head,
    table.concat(self.lines, "\n"),
    tail
  )
  return load_fresh_chunk(source)(type, collectgarbage, unpack(self.bound))
end

-- The call is a tail call because a trace cannot return through a vararg function's frame.
local DISPATCHER = [[
local variants, select = ...
return function(...) return variants[select("#", ...)](...) end]]

--- Returns a variadic function that dispatches on its argument count. `write_body` generates the
--- body for each count on first use, so the body has a fixed number of values.
---@param write_body fun(code: sinter.FunctionBuilder, values: sinter.Operand[])
---@return function
function FunctionBuilder.create_variadic(write_body)
  local function write_variant(variants, count)
    if count > MAX_PARAMETERS then
      records.check_width(count)
    end
    local code, values, names = FunctionBuilder.new(), {}, {}
    for i = 1, count do
      names[i] = code:name()
      values[i] = { code = names[i] }
    end
    code.in_tail = true
    write_body(code, values)
    variants[count] = code:load("(" .. table.concat(names, ", ") .. ")", "")
    return variants[count]
  end
  return load_fresh_chunk(DISPATCHER)(setmetatable({}, { __index = write_variant }), select)
end

jit.off(true, true) -- runs at most once per batch, too rarely to benefit from compilation

return FunctionBuilder
