--- Writes the driver's shared blocks, and triggers the garbage collections that free all blocks.
local core = require("sinter.util.core")
local engine = require("sinter.driver.engine")
local ffi = require("ffi")
local lineage = require("sinter.lineage")
local retry = require("sinter.driver.retry")

local C = core.C

local blocks = {}

local WRITER_BUDGET = 8 * 2 ^ 20

--- The growth in stored bytes that triggers a collection. It scales with the Lua heap, as the cost
--- of a collection does.
local MIN_GROWTH_BYTES = 8 * 2 ^ 20
local GROWTH_PER_HEAP_BYTE = 4

local shared_bytes_written = 0

--- The minimum of `get_stored_bytes()` since the last forced collection.
local low_water_mark = 0

---@return number
local function get_stored_bytes()
  local scheduler_bytes = engine.scheduler and tonumber(C.scheduler_stored_bytes(engine.scheduler))
  return shared_bytes_written + (scheduler_bytes or 0)
end

--- Runs a full collection once the stored bytes have grown enough. Lua's collector does not count
--- the blocks behind a handle, so a loop could otherwise fill the disk with unreachable blocks.
function blocks.collect_garbage_if_needed()
  local stored_bytes = get_stored_bytes()
  local heap_bytes = collectgarbage("count") * 1024
  if
    stored_bytes - low_water_mark > math.max(MIN_GROWTH_BYTES, GROWTH_PER_HEAP_BYTE * heap_bytes)
  then
    collectgarbage()
    engine.perform_maintenance()
    low_water_mark = get_stored_bytes()
  else
    low_water_mark = math.min(low_water_mark, stored_bytes)
  end
end

---@param writer any
---@param fill fun(writer: any)
local function fill_and_finish(writer, fill)
  fill(writer)
  core.check(C.kernel_finish(writer))
  shared_bytes_written = shared_bytes_written + tonumber(C.block_writer_summary(writer).bytes)
end

---@param bucket_count integer
---@param fill fun(writer: any)
---@return sinter.SharedBlock
function blocks.write_block(bucket_count, fill)
  blocks.collect_garbage_if_needed()
  local block = lineage.create_shared_block()
  local path = ffi.string(C.block_path(engine.get_scratch_directory(), block.id))
  C.shared_memory_block_store_create()
  retry(function()
    local writer = C.block_writer_create(path, bucket_count, nil, WRITER_BUDGET, false)
    C.block_writer_allow_shared_memory(writer, block.id)
    local succeeded, error_value = pcall(fill_and_finish, writer, fill)
    C.kernel_destroy(writer)
    if not succeeded then
      error(error_value, 0)
    end
  end)
  return block
end

return blocks
