-- Which CSV cells are numbers, strings, nil or errors.
local layout_detection = require("sinter.datasource.csv.layout_detection")
local workspace = require("spec.datasource.workspace")

local write, assert_raises = workspace.write, workspace.assert_raises

--- Returns column `v` of `rdd`, with false for nil.
local function collect_values(rdd)
  local values = {}
  local function box_value(row)
    return { row.v }
  end
  for index, boxed in ipairs(rdd:map(box_value):collect()) do
    values[index] = boxed[1] or false
  end
  return values
end

--- Opens a file with a column `v` that has `cells`, after `padding_count` rows of `padding`.
local function open_cells(cells, options, padding, padding_count)
  local prefix = ("1," .. (padding or "") .. "\n"):rep(padding_count or 0)
  local text = "id,v\n0,\n" .. prefix .. "1," .. table.concat(cells, "\n1,") .. "\n"
  return sc:csvFile(write("a.csv", text), options)
end

local function read_cells(cells, ...)
  local values = collect_values(open_cells(cells, ...))
  return { unpack(values, #values - #cells + 1) }
end

describe("CSV types", function()
  before_each(workspace.open)
  after_each(workspace.close)

  it("read a null marker as nil among numbers, in the sample and after it", function()
    local cells =
      { "9", "NA", "n/a", "#N/A", "NULL", "None", "\\N", "-", "--", "—", " NA", '"NA"' }
    local expected = { 9 }
    for index = 2, #cells do
      expected[index] = false
    end
    assert.same(expected, read_cells(cells))
    assert.same(expected, read_cells(cells, { partitions = 3 }, "5", 1500))
    assert.same(expected, read_cells(cells, { types = "number" }))
  end)

  it("keep a null marker as text where there are no numbers", function()
    assert.same({ "EU", "NA", "-" }, read_cells({ "EU", "NA", "-" }))
    assert.same({ "NA", "None" }, read_cells({ "NA", "None" }))
  end)

  it("take the markers of all columns from nullValue", function()
    local options = { nullValue = { "-999", "?" } }
    assert.same({ 1, false, false }, read_cells({ "1", "-999", "?" }, options))
    assert.same({ "1", "2", "NA" }, read_cells({ "1", "2", "NA" }, options))
    assert.same({ "x", false }, read_cells({ "x", "\\N" }, { nullValue = "\\N" }))
    assert.same({ "1", "-" }, read_cells({ "1", "-" }, { nullValue = {} }))
    assert_raises("each nullValue", read_cells, { "1" }, { nullValue = { -999 } })
  end)

  it("come from the first values of a column that is empty in the sample", function()
    assert.same({ 9, false, 100 }, read_cells({ "9", "NA", "100" }, { partitions = 4 }, "", 5000))
    assert.same({ 9, 100 }, read_cells({ "9", "100" }, nil, "NA", 1050))
    assert.same({ "9", "007" }, read_cells({ "9", "007" }, nil, "", 5000))
    write("in/1.csv", "id,v\n" .. ("1,\n"):rep(2000))
    write("in/2.csv", "id,v\n" .. ("1,\n"):rep(2000) .. "1,7\n")
    workspace.run("gzip in/2.csv")
    assert.equal(7, collect_values(sc:csvFile(workspace.path("in")))[4001])
  end)

  it("are not guessed for a number past the scan limit", function()
    local max_size = layout_detection.MAX_SCANNED_SIZE
    layout_detection.MAX_SCANNED_SIZE = 100
    finally(function()
      layout_detection.MAX_SCANNED_SIZE = max_size
    end)
    assert.same({ "x" }, read_cells({ "x" }, nil, "", 5000))
    assert_raises("line 5003: column 2 (v) has no value early", read_cells, { "9" }, nil, "", 5000)
  end)

  it("include signed numbers and thousands separators", function()
    assert.same({ 9.5, -3, 10 }, read_cells({ "+9.5", "-3", "+10" }))
    assert.same({ 1200.5, -1234567 }, read_cells({ '"1,200.50"', '"-1,234,567"' }))
    assert.same({ 950, 1200, 123456 }, read_cells({ "950", '"1,200"', '"1,23,456"' }))
    assert.same({ 1200.5, 2 }, read_cells({ '"1,200.50"', "+2" }, nil, "5", 1500))
    assert.same({ 1200.5 }, collect_values(sc:csvFile(write("a.csv", "id\tv\nx\t1,200.50\n"))))
    assert_raises("decimal =", sc.csvFile, sc, write("a.csv", "id\tv\nx\t1,200\n"))
  end)

  it("include grouped integers next to decimal commas, and the Unicode minus sign", function()
    local path = write("a.csv", "phone;v\n912 345 678;1 250,5\n913 000 111;12 000\n;1.500\n;−2\n")
    assert.same({ 1250.5, 12000, 1500, -2 }, collect_values(sc:csvFile(path)))
    assert.equal("912 345 678", sc:csvFile(path):first().phone)
  end)

  it("leave codes and lists as text", function()
    assert.same({ "+44", "+1" }, read_cells({ "+44", "+1" }))
    for _, text in ipairs({
      "+4412345",
      "007",
      "1,20",
      "1,2,345",
      "1234,567",
      "0,123",
      "123,45,678",
    }) do
      assert.same({ "1.5", text }, read_cells({ "1.5", '"' .. text .. '"' }))
    end
    local path = write("a.csv", 'w,v\n"2,5","1,200"\n1,3\n')
    assert.same({ "1,200", "3" }, collect_values(sc:csvFile(path)))
  end)

  it("survive a save of strings that resemble markers or numbers", function()
    local records = { { v = "1,200", w = "NA" }, { v = "3,400.5", w = "1" }, { w = "-" } }
    sc:parallelize(records, 2):saveAsCsvFile(workspace.path("out"))
    assert.same(records, sc:csvFile(workspace.path("out")):collect())
    sc:parallelize({ { v = 1 }, { v = "NA" } }, 2):saveAsCsvFile(workspace.path("mixed"))
    assert.same({ "1", "NA" }, collect_values(sc:csvFile(workspace.path("mixed"))))
  end)

  it("name the stray cell that made a column text in a later error", function()
    local rows = open_cells({ "9", "12", "1O0", "4" })
    local function get_value(row)
      return row.v
    end
    local function is_large(value)
      return value > 10
    end
    local values = rows:filterMap(get_value)
    local note = 'column "v" holds strings because of the cell "1O0" at '
      .. workspace.path("a.csv")
      .. ", line 5"
    assert_raises(note, values.sum, values)
    assert_raises(note, values.count, values:repartition(2):filter(is_large))
    local _, message = pcall(
      values.count,
      values:map(function()
        error("unrelated")
      end)
    )
    assert.is_nil(message:find("because of", 1, true))
  end)

  it("never round an integer that is declared a number", function()
    local options = { types = { v = "number" } }
    for _, text in ipairs({ "1234567890123400001", "-09007199254740993", "9007199254740993.0" }) do
      assert_raises("which a double would round", read_cells, { text }, options)
    end
    assert.same({ 2 ^ 70, 7 }, read_cells({ "1180591620717411303424", "007" }, options))
  end)

  it("may be one type for all columns", function()
    local path = write("a.csv", "a,b\n1.0,NA\n")
    assert.same({ a = "1.0", b = "NA" }, sc:csvFile(path, { types = "string" }):first())
    assert.same({ a = 1 }, sc:csvFile(path, { types = "number" }):first())
    assert_raises("did you mean", sc.csvFile, sc, path, { types = "strin" })
  end)

  it("reject only the cells that are not UTF-8", function()
    for _, text in ipairs({ "M\252nchen", "\237\160\128", "\195" }) do
      local rows = open_cells({ text }, { partitions = 2 }, "é", 3000)
      assert_raises("line 3003: column 2 (v) is not UTF-8", collect_values, rows)
      assert_raises("encoding =", rows.collect, rows)
      assert.equal(
        3001,
        rows
          :map(function(row)
            return row.id
          end)
          :sum()
      )
      assert.same({ text }, read_cells({ text }, { encoding = "binary" }))
    end
    assert.same({ "München" }, read_cells({ "M\252nchen" }, { encoding = "windows-1252" }))
  end)

  it("name the encoding of UTF-16 with no byte-order mark", function()
    for encoding, replacement in pairs({ ["UTF-16LE"] = "%0\0", ["UTF-16BE"] = "\0%0" }) do
      local path = write("a.csv", (("id,v\r\nx,3\r\n"):gsub(".", replacement)))
      assert_raises(('encoding = "%s"'):format(encoding), sc.csvFile, sc, path)
      assert.same({ 3 }, collect_values(sc:csvFile(path, { encoding = encoding })))
    end
  end)
end)
