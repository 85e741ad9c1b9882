--- A save and a read of every format, by name. A read's `prepare` is not timed.
local shell = require("shell")

local formats = {}

local function create_rows(input)
  return input.numbers:map(
    function(i) return { id = i, name = "name" .. i % 1000, score = i / 8 } end
  )
end

local function create_lines(input)
  return input.pairs:map(function(key, value) return key .. " " .. value end)
end

local function get_score(row) return row.score end
local function get_size(text) return #text end

local function define(name, create_records, save, options, read, measure)
  local function write(input)
    local records = create_records(input)
    records[save](records, input.directory .. "/saved", options)
  end
  formats["save " .. name] = { run = write }
  formats["read " .. name] = {
    prepare = write,
    run = function(input) return sc[read](sc, input.directory .. "/saved"):map(measure):sum() end,
  }
end

for _, compression in ipairs({ "none", "gzip", "zstd" }) do
  local suffix, options =
    compression == "none" and "" or " " .. compression, { compression = compression }
  define("text" .. suffix, create_lines, "saveAsTextFile", options, "textFile", get_size)
  define("csv" .. suffix, create_rows, "saveAsCsvFile", options, "csvFile", get_score)
  define("json" .. suffix, create_rows, "saveAsJsonFile", options, "jsonFile", get_score)
end
define("objects", create_rows, "saveAsObjectFile", nil, "objectFile", get_score)

local text = formats["read text"]

for _, program in ipairs({ "bzip2", "xz" }) do
  formats["read text " .. program] = {
    prepare = function(input)
      text.prepare(input)
      shell.run("%s -1 %s/saved/part-*", program, input.directory)
    end,
    run = text.run,
  }
end

formats["read whole files"] = {
  prepare = text.prepare,
  run = function(input)
    local texts = sc:wholeTextFiles(input.directory .. "/saved"):values()
    return texts:map(get_size):sum()
  end,
}

formats["read json array"] = {
  prepare = function(input)
    formats["save json"].run(input)
    local join = [[{ echo [; cat %s/saved/part-* | sed '$!s/$/,/'; echo ]; } > %s/all.json]]
    shell.run(join, input.directory, input.directory)
  end,
  run = function(input) return sc:jsonFile(input.directory .. "/all.json"):map(get_score):sum() end,
}

return formats
