local shell = require("spec.support.shell")

describe("an error in a closure that pulls its records", function()
  local directory, lines

  setup(function()
    directory = shell.create_temporary_directory()
    local text = ("1\n"):rep(699) .. "oops\n" .. ("1\n"):rep(300)
    shell.write(directory .. "/numbers", text)
    lines = sc:textFile(directory .. "/numbers", 1)
  end)

  teardown(function()
    shell.remove(directory)
  end)

  local function get_error(rdd)
    return tostring(select(2, pcall(rdd.collect, rdd)))
  end

  local AT_THE_BAD_LINE = 'mapPartitions failed: .*\n  record: "oops"\n  input:  .*, line 700'

  it("shows the latest record that it pulled, and its location", function()
    local function total(records)
      local sum = 0
      for line in records do
        sum = sum + line
      end
      return { sum }
    end
    assert.matches(AT_THE_BAD_LINE, get_error(lines:mapPartitions(total)))
  end)

  it("shows that record for an error in a returned iterator", function()
    local function doubled(records)
      return function()
        local line = records()
        return line and line * 2
      end
    end
    assert.matches(AT_THE_BAD_LINE, get_error(lines:mapPartitions(doubled)))
  end)

  it("shows no record after the input is exhausted", function()
    local error_message = get_error(lines:mapPartitions(function(records)
      repeat
      until not records()
      error("too late")
    end))
    assert.matches("too late", error_message)
    assert.not_matches("record:", error_message)
  end)

  it("does not attribute its input location to a later step's record", function()
    local passed = lines:mapPartitions(function(records)
      return records
    end)
    local error_message = get_error(passed:map(function(line)
      return line * 2
    end))
    assert.matches('map failed: .*\n  record: "oops"', error_message)
    assert.not_matches("input:", error_message)
  end)
end)
