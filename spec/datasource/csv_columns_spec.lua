local workspace = require("spec.datasource.workspace")

local path, assert_raises = workspace.path, workspace.assert_raises

describe("the columns of a CSV save", function()
  before_each(workspace.open)
  after_each(workspace.close)

  --- Saves `rdd`, and returns the header, which all parts must share.
  local function save_and_get_header(rdd, options)
    workspace.run("rm -rf out")
    rdd:saveAsCsvFile(path("out"), options)
    local headers = workspace.run("head -qn1 $(find out -name 'part-*') | sort -u")
    return (headers:gsub("\n$", ""))
  end

  local function create_numbers()
    return sc:range(1, 3000, 1, 2)
  end

  local function count_regions()
    return sc:textFile(path("out"))
      :filter(function(line)
        return line:find("north")
      end)
      :count()
  end

  it("do not depend on where a field has its first value, or on whether it has any", function()
    for _, first_index in ipairs({ 1, 900, 2000, 3001 }) do
      local constructed = create_numbers():map(function(n)
        return { id = n, region = n >= first_index and "north" or nil, status = 200 }
      end)
      local assigned = create_numbers():map(function(n)
        local record = { id = n, status = 200 }
        if n >= first_index then
          record.region = "north"
        end
        return record
      end)
      local extended = create_numbers()
        :map(function(n)
          return { id = n, status = 200 }
        end)
        :map(function(record)
          record.region = record.id >= first_index and "north" or nil
          return record
        end)
      local reordered = constructed:repartition(3):filter(function(record)
        return record.id > 0
      end)
      for _, rdd in ipairs({ constructed, assigned, extended, reordered }) do
        assert.equal("id,region,status", save_and_get_header(rdd))
        assert.equal(3001 - first_index, count_regions())
      end
    end
  end)

  it("include a late field that only the data shows", function()
    local rdd = create_numbers():map(function(n)
      local record = { id = n < 3000 and n or nil, status = n < 3000 and 200 or nil }
      record[("REGION"):lower()] = n > 2000 and "north" or nil
      return record
    end)
    assert.equal("id,region,status", save_and_get_header(rdd))
    assert.equal(1000, count_regions())
    assert.equal(3000, sc:csvFile(path("out")):count())
    assert.equal("id,region", save_and_get_header(rdd, { partitionBy = "status" }))
    assert.equal(1000, count_regions())
  end)

  it("include a JSON field that is only ever null, wherever it is", function()
    for _, index in ipairs({ 1, 2000 }) do
      local lines = ('{"id":1}\n'):rep(index - 1) .. '{"id":1,"comment":null}\n'
      assert.equal(
        "comment,id",
        save_and_get_header(sc:jsonFile(workspace.write("in.jsonl", lines)))
      )
    end
  end)

  it("include a late value of a list", function()
    local rdd = create_numbers():map(function(n)
      return { n, n > 2000 and "north" or nil }
    end)
    assert.equal("column1,column2", save_and_get_header(rdd))
    assert.equal(1000, count_regions())
  end)

  it("follow a file's columns with the added fields, sorted", function()
    workspace.run("(echo z,id; seq 3000 | sed 's/^/x,/') >in.csv")
    for _, first_index in ipairs({ 1, 900, 2000, 3001 }) do
      local rdd = sc:csvFile(path("in.csv")):map(function(row)
        row.Z, row.status = "y", 200
        if row.id >= first_index then
          row.region = "north"
        end
        return row
      end)
      assert.equal("z,id,region,status", save_and_get_header(rdd))
    end
  end)

  it("exclude a field that a closure removes", function()
    local users = create_numbers():map(function(n)
      return { id = n, password = "secret" }
    end)
    local function remove_field(record, name)
      record[name] = nil
    end
    for _, f in ipairs({
      function(user)
        user.password = nil
        return user
      end,
      function(user)
        remove_field(user, "password")
        return user
      end,
      function(user)
        local copy = { id = user.id, password = user.password }
        copy.password = nil
        return copy
      end,
      function(user)
        local copy = { id = user.id, password = user.password }
        remove_field(copy, "password")
        return copy
      end,
    }) do
      assert.equal("id", save_and_get_header(users:map(f)))
    end
  end)

  it("must not have a near miss of an omitted field, unless some record has it", function()
    local rdd = create_numbers():map(function(n)
      return { id = n, region = n > 2900 and "north" or nil, ids = n == 2999 and 1 or nil }
    end)
    local expected = 'columns has "regoin", but no record has that field; did you mean "region"?'
    assert_raises(expected, save_and_get_header, rdd, { columns = { "id", "regoin" } })
    assert.equal("", workspace.list("."))
    assert_raises(
      'did you mean "region"',
      save_and_get_header,
      rdd,
      { columns = { "id", "Region" } }
    )
    for _, header in ipairs({ "id,comment", "id,region,regions", "id" }) do
      local columns = {}
      for name in header:gmatch("%a+") do
        columns[#columns + 1] = name
      end
      assert.equal(header, save_and_get_header(rdd, { columns = columns }))
    end
  end)
end)
