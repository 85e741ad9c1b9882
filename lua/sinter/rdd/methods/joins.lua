--- Transformations that match the keys of two or more RDDs.
local RDD = require("sinter.rdd") ---@class sinter.RDD
local builder = require("sinter.rdd.builder")
local driver = require("sinter.driver")
local partitioners = require("sinter.rdd.partitioners")

-- Only joins are adapted, so a script without one never loads the adaptive rules.
driver.set_adaptive_planner(function(request)
  return require("sinter.plan.adaptive").plan_request(request)
end)

--- Creates an RDD that reads `inputs` through `source`. Shuffles the inputs that lack
--- `partitioner`.
---@param call sinter.Call
---@param inputs sinter.RDD[]
---@param partitioner sinter.Partitioner
---@param source table
---@return sinter.RDD
local function create_copartitioned(call, inputs, partitioner, source)
  local spec = { source = source, partitioner = partitioner }
  for i, input in ipairs(inputs) do
    spec[i] = builder.depend_by_key(input, partitioner)
  end
  return builder.create_rdd(call, spec)
end

---@param name string
---@param kind string
---@param left sinter.RDD
---@param right any
---@param partitioner any
---@return sinter.RDD
local function create_join(name, kind, left, right, partitioner)
  local call = RDD._begin_call(left, name)
  local inputs = { left, call:check_rdd(right) }
  partitioner = partitioners.choose(call, partitioner, inputs)
  return create_copartitioned(call, inputs, partitioner, { op = "join", kind = kind })
end

--- Returns the key, the left values and the right values for each pair of records with equal keys.
--- In every join, a key that is or contains nil or null is an error.
---
---     local names, ages = sc:pairs({ "Ann", "Bo" }), sc:pairs({ [2] = 41, [3] = 7 })
---     names:join(ages):collect() --> { { 2, "Bo", 41 } }
---@param other sinter.RDD
---@param partitioner? sinter.Partitioner|integer
---@return sinter.RDD
function RDD:join(other, partitioner)
  return create_join("join", "inner", self, other, partitioner)
end

--- Like `join`, and a left record with no match has one `nil` for the right side.
---
---     sc:pairs({ a = 1 }):leftOuterJoin(sc:pairs({ b = 2 })):first() --> "a", 1, nil
---@param other sinter.RDD
---@param partitioner? sinter.Partitioner|integer
---@return sinter.RDD
function RDD:leftOuterJoin(other, partitioner)
  return create_join("leftOuterJoin", "left", self, other, partitioner)
end

--- Like `join`, and a right record with no match has one `nil` for the left side.
---
---     sc:pairs({ a = 1 }):rightOuterJoin(sc:pairs({ b = 2 })):first() --> "b", nil, 2
---@param other sinter.RDD
---@param partitioner? sinter.Partitioner|integer
---@return sinter.RDD
function RDD:rightOuterJoin(other, partitioner)
  return create_join("rightOuterJoin", "right", self, other, partitioner)
end

--- Like `join`, and a record of either side with no match has one `nil` for the other.
---
---     local both = sc:pairs({ a = 1 }):fullOuterJoin(sc:pairs({ b = 2 }))
---     both:mapValues(function(x, y) return x or y end):collectAsMap() --> { a = 1, b = 2 }
---@param other sinter.RDD
---@param partitioner? sinter.Partitioner|integer
---@return sinter.RDD
function RDD:fullOuterJoin(other, partitioner)
  return create_join("fullOuterJoin", "full", self, other, partitioner)
end

local BROADCAST_JOIN_KINDS = { "inner", "left", "semi", "anti" }

--- A join that never shuffles this RDD, and keeps its partitioner. Each worker computes and holds
--- all of `small`, so checkpoint one whose records would differ between computations.
---
--- The kind "left" is a `leftOuterJoin`. "semi" keeps each record whose key `small` has, once and
--- unchanged, and "anti" keeps the other records.
---
---     local events, names = sc:parallelize({ { 1, "login" } }), sc:pairs({ "Ann" })
---     events:broadcastJoin(names):first() --> 1, "login", "Ann"
---     events:broadcastJoin(names, "semi"):first() --> 1, "login"
---@param small sinter.RDD
---@param kind? "inner"|"left"|"semi"|"anti" Default: "inner".
---@return sinter.RDD
function RDD:broadcastJoin(small, kind)
  local call = RDD._begin_call(self, "broadcastJoin")
  kind = kind == nil and "inner" or call:check_choice(kind, "the kind", BROADCAST_JOIN_KINDS)
  return builder.create_rdd(call, {
    builder.depend_one_to_one(self),
    builder.depend_on_all(call:check_rdd(small)),
    source = { op = "broadcastJoin", kind = kind },
    partitions = self:getNumPartitions(),
    partitioner = self:partitioner(),
  })
end

---@param name string
---@param first sinter.RDD
---@param second any
---@param ... any
---@return sinter.RDD
local function create_cogroup(name, first, second, ...)
  local call = RDD._begin_call(first, name)
  local inputs, partitioner = call:split_leading_rdds(first, call:check_rdd(second), ...)
  partitioner = partitioners.choose(call, partitioner, inputs)
  return create_copartitioned(call, inputs, partitioner, { op = "cogroup" })
end

--- Returns each key with one list of values per input. Takes one or more RDDs, then an optional
--- partitioner.
---
---     local left, right = sc:parallelize({ { "a", 1 }, { "a", 2 } }), sc:pairs({ a = "x" })
---     left:cogroup(right):first() --> "a", { 1, 2 }, { "x" }
---@param other sinter.RDD
---@param ... sinter.RDD|sinter.Partitioner|integer
---@return sinter.RDD
function RDD:cogroup(other, ...)
  return create_cogroup("cogroup", self, other, ...)
end

--- An alias of `cogroup`.
---
---     sc:pairs({ a = 1 }):groupWith(sc:pairs({ a = "x" })):first() --> "a", { 1 }, { "x" }
---@param other sinter.RDD
---@param ... sinter.RDD|sinter.Partitioner|integer
---@return sinter.RDD
function RDD:groupWith(other, ...)
  return create_cogroup("groupWith", self, other, ...)
end

--- Keeps the records whose key `other` does not have.
---
---     sc:pairs({ a = 1, b = 2 }):subtractByKey(sc:pairs({ a = 9 })):collect() --> { { "b", 2 } }
---@param other sinter.RDD
---@param partitioner? sinter.Partitioner|integer Default: this RDD's.
---@return sinter.RDD
function RDD:subtractByKey(other, partitioner)
  local call = RDD._begin_call(self, "subtractByKey")
  partitioner = partitioners.choose(call, partitioner, { self })
  return create_copartitioned(
    call,
    { self, call:check_rdd(other) },
    partitioner,
    { op = "join", kind = "anti" }
  )
end
