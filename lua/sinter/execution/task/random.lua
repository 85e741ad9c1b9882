--- `math.random` for tasks. Each plan has a stream for each partition, which repeats on a rerun.
--- After `math.randomseed` in a task, the rest of that partition uses the stock generator.
local execution_context = require("sinter.execution.codegen.execution_context")
local hash_key = require("sinter.value.keys").hash
local module_registry = require("sinter.serializer.module_registry")
local uniform = require("sinter.util.random").create_uniform

local random = {}

local floor, stock_random, stock_randomseed = math.floor, math.random, math.randomseed

--- The generator for module loaders, which run only in the first partition that needs the module.
---@type (fun(): number)?
local loader_generator

---@return sinter.OperatorContext
local function get_running_context()
  return execution_context.operators[execution_context.running[0]].context
end

---@param operator_context sinter.OperatorContext
---@return fun(): number
local function create_generator(operator_context)
  local header = operator_context.random_header or { random_seed = 0, random_stream = 0 }
  return uniform(
    hash_key(header.random_seed),
    header.random_stream * 2 ^ 24 + operator_context.partition
  )
end

---@return number fraction In [0, 1).
local function draw_fraction()
  if loader_generator then
    return loader_generator()
  end
  local operator_context = get_running_context()
  operator_context.draw = operator_context.draw or create_generator(operator_context)
  local fraction = operator_context.draw() -- called even if seeded: a guard may have replaced it
  return operator_context.scope.is_seeded and stock_random() or fraction
end

---@param low? number
---@param high? number
---@return number
local function task_random(low, high)
  local fraction = draw_fraction()
  if high then
    return floor(fraction * (high - low + 1)) + low
  end
  return low and floor(fraction * low) + 1 or fraction
end

---@param ... number The seed.
local function task_randomseed(...)
  stock_randomseed(...)
  if loader_generator then
    loader_generator = stock_random
  else
    get_running_context().scope.is_seeded = true
  end
end

--- Calls a module's `loader` so that it neither advances nor seeds the partition's streams.
---@param loader function
---@param ... any
---@return any
local function run_loader(loader, ...)
  local outer_generator = loader_generator
  loader_generator = outer_generator or uniform(0, 0)
  local succeeded, result = pcall(loader, ...)
  loader_generator = outer_generator
  if not succeeded then
    error(result, 0)
  end
  return result
end

--- Replaces the stock functions, before any closure is decoded.
function random.install()
  module_registry.replace_builtin("math", "random", task_random)
  module_registry.replace_builtin("math", "randomseed", task_randomseed)
  module_registry.run_loader = run_loader
end

return random
