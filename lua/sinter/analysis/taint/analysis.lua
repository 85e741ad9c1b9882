--- Resolves calls and escapes between abstract frames, and repeats passes up to a fixed point.
--- Each call site has its own frame, so a shared helper does not mix its callers' values.
local Frame = require("sinter.analysis.taint.frame")
local Heap = require("sinter.analysis.taint.heap")
local library = require("sinter.analysis.taint.library")
local paths = require("sinter.analysis.taint.paths")
local sets = require("sinter.analysis.taint.sets")

local EMPTY, UNKNOWN = sets.EMPTY, Heap.UNKNOWN

--- Past this many frames, all further call sites of a function share one.
local MAX_FRAMES = 200

---@class sinter.TaintAnalysis
---@field heap sinter.TaintHeap
---@field external_cells table<any, sinter.TaintCell> By `debug.upvalueid`.
---@field private pass integer
---@field private frame_count integer
local Analysis = {}
Analysis.__index = Analysis

---@param heap sinter.TaintHeap
---@return sinter.TaintAnalysis
function Analysis.new(heap)
  return setmetatable({ heap = heap, external_cells = {}, pass = 0, frame_count = 0 }, Analysis)
end

--- Marks the values in `set` as reaching code that the analysis does not track.
---@param set sinter.TaintSet
function Analysis:mark_escaped(set)
  Heap.mark_used(set)
  for _, value in ipairs(set) do
    local is_local = (value.kind == "table" or value.kind == "function") and not value.value
    if is_local and value.escape_pass ~= self.pass then
      value.escape_pass = self.pass
      if value.kind == "table" then
        self:mark_escaped(self.heap:get_stored(value, paths.ANY_FIELD))
      else
        value.escape_site = value.escape_site or { frame = value.creator }
        local results = self:call_functions(value.set, { rest = UNKNOWN }, value.escape_site)
        self:mark_escaped(sets.union_from(results, 1))
      end
    end
  end
end

---@param owners sinter.TaintSet
---@param keys sinter.TaintSet
---@param values sinter.TaintSet
function Analysis:assign_field(owners, keys, values)
  if self.heap:store_field(owners, keys, values) then
    self:mark_escaped(values)
  end
end

---@param lists sinter.TaintSet
---@param first_index integer
---@param items sinter.TaintTuple
function Analysis:assign_items(lists, first_index, items)
  for offset, item in ipairs(items) do
    self:assign_field(lists, self.heap:abstract_value(first_index + offset - 1), item)
  end
  self:assign_field(lists, Heap.NUMBER, items.rest or EMPTY)
end

--- The frame for a call of `callee` at `site`. A recursive call reuses the frame that is active.
---@private
---@param callee sinter.TaintValue
---@param site table
---@return sinter.TaintFrame
function Analysis:get_frame(callee, site)
  local frame = site.frame
  while frame and frame.callee ~= callee do
    frame = frame.caller
  end
  frame = site[callee] or frame or self.frame_count >= MAX_FRAMES and callee.shared_frame
  if not frame then
    frame, self.frame_count = Frame.new(self, callee, site.frame), self.frame_count + 1
  end
  site[callee], callee.shared_frame = frame, frame
  return frame
end

---@private
---@param callee sinter.TaintValue
---@param arguments sinter.TaintTuple
---@param site table
---@return sinter.TaintTuple
function Analysis:call_function(callee, arguments, site)
  local kind = callee.kind
  if kind == "function" then
    local frame = self:get_frame(callee, site)
    local has_grown = sets.merge_tuple(frame.arguments, arguments)
    if frame.pass ~= self.pass then
      frame.pass = self.pass
      frame:run_pass()
    elseif has_grown then
      self.heap.has_grown = true
    end
    return frame.results
  elseif kind == "iterator" or kind == "stderr" then
    return callee.results or {}
  elseif kind == "table" then
    local handlers = sets.flat_map(self.heap:get_metafield(callee, "__call"), function(handler)
      return handler.kind == "function" and handler.set or nil
    end)
    return self:call_functions(handlers, sets.concat_tuples({ callee.set }, arguments), site)
  end
  local model = kind == "library" and library.get_function_model(callee.name)
    or kind == "method" and library.get_method_model(callee.name)
  if model then
    return model(self, arguments, site)
  end
  self:mark_escaped(sets.union_from(arguments, 1))
  return { rest = UNKNOWN }
end

--- The results of a call of any of `callees`.
---@param callees sinter.TaintSet
---@param arguments sinter.TaintTuple
---@param site table Holds the state that persists between passes, and the caller's `frame`.
---@return sinter.TaintTuple
function Analysis:call_functions(callees, arguments, site)
  local has_method, results = false, {}
  for _, callee in ipairs(callees) do
    has_method = has_method
      or callee.kind == "method" and library.get_method_model(callee.name) ~= nil
  end
  site.active = site.active or {}
  self.heap:count_steps(#callees * (1 + #sets.union_from(arguments, 1) / 8))
  for _, callee in ipairs(callees) do
    -- In `text:upper()`, the field "upper" of a receiver of unknown type is that method.
    local is_same_method = has_method and (callee.kind == "input" or callee.kind == "unknown")
    if not (is_same_method or site.active[callee]) then
      site.active[callee] = callee.kind ~= "function"
      sets.merge_tuple(results, self:call_function(callee, arguments, site))
      site.active[callee] = nil
    end
  end
  if not callees[1] then
    self:mark_escaped(sets.union_from(arguments, 1))
  end
  return results
end

--- Calls `run_pass` until the heap stops growing. Returns false if it reaches the step limit first.
---@param run_pass fun()
---@return boolean
function Analysis:run_to_fixed_point(run_pass)
  repeat
    self.heap.has_grown, self.pass = false, self.pass + 1
    local succeeded, error_value = pcall(run_pass)
    if error_value == Heap.STEP_LIMIT_REACHED then
      return false
    elseif not succeeded then
      error(error_value, 0)
    end
  until not self.heap.has_grown
  return true
end

jit.off(true, true) -- runs once per closure, too rarely to benefit from compilation

return Analysis
