-- Visits in a web log: a client's requests, with no gap over 30 minutes.
--
--   sinter jobs/sessions.lua [LOGS WHOSE LINES START WITH AN ISO TIME AND A CLIENT]
local dates = require("sinter.dates")

local paths = arg[1] and { unpack(arg) } or arg[0]:gsub("[^/]*$", "data/access.log", 1)
local LONGEST_GAP = 30 * 60

local function parse(line)
  local time, client = line:match("^(%S+) (%S+)")
  return client, time and dates.parse(time)
end

local function count_visits(times)
  table.sort(times)
  local visits = 1
  for i = 2, #times do
    if times[i] - times[i - 1] > LONGEST_GAP then
      visits = visits + 1
    end
  end
  return visits, #times
end

sc:textFile(paths)
  :filterMap(parse)
  :groupByKey()
  :mapValues(count_visits)
  :sortBy(function(client, visits) return -visits, client end)
  :show(10)
