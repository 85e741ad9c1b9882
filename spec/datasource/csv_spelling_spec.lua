-- All spellings of a column's name reach one cell, to read it and to assign to it.
local shell = require("spec.support.shell")

describe("a CSV cell that is assigned by another spelling", function()
  local ROW_COUNT = 200
  local directory, rows

  setup(function()
    directory = shell.create_temporary_directory()
    shell.write(directory .. "/sales.csv", "Store,Amount\n" .. ("north,3\n"):rep(ROW_COUNT))
    rows = sc:csvFile(directory .. "/sales.csv")
  end)

  teardown(function()
    shell.remove(directory)
  end)

  local function get_amount(row)
    return row.Amount
  end

  it("has its new value wherever it is read", function()
    local closures = {
      function(row)
        row.amount = row.amount * 2
        return row.Amount
      end,
      function(row)
        row.Amount = row.Amount * 2
        return row.AMOUNT
      end,
      function(row)
        row.amount = row.amount * 2
        return get_amount(row)
      end,
    }
    for _, f in ipairs(closures) do
      assert.equal(6 * ROW_COUNT, rows:map(f):sum())
      assert.equal(6 * ROW_COUNT, rows:repartition(2):map(f):sum())
    end
  end)

  it("can be cleared by that spelling", function()
    local cleared = rows:map(function(row)
      row.amount = 5
      for _, name in ipairs({ "amount" }) do
        row[name] = nil
      end
      return row
    end)
    assert.is_nil(cleared:first().Amount)
  end)

  local renames = {
    ["to another case"] = function(rdd)
      return rdd:map(function(row)
        row.amount = row.Amount
        row.Amount = nil
        return row
      end)
    end,
    ["to the case that it has"] = function(rdd)
      return rdd:map(function(row)
        row.Amount = row.amount
        row.amount = nil
        return row
      end)
    end,
    ["in a loop"] = function(rdd)
      return rdd:map(function(row)
        for _, name in ipairs({ "Store", "Amount" }) do
          row[name:lower()] = row[name]
          row[name] = nil
        end
        return row
      end)
    end,
    ["in two steps"] = function(rdd)
      local copied = rdd:map(function(row)
        row.amount = row.Amount
        return row
      end)
      return copied:map(function(row)
        row.Amount = nil
        return row
      end)
    end,
  }

  for way, rename in pairs(renames) do
    it("cannot be renamed " .. way, function()
      local renamed = rename(rows)
      local field_counts = renamed:map(function(row)
        local count = 0
        for _ in pairs(row) do
          count = count + 1
        end
        return count
      end)
      for _, rdd in ipairs({ renamed, renamed:map(get_amount), field_counts }) do
        assert.error_matches(function()
          rdd:collect()
        end, "both names are one cell")
      end
    end)
  end

  it("is no obstacle to renaming a field of a plain table", function()
    local renamed = renames["to another case"](sc:parallelize({ { Amount = 3 } }))
    assert.same({ { amount = 3 } }, renamed:collect())
  end)
end)

describe("a loosely matched column name", function()
  local directory

  before_each(function()
    directory = shell.create_temporary_directory()
  end)

  after_each(function()
    shell.remove(directory)
  end)

  local function read_rows(header)
    shell.write(directory .. "/in.csv", header .. "\n3,4\n")
    return sc:csvFile(directory .. "/in.csv", { separator = ",", header = true })
  end

  local function get_field(row)
    return row.amount
  end

  local function get_dynamic_field(row)
    return row[("TNUOMA"):reverse()]
  end

  local names = { case = "AMOUNT", spaces = " amount ", tabs = "amount\t", newlines = '"\namount"' }

  for difference, name in pairs(names) do
    it("ignores " .. difference .. " in reads and in saves", function()
      local rows = read_rows(name .. ",other")
      assert.equal(3, rows:map(get_field):sum())
      assert.equal(3, rows:map(get_dynamic_field):sum())
      rows:saveAsCsvFile(directory .. "/out", { columns = { "amount" } })
      assert.same({ "amount", "3" }, sc:textFile(directory .. "/out"):collect())
    end)
  end

  it("is an error if two columns differ only in case and whitespace", function()
    local rows = read_rows("Amount ,Amount\t")
    for _, f in ipairs({ get_field, get_dynamic_field }) do
      assert.error_matches(function()
        rows:map(f):sum()
      end, "several columns match")
    end
  end)
end)
