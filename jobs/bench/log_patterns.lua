-- The failed requests, and the bytes sent for them, in each section of a web site.
local REQUEST = '^(%S+) %S+ %S+ %[([^%]]+)%] "(%u+) (%S+) [^"]*" (%d+) (%d+)'

local function parse(line)
  local address, time, method, path, status, size = line:match(REQUEST)
  return address
    and {
      address = address,
      time = time,
      method = method,
      path = path,
      status = tonumber(status),
      size = tonumber(size),
    }
end

local sections = sc:textFile(arg[1])
  :filterMap(parse)
  :filter(function(request) return request.status >= 400 end)
  :map(function(request) return request.path:match("^/([^/]+)"), 1, request.size end)
  :reduceByKey(function(n, size, m, other_size) return n + m, size + other_size end)

for _, section in ipairs(sections:sortByKey():collect()) do
  print(unpack(section))
end
