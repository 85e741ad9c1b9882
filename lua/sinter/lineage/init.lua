--- Handles to the C lineage graph. Each holds one reference until it is collected, and an object
--- has one handle at a time, so handles compare with `==`. Partitions count from 0.
local core = require("sinter.util.core")
local ffi = require("ffi")

local C, types = core.C, core.types

local lineage = {}

---@alias sinter.StorageLevel "NONE"|"MEMORY_ONLY"|"MEMORY_AND_DISK"|"DISK_ONLY"

--- A block that the driver writes. It is deleted once no handle and no plan holds it.
---@class sinter.SharedBlock
---@field pointer any
---@field id integer

---@class sinter.PartitionerHandle
---@field pointer any
---@field kind "hash"|"range"|"custom"
---@field count integer
local Partitioner = {}
Partitioner.__index = Partitioner

---@class sinter.Shuffle
---@field pointer any
---@field id integer
---@field reducers integer
---@field aggregator boolean
---@field map_side_combine boolean
---@field key_ordering boolean
local Shuffle = {}
Shuffle.__index = Shuffle

---@class sinter.Node
---@field pins? table The upvalue pins of its stage's plans: see `serializer.encode`.
---@field pointer any
---@field id integer
---@field operator string
---@field call_site string
---@field partitions integer
---@field adapted_node sinter.Node? The rewrite that its latest action ran: see
--- `sinter.plan.adaptive`.
---@field adapted_at any The `lineage.next_timestamp()` at which `adapted_node` was made.
local Node = {}
Node.__index = Node

--- `dependency_kind` in lineage.h says which partitions each kind reads.
---@class sinter.Dependency
---@field kind "one_to_one"|"range"|"coalesce"|"cartesian"|"all"|"subset"|"window"|"shuffle"
---@field parent? sinter.Node Default for a shuffle dependency: the shuffle's source.
---@field offset? integer The first partition of a range dependency.
---@field stride? integer In a cartesian dependency: the right side's partition count for the left
--- side, and 1 for the right side.
---@field partitions? integer[] The parent partitions of a subset dependency.
---@field shuffle? sinter.Shuffle
---@field slices? integer[][][] For each partition, `{{first reducer, count}, {first map, count}}`.

--- Returns a two-way map between the names and the values of a C enum.
local function create_enum(...)
  local mapping = {}
  for index, name in ipairs({ ... }) do
    mapping[index - 1], mapping[name] = name, index - 1
  end
  return mapping
end

local LEVELS = create_enum("NONE", "MEMORY_ONLY", "MEMORY_AND_DISK", "DISK_ONLY")
local PARTITIONERS = create_enum("hash", "range", "custom")
local DEPENDENCIES =
  create_enum("one_to_one", "range", "coalesce", "cartesian", "all", "subset", "window", "shuffle")
local PENDING = { plan = C.PENDING_PLAN, checkpoint = C.PENDING_CHECKPOINT }

local handles = setmetatable({}, { __mode = "v" })

--- Creates a function that returns the handle of a borrowed pointer, or nil for NULL.
---@param type_name string
---@param class table
---@param describe fun(pointer: any): table
---@return fun(pointer: any): any
local function create_wrapper(type_name, class, describe)
  return function(pointer)
    if pointer == nil then
      return nil
    end
    local address = tonumber(ffi.cast(types.uintptr_t, pointer)) --[[@as number]]
    local handle = handles[address]
    if not handle then
      C.lineage_retain(pointer)
      handle = setmetatable(describe(pointer), class)
      handle.pointer = ffi.gc(types[type_name](pointer), C.lineage_release)
      handles[address] = handle
    end
    return handle
  end
end

local wrap_block = create_wrapper("shared_block *", {}, function(block)
  return { id = tonumber(block.id) }
end)

local wrap_partitioner = create_wrapper("partitioner *", Partitioner, function(partitioner)
  return { kind = PARTITIONERS[tonumber(partitioner.kind)], count = partitioner.partition_count }
end)

local wrap_shuffle = create_wrapper("shuffle *", Shuffle, function(shuffle)
  return {
    id = shuffle.id,
    reducers = shuffle.reducer_count,
    aggregator = shuffle.aggregator,
    map_side_combine = shuffle.map_side_combine,
    key_ordering = shuffle.key_ordering,
  }
end)

local wrap_node = create_wrapper("rdd *", Node, function(node)
  return {
    id = node.id,
    operator = ffi.string(node.operator_name),
    call_site = ffi.string(node.call_site),
    partitions = node.partition_count,
  }
end)

--- The handle of a borrowed `rdd *`.
lineage.wrap_node = wrap_node

--- The handle of a borrowed `shuffle *`.
lineage.wrap_shuffle = wrap_shuffle

--- Returns the handle of `pointer`, and releases the reference that its C constructor returned.
local function adopt(wrap, pointer)
  local handle = wrap(pointer)
  C.lineage_release(pointer)
  return handle
end

--- Keeps alive the values that C structs under construction point to, which the collector cannot
--- see.
local borrowed = {}

local function borrow(value)
  borrowed[#borrowed + 1] = value
  return value
end

--- Calls a C function that copies its arguments, and then clears `borrowed`.
local function call_and_release(c_function, ...)
  local result = c_function(...)
  borrowed = {}
  return result
end

local function create_pointer_array(type_name, list)
  local array = types[type_name](#list)
  for index, handle in ipairs(borrow(list)) do
    array[index - 1] = handle.pointer
  end
  return borrow(array)
end

local function create_plan_struct(bytes, blocks)
  ---@type any
  local plan = types.lineage_plan()
  if bytes then
    plan.bytes.data, plan.bytes.size = borrow(bytes), #bytes
  end
  if blocks then
    plan.blocks, plan.block_count = create_pointer_array("shared_block *[?]", blocks), #blocks
  end
  return plan
end

local function read_plan(handle)
  local plan, blocks = handle.pointer.plan, {}
  for index = 1, plan.block_count do
    blocks[index] = wrap_block(plan.blocks[index - 1])
  end
  return core.bytes_to_string(plan.bytes), blocks
end

local function create_array(type_name, list)
  local array = types[type_name](#list)
  for index, item in ipairs(list) do
    array[index - 1] = item
  end
  return borrow(array)
end

---@param dependencies sinter.Dependency[]
local function create_dependency_array(dependencies)
  local array = borrow(types["dependency[?]"](#dependencies))
  for index, dependency in ipairs(borrow(dependencies)) do
    local entry = array[index - 1]
    entry.kind = DEPENDENCIES[dependency.kind]
    entry.shuffle = dependency.shuffle and dependency.shuffle.pointer
    entry.parent = dependency.parent and dependency.parent.pointer or entry.shuffle.source
    entry.offset, entry.stride = dependency.offset or 0, dependency.stride or 1
    entry.partitions = dependency.partitions and create_array("uint32_t[?]", dependency.partitions)
    entry.slices = dependency.slices and create_array("shuffle_slice[?]", dependency.slices)
  end
  return array, #dependencies
end

---@return sinter.SharedBlock
function lineage.create_shared_block()
  return adopt(wrap_block, C.shared_block_create())
end

---@class sinter.PartitionerFields
---@field kind "hash"|"range"|"custom"
---@field count integer
---@field plan? string
---@field blocks? sinter.SharedBlock[]
---@field sampled? sinter.Node The node to sample. If set, the partitioner is pending until
--- `set_plan`.

---@param fields sinter.PartitionerFields
---@return sinter.PartitionerHandle
function lineage.create_partitioner(fields)
  local plan = create_plan_struct(borrow(fields).plan, fields.blocks)
  local sampled = fields.sampled and fields.sampled.pointer
  local kind = PARTITIONERS[fields.kind]
  return adopt(
    wrap_partitioner,
    call_and_release(C.partitioner_create, kind, fields.count, plan, sampled)
  )
end

--- The partitioner of a keyed operator that was given none.
---@param inputs sinter.Node[]
---@return sinter.PartitionerHandle
function lineage.choose_default_partitioner(inputs)
  local array = create_pointer_array("rdd *[?]", inputs)
  return adopt(wrap_partitioner, call_and_release(C.partitioner_choose_default, array, #inputs))
end

---@param other sinter.PartitionerHandle?
---@return boolean
function Partitioner:equals(other)
  return C.partitioner_equals(self.pointer, other and other.pointer)
end

---@return sinter.Node?
function Partitioner:get_sampled_node()
  return wrap_node(self.pointer.sampled)
end

---@type fun(self: sinter.PartitionerHandle): string, sinter.SharedBlock[]
Partitioner.get_plan = read_plan

---@param plan string
---@param blocks? sinter.SharedBlock[]
function Partitioner:set_plan(plan, blocks)
  call_and_release(C.partitioner_set_plan, self.pointer, create_plan_struct(plan, blocks))
end

---@class sinter.ShuffleFields
---@field source sinter.Node
---@field partitioner? sinter.PartitionerHandle
---@field reducers? integer Needed only without a partitioner.
---@field plan? string
---@field blocks? sinter.SharedBlock[]
---@field aggregator? boolean
---@field map_side_combine? boolean
---@field key_ordering? boolean

---@param fields sinter.ShuffleFields
---@return sinter.Shuffle
function lineage.create_shuffle(fields)
  ---@type any
  local shuffle = types.shuffle()
  shuffle.source = borrow(fields).source.pointer
  shuffle.partitioner = fields.partitioner and fields.partitioner.pointer
  shuffle.reducer_count = fields.reducers or fields.partitioner.count
  shuffle.plan = create_plan_struct(fields.plan, fields.blocks)
  shuffle.aggregator = fields.aggregator or false
  shuffle.map_side_combine = fields.map_side_combine or false
  shuffle.key_ordering = fields.key_ordering or false
  return adopt(wrap_shuffle, call_and_release(C.shuffle_create, shuffle))
end

---@return sinter.PartitionerHandle?
function Shuffle:partitioner()
  return wrap_partitioner(self.pointer.partitioner)
end

--- Returns the node that the map tasks compute.
---@return sinter.Node
function Shuffle:get_source()
  return wrap_node(self.pointer.source)
end

---@type fun(self: sinter.Shuffle): string, sinter.SharedBlock[]
Shuffle.get_plan = read_plan

---@class sinter.NodeFields
---@field operator string
---@field call_site string The call's file:line.
---@field partitions integer
---@field partitioner? sinter.PartitionerHandle
---@field plan? string
---@field blocks? sinter.SharedBlock[] The shared blocks that `plan` refers to.
---@field dependencies? sinter.Dependency[]
---@field size_hint? number The approximate total size of a source, in bytes.
---@field pending? "plan"|"checkpoint"
---@field id? integer For an adapted node, the id of the original.
---@field adaptation? string

---@param fields sinter.NodeFields
---@return sinter.Node
function lineage.create_node(fields)
  ---@type any
  local node = types.rdd()
  node.id = borrow(fields).id or 0
  node.operator_name, node.call_site = fields.operator, fields.call_site
  node.partition_count, node.adaptation = fields.partitions, fields.adaptation
  node.partitioner = fields.partitioner and fields.partitioner.pointer
  node.pending = PENDING[fields.pending] or 0
  node.size_hint = fields.size_hint or 0
  node.plan = create_plan_struct(fields.plan, fields.blocks)
  node.dependencies, node.dependency_count = create_dependency_array(fields.dependencies or {})
  return adopt(wrap_node, call_and_release(C.rdd_create, node))
end

---@return string?
function Node:name()
  return self.pointer.name ~= nil and ffi.string(self.pointer.name) or nil
end

--- Describes the rewrite and its reason, if this node is an adapted join.
---@return string?
function Node:get_adaptation()
  return self.pointer.adaptation ~= nil and ffi.string(self.pointer.adaptation) or nil
end

---@param name string
function Node:set_name(name)
  C.rdd_set_name(self.pointer, name)
end

---@return sinter.PartitionerHandle?
function Node:partitioner()
  return wrap_partitioner(self.pointer.partitioner)
end

---@return sinter.StorageLevel
function Node:get_level()
  return LEVELS[tonumber(self.pointer.level)]
end

--- Drops the cached blocks if `level` differs from the current level.
---@param level sinter.StorageLevel
function Node:set_level(level)
  C.rdd_set_level(self.pointer, LEVELS[level])
end

---@type fun(self: sinter.Node): string, sinter.SharedBlock[]
Node.get_plan = read_plan

---@param plan string
---@param blocks? sinter.SharedBlock[]
function Node:set_plan(plan, blocks)
  call_and_release(C.rdd_set_plan, self.pointer, create_plan_struct(plan, blocks))
end

--- Returns the dependencies, with only `kind`, `parent`, `shuffle`, `offset` and `stride` set.
---@return sinter.Dependency[]
function Node:dependencies()
  local list = {}
  for index = 1, self.pointer.dependency_count do
    local entry = self.pointer.dependencies[index - 1]
    list[index] = {
      kind = DEPENDENCIES[tonumber(entry.kind)],
      parent = wrap_node(entry.parent),
      shuffle = wrap_shuffle(entry.shuffle),
      offset = entry.offset,
      stride = entry.stride,
    }
  end
  return list
end

---@param dependencies sinter.Dependency[]
function Node:set_dependencies(dependencies)
  call_and_release(C.rdd_set_dependencies, self.pointer, create_dependency_array(dependencies))
end

--- Returns the range of parent partitions that `partition` reads through a narrow dependency.
---@param index integer The dependency's index in `dependencies()`.
---@param partition integer
---@return integer first
---@return integer count
function Node:get_parent_partitions(index, partition)
  local span = C.rdd_get_parent_partitions(self.pointer, index - 1, partition)
  return span.first, span.count
end

--- Whether a recomputation of this node or an ancestor has produced different records since
--- `timestamp`, which is from `lineage.next_timestamp`.
---@param timestamp any
---@return boolean
function Node:has_changed_since(timestamp)
  return C.lineage_has_changed(self.pointer, timestamp)
end

---@param reason "plan"|"checkpoint"
---@return boolean
function Node:is_pending(reason)
  return bit.band(self.pointer.pending, PENDING[reason]) ~= 0
end

---@param reason "plan"|"checkpoint"
---@param pending boolean
function Node:set_pending(reason, pending)
  local others = bit.band(self.pointer.pending, bit.bnot(PENDING[reason]))
  C.rdd_set_pending(self.pointer, pending and others + PENDING[reason] or others)
end

---@type table<integer, any[]>
local WRAPPERS = {
  [C.LINEAGE_RDD] = { "rdd *", wrap_node },
  [C.LINEAGE_SHUFFLE] = { "shuffle *", wrap_shuffle },
  [C.LINEAGE_PARTITIONER] = { "partitioner *", wrap_partitioner },
}

local function collect_handles(walk, node)
  ---@type any
  local found = ffi.gc(types.lineage_list(), C.lineage_list_free)
  walk(node.pointer, found)
  local list = {}
  for index = 1, tonumber(found.count) do
    local object = found.items[index - 1]
    local type_name, wrap = unpack(WRAPPERS[tonumber(object.type)])
    list[index] = wrap(ffi.cast(types[type_name], object))
  end
  return list
end

--- Returns the nodes and partitioners to resolve before an action on this node, parents first. Only
--- the nodes have an `operator`.
---@return (sinter.Node|sinter.PartitionerHandle)[]
function Node:find_pending()
  return collect_handles(C.lineage_find_pending, self)
end

--- The nodes and shuffles that computing this node can involve, parents first and itself last.
---@return (sinter.Node|sinter.Shuffle)[]
function Node:find_ancestors()
  return collect_handles(C.lineage_find_ancestors, self)
end

--- The nodes that are computed in one stage with this one, parents first and itself last.
---@return sinter.Node[]
function Node:find_narrow_ancestors()
  return collect_handles(function(root, found)
    C.lineage_find_narrow_ancestors(root, nil, found)
  end, self)
end

--- Returns a new timestamp from the logical clock that orders changes.
---@return any
function lineage.next_timestamp()
  return C.lineage_next_timestamp()
end

jit.off(true, true) -- runs once per RDD, too rarely to benefit from compilation

return lineage
