--- The jobs of `make bench-memory`. Arguments: the job, and for `generate` the bytes of input.
--- Each line has 100 bytes, of which the first 10 are a key that about four lines share.
local jobs = {}

local LINE_SIZE, LINES_PER_KEY, FILLER_SIZE = 100, 4, 2 ^ 16

local function add(a, b)
  return a + b
end

local function read_keyed_lines(path)
  return sc:textFile(path):map(function(line)
    return line:sub(1, 10), line:sub(11)
  end)
end

function jobs.generate()
  local lines, letters = math.ceil(arg[2] / LINE_SIZE), {}
  for index = 1, FILLER_SIZE do
    letters[index] = string.char(math.random(48, 122))
  end
  local filler = table.concat(letters)
  sc:range(1, lines, 1, 2)
    :map(function()
      local start = math.random(FILLER_SIZE - LINE_SIZE)
      local key = math.random(math.floor(lines / LINES_PER_KEY))
      return ("%010d%s"):format(key, filler:sub(start, start + LINE_SIZE - 12))
    end)
    :saveAsTextFile("input")
end

function jobs.sort()
  return read_keyed_lines("input"):sortByKey():values():map(string.len):sum()
end

function jobs.groupByKey()
  local squares = read_keyed_lines("input"):groupByKey():map(function(_, group)
    return #group * #group
  end)
  return squares:sum()
end

function jobs.join()
  local joined = read_keyed_lines("input/part-00000"):join(read_keyed_lines("input/part-00001"))
  return joined
    :map(function(_, left, right)
      return left:byte() + right:byte()
    end)
    :sum()
end

function jobs.reduceByKey()
  local counts = sc:textFile("input"):map(function(line)
    return line, 1
  end)
  return counts:reduceByKey(add):count()
end

function jobs.aggregateByKey()
  local function merge(total, other)
    total.count = total.count + other.count
    total.greatest = other.greatest > total.greatest and other.greatest or total.greatest
    return total
  end
  local totals = read_keyed_lines("input"):aggregateByKey(
    { count = 0, greatest = "" },
    function(total, text)
      return merge(total, { count = 1, greatest = text })
    end,
    merge
  )
  return totals
    :map(function(_, total)
      return total.count * total.greatest:byte()
    end)
    :sum()
end

local result, spilled = jobs[arg[1]](), 0
for _, stage in ipairs(sc:lastJob().stages) do
  spilled = spilled + stage.spilledBytes
end
print(result, spilled)
