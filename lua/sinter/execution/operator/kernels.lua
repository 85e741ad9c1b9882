--- Connects C kernels to a chain of operators.
local Collector = require("sinter.execution.operator.collector")
local core = require("sinter.util.core")
local ffi = require("ffi")

local C = core.C

local kernels = {}

local BatchOut = ffi.typeof("const batch *[1]")

--- Calls `receive` with each batch that a kernel has ready.
---@param owner sinter.Operator The operator that an error is attributed to.
---@param kernel any
---@param receive fun(batch: any)
function kernels.for_each_batch(owner, kernel, receive)
  ---@type any
  local out = BatchOut()
  while true do
    owner:enter()
    core.check(C.kernel_next(kernel, out))
    if out[0] == nil then
      return
    end
    receive(out[0])
  end
end

--- Pushes the available output of `kernel` to `owner.next`.
---@param owner sinter.Operator
---@param kernel any
---@param locate? sinter.Locator
function kernels.drain(owner, kernel, locate)
  kernels.for_each_batch(owner, kernel, function(batch)
    owner.next:push_batch(batch, locate)
  end)
end

--- Ends the input of `kernel`, and pushes its remaining output.
---@param owner sinter.Operator
---@param kernel any
function kernels.finish(owner, kernel)
  owner:enter()
  core.check(C.kernel_finish(kernel))
  kernels.drain(owner, kernel)
end

--- Makes `operator` feed input number `input` of a kernel that another operator owns and finishes.
--- `operator.kernel` may be replaced between partitions.
---@param operator sinter.Operator
---@param kernel any
---@param input integer
function kernels.connect(operator, kernel, input)
  operator.kernel = kernel
  function operator.accept_batch(batch)
    operator:enter()
    core.check(C.kernel_add(operator.kernel, input, batch))
    kernels.drain(operator, operator.kernel)
  end
  local collector = Collector.new(operator, "columns", function(layout)
    operator.accept_batch(layout.batch)
  end)
  function operator.generate(code, record)
    collector:write(code, record)
  end
  operator.ends_loop = true
end

--- Makes `operator` own `kernel`, and finish it at the end of the operator's input.
---@param operator sinter.Operator
---@param kernel any
function kernels.adopt(operator, kernel)
  operator:add_resource(core.check(kernel), C.kernel_destroy)
  function operator.finish()
    kernels.finish(operator, kernel)
  end
end

--- Makes `operator` the owner and the only input of `kernel`.
---@param operator sinter.Operator
---@param kernel any
function kernels.wrap(operator, kernel)
  kernels.adopt(operator, kernel)
  kernels.connect(operator, kernel, 0)
end

jit.off(true, true) -- runs at most once per batch, too rarely to benefit from compilation

return kernels
