-- How many users were active for each whole number of hours, from their first event to their last.
local function merge(a, b)
  return { first = math.min(a.first, b.first), last = math.max(a.last, b.last) }
end

local spans = sc:csvFile(arg[1])
  :map(function(event) return event.user, event.time end)
  :combineByKey(function(time) return { first = time, last = time } end, function(span, time)
    span.first, span.last = math.min(span.first, time), math.max(span.last, time)
    return span
  end, merge)

local users = spans:map(function(_, span) return math.floor((span.last - span.first) / 3600) end)
for _, hours in ipairs(sc:pairs(users:countByValue()):collect()) do
  print(hours[1], hours[2])
end
