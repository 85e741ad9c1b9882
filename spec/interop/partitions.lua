-- Checks that partitioned CSV and JSON pass unchanged between Sinter and other engines.
--
-- Usage: partitions.lua COMMAND...
--
-- Each COMMAND runs one engine, with an input and an output directory as arguments. For each FORMAT
-- of csv and json, the engine copies INPUT/FORMAT to plain JSON Lines in OUTPUT/read-FORMAT, and
-- writes INPUT/expected to OUTPUT/written-FORMAT, partitioned by year and label.
local describe = require("sinter.value.format").describe
local shell = require("spec.support.shell")

local LABELS = {
  "north",
  "a b",
  "../up",
  "a=b",
  "50%",
  "%2F",
  "a+b",
  "é😀",
  "12:30",
  'it\'s "x"',
  "{a}[b]*?#^\\",
  "tab\tline\nend",
  "null",
  "007",
}
local RECORD_COUNT = 600
local METHODS = { csv = { "saveAsCsvFile", "csvFile" }, json = { "saveAsJsonFile", "jsonFile" } }

local function create_record(id)
  return {
    id = id,
    year = id % 7 > 0 and 2020 + id % 2 or nil,
    label = LABELS[id % (#LABELS + 1)],
    amount = id % 11 > 0 and id / 4 or nil,
    note = "note, " .. id,
  }
end

---@param rdd sinter.RDD
---@param description string
local function check_records(rdd, description)
  local records = rdd:collect()
  assert(#records == RECORD_COUNT, ("%s has %d records"):format(description, #records))
  table.sort(records, function(a, b)
    return a.id < b.id
  end)
  for id, record in ipairs(records) do
    local expected = create_record(id)
    for _, name in ipairs({ "id", "year", "label", "amount", "note" }) do
      local actual = record[name] ~= sinter.null and record[name] or nil
      local message = "%s has %s, not %s"
      assert(
        actual == expected[name],
        message:format(description, describe(record), describe(expected))
      )
    end
  end
end

local directory = shell.create_temporary_directory()
local records = sc:range(1, RECORD_COUNT, 1, 2):map(create_record)
records:saveAsJsonFile(directory .. "/expected")

-- Each output is the result of a save, an overwrite of partitions and an append.
for format, methods in pairs(METHODS) do
  local function save_where(predicate, options)
    options.partitionBy = { "year", "label" }
    records[methods[1]](records:filter(predicate), directory .. "/" .. format, options)
  end
  save_where(function(record)
    return record.id <= 400
  end, {})
  save_where(function(record)
    return record.id <= 400 and record.year == 2021
  end, { overwrite = "partitions" })
  save_where(function(record)
    return record.id > 400
  end, { append = true })
end

for index, command in ipairs(arg) do
  local output_directory = directory .. "/engine" .. index
  local output, status =
    shell.run(("%s %s %s"):format(command, shell.quote(directory), shell.quote(output_directory)))
  assert(status == 0, output)
  for format, methods in pairs(METHODS) do
    local read_path = output_directory .. "/read-" .. format
    local written_path = output_directory .. "/written-" .. format
    check_records(sc:jsonFile(read_path), read_path)
    check_records(sc[methods[2]](sc, written_path), written_path)
  end
  print(("%s: %d records agree in both directions"):format(command:match("[^/]*$"), RECORD_COUNT))
end
shell.remove(directory)
