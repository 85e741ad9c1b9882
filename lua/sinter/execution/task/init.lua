--- The state of the running task, and its access to blocks. The worker's main loop fills in this
--- table before each partition.
---
--- The caller finishes and destroys the kernels that these methods return.
local core = require("sinter.util.core")

local C = core.C

---@class sinter.Task
---@field stage integer The stage's id.
---@field partition integer? The running partition. Nil in the driver.
---@field attempt integer The attempt number, from 1.
---@field tracks_error_context boolean Set on a retry: loops save the current record for error
--- messages.
---@field node sinter.Node The stage's final lineage node.
---@field node_count integer The number of nodes in the stage.
---@field shuffle sinter.Shuffle? In a map stage, the shuffle to write.
---@field action string? In a result stage, the action's plan.
---@field kernel_budget integer The memory budget of one kernel, in bytes.
---@field heap_budget integer The memory budget for live Lua values, in bytes.
---@field records_read integer Reset for each partition, and incremented by sources.
---@field bytes_read integer The input file bytes of the running partition.
---@field uncombined_records integer The records that bypassed map-side aggregation in the running
--- partition.
---@field reports table[] The pending reports of the running partition.
local task = {}

--- Values decoded from shared blocks, such as broadcasts, by block id. An entry is removed once the
--- driver has dropped its block.
---@type table<integer, any>
task.shared_values = {}

--- Returns a kernel that reads the shuffle input of `partition` of `node`, in map order.
---@param node sinter.Node
---@param index integer The dependency's index in `node:dependencies()`.
---@param partition integer
---@return any kernel
function task:read_shuffle(node, index, partition)
  return C.task_read_shuffle(node.pointer, index - 1, partition)
end

--- Returns a kernel that reads a cached partition, or nil if the partition is not cached.
---@param rdd integer The node's id.
---@param partition integer
---@return any? kernel
function task:read_cache(rdd, partition)
  local reader = C.task_read_cache(rdd, partition)
  return reader ~= nil and reader or nil
end

--- Returns a kernel that reads one bucket of a block that the driver wrote.
---@param block integer The block's id.
---@param bucket integer
---@return any kernel
function task:read_shared(block, bucket)
  return core.check(C.task_read_shared(block, bucket))
end

--- Returns a kernel that caches a partition. The block is kept only if the kernel is finished.
---@param rdd integer
---@param partition integer
---@return any kernel
function task:write_cache(rdd, partition)
  return C.task_write_cache(rdd, partition, self.kernel_budget)
end

--- Returns a kernel that writes a map partition's shuffle output.
---@param bucket_count integer
---@param partition_function any A `partition_function`. The kernel takes ownership.
---@return any kernel
function task:write_map_output(bucket_count, partition_function)
  return C.task_write_map_output(bucket_count, partition_function, self.kernel_budget)
end

--- Returns a kernel that writes the records for the action's `on_result` callback.
---@return any kernel
function task:write_result()
  return C.task_write_result()
end

--- Sends `payload` to the driver's handler for `topic`, if the running partition succeeds. In each
--- run, the handler receives one report per (`topic`, `rdd`, `partition`): the first with the
--- greatest `progress`. With no RDD, the report belongs to the action.
---@param topic string
---@param rdd integer?
---@param partition integer
---@param payload string
---@param progress? number How far the partition was computed. Default: infinity, which means
--- complete.
function task:report(topic, rdd, partition, payload, progress)
  self.reports[#self.reports + 1] = {
    topic = topic,
    rdd = rdd,
    partition = partition,
    payload = payload,
    progress = progress or math.huge,
  }
end

return task
