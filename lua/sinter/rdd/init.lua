--- The class of RDDs. A method module defines a method like this:
---
---     function RDD:count()
---       local call = RDD._begin_call(self, "count")
---       local counts = action.collect(call, self, { { op = "count" } })
---
--- `sinter.rdd.call` checks arguments, `sinter.rdd.builder` creates RDDs, and `sinter.rdd.action`
--- runs jobs.
---@class sinter.RDD
---@field _node sinter.Node
---@field _check_receiver fun(instance: any, name: string)
---@field _begin_call fun(instance: any, name: string): sinter.Call
local RDD = require("sinter.rdd.class").new({
  name = "RDD",
  type_name = "an RDD",
  hint = "call count(), collect() or toLocalIterator()",
  receiver_name = "rdd",
  method_modules = {
    "sinter.rdd.methods.transformations",
    "sinter.rdd.methods.collect_actions",
    "sinter.rdd.methods.keyed_aggregations",
    "sinter.rdd.methods.lineage",
    "sinter.rdd.methods.partitioning",
    "sinter.rdd.methods.statistics",
    "sinter.rdd.methods.persistence",
    "sinter.rdd.methods.reduce_actions",
    "sinter.rdd.methods.joins",
    "sinter.rdd.methods.sorting",
    "sinter.rdd.methods.keyed_actions",
    "sinter.rdd.methods.set_operations",
    "sinter.rdd.methods.zips",
    "sinter.rdd.methods.sampling",
    "sinter.rdd.methods.file_saves",
    "sinter.rdd.methods.csv_json_saves",
  },
  method_hints = {
    drop = "use zipWithIndex and filter",
    head = "use first or take",
    length = "use count",
    limit = "use take",
    orderBy = "use sortBy",
    print = "use show",
    select = "use map",
    size = "use count",
    sort = "use sortBy or sortByKey",
    unique = "use distinct",
    where = "use filter",
  },
})

RDD.__serialize = "an RDD works only in the driver; join with it, or collect and broadcast it"

function RDD:__tostring()
  return require("sinter.rdd.debug_string").describe_rdd(self._node)
end

return RDD
