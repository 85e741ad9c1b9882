--- Connects an aggregation that has exceeded its budget to a `spill_tree`.
local Operator = require("sinter.execution.operator")
local core = require("sinter.util.core")
local ffi = require("ffi")
local kernels = require("sinter.execution.operator.kernels")
local execution_context = require("sinter.execution.codegen.execution_context")

local C = core.C

--- Evicted accumulators, or records that have not been folded. Either is the key, a sequence
--- number, then the values.
---@alias sinter.SpillInput "accumulators"|"records"

--- The rows of a batch, split by whether the key table has their keys.
---@class sinter.RowSplit
---@field existing_group_rows any
---@field existing_group_slots any
---@field absent_rows any
---@field first_sequence integer The sequence number of the batch's first row.

local TREE_INPUTS = { accumulators = 0, records = 1 }

---@class sinter.AggregationSpill
---@field private owner sinter.Operator
---@field tree any A `spill_tree`.
---@field private kernel_inputs table<sinter.SpillInput, sinter.Operator>
---@field private split sinter.RowSplit
local Spill = {}
Spill.__index = Spill

---@param owner sinter.Operator
---@param tree? any The tree that `owner` reads a bucket of. Default: a new tree that `owner` owns.
---@return sinter.AggregationSpill
function Spill.new(owner, tree)
  execution_context.has_hot_loop = true -- prevents the operator from being cached
  local split = {}
  for _, name in ipairs({ "existing_group_rows", "existing_group_slots", "absent_rows" }) do
    split[name] = ffi.new("uint32_t[?]", C.BATCH_ROWS)
  end
  tree = tree
    or owner:add_resource(C.spill_tree_create(2, 1, owner.context.budget), C.spill_tree_destroy)
  return setmetatable({ owner = owner, tree = tree, kernel_inputs = {}, split = split }, Spill)
end

--- A new operator that `owner` closes, and whose errors name the same call.
---@param owner sinter.Operator
---@param downstream? sinter.Operator
---@return sinter.Operator
function Spill.create_operator(owner, downstream)
  local operator = owner:add_resource(Operator.new(owner.context, downstream), Operator.close)
  operator.name, operator.call_site = owner.name, owner.call_site
  return operator
end

--- Returns the operator that writes the spill file for `input`.
---@param input sinter.SpillInput
---@return sinter.Operator
function Spill:get_kernel_input(input)
  if not self.kernel_inputs[input] then
    local kernel_input = Spill.create_operator(self.owner)
    kernels.connect(kernel_input, C.spill_tree_get_writer(self.tree, TREE_INPUTS[input]), 0)
    self.kernel_inputs[input] = kernel_input
  end
  return self.kernel_inputs[input]
end

---@param split sinter.RowSplit
---@param slots any
---@param count integer
---@return integer existing_row_count
local function fill_split(split, slots, count)
  local existing_group_rows, existing_group_slots, absent_rows =
    split.existing_group_rows, split.existing_group_slots, split.absent_rows
  local existing_row_count = 0
  for row = 0, count - 1 do
    local slot = slots[row]
    if slot == C.KEY_ABSENT then
      absent_rows[row - existing_row_count] = row
    else
      existing_group_rows[existing_row_count], existing_group_slots[existing_row_count] = row, slot
      existing_row_count = existing_row_count + 1
    end
  end
  return existing_row_count
end

---@param slots any From `key_table_find`.
---@param count integer
---@param first_sequence integer
---@return sinter.RowSplit, integer existing_row_count
function Spill:split_rows(slots, count, first_sequence)
  self.split.first_sequence = first_sequence
  return self.split, fill_split(self.split, slots, count)
end

--- Advances to the tree's next bucket, which invalidates the kernel inputs of every spill on the
--- tree.
---@return boolean found
function Spill:next_bucket()
  ---@type any
  local found = ffi.new("bool[1]")
  self.owner:enter()
  core.check(C.spill_tree_next_bucket(self.tree, found))
  return found[0]
end

--- Pushes one input of the current bucket to `target`, in write order.
---@param input sinter.SpillInput
---@param target sinter.Operator
function Spill:push_bucket(input, target)
  local source = Operator.new(self.owner.context, target)
  local reader = C.spill_tree_create_reader(self.tree, TREE_INPUTS[input])
  kernels.drain(source, source:add_resource(reader, C.kernel_destroy))
  source:close()
end

jit.off(true, true) -- it runs once a batch at most, which never repays a trace
jit.on(fill_split)

return Spill
