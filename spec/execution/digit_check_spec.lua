local workspace = require("spec.datasource.workspace")

local FIRST_ID, SECOND_ID, TIME = 400000000000001, 400000000000002, 1700000000123456
local ID_ERROR = "field 'id' is 40000000000000"

local function join_id_and_day(row)
  return row.id .. row.day
end

local function get_day(row)
  return row.day
end

local function assert_fails(expected, rdd)
  workspace.assert_raises(expected, rdd.collect, rdd)
end

describe("formatting an integer of over 14 digits", function()
  local csv_path, rows

  setup(function()
    workspace.open()
    local lines = ("%d,mon,%d,7\n%d,mon,%d,8\n"):format(FIRST_ID, TIME, SECOND_ID, TIME)
    csv_path = workspace.write("ids.csv", "id,day,time,store\n" .. lines:rep(100))
    rows = sc:csvFile(csv_path)
  end)
  teardown(workspace.close)

  it("fails with the field, the value, the location and the remedies", function()
    local _, error_value = pcall(rows.collect, rows:map(join_id_and_day))
    for _, expected in ipairs({
      "digit_check_spec.lua:",
      "map failed: field 'id' is 400000000000001",
      'types = { id = "string" }',
      '("%d"):format',
      "ids.csv, line 2",
    }) do
      assert.truthy(tostring(error_value):find(expected, 1, true), tostring(error_value))
    end
  end)

  it("succeeds with each remedy", function()
    local as_text = sc:csvFile(csv_path, { types = { id = "string" } })
    assert.equal(2, as_text:map(join_id_and_day):distinct():count())
    local formatted = rows:map(function(row)
      row.id = ("%d"):format(row.id)
      return row
    end)
    assert.equal(2, formatted:map(join_id_and_day):distinct():count())
    local lists = rows:map(function(row)
      return { row.id, row.day }
    end)
    assert.equal(2, lists:distinct():count())
  end)

  local function copy_row(row)
    return { id = row.id, day = row.day, time = row.time, store = row.store }
  end
  local function pass_records(records)
    return records
  end
  local sources = {
    CSV = function()
      return rows
    end,
    JSON = function()
      local line = ('{"id":%d,"day":"mon","time":%d,"store":%%d}\n'):format(FIRST_ID, TIME)
      return sc:jsonFile(workspace.write("ids.jsonl", (line:format(7) .. line:format(8)):rep(100)))
    end,
    parallelize = function()
      return sc:parallelize(rows:take(2), 1)
    end,
    ["a map"] = function()
      return rows:map(copy_row)
    end,
    ["a shuffle"] = function()
      return rows:repartition(2)
    end,
    ["a cache"] = function()
      return rows:map(copy_row):cache()
    end,
    ["an iterator"] = function()
      return rows:mapPartitions(pass_records)
    end,
  }
  for name, create_source in pairs(sources) do
    it("checks only the formatted fields of rows from " .. name, function()
      local function create_joiner(names)
        return function(row)
          local parts = {}
          for index, column in ipairs(names) do
            parts[index] = row[column]
          end
          return table.concat(parts, "|")
        end
      end
      local source = create_source()
      assert_fails(ID_ERROR, source:map(join_id_and_day))
      assert_fails(ID_ERROR, source:map(create_joiner({ "day", "id" })))
      assert.equal(2, source:map(create_joiner({ "day", "store" })):distinct():count())
      local all_fields = source:map(function(row)
        local parts = {}
        for _, value in pairs(row) do
          parts[#parts + 1] = tostring(value)
        end
        return parts
      end)
      assert_fails("14 digits", all_fields)
    end)
  end

  it("matches a column in another letter case", function()
    local function format_id(row)
      return tostring(row.ID)
    end
    assert_fails("field 'ID' is 4", rows:map(format_id))
    assert_fails("field 'ID' is 4", rows:mapPartitions(pass_records):map(format_id))
  end)

  it("checks each kind of step", function()
    local keyed = rows:keyBy(get_day)
    local function append_id(text, row)
      return text .. row.id
    end
    local function concatenate(first, second)
      return first .. second
    end
    local function split_row(row)
      return { row.id .. "" }
    end
    local ids = keyed:mapValues(function(row)
      return row.id
    end)
    for _, method in ipairs({ "filter", "filterMap", "keyBy", "groupBy", "sortBy" }) do
      assert_fails(ID_ERROR, rows[method](rows, join_id_and_day))
    end
    assert_fails(ID_ERROR, rows:flatMap(split_row))
    assert_fails(ID_ERROR, keyed:mapValues(join_id_and_day))
    assert_fails(ID_ERROR, keyed:flatMapValues(split_row))
    assert_fails(ID_ERROR, keyed:aggregateByKey("", append_id, concatenate))
    assert_fails(ID_ERROR, keyed:combineByKey(join_id_and_day, append_id, concatenate))
    assert_fails("value 2 of the record is 4", ids:reduceByKey(concatenate))
    assert_fails("value 1 of the record is 4", ids:values():map(tostring))
    assert_fails("field '[1]' is 4", ids:groupByKey():mapValues(table.concat))
    assert_fails(
      ID_ERROR,
      rows:mapMulti(function(emit, row)
        emit(row.id .. "")
      end)
    )
    workspace.assert_raises(ID_ERROR, rows.aggregate, rows, "", append_id, concatenate)
    workspace.assert_raises("14 digits", rows.reduce, ids:values(), concatenate)
  end)

  it("checks the fields of grouped rows", function()
    local function join_column(name)
      return rows:keyBy(get_day):groupByKey():mapValues(function(group)
        local text = ""
        for _, row in ipairs(group) do
          text = text .. row[name]
        end
        return #text
      end)
    end
    assert_fails("field '[1].id' is 4", join_column("id"))
    assert.same({ mon = 200 }, join_column("store"):collectAsMap())
  end)

  it("checks the records that a closure pulls", function()
    local function format_ids(records)
      return function()
        local row = records()
        return row and row.id .. ""
      end
    end
    assert_fails(ID_ERROR, rows:mapPartitions(format_ids))
    assert_fails(
      ID_ERROR,
      rows:mapPartitionsWithIndex(function(_, records)
        return format_ids(records)
      end)
    )
    workspace.assert_raises(ID_ERROR, rows.foreachPartition, rows, function(records)
      for row in records do
        io.write(row.id)
      end
    end)
    local function format_right(_, right)
      return format_ids(right)
    end
    local long_ids, short_ids =
      sc:parallelize({ { id = FIRST_ID } }, 1), sc:parallelize({ { id = 1 } }, 1)
    assert_fails(ID_ERROR, short_ids:zipPartitions(long_ids, format_right))
    assert.same({ "1" }, long_ids:zipPartitions(short_ids, format_right):collect())
  end)

  it("follows a module's function, captured or required", function()
    workspace.write("keys.lua", "return { make_key = function(row) return row.id .. row.day end }")
    for _, module in ipairs({ "keys", 'require("keys")' }) do
      local script = ([[
        local keys = require("keys")
        sc:csvFile("ids.csv"):map(function(row) return %s.make_key(row) end):count()
      ]]):format(module)
      local output = workspace.run(workspace.sinter(script) .. " 2>&1")
      assert.truthy(output:find(ID_ERROR, 1, true), output)
    end
  end)

  it("reads column names from a broadcast", function()
    local function format_column(name)
      local names = sc:broadcast({ name })
      return rows:map(function(row)
        return tostring(row[names.value[1]])
      end)
    end
    assert_fails(ID_ERROR, format_column("id"))
    assert.equal(2, format_column("store"):distinct():count())
  end)

  it("ignores the rows that a filter has dropped, and finds one in a later batch", function()
    local path =
      workspace.write("late.csv", "id,day\n" .. ("1,mon\n"):rep(5000) .. "-400000000000001,tue\n")
    local late = sc:csvFile(path)
    assert_fails("field 'id' is -400000000000001", late:map(join_id_and_day))
    local mondays = late:filter(function(row)
      return row.day == "mon"
    end)
    assert.same({ "1mon" }, mondays:map(join_id_and_day):distinct():collect())
  end)

  it(
    "gives plain Lua's text for fractions, computed numbers and integers that lose no digit",
    function()
      local numbers = { 99999999999999, 1e15, 123456789012345.5, 1 / 3, 2 ^ 100, math.huge }
      local expected = {}
      for index, number in ipairs(numbers) do
        expected[index] = tostring(number)
      end
      assert.same(expected, sc:parallelize(numbers, 1):map(tostring):collect())
      local doubled = rows:map(function(row)
        return tostring(row.id * 2)
      end)
      assert.equal("8e+14", doubled:first())
    end
  )

  local function map_rows(body)
    local source = "local skipped = { id = true, time = true } return function(row) %s end"
    return rows:map(assert(loadstring(source:format(body)))())
  end

  for _, body in ipairs({
    'local v = row.id if v % 1 == 0 then return ("%d"):format(v) end return tostring(v)',
    'local v = row.id return v == math.floor(v) and ("%d"):format(v) or tostring(v)',
    'local v = row.id return type(v) == "number" and ("%.17g"):format(v) or ("<%s>"):format(v)',
    'local function f(v) return ("%d"):format(v) end '
      .. 'return row.id > 0 and f(row.id) or row.id .. ""',
    "local t = row.time if t > 1e14 then t = math.floor(t / 1e6) end return row.day .. t",
    'if math.abs(row.time) < 1e12 then return "t" .. row.time end return "late"',
    'local n = 0 for k, v in pairs(row) do if k ~= "id" and k ~= "time" then '
      .. 'n = n + #(v .. "") end end return n',
    "local n = 0 for k, v in pairs(row) do if not skipped[k] then "
      .. 'n = n + #(v .. "") end end return n',
  }) do
    it("allows " .. body, function()
      assert.equal(200, #map_rows(body):collect())
    end)
  end

  for _, body in ipairs({
    'local v = row.id if v % 2 == 1 then return ("%d"):format(v) end return tostring(v)',
    "local t = row.id if t > 1e15 then t = math.floor(t / 1e6) end return row.day .. t",
    'if row.store < row.id then return "k" .. row.id end return ""',
    'if row.store < 100 then return "k" .. row.id end return ""',
    'local v = row.id return type(v) == "number" and row.missing or tostring(v)',
    'local function f() end local v = row.id return type(v) == "number" and f() or tostring(v)',
    'local n = 0 for k, v in pairs(row) do if k ~= "time" then n = n + #(v .. "") end end return n',
    'local n = 0 for k, v in pairs(row) do if skipped[k] then n = n + #(v .. "") end end return n',
  }) do
    it("rejects " .. body, function()
      assert_fails("14 digits", map_rows(body))
    end)
  end

  it("allows a float that the previous step computed", function()
    local powers = sc:range(25, 30, 1, 1):map(function(n)
      return math.exp(n * 1.3)
    end)
    assert.equal(tostring(math.exp(39)), powers:map(tostring):collect()[6])
  end)

  it("checks broadcasts and captured tables", function()
    for _, count in ipairs({ 2, 1000 }) do
      local users = {}
      for index = 1, count do
        users[index] = { id = FIRST_ID + index, store = index }
      end
      local shared, indexes = sc:broadcast(users), sc:range(1, count)
      local function format_column(name)
        local function read_broadcast(index)
          return "k" .. shared.value[index][name]
        end
        local function read_captured(index)
          return "k" .. users[index][name]
        end
        return { indexes:map(read_broadcast), indexes:map(read_captured) }
      end
      for index = 1, 2 do
        assert_fails("the captured field", format_column("id")[index])
        assert.equal(count, format_column("store")[index]:distinct():count())
      end
    end
  end)

  it("checks merge functions, partitioners, `print` in foreach and sinter.text", function()
    local ids, text = sc:parallelize({ FIRST_ID, SECOND_ID }, 2), require("sinter.text")
    local function concatenate(first, second)
      return first .. second
    end
    local function keep_last(_, id)
      return id
    end
    workspace.assert_raises("14 digits", ids.aggregate, ids, "", keep_last, concatenate)
    local joined = sc:accumulator("", concatenate)
    workspace.assert_raises("14 digits", ids.foreach, ids, function(id)
      joined:add(id)
    end)
    workspace.assert_raises("14 digits", ids.foreach, ids, print)
    workspace.assert_raises("14 digits", ids.foreachPartition, ids, function(records)
      print(records())
    end)
    local function split_id(id)
      return text.split(id, "0")
    end
    assert_fails("14 digits", ids:map(split_id))
    local partitioner = require("sinter").Partitioner(2, function(id)
      return tostring(id):byte(-1) % 2 + 1
    end)
    assert_fails("14 digits", ids:zipWithIndex():partitionBy(partitioner))
  end)

  it("keeps every digit in Sinter's own output", function()
    local ids = sc:parallelize({ FIRST_ID }, 1)
    local first_row = sc:parallelize({ { id = FIRST_ID } }, 1)
    assert.same({ "400000000000001" }, ids:pipe("cat"):collect())
    ids:saveAsTextFile(workspace.path("text"))
    first_row:saveAsCsvFile(workspace.path("csv"))
    first_row:saveAsJsonFile(workspace.path("json"))
    for _, directory in ipairs({ "text", "csv", "json" }) do
      assert.truthy(workspace.run("cat " .. directory .. "/part*"):find("400000000000001"))
    end
    local shown = workspace.run(workspace.sinter('sc:csvFile("ids.csv"):show(1)'))
    assert.truthy(shown:find("400000000000001"), shown)
    assert_fails("record: 400000000000001", ids:map(error))
  end)
end)

describe("formatting an item of a large list that many records reference", function()
  local ITEM_COUNT = 1000

  local function create_list(last_item)
    local list = {}
    for i = 1, ITEM_COUNT do
      list[i] = i < ITEM_COUNT and i or last_item
    end
    return list
  end

  local function format_item(record)
    return "item " .. record.list[record.index]
  end

  local function create_records(get_list)
    return sc:range(1, ITEM_COUNT, 1, 1):map(function(n)
      return { list = get_list(n), index = n }
    end)
  end

  it("scans the list once", function()
    local probe = { call_count = 0 }
    local records = sc:range(1, 1, 1, 1):mapPartitions(function()
      local paths = require("sinter.analysis.taint.paths")
      probe.original = paths.visit_long_integers
      rawset(paths, "visit_long_integers", function(...)
        probe.call_count = probe.call_count + 1
        return probe.original(...)
      end)
      local list, output = create_list(0), {}
      for i = 1, ITEM_COUNT do
        output[i] = { list = list, index = i }
      end
      return output
    end)
    local call_counts = records:map(format_item):glom():map(function()
      rawset(require("sinter.analysis.taint.paths"), "visit_long_integers", probe.original)
      return probe.call_count
    end)
    assert.equal(ITEM_COUNT + 1, call_counts:first())
  end)

  it("fails for a later list that holds a long integer", function()
    local lists = { create_list(0), create_list(FIRST_ID) }
    local records = create_records(function(n)
      return lists[n < ITEM_COUNT and 1 or 2]
    end)
    assert_fails("field 'list[1000]' is 400000000000001", records:map(format_item))
  end)

  it("fails if an earlier closure stores a long integer in the list", function()
    local list = create_list(0)
    local records = create_records(function(n)
      list[n] = n < 10 and n or FIRST_ID
      return list
    end)
    assert_fails("field 'list[10]' is 400000000000001", records:map(format_item))
  end)

  it("fails if a later closure stores a long integer in the list", function()
    local list = create_list(0)
    local formatted = create_records(function()
      return list
    end):map(function(record)
      return "item " .. record.list[record.index], record
    end)
    local mutated = formatted:map(function(text, record)
      record.list[ITEM_COUNT] = record.index < 10 and 0 or FIRST_ID
      return text
    end)
    assert_fails("field 'list[1000]' is 400000000000001", mutated)
  end)
end)
