local shell = require("spec.support.shell")

local function run_example(arguments)
  local output, status = shell.run(("%s --workers 2 %s"):format(shell.sinter, arguments))
  assert(status == 0, output)
  return output
end

--- Runs an awk `program` on the example data, to compute an expected result independently.
local function run_awk(program, files)
  return (shell.run(("cd jobs/data && awk -F, %s %s"):format(shell.quote(program), files)))
end

--- Returns the rows of a table that `show` printed, with one space between the cells.
local function parse_table_rows(output)
  local rows = {}
  for line in output:match("┤\n(.-)└"):gmatch("[^\n]+") do
    rows[#rows + 1] = line:gsub("│", ""):gsub("%s+", " "):match("^ (.*) $")
  end
  return rows
end

local function get_spending_by_region()
  local program = [=[FNR == 1 { next } NR == FNR { region[$1] = $2; next } { sum[region[$1]] += $3 }
    END { for (name in sum) print name, sum[name] | "sort" }]=]
  return run_awk(program, "users.csv events.csv")
end

local CHECKS = {}

function CHECKS.wordcount(output)
  local most_frequent =
    shell.run([[tr 'A-Z ' 'a-z\n' <jobs/data/kiln.txt | grep . | sort | uniq -c |
    sort -rn | awk 'NR == 1 { printf "%s %s", $2, $1 }']])
  assert.equal(most_frequent, parse_table_rows(output)[1])
end

function CHECKS.sales(output)
  for _, row in ipairs(parse_table_rows(output)) do
    local store, total = row:match("(%S+) (%S+)")
    local program = ('$1 == "%s" && $3 > 100 { sum += $3 } END { printf "%%f", sum }'):format(store)
    assert.near(tonumber(run_awk(program, "sales.csv")), tonumber(total), 1e-6)
  end
  assert.equal(6, #parse_table_rows(output))
end

function CHECKS.join(output)
  assert.matches("as they come: 300 matches, %d%d+ records shuffled", output)
  assert.matches("partitioned alike: 300 matches, 0 records shuffled", output)
  assert.equal(get_spending_by_region(), table.concat(parse_table_rows(output), "\n") .. "\n")
end

function CHECKS.broadcast_join(output)
  assert.equal(get_spending_by_region(), table.concat(parse_table_rows(output), "\n") .. "\n")
end

function CHECKS.salting(output)
  local plain, salted = output:match("plain: 300 .- most (%d+).*salted: 300 .- most (%d+)")
  assert.is_true(tonumber(salted) < tonumber(plain) / 2)
end

function CHECKS.coalesce_trap(output)
  assert.matches("coalesce%(1%): 2262 primes; tasks that searched: 1\n", output)
  assert.matches("repartition%(1%): 2262 primes; tasks that searched: 8\n", output)
end

function CHECKS.sessions()
  local directory = shell.create_temporary_directory()
  local log = "2026-03-01T10:31:00Z a\n2026-03-01T09:00:00Z a\n\n2026-03-01T10:01:00Z a\n"
  shell.write(directory .. "/log", log .. "2026-03-01T09:00:00Z b\n")
  local output = run_example("jobs/sessions.lua " .. shell.quote(directory .. "/log"))
  shell.remove(directory)
  assert.same({ "a 2 3", "b 1 1" }, parse_table_rows(output))
end

function CHECKS.pagerank(output)
  local program = [=[NR > 1 { from[NR] = $1; to[NR] = $2; degree[$1]++; rank[$1] = 1 }
    END { for (round = 1; round <= 10; round++) {
            split("", received)
            for (e in from) received[to[e]] += rank[from[e]] / degree[from[e]]
            for (page in degree) rank[page] = 0.15 + 0.85 * received[page] }
          printf "%.9f", rank[1] }]=]
  assert.near(
    tonumber(run_awk(program, "links.csv")),
    tonumber(parse_table_rows(output)[1]:match("^1 (.*)")),
    1e-8
  )
end

function CHECKS.kmeans(output)
  local centres = {}
  for x, y in output:gmatch(": (%S+), (%S+)") do
    centres[#centres + 1] = { math.floor(x + 0.5), math.floor(y + 0.5) }
  end
  assert.same({ { 0, 0 }, { 8, 1 }, { 4, 7 } }, centres)
end

describe("the example", function()
  for name in shell.run("ls jobs/*.lua"):gmatch("jobs/([%w_]+)%.lua") do
    it(name .. " runs with no arguments, and gives the right answer", function()
      CHECKS[name](run_example(("jobs/%s.lua"):format(name)))
    end)
  end
end)
