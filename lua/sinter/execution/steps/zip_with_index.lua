--- The `index` step, which implements `zipWithIndex`.
local ffi = require("ffi")
local operands = require("sinter.execution.codegen.operands")

---@type table<string, sinter.StepKind>
local steps = {}

--- An FFI struct type, because a trace accesses C memory with no guard.
---@type any
local IndexState = ffi.typeof("struct { double index, last_index; }")

local COUNT_CHANGED = "a partition has %s records than when they were counted (%d); make the "
  .. "functions before this repeatable (no clock, no order from pairs), or checkpoint the RDD"

--- `step.offsets` has the record count before each partition, then the total. A partition of
--- another length would repeat indexes or leave a gap. An RDD of one partition needs no offsets.
function steps.index(operator, step)
  local offsets, partition = step.offsets or { 0, math.huge }, operator.context.partition
  local offset, last_index = offsets[partition + 1], offsets[partition + 2]
  local state = IndexState(offset, last_index)
  local function raise_count_changed()
    operator:enter()
    error(
      COUNT_CHANGED:format(state.index > last_index and "more" or "fewer", last_index - offset),
      0
    )
  end

  function operator.generate(code, record)
    local name = code:bind(state)
    local index = code:let("%s.index + 1", name)
    code:line("%s.index = %s", name, index)
    code:write_conditional_call(("%s > %s.last_index"):format(index, name), raise_count_changed)
    operator.next:write(code, operands.concat(record, { { code = index, type = "number" } }))
  end

  function operator.finish()
    if step.offsets and state.index < last_index then
      raise_count_changed()
    end
  end
end

return { steps = steps }
