-- The Sinter side of formats.py, which writes plan.lua to the directory `arg[1]`.
local describe = require("sinter.value.format").describe
local pack = require("sinter.value.packing").pack

local directory = arg[1]

--- Returns `fields` as the JSON reader gives them: a null field is nil, but is remembered.
local function create_object(fields)
  local null_keys = {}
  for key, value in pairs(fields) do
    if rawequal(value, sinter.null) then
      null_keys[#null_keys + 1], fields[key] = key, nil
    end
  end
  return require("sinter.value.json_objects").restore({ fields = fields, null_keys = null_keys })
end

local names = {
  object = create_object,
  null = sinter.null,
  nan = math.abs(0 / 0),
}
local plan = setfenv(assert(loadfile(directory .. "/plan.lua")), names)()

--- Converts a CSV row to an object, as the plan has it. Returns any other record unchanged.
local function strip_row_type(record)
  local is_row = require("sinter.value.tables").get_row_type(record)
  return is_row and create_object(setmetatable(record, nil)) or record
end

local function check_records(rdd, expected, label)
  local succeeded, records = pcall(rdd.collect, rdd)
  assert(succeeded == (expected ~= false), label .. ": " .. describe(records))
  if succeeded then
    assert(
      #records == #expected,
      ("%s: expected %d records, got %d"):format(label, #expected, #records)
    )
    for i, record in ipairs(records) do
      local expected_record = expected[i]
      local is_equal = pack(strip_row_type(record)) == pack(expected_record)
      assert(
        is_equal,
        ("%s gave %s, not %s"):format(label, describe(record), describe(expected_record))
      )
    end
  end
end

for _, case in ipairs(plan.cases) do
  for split_size = 1, case.size do
    local partitions = math.ceil(case.size / split_size)
    if partitions ~= case.options.partitions then
      case.options.partitions = partitions
      local label = ("%s in %d partitions"):format(case.path, partitions)
      check_records(sc[case.method](sc, case.path, case.options), case.records, label)
    end
  end
end

local saved = sc:parallelize(plan.table, 3)
for name, separator in pairs({ commas = ",", semicolons = ";", tabs = "\t" }) do
  saved:saveAsCsvFile(directory .. "/" .. name, { separator = separator })
  check_records(sc:csvFile(directory .. "/" .. name), plan.table, name)
end
local texts = saved:filterMap(function(record)
  return record.s and "s" .. record.s
end)
texts:saveAsCsvFile(directory .. "/unnamed")
assert(sc:csvFile(directory .. "/unnamed"):count() == texts:count())
saved:saveAsJsonFile(directory .. "/json")
check_records(sc:jsonFile(directory .. "/json"), plan.table, "json")
