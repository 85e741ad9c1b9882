--- Small jobs that between them reach every fault point. The argument names one.
local ffi = require("ffi")

local scenarios = {}

local function add(a, b)
  return a + b
end

--- Reads each format, and overwrites `out`.
function scenarios.files()
  local bonus = sc:broadcast(10)
  local amounts = sc:csvFile("amounts.csv"):map(function(row)
    return row.name, row.amount + bonus.value
  end)
  local notes = sc:jsonFile("notes.json"):map(function(note)
    return note.name, note.text
  end)
  local names = sc:textFile("names.gz"):keyBy(string.lower)
  sc:setCheckpointDir("checkpoints")
  local totals = amounts:reduceByKey(add, 1):cache()
  totals:checkpoint()
  totals:join(notes:union(names), 2):saveAsTextFile("out", { overwrite = true })
end

--- Pairs that exceed a kernel's budget. They compress well, so the spills are small.
local function create_large_pairs()
  local padding = ("."):rep(7000)
  return sc:range(1, 640, 1, 1):map(function(id)
    return id, padding
  end)
end

function scenarios.sort()
  print(create_large_pairs():sortByKey(false, 1):keys():sum())
end

function scenarios.group()
  print(create_large_pairs():groupByKey():keys():sum())
end

function scenarios.join()
  local side = create_large_pairs():partitionBy(1)
  print(side:join(side):keys():sum())
end

function scenarios.reduce()
  print(create_large_pairs():partitionBy(1):reduceByKey(add):keys():sum())
end

scenarios[arg[1]]()
assert(arg[1] == "files" or table.remove(sc:lastJob().stages).spilledBytes > 0, "nothing spilled")

-- A signal terminates the workers, which skips the leak check at exit, so run it explicitly.
sc:range(1, 1, 1, 1):foreach(function()
  ffi.cdef("int __lsan_do_recoverable_leak_check(void);")
  ffi.C.__lsan_do_recoverable_leak_check()
end)
