--- Detects a join whose keys are all numbers on one side and all strings on the other. That needs
--- the key types of all partitions, so each partition that is consistent with a mismatch reports
--- its key types to the driver.
local bit = require("bit")
local core = require("sinter.util.core")
local driver = require("sinter.driver")
local ffi = require("ffi")
local node_metadata = require("sinter.driver.node_metadata")

local C = core.C

local join_key_check = {}

--- By node id: the merged reports of each join that has partitions left to report.
local incomplete_reports = node_metadata.new()

--- By node id: the error of each join whose sides can never match.
---@type table<integer, string>
local mismatches = node_metadata.new()

---@param payload string
---@param rdd_id integer
---@param partition integer
local function receive_report(payload, rdd_id, partition)
  local report = require("sinter.value.packing").unpack(payload)
  local merged = incomplete_reports[rdd_id]
    or { partitions = 0, has_reported = {}, { kinds = 0 }, { kinds = 0 } }
  for i, side in ipairs(merged) do
    side.example = side.kinds ~= 0 and side.example or report[i].example
    side.kinds = bit.bor(side.kinds, report[i].kinds)
  end
  merged.partitions, merged.has_reported[partition] =
    merged.partitions + (merged.has_reported[partition] and 0 or 1), true
  incomplete_reports[rdd_id] = merged.partitions < report.partitions and merged or nil

  local left, right = merged[1], merged[2]
  if
    not (
      incomplete_reports[rdd_id]
      or C.joiner_check_key_kinds(left.kinds, left.example, right.kinds, right.example)
    )
  then
    mismatches[rdd_id] = ("%s: %s failed: %s"):format(
      report.call_site,
      report.name,
      ffi.string(C.error_get_message())
    )
  end
end

driver.set_report_handler("join keys", receive_report)

--- Raises the key type error of `node` or of any ancestor, if there is one.
---@param node sinter.Node
function join_key_check.check(node)
  for _, ancestor in ipairs(next(mismatches) and node:find_ancestors() or {}) do
    if ancestor.operator and mismatches[ancestor.id] then
      core.raise_input_error("%s", mismatches[ancestor.id])
    end
  end
end

return join_key_check
