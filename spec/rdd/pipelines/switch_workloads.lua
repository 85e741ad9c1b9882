--- For each switch, the source of an action that runs the mechanism behind it.
local LINES = "sc:textFile(directory .. '/lines.txt', 1)"
local ROWS = "sc:csvFile(directory .. '/rows.csv', { partitions = 1 })"
local NUMBERS = "sc:range(1, 3000, 1, 2)"
local KEYED = NUMBERS .. ":map(function(n) return n % 50, n end)"
local LISTS = "sc:parallelize(generate(1000, 1, function(n) return { n, 1, 2 } end), 1)"
local REDUCED = KEYED .. ":reduceByKey(function(a, b) return a + b end, 2):values():sum()"
local TINY_MAPS = "sc:range(1, 20, 1, 10):keyBy(function(n) return n end)"

return {
  adaptive = "sc:pairs(long_lines(1000, 3000), 4):join(sc:pairs({ 1, 2 }, 1), 4):count()",
  arity = REDUCED,
  batch_passthrough = KEYED .. ":partitionBy(2):count()",
  coalescing = TINY_MAPS .. ":partitionBy(1):values():sum()",
  column_passthrough = KEYED
    .. ":cache():filter(function(key) return key > 3 end):partitionBy(2):count()",
  dense_keys = REDUCED,
  empty_bucket_cache = "sc:range(1, 400, 1, 40):keyBy(function() return 1 end)"
    .. ":partitionBy(200):count()",
  fusion = NUMBERS
    .. ":map(function(n) return n * 3 end):filter(function(n) return n > 9 end):sum()",
  jit = REDUCED,
  late_materialization = ROWS
    .. ":map(function(row) return row.id % 3 > 0 and #row.name or 0 end):sum()",
  list_buffer_reuse = LISTS
    .. ":map(function(list) local sum = 0 "
    .. "for i = 1, #list do sum = sum + list[i] end return tostring(sum) end):countByValue()",
  loop_fission = NUMBERS .. ":map(function(n) return (function() return n + 1 end)() end):sum()",
  narrow_numbers = REDUCED,
  operator_cache = "sc:range(1, 40, 1, 20):map(function(n) return n + 1 end):sum()",
  patterns = NUMBERS .. ":map(function(n) return #(n .. 'x'):match('%d+') end):sum()",
  peeling = NUMBERS
    .. ":map(function(n) local list, sum = upto(n % 4), 0 "
    .. "for i = 1, #list do sum = sum + list[i] end return sum end):sum()",
  scalar_replacement = NUMBERS .. ":map(function(n) return { id = n, name = 'k' } end):take(2500)",
  shapes = NUMBERS
    .. ":map(function(n) return upto(2), { id = n } end):cache():map(digest):sum()"
    .. ", sc:parallelize(generate(100, 1, function(n) return { id = n } end), 1):map(digest):sum()",
  shared_memory_blocks = TINY_MAPS .. ":partitionBy(2):values():sum()",
  simd = ROWS .. ":map(function(row) return row.id end):sum()",
  sorting = "sc:range(1, 1, 1, 1):map(function() local list = upto(5000) "
    .. "table.sort(list, function(a, b) return a > b end) return list[7] end):sum()",
  splitters = LINES .. ":flatMap(text.words):countByValue()",
  string_columns = LINES .. ":map(function(line) return line:upper() end):countByValue()",
  string_deduplication = NUMBERS
    .. ":keyBy(function(n) return n end):broadcastJoin("
    .. NUMBERS
    .. ":map(function(n) return n, ('x'):rep(300 + n % 2) end))"
    .. ":map(function(_, n, line) return n + #line end):sum()",
  string_proxies = LINES
    .. ":map(function(line) if line:find('k1', 1, true) then "
    .. "return line:sub(1, 2):upper() end return 'none' end):countByValue()",
  unique_join = TINY_MAPS .. ":join(" .. TINY_MAPS .. ", 1):keys():sum()",
  vectorized_expressions = NUMBERS
    .. ":cache():map(function(n) local x = n "
    .. "for i = 1, 6 do x = x > 50 and x / 2 or x * 3 + i end return math.floor(x) end):sum()",
}
