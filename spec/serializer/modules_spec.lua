local shell = require("spec.support.shell")

local MODULES = {
  settings = [[
    print("loading settings")
    local settings = { rate = 2, limits = { top = 10 } }
    function settings.scale(x) return x * settings.rate end
    return settings]],
  pricing = [[
    local settings = require("settings")
    return { price = function(x) return settings.scale(x) + settings.limits.top end }]],
  greeting = "return { greet = function() return greeting_text end }",
}

--- Runs a job beside MODULES, with a function `on_worker` that calls its argument in a task.
local function run_job(source)
  local directory = shell.create_temporary_directory()
  for name, code in pairs(MODULES) do
    shell.write(("%s/%s.lua"):format(directory, name), code)
  end
  local prelude = "local function on_worker(f) print(sc:range(1, 1):map(f):first()) end "
  shell.write(directory .. "/job.lua", prelude .. source)
  local output = shell.run(("cd %s && %s --workers 1 job.lua"):format(directory, shell.sinter))
  shell.remove(directory)
  return output:gsub("loading settings\n", "")
end

describe("modules in tasks", function()
  it("load once in the driver and once in a worker", function()
    local output, loads = run_job([[
      local pricing, scale = require("pricing"), require("settings").scale
      print(sc:range(1, 4, 1, 4):map(function(x) return pricing.price(x) end):sum())
      on_worker(function() return scale == require("settings").scale end)]])
    assert.same({ "60\ntrue\n", 2 }, { output, loads })
  end)

  it("are serialised when only the driver can find them", function()
    local output = run_job(
      [[
      local pricing = require("pricing")
      os.remove("pricing.lua") os.remove("settings.lua")
      package.preload.inline = function() return { n = 5 } end
      package.loaded.made = { n = 6 }
      on_worker(function(x) return pricing.price(x), require("inline").n, require("made").n end)]]
    )
    assert.equal("12\t5\t6\n", output)
  end)

  it("carry reassigned fields, as they were at each call", function()
    local output = run_job([[
      local pricing, settings = require("pricing"), require("settings")
      local function price(x) return pricing.price(x) end
      local before = sc:range(1, 1):map(price)
      settings.rate, settings.limits.top = 3, 100
      print(before:map(price):first())
      on_worker(function() return require("settings").rate end)]])
    assert.equal("136\n3\n", output)
  end)

  it("reject a reassigned field that cannot be serialised", function()
    local output = run_job([[
      local settings = require("settings")
      settings.log = io.tmpfile()
      on_worker(function() return settings.rate end)]])
    assert.matches("uses 'settings.log', which cannot go to a task", output, 1, true)
  end)

  it("see the script's globals, and its additions to libraries", function()
    local output = run_job([[
      local greeting = require("greeting")
      greeting_text = " hello "
      function string.trim(s) return s:match("^%s*(.-)%s*$") end
      function math.double(x) return 2 * x end
      on_worker(function(x) return greeting.greet():trim(), math.double(x) end)]])
    assert.equal("hello\t2\n", output)
  end)

  it("are loaded again when the driver has a new version", function()
    local output = run_job([[
      for version = 1, 2 do
        local file = io.open("changing.lua", "w")
        file:write("return { version = ", version, " }")
        file:close()
        package.loaded.changing = nil
        local changing = require("changing")
        on_worker(function() return changing.version end)
      end]])
    assert.equal("1\n2\n", output)
  end)

  it("may be written in C", function()
    local output = run_job([[
      local attributes, new = require("lfs").attributes, require("table.new")
      on_worker(function() return attributes(".", "mode"), #new(4, 0) end)]])
    assert.equal("directory\t0\n", output)
  end)
end)
