--- If-conversion: the control-flow paths through one call, each with a predicate on the rows.
---
--- A row-dependent test splits a path in two. The path with the lowest pc always runs next, so both
--- reach the join point of the branch. There they merge into one path, whose slots are selects.
local raise_unsupported = require("sinter.expression.nodes").raise_unsupported

--- Each iteration of a loop with a row-dependent exit nests one more test, and a merge adds one
--- node for each.
local MAX_NESTED_TESTS = 32

--- The rows of `parent` that satisfy `predicate`. The root, which has no `parent`, is all rows.
---@class sinter.RowSet
---@field parent? sinter.RowSet
---@field depth integer The number of ancestors.
---@field predicate? sinter.ExpressionNode
---@field sibling? sinter.RowSet The complement within `parent`.

---@class sinter.PredicatedPath
---@field rows sinter.RowSet
---@field slots table<integer, sinter.ExpressionNode> A slot whose values cannot be merged is left
--- empty.
---@field cost integer The minimum number of instructions that any of its rows has executed.

---@class sinter.PathQueue
---@field private graph sinter.ExpressionGraph
---@field private waiting table<number, sinter.PredicatedPath> By the pc of the next instruction.
local PathQueue = {}
PathQueue.__index = PathQueue

---@param graph sinter.ExpressionGraph
---@return sinter.PathQueue
function PathQueue.new(graph)
  return setmetatable({ graph = graph, waiting = {} }, PathQueue)
end

---@param parent sinter.RowSet
---@param predicate? sinter.ExpressionNode
---@return sinter.RowSet
local function create_subset(parent, predicate)
  return { parent = parent, depth = parent.depth + 1, predicate = predicate }
end

--- Splits `path` into the rows that satisfy `predicate` and the remaining rows.
---@param path sinter.PredicatedPath
---@param predicate sinter.ExpressionNode
---@return sinter.PredicatedPath holds, sinter.PredicatedPath fails
function PathQueue:split(path, predicate)
  local if_true, if_false =
    create_subset(path.rows, predicate),
    create_subset(path.rows, self.graph:add_negation(predicate))
  if_true.sibling, if_false.sibling = if_false, if_true
  local slots = {}
  for slot, node in pairs(path.slots) do
    slots[slot] = node
  end
  return { rows = if_true, slots = slots, cost = path.cost }, {
    rows = if_false,
    slots = path.slots,
    cost = path.cost,
  }
end

---@param rows sinter.RowSet
---@param other sinter.RowSet
---@return sinter.RowSet
local function find_common_ancestor(rows, other)
  while rows ~= other do
    if rows.depth > other.depth then
      rows = assert(rows.parent)
    else
      other = assert(other.parent)
    end
  end
  return rows
end

--- Returns the predicate that selects `rows` among the rows of `ancestor`.
---@private
---@param rows sinter.RowSet
---@param ancestor sinter.RowSet
---@return sinter.ExpressionNode
function PathQueue:create_relative_predicate(rows, ancestor)
  if rows.depth - ancestor.depth > MAX_NESTED_TESTS then
    raise_unsupported()
  end
  local graph = self.graph
  local predicate = graph:add_constant(true)
  while rows ~= ancestor do
    predicate, rows =
      assert(graph:add_select(rows.predicate, predicate, graph:add_constant(false))), rows.parent
  end
  return predicate
end

---@private
---@param a sinter.PredicatedPath
---@param b sinter.PredicatedPath
---@return sinter.PredicatedPath
function PathQueue:merge(a, b)
  local graph, rows = self.graph, find_common_ancestor(a.rows, b.rows)
  local is_a = self:create_relative_predicate(a.rows, rows)
  if a.rows.sibling ~= b.rows then
    local either =
      graph:add_select(is_a, graph:add_constant(true), self:create_relative_predicate(b.rows, rows))
    rows = create_subset(rows, either)
  end
  local slots = {}
  for slot = 0, table.maxn(a.slots) do
    slots[slot] = a.slots[slot]
      and b.slots[slot]
      and graph:add_select(is_a, a.slots[slot], b.slots[slot])
  end
  return { rows = rows, slots = slots, cost = math.min(a.cost, b.cost) }
end

--- Queues `path` at `pc`, merging it with any path that is already there.
---@param pc number
---@param path sinter.PredicatedPath
function PathQueue:enqueue(pc, path)
  local other = self.waiting[pc]
  self.waiting[pc] = other and self:merge(other, path) or path
end

--- Removes and returns the path with the lowest pc.
---@return number pc, sinter.PredicatedPath
function PathQueue:dequeue()
  local first = math.huge
  for pc in pairs(self.waiting) do
    first = math.min(first, pc)
  end
  local path = self.waiting[first]
  self.waiting[first] = nil
  return first, path
end

jit.off(true, true) -- runs once per closure, too rarely to benefit from compilation

return PathQueue
