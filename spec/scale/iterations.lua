--- Iterates with a join, a shuffle, a cache, a broadcast, an accumulator and a checkpoint every 50.
--- Every 500 iterations, prints the peak memory and disk kilobytes of the last 100.
local function read_command_number(command)
  local pipe = assert(io.popen(command))
  local number = pipe:read("*n")
  pipe:close()
  return number
end

local function get_memory_kilobytes()
  local files = { "/proc/$PPID/status" }
  for _, worker in ipairs(sc:workers()) do
    files[#files + 1] = ("/proc/%d/status"):format(worker.pid)
  end
  local total = "awk '/^Rss(Anon|Shmem)/ { total += $2 } END { print total }' "
  return read_command_number(total .. table.concat(files, " "))
end

local function add(a, b)
  return a + b
end

sc:setCheckpointDir("checkpoints")
local SIZE = 200
local links = sc:range(1, SIZE, 1, 2):map(function(page)
  return page, page * 7 % SIZE + 1
end)
links = links:partitionBy(2):cache()
local ranks, memory, disk = links, 0, 0

for iteration = 1, tonumber(arg[1]) do
  local bonus, seen = sc:broadcast(iteration), sc:accumulator(0)
  local moved = links:join(ranks):map(function(_, target, rank)
    seen:add(1)
    return target, rank / 3 + bonus.value
  end)
  ranks = moved:reduceByKey(add, 2):cache()
  if iteration % 50 == 0 then
    ranks:checkpoint()
  end
  assert(ranks:count() == SIZE and seen.value == SIZE)

  if iteration % 500 > 400 and iteration % 25 == 24 then
    memory = math.max(memory, get_memory_kilobytes())
    disk = math.max(disk, read_command_number("du -sk ."))
  elseif iteration % 500 == 0 then
    print(iteration, memory, disk)
    memory, disk = 0, 0
  end
end
