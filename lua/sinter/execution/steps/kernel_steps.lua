--- Steps that a C kernel executes.
local core = require("sinter.util.core")
local ffi = require("ffi")
local kernels = require("sinter.execution.operator.kernels")

local C = core.C

---@type table<string, sinter.StepKind>
local steps = {}

function steps.sort(operator, step)
  local budget = operator.context.budget
  kernels.wrap(operator, C.sorter_create(step.descending or false, step.limit or -1, budget))
end

function steps.sampleKeys(operator, step)
  kernels.wrap(operator, C.key_sampler_create(step.count, operator.context.partition))
  local collect = operator.generate
  function operator.generate(code, record)
    collect(code, { record[1] })
  end
  local give_sample = assert(operator.finish)
  function operator.finish()
    give_sample()
    operator.context.totals = nil -- accumulator updates count in the shuffle, not in its sample
  end
end

function steps.writer(operator, step)
  kernels.wrap(operator, step.create_kernel(step, operator.context.partition))
end

--- Takes the sorted output of a `partition_splitter`. Only one key's kernel exists at a time.
function steps.keyedWriter(operator, step)
  ---@type any, any
  local key, run = ffi.new("slice"), ffi.new("batch")
  local current = operator:add_resource({}, function(state)
    C.kernel_destroy(state.kernel)
  end)
  kernels.connect(operator, nil, 0)
  function operator.finish()
    if current.kernel then
      kernels.finish(operator, current.kernel)
      C.kernel_destroy(current.kernel)
      current.kernel = nil
    end
  end
  function operator.accept_batch(batch)
    local row = 0
    while row < batch.count do
      C.partition_splitter_get_run(batch, row, key, run)
      local key_string = ffi.string(key.data, key.size)
      if key_string ~= current.key then
        operator.finish()
        operator:enter()
        current.kernel = step.create_kernel(step, operator.context.partition, key_string)
        current.key = key_string
      end
      operator:enter()
      core.check(C.kernel_add(current.kernel, 0, run))
      row = row + run.count
    end
  end
end

return { steps = steps }
