--- Jobs of many stages whose output shows any lost, doubled or reordered record. Each reads the
--- files from `write_inputs` in chaos_spec.lua, prints, and saves to `out`.
local text = require("sinter.text")

local jobs = {}

local function add(a, b)
  return a + b
end

local function print_all(rdd)
  for _, record in ipairs(rdd:collect()) do
    print(require("sinter.value.format").describe(record))
  end
end

function jobs.words()
  local short = sc:accumulator(0)
  local counts = sc:textFile("words.txt", 6)
    :flatMap(text.words)
    :map(function(word)
      short:add(#word < 4 and 1 or 0)
      return word, 1
    end)
    :reduceByKey(add, 5)
  local ranked = counts
    :sortBy(function(_, count)
      return count
    end, false, 4)
    :zipWithIndex()
  ranked:saveAsTextFile("out")
  print(short.value, counts:keys():map(string.len):distinct(3):count())
end

function jobs.pagerank()
  sc:setCheckpointDir("checkpoints")
  local damping = sc:broadcast(0.85)
  local links = sc:csvFile("events.csv", { partitions = 4 })
    :map(function(event)
      return event.user, event.time % 2000
    end)
    :groupByKey(4)
    :cache()
  local ranks = links:mapValues(function()
    return 1
  end)
  for round = 1, 4 do
    ranks = links
      :join(ranks)
      :mapMulti(function(emit, _, targets, rank)
        for _, target in ipairs(targets) do
          emit(target, rank / #targets)
        end
      end)
      :reduceByKey(add, 4)
      :mapValues(function(rank)
        return 1 - damping.value + damping.value * rank
      end)
      :persist("MEMORY_AND_DISK")
    if round == 2 then
      ranks:checkpoint()
    end
    print(("%a"):format(ranks:values():sum()))
  end
  ranks:saveAsObjectFile("out")
end

function jobs.random()
  local random_pairs = sc:range(1, 2e5, 1, 5):map(function(id)
    return id, math.random()
  end)
  local repartitioned =
    random_pairs:repartition(7):sample(true, 0.5):repartition(4):zipWithIndex():cache()
  local splits = repartitioned:randomSplit({ 1, 3 })
  print_all(splits[1]:sample(false, 0.001))
  print(splits[1]:count(), splits[2]:count())
  splits[2]:coalesce(3, true):zipWithUniqueId():saveAsTextFile("out", { compression = "zstd" })
end

function jobs.sessions()
  local events = sc:csvFile("events.csv", { partitions = 5 }):keyBy(function(event)
    return event.user
  end)
  local regions = sc:range(1, 1500, 1, 3):map(function(user)
    return user, "region " .. user % 37
  end)
  local by_region = events:join(regions):map(function(_, event, region)
    return region, event.amount
  end)
  print_all(by_region:reduceByKey(add, 3))
  local visits = events:aggregateByKey({}, function(times, event)
    times[#times + 1] = event.time
    return times
  end, function(times, others)
    return table.move(others, 1, #others, #times + 1, times)
  end, 4)
  local report = visits:fullOuterJoin(regions):mapPartitions(function(records)
    local rows = {}
    for user, times, region in records do
      rows[#rows + 1] = { user = user, times = times, region = region }
    end
    return rows
  end)
  report:saveAsJsonFile("out")
  print(events:subtractByKey(regions):count(), regions:cogroup(visits):count())
end

function jobs.spills()
  local padding = ("."):rep(150)
  local rows = sc:range(1, 8e4, 1, 4):map(function(id)
    return id * 7919 % 60013, padding .. id
  end)
  local sizes = rows:groupByKey(2):mapValues(function(group)
    return #group .. group[1]
  end)
  local longest = sizes:join(rows, 2):map(function(key, size, row)
    return size, key + #row
  end)
  longest:reduceByKey(add, 2):sortByKey(true, 2):values():saveAsTextFile("out")
end

return jobs
