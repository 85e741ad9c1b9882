-- How often a user was away for over 30 minutes between two events.
local function count_gaps(times)
  table.sort(times)
  local gaps = 0
  for i = 2, #times do
    if times[i] - times[i - 1] > 30 * 60 then
      gaps = gaps + 1
    end
  end
  return gaps
end

local gaps = sc:csvFile(arg[1])
  :map(function(event) return event.user, event.time end)
  :groupByKey()
  :mapValues(count_gaps)

print(gaps:values():sum())
