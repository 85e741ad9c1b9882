--- The RDD method that reports performance advice. It runs no job.
local RDD = require("sinter.rdd") ---@class sinter.RDD

--- What makes this RDD slower than it need be, each with its line, the evidence and a rewrite.
--- Some advice needs an action to have run. docs/advice.md lists the codes.
---
---     local groups = sc:range(1, 9):keyBy(function(n) return n % 2 end):groupByKey()
---     groups:mapValues(function(list) return #list end):advice()[1].code --> "group-then-reduce"
---@return sinter.Advice[]
function RDD:advice()
  RDD._check_receiver(self, "advice")
  return require("sinter.diagnostics.advice").analyze_lineage(self._node)
end
