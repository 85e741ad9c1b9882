--- Turns a shuffle join into a broadcast join. The side with the smaller input runs first, and if
--- it proves small, the other is never shuffled.
local candidates = require("sinter.plan.adaptive.candidates")
local driver = require("sinter.driver")
local lineage = require("sinter.lineage")
local serializer = require("sinter.serializer")
local shuffle_sizes = require("sinter.plan.adaptive.shuffle_sizes")
local units = require("sinter.util.units")

local broadcast_join = {}

--- A shuffle smaller than this is too quick to be worth avoiding.
local MIN_PROBE_SIDE_BYTES = 2 ^ 20

local MAX_BUILD_SIDE_BYTES = 256 * 2 ^ 20

--- A hash table is several times the size of its records, and gets only part of a worker's memory.
local MEMORY_PER_BUILD_BYTE = 16

local SIDE_NAMES = { "left", "right" }

--- Whether every worker can hold a side of this many bytes.
---@param bytes number
---@return boolean
function broadcast_join.fits_in_memory(bytes)
  return bytes
    <= math.min(MAX_BUILD_SIDE_BYTES, driver.get_worker_memory_limit() / MEMORY_PER_BUILD_BYTE)
end

--- Every worker hashes all of the small side, so more workers need a greater difference.
---@param small number
---@param large number
---@return boolean
local function is_worthwhile(small, large)
  return large >= MIN_PROBE_SIDE_BYTES
    and broadcast_join.fits_in_memory(small)
    and small * math.max(2, driver.get_parallelism() / 2) <= large
end

--- Runs `shuffle`, and returns its estimated size.
---@param planner sinter.Planner
---@param shuffle sinter.Shuffle
---@return number
local function measure_shuffle(planner, shuffle)
  planner:run_shuffles({ { shuffle = shuffle } })
  return shuffle_sizes.estimate_shuffle_size(shuffle)
end

--- Returns a node whose single partition reads all of `shuffle`.
---@param join sinter.Node
---@param shuffle sinter.Shuffle
---@return sinter.Node
local function create_gather_node(join, shuffle)
  local full_slice = { { 0, shuffle.reducers }, { 0, shuffle.pointer.map_count } }
  return lineage.create_node({
    operator = "broadcast",
    call_site = join.call_site,
    partitions = 1,
    dependencies = { { kind = "shuffle", shuffle = shuffle, slices = { full_slice } } },
  })
end

--- Returns the broadcast join node, or nil if it would not be faster than `join`.
---@param join sinter.Node
---@param build_side integer The side to broadcast: 1 for the left, 2 for the right.
---@param bytes number The size of the broadcast side.
---@param probe_node sinter.Node
---@return sinter.Node?
local function create_broadcast_node(join, build_side, bytes, probe_node)
  local is_parallel = probe_node.partitions >= math.min(driver.get_parallelism(), join.partitions)
  if not is_parallel or not is_worthwhile(bytes, shuffle_sizes.estimate_input_size(probe_node)) then
    return nil
  end
  local inputs = join:dependencies()
  inputs[build_side] =
    { kind = "all", parent = create_gather_node(join, assert(inputs[build_side].shuffle)) }
  inputs[3 - build_side] = { kind = "one_to_one", parent = probe_node }
  local kind = candidates.JOIN_KINDS[join.operator]
  local plan = { source = { op = "broadcastJoin", kind = kind, built = build_side - 1 } }
  local message_format =
    "the %s side proved small (%s), so it is broadcast and the %s is not shuffled"
  return lineage.create_node({
    operator = join.operator,
    call_site = join.call_site,
    partitions = probe_node.partitions,
    plan = (serializer.encode(plan)),
    dependencies = inputs,
    adaptation = message_format:format(
      SIDE_NAMES[build_side],
      units.format_bytes(bytes),
      SIDE_NAMES[3 - build_side]
    ),
  })
end

--- A join that is read more than once is better shuffled, or each reader would compute its large
--- side again.
---@param planner sinter.Planner
---@param shuffle sinter.Shuffle
---@return boolean
local function is_first_use(planner, shuffle)
  return shuffle.pointer.stored == nil and planner.reader_counts[shuffle.id] == 1
end

---@param planner sinter.Planner
---@param join sinter.Node
---@param shuffles sinter.Shuffle[]
---@return sinter.Node?
local function convert_shuffled(planner, join, shuffles)
  if not (is_first_use(planner, shuffles[1]) and is_first_use(planner, shuffles[2])) then
    return nil
  end
  local left, right = shuffles[1]:get_source(), shuffles[2]:get_source()
  planner:run_shuffles({ { parent = left }, { parent = right } })
  local input_bytes =
    { shuffle_sizes.estimate_input_size(left), shuffle_sizes.estimate_input_size(right) }
  local build_side = input_bytes[1] < input_bytes[2] and 1 or 2
  local large = shuffles[3 - build_side]
  -- Running one side alone leaves workers idle at its end, which a tiny join does not repay.
  local is_promising = candidates.can_replicate_side(join, build_side)
    and is_worthwhile(0, input_bytes[3 - build_side])
  return is_promising
      and create_broadcast_node(
        join,
        build_side,
        measure_shuffle(planner, shuffles[build_side]),
        large:get_source()
      )
    or nil
end

--- In `a:join(b):join(c)`, the second join reads the first without a shuffle. If `c` is broadcast,
--- that no longer matters, and the first can be adapted too.
---@param planner sinter.Planner
---@param join sinter.Node
---@param build_side integer The side that is shuffled.
---@return sinter.Node?
local function convert_chain(planner, join, build_side)
  local inputs = join:dependencies()
  local inner = assert(inputs[3 - build_side].parent)
  if
    not candidates.can_replicate_side(join, build_side) or not candidates.find_adaptable_join(inner)
  then
    return nil
  end
  local bytes = measure_shuffle(planner, assert(inputs[build_side].shuffle))
  local probe_node = is_worthwhile(bytes, math.huge) and planner:adapt_node(inner)
  return probe_node and create_broadcast_node(join, build_side, bytes, probe_node) or nil
end

--- Returns an adapted node for `join` if broadcasting one side would be faster.
---@param planner sinter.Planner
---@param join sinter.Node
---@return sinter.Node?
function broadcast_join.convert_join(planner, join)
  local left, right = unpack(join:dependencies())
  if left.shuffle and right.shuffle then
    return convert_shuffled(planner, join, { left.shuffle, right.shuffle })
  end
  return convert_chain(planner, join, left.shuffle and 1 or 2)
end

return broadcast_join
