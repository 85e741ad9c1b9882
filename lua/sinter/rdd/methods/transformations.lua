--- Transformations that process one record or one partition at a time.
local RDD = require("sinter.rdd") ---@class sinter.RDD
local builder = require("sinter.rdd.builder")

--- Implements the method `name` as one step whose `op` is also `name`.
---@param rdd sinter.RDD
---@param name string
---@param f any
---@param keeps_partitioner? boolean
---@return sinter.RDD
local function append_step(rdd, name, f, keeps_partitioner)
  local call = RDD._begin_call(rdd, name)
  return builder.create_narrow(
    call,
    rdd,
    { { op = name, f = call:check_function(f) } },
    keeps_partitioner
  )
end

--- Replaces each record with what `f` returns for it, which may be several values.
---
---     sc:range(1, 3):map(function(n) return n * n end):collect() --> { 1, 4, 9 }
---     sc:parallelize({ "a" }):map(function(word) return word, 1 end):first() --> "a", 1
---@param f fun(...): ...
---@return sinter.RDD
function RDD:map(f)
  return append_step(self, "map", f)
end

--- Keeps the records for which `f` returns neither `nil` nor `false`. Keeps the partitioner.
---
---     sc:range(1, 5):filter(function(n) return n % 2 == 1 end):collect() --> { 1, 3, 5 }
---@param f fun(...): any
---@return sinter.RDD
function RDD:filter(f)
  return append_step(self, "filter", f, true)
end

--- Like `map`, but drops a record when `f` returns `nil` or `false`.
---
---     local cells = sc:parallelize({ "1", "n/a", "3" })
---     cells:filterMap(function(cell) return tonumber(cell) end):collect() --> { 1, 3 }
---@param f fun(...): ...
---@return sinter.RDD
function RDD:filterMap(f)
  return append_step(self, "filterMap", f)
end

--- Replaces each record with any number of them. `f` returns a list, whose items are one value
--- each; an iterator, whose steps are one record each; or `nil` for no records.
---
---     local lines = sc:parallelize({ "to be", "or" })
---     lines:flatMap(function(s) return s:gmatch("%S+") end):collect() --> { "to", "be", "or" }
---     sc:range(1, 2):flatMap(function(n) return { n, -n } end):collect() --> { 1, -1, 2, -2 }
---@param f fun(...): ...
---@return sinter.RDD
function RDD:flatMap(f)
  return append_step(self, "flatMap", f)
end

--- Outputs a record for each call of `emit`, with no intermediate list.
---
---     local signed = sc:range(1, 2):mapMulti(function(emit, n) emit(n) emit(-n) end)
---     signed:collect() --> { 1, -1, 2, -2 }
---@param f fun(emit: fun(...), ...)
---@return sinter.RDD
function RDD:mapMulti(f)
  return append_step(self, "mapMulti", f)
end

--- Replaces the values after each key with what `f` returns for them. Keeps the partitioner.
---
---     sc:pairs({ a = 1 }):mapValues(function(n) return n + 1 end):first() --> "a", 2
---@param f fun(...): ...
---@return sinter.RDD
function RDD:mapValues(f)
  return append_step(self, "mapValues", f, true)
end

--- Like `flatMap` on the values after each key, with the key in front of each result. Keeps the
--- partitioner.
---
---     local signed = sc:pairs({ a = 1 }):flatMapValues(function(n) return { n, -n } end)
---     signed:collect() --> { { "a", 1 }, { "a", -1 } }
---@param f fun(...): ...
---@return sinter.RDD
function RDD:flatMapValues(f)
  return append_step(self, "flatMapValues", f, true)
end

--- Puts what `f` returns in front of each record, as its key. Nil becomes `sinter.null`.
---
---     sc:parallelize({ "pear" }):keyBy(function(word) return #word end):first() --> 4, "pear"
---@param f fun(...): any
---@return sinter.RDD
function RDD:keyBy(f)
  return append_step(self, "keyBy", f)
end

--- Keeps the key of each record.
---
---     sc:pairs({ a = 1, b = 2 }):keys():collect() --> { "a", "b" }
---@return sinter.RDD
function RDD:keys()
  return builder.create_narrow(RDD._begin_call(self, "keys"), self, { { op = "keys" } })
end

--- Drops the key of each record.
---
---     sc:pairs({ a = 1, b = 2 }):values():collect() --> { 1, 2 }
---@return sinter.RDD
function RDD:values()
  return builder.create_narrow(RDD._begin_call(self, "values"), self, { { op = "values" } })
end

--- Unpacks each record that is a list into a record of several values.
---
---     sc:parallelize({ { "a", 1, 2 } }):unpack():first() --> "a", 1, 2
---@return sinter.RDD
function RDD:unpack()
  return builder.create_narrow(RDD._begin_call(self, "unpack"), self, { { op = "unpack" } })
end

--- Makes each partition one record: the list of its records.
---
---     sc:range(1, 4, 1, 2):glom():collect() --> { { 1, 2 }, { 3, 4 } }
---@return sinter.RDD
function RDD:glom()
  return builder.create_narrow(RDD._begin_call(self, "glom"), self, { { op = "glom" } })
end

--- Calls `f` once per partition, with an iterator over its records. `f` returns a list or an
--- iterator. Pass `true` to keep the partitioner, if `f` changes no key.
---
---     local function total(records)
---       local sum = 0
---       for n in records do sum = sum + n end
---       return { sum }
---     end
---     sc:range(1, 4, 1, 2):mapPartitions(total):collect() --> { 3, 7 }
---@param f fun(records: fun(): ...): ...
---@param preservesPartitioning? boolean
---@return sinter.RDD
function RDD:mapPartitions(f, preservesPartitioning)
  local call = RDD._begin_call(self, "mapPartitions")
  return builder.create_aligned(
    call,
    { self },
    { op = "iterate", f = call:check_function(f) },
    preservesPartitioning
  )
end

--- Like `mapPartitions`, with the partition's index, from 1, before the iterator.
---
---     local function head(index, records) return { index .. ":" .. records() } end
---     sc:range(1, 4, 1, 2):mapPartitionsWithIndex(head):collect() --> { "1:1", "2:3" }
---@param f fun(index: integer, records: fun(): ...): ...
---@param preservesPartitioning? boolean
---@return sinter.RDD
function RDD:mapPartitionsWithIndex(f, preservesPartitioning)
  local call = RDD._begin_call(self, "mapPartitionsWithIndex")
  f = call:check_function(f)
  local function call_with_index(records)
    return f(require("sinter.execution.task.context").rdd_partition + 1, records)
  end
  return builder.create_aligned(
    call,
    { self },
    { op = "iterate", f = call_with_index, reader = f, reader_offset = 1 },
    preservesPartitioning
  )
end

--- Runs a command once per partition, with each record as a line of its input and tabs between
--- values. Each line of its output is a record. A string runs in `sh`; a list is a program and its
--- arguments. An exit status other than 0 fails the task.
---
---     sc:parallelize({ "a", "b" }):pipe("tr a-z A-Z"):collect() --> { "A", "B" }
---     sc:range(1, 1):pipe({ "printenv", "WHO" }, { WHO = "me" }):first() --> "me"
---@param command string|string[]
---@param environment? table<string, string> Variables to add.
---@return sinter.RDD
function RDD:pipe(command, environment)
  local call, pipe = RDD._begin_call(self, "pipe"), require("sinter.rdd.algorithms.pipe")
  ---@type any
  local arguments = type(command) == "string" and { "sh", "-c", command } or command
  call:expect(
    type(arguments) == "table" and arguments[1],
    command,
    "the command",
    "a string or list"
  )
  for _, argument in ipairs(call:check_list(arguments, "the command")) do
    call:check_string(argument, "each part of the command")
  end
  local variables = {}
  for name, value in pairs(call:check_table(environment or {}, "the environment")) do
    call:check_string(name, "a variable's name")
    variables[#variables + 1] = name .. "=" .. call:check_string(value, "the variable " .. name)
  end
  table.sort(variables)
  local function run_command(records)
    return pipe.iterate_lines(arguments, variables, records)
  end
  return builder.create_aligned(call, { self }, { op = "iterate", f = run_command })
end
