--- Finds performance problems in a lineage. Each rule reads a `sinter.LineageProfile` and calls
--- `advise` for each node that it has a rewrite for. docs/advice.md describes the rules.
local LineageProfile = require("sinter.diagnostics.advice.lineage_profile")
local shuffle_rules = require("sinter.diagnostics.advice.shuffle_rules")
local stage_rules = require("sinter.diagnostics.advice.stage_rules")
local compute_rules = require("sinter.diagnostics.advice.compute_rules")

local advice = {}

---@class sinter.Advice
---@field code string
---@field at string The "file:line" to change.
---@field message string The evidence, and then the rewrite.
---@field seconds number The estimated time lost so far.

---@alias sinter.Advise fun(node: sinter.Node, seconds: number, format: string, ...: any)
---@alias sinter.Rule fun(profile: sinter.LineageProfile, advise: sinter.Advise)

--- A rule's advice is dropped if the rule `superseded_by` has advice for the same call site.
---@type { code: string, rule: sinter.Rule, superseded_by: string? }[]
local RULES = {
  { code = "lost-partitioner", rule = shuffle_rules.check_lost_partitioner },
  { code = "group-then-reduce", rule = shuffle_rules.check_group_then_reduce },
  { code = "repeated-shuffle", rule = shuffle_rules.check_repeated_shuffle },
  { code = "broadcast-candidate", rule = shuffle_rules.check_broadcast_candidate },
  { code = "coalesce-starves-stage", rule = compute_rules.check_coalesce_parallelism },
  {
    code = "recomputed",
    rule = compute_rules.check_recomputation,
    superseded_by = "repeated-shuffle",
  },
  { code = "skew", rule = stage_rules.check_skew },
  { code = "spill", rule = stage_rules.check_spill, superseded_by = "skew" },
  { code = "partition-size", rule = stage_rules.check_partition_size },
  { code = "long-lineage", rule = compute_rules.check_long_lineage },
  { code = "not-compiled", rule = compute_rules.check_not_compiled },
}

--- Returns the key by which advice is deduplicated.
---@param code string
---@param at string
---@return string
function advice.make_key(code, at)
  return code .. " " .. at
end

--- Returns the advice for the lineage of `target`. RDDs from the same call site, as in a loop,
--- share one entry per code, with their costs summed.
---@param target sinter.Node
---@return sinter.Advice[]
function advice.analyze_lineage(target)
  local profile, list, by_key = LineageProfile.new(target), {}, {}
  for _, entry in ipairs(RULES) do
    entry.rule(profile, function(node, seconds, format, ...)
      local key = advice.make_key(entry.code, node.call_site)
      if by_key[key] then
        by_key[key].seconds = by_key[key].seconds + seconds
      elseif
        not (entry.superseded_by and by_key[advice.make_key(entry.superseded_by, node.call_site)])
      then
        by_key[key] = {
          code = entry.code,
          at = node.call_site,
          message = format:format(...),
          seconds = seconds,
        }
        list[#list + 1] = by_key[key]
      end
    end)
  end
  return list
end

return advice
