--- The sources, which produce a node's input records. docs/architecture.md lists them.
local BatchLoops = require("sinter.execution.codegen.batch_loops")
local FunctionBuilder = require("sinter.execution.codegen.function_builder")
local Operator = require("sinter.execution.operator")
local buffering = require("sinter.execution.operator.buffering")
local core = require("sinter.util.core")
local digit_check = require("sinter.execution.digit_check")
local ffi = require("ffi")
local flat_map = require("sinter.execution.steps.flat_map")
local kernels = require("sinter.execution.operator.kernels")
local operands = require("sinter.execution.codegen.operands")
local packing = require("sinter.value.packing")
local parameter_checks = require("sinter.execution.codegen.parameter_checks")
local pipeline = require("sinter.execution.pipeline")
local task = require("sinter.execution.task")

local C = core.C

--- A node's dependencies for one of its partitions, indexed from 0.
---@class sinter.Inputs
---@field count integer
---@field partitions integer How many partitions the node has.
---@field push fun(index: integer, target: sinter.Operator) Pushes all records of one dependency.
---@field count_records fun(index: integer): number? Of a whole shuffle; nil for other inputs.

--- Pushes a partition's records to the operator after `source`.
---@type table<string, fun(source: sinter.Operator, plan: table, inputs: sinter.Inputs)>
local sources = {}

local RANGE_CHUNK = 64 * 1024

--- Pushes all records that `kernel` reads. `source` takes ownership of `kernel`.
---@param source sinter.Operator
---@param kernel any
local function read_kernel(source, kernel)
  source:add_resource(core.check(kernel), C.kernel_destroy)
  local function locate(row)
    local location = core.build_string(function(buffer)
      C.kernel_locate(kernel, row, buffer)
    end)
    return location ~= "" and location or nil
  end
  kernels.for_each_batch(source, kernel, function(batch)
    task.records_read = task.records_read + batch.count
    source.next:push_batch(batch, locate)
  end)
end

function sources.kernel(source, plan)
  read_kernel(source, plan.kernel)
end

function sources.block(source, plan)
  read_kernel(source, task:read_shared(plan.id, source.context.partition))
end

function sources.reader(source, plan)
  read_kernel(source, plan.open(plan, source.context.partition))
end

--- Returns the start of slice `index` of `slices` among `count` items, with no rounding error.
---@param count integer
---@param index integer
---@param slices integer
---@return integer
local function get_slice_start(count, index, slices)
  local rest = count % slices
  return (count - rest) / slices * index + math.floor(rest * index / slices)
end

function sources.range(source, plan, inputs)
  local partition = source.context.partition
  local first = get_slice_start(plan.count, partition, inputs.partitions)
  local stop = get_slice_start(plan.count, partition + 1, inputs.partitions)
  local loops = BatchLoops.new(function(code)
    local start = operands.load(code, operands.constant(plan.first))
    local step = operands.load(code, operands.constant(plan.step))
    local number = code:let("%s + (context + i) * %s", start, step)
    source.next:write(code, { { code = number, type = "number" } })
  end)
  local no_columns = { width = 0, count = 0 }
  for index = first, stop - 1, RANGE_CHUNK do
    loops:run(no_columns, math.min(RANGE_CHUNK, stop - index), nil, index)
    source.next:end_batch()
  end
  task.records_read = task.records_read + stop - first
end

--- Pushes the records of dependency `index`, as keys and values, to the same input of `kernel`.
---@param source sinter.Operator
---@param inputs sinter.Inputs
---@param index integer
---@param kernel any
---@param is_probe_side? boolean The kernel outputs results as it consumes these records.
---@param keying? table The step that adds keys to records that have none.
local function push_keyed(source, inputs, index, kernel, is_probe_side, keying)
  local kernel_input = Operator.new(source.context, source.next)
  kernel_input.is_streaming_input = is_probe_side
  kernels.connect(kernel_input, kernel, index)
  local head = pipeline.prepend({ keying or { op = "pair" } }, source.context, kernel_input)
  inputs.push(index, head)
  pipeline.complete(head, source.next)
end

function sources.cogroup(source, _, inputs)
  local grouper =
    source:add_resource(C.grouper_create(inputs.count, source.context.budget), C.kernel_destroy)
  local key_count_hints = require("sinter.execution.task.key_count_hints")
  key_count_hints.reserve_keys(source, C.grouper_get_key_table(grouper))
  for index = 0, inputs.count - 1 do
    push_keyed(source, inputs, index, grouper)
  end
  key_count_hints.record_count(source, C.grouper_get_key_table(grouper))
  C.grouper_set_ordered(grouper, not source:is_order_ignored())
  kernels.finish(source, grouper)
end

--- Reports to the driver if the two sides have no key type in common: see
--- `sinter.rdd.join_key_check`.
---@param source sinter.Operator
---@param inputs sinter.Inputs
---@param joiner any
local function report_key_kinds(source, inputs, joiner)
  local left, right = C.joiner_get_key_kinds(joiner, 0), C.joiner_get_key_kinds(joiner, 1)
  if bit.band(left, right) ~= 0 then
    return
  end
  local sides = { name = source.name, call_site = source.call_site, partitions = inputs.partitions }
  for side = 0, 1 do
    local example = core.build_string(function(buffer)
      C.joiner_describe_key(joiner, side, buffer)
    end)
    sides[side + 1] = { kinds = C.joiner_get_key_kinds(joiner, side), example = example }
  end
  task:report("join keys", source.context.rdd, source.context.partition, packing.pack(sides))
end

--- Creates the joiner for a join's `plan`. The caller owns it.
---@param source sinter.Operator
---@param plan table
---@param build_side integer
---@return any
local function create_joiner(source, plan, build_side)
  local joiner = C.joiner_create(C["JOIN_" .. plan.kind:upper()], build_side, source.context.budget)
  if not plan.allows_null_keys then
    C.joiner_reject_null_keys(joiner)
  end
  return joiner
end

function sources.join(source, plan, inputs)
  -- The build side decides the output order. Stored bytes would vary with the memory budget.
  local left_count, right_count = inputs.count_records(0), inputs.count_records(1)
  local build_side = left_count and right_count and left_count < right_count and 0 or 1
  local joiner = source:add_resource(create_joiner(source, plan, build_side), C.kernel_destroy)
  push_keyed(source, inputs, build_side, joiner)
  push_keyed(source, inputs, 1 - build_side, joiner, true)
  C.joiner_set_ordered(joiner, not source:is_order_ignored())
  kernels.finish(source, joiner)
  report_key_kinds(source, inputs, joiner)
end

--- The build sides of the current stage's broadcast joins, by RDD, reused by its later partitions.
--- A stage gets a new `node` whenever it is replanned, and so whenever its input may change.
local hashed = { node = nil, joiners = {} }

function sources.broadcastJoin(source, plan, inputs)
  if hashed.node ~= task.node then
    for _, joiner in pairs(hashed.joiners) do
      C.kernel_destroy(ffi.gc(joiner, nil))
    end
    hashed = { node = task.node, joiners = {} }
  end
  local rdd, build_side = assert(source.context.rdd), plan.built or 1
  local joiner = hashed.joiners[rdd]
  hashed.joiners[rdd] = nil -- after a failure the kernel cannot be reused
  if joiner then
    C.joiner_restart(joiner)
  else
    joiner = ffi.gc(create_joiner(source, plan, build_side), C.kernel_destroy)
    push_keyed(source, inputs, build_side, joiner)
  end
  push_keyed(source, inputs, 1 - build_side, joiner, true)
  kernels.finish(source, joiner)
  report_key_kinds(source, inputs, joiner)
  hashed.joiners[rdd] = joiner
end

---@param source sinter.Operator
---@param inputs sinter.Inputs
---@param index integer
---@param plan table Its `f` receives the iterator, and may pass it on to a user's `reader`, after
--- `reader_offset` other arguments.
---@return fun(): ...
local function open_user_iterator(source, inputs, index, plan)
  local iterator_loops = require("sinter.analysis.iterator_loops")
  local use = iterator_loops.analyze(plan.reader or plan.f, index + 1 + (plan.reader_offset or 0))
  return require("sinter.execution.iterator").create(source, function(sink)
    sink.may_stop_early = not use.is_drained
    digit_check.guard_iterator(sink, plan, index + 1)
    parameter_checks.guard_iterator(sink, use.variable_count)
    inputs.push(index, sink)
  end, true)
end

function sources.iterate(source, plan, inputs)
  local iterators = {}
  for index = 0, inputs.count - 1 do
    iterators[index + 1] = open_user_iterator(source, inputs, index, plan)
  end
  source:enter()
  local f = plan.make and plan.make(source.context.partition) or plan.f
  buffering.register_closures(source, { f })
  local code = FunctionBuilder.new()
  flat_map.write_records(code, source, code:bind(f) .. "(...)", {})
  code:load("(...)", "")(unpack(iterators))
end

---@param source sinter.Operator
local function raise_length_mismatch(source)
  source:enter()
  core.raise_input_error(
    "the record counts of the two RDDs differ; they must be equal in every partition"
  )
end

function sources.zip(source, _, inputs)
  local right = require("sinter.execution.iterator").create(source, function(sink)
    inputs.push(1, sink)
  end)
  local function require_record(first, ...)
    if type(first) == "nil" then
      raise_length_mismatch(source)
    end
    return first, ...
  end
  local function next_right()
    return require_record(right())
  end
  local step = { op = "append", f = next_right, is_internal = true }
  local head = pipeline.prepend({ step }, source.context, source.next)
  inputs.push(0, head)
  pipeline.complete(head, source.next)
  if type((right())) ~= "nil" then
    raise_length_mismatch(source)
  end
end

local function get_constant_key()
  return 0
end

--- Implemented as a join in which every record has the same key.
function sources.cartesian(source, _, inputs)
  local target, keying = source.next, { op = "tag", f = get_constant_key }
  local joiner =
    source:add_resource(C.joiner_create(C.JOIN_INNER, 1, source.context.budget), C.kernel_destroy)
  source.next = pipeline.prepend({ { op = "untag" } }, source.context, target)
  push_keyed(source, inputs, 1, joiner, false, keying)
  push_keyed(source, inputs, 0, joiner, true, keying)
  kernels.finish(source, joiner)
  pipeline.complete(source.next, target)
end

return sources
