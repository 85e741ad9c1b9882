--- Variables that the driver and its tasks share.
local Context = require("sinter.rdd.context") ---@class sinter.Context
local summation = require("sinter.value.summation")

--- Sends a large value to each worker once, not with every closure. Tasks read it as `.value`, and
--- must not change it. `:unpersist()` frees it once no RDD uses it.
---
---     local names = sc:broadcast({ "one", "two" })
---     sc:range(1, 2):map(function(n) return names.value[n] end):collect() --> { "one", "two" }
---@param value any Any value that a record can hold.
---@return sinter.Broadcast
function Context:broadcast(value)
  local call = Context._begin_call(self, "broadcast")
  local is_rdd = getmetatable(value) == require("sinter.rdd")
  call:expect(
    type(value) ~= "nil" and not is_rdd,
    value,
    "the argument",
    "a value, as collectAsMap gives"
  )
  return (call:run_protected(require("sinter.rdd.broadcast").new, value))
end

--- A total that tasks `:add(x)` to, and that the driver reads as `.value`. Each partition of the
--- RDD that adds is counted once, however often it is computed. If a step such as `take` stops a
--- partition early, the additions so far are counted. Each `foreach` is counted again.
---
---     local blanks = sc:accumulator(0)
---     local lines = sc:parallelize({ "a", "", "" }):filter(function(line)
---       if line == "" then blanks:add(1) end
---       return line ~= ""
---     end)
---     lines:count(), lines:count(), blanks.value --> 1, 1, 2
---@param zero any With `merge`, it must be the identity element of `merge`.
---@param merge? fun(total: any, x: any): any Merges two values of the type of `zero`.
--- Default: addition, as in `sum`.
---@return sinter.Accumulator
function Context:accumulator(zero, merge)
  local call = Context._begin_call(self, "accumulator")
  zero = call:check_value(zero, "the zero value")
  if merge == nil then
    local is_number = type(zero) == "number" or summation.is_integer(zero)
    call:expect(is_number, zero, "with no merge function, the zero value", "a number")
  else
    merge = call:check_function(merge, "the second argument")
  end
  return require("sinter.rdd.accumulator").new(zero, merge)
end
