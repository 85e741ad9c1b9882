local Sandbox = require("spec.support.sandbox")
local shell = require("spec.support.shell")

describe("the UI's server", function()
  local url, origin, token

  --- Returns the HTTP status and the full response. Blocks this Lua state, as a busy script would.
  local function fetch_url(address, options)
    local command = "curl --silent --include --noproxy '*' --max-time 30 %s %s"
    local reply = shell.run(command:format(options or "", shell.quote(address)))
    return tonumber(reply:match("^HTTP/%S+ (%d+)")), reply
  end

  local function fetch_feed(after)
    return (select(2, fetch_url(("%s/feed?token=%s&after=%d"):format(origin, token, after))))
  end

  setup(function()
    sc:range(1, 9, 1, 3):setName("before the server"):count()
    url = require("sinter.ui").serve()
    origin, token = url:match("^(http://127%.0%.0%.1:%d+)/%?token=(%x+)$")
  end)

  it("starts once, with a token of 128 bits", function()
    assert.equal(32, #token)
    assert.equal(url, require("sinter.ui").serve())
  end)

  it("serves a page that can load nothing from elsewhere", function()
    local status, reply = fetch_url(url)
    assert.equal(200, status)
    assert.matches(
      "Content%-Security%-Policy: default%-src 'none'; script%-src 'nonce%-%x+';",
      reply
    )
    assert.matches("<title>Sinter</title>", reply)
  end)

  it("needs the token", function()
    local other = token:sub(1, -2) .. (token:sub(-1) == "0" and "1" or "0")
    for _, query in ipairs({
      "",
      "?token",
      "?token=",
      "?token=" .. other,
      "?token=" .. token .. "0",
    }) do
      assert.equal(403, fetch_url(origin .. "/" .. query))
      assert.equal(403, fetch_url(origin .. "/feed" .. query))
    end
  end)

  it("accepts only loopback host names, on any port", function()
    for host, status in pairs({
      ["localhost:9000"] = 200,
      ["127.0.0.1"] = 200,
      ["other.invalid"] = 403,
      ["localhost.other.invalid"] = 403,
      ["127.0.0.1:80.other.invalid"] = 403,
      [""] = 403,
    }) do
      assert.equal(status, fetch_url(url, "--header " .. shell.quote("Host: " .. host)), host)
    end
  end)

  it("is read-only, and has no other pages", function()
    assert.equal(501, fetch_url(url, "--request POST"))
    assert.equal(404, fetch_url(origin .. "/page.html?token=" .. token))
  end)

  it("gives earlier jobs, and then only what is new", function()
    local first = fetch_feed(0)
    assert.matches("before the server", first)
    local last = tonumber(first:match('"last":(%d+)'))
    assert.matches('"entries":%[%]', fetch_feed(last))
    sc:range(1, 9):setName("after"):count()
    assert.matches('"name":"after"', fetch_feed(last))
    assert.no.matches("before the server", fetch_feed(last))
  end)

  it("drops the jobs that the history drops", function()
    local one, max_jobs = sc:range(1, 1, 1, 1), require("sinter.util.core").C.HISTORY_MAX_JOBS
    for _ = 1, max_jobs do
      one:count()
    end
    local all = fetch_feed(0)
    assert.no.matches("before the server", all)
    assert.equal(max_jobs, select(2, all:gsub('"kind":"job"', "")))
  end)
end)

describe("a report", function()
  local sandbox = Sandbox.for_each_test()

  --- Runs `source`, and returns the exit status and the report's feed.
  local function run_with_report(source)
    local _, status = sandbox:run_job(source, "--workers 2 --report report.html")
    local page = shell.read(sandbox.directory .. "/report.html")
    return status, page:match('id="feed">(.-)</script>')
  end

  it("is written after a failed job, with the failure and its line", function()
    local status, feed =
      run_with_report('sc:range(1, 3):map(function() error("no " .. "luck") end):count()')
    assert.equal(1, status)
    assert.matches('"failure":"job.lua:1: map failed: no luck', feed)
    assert.matches('"lines":["sc:range(1, 3):map(', feed, 1, true)
  end)

  it("is written when the script calls os.exit", function()
    local status, feed = run_with_report("sc:range(1, 3):count() os.exit(3)")
    assert.equal(3, status)
    assert.matches('"action":"count"', feed)
  end)

  it("is written after Ctrl-C", function()
    local status, feed = run_with_report(
      [[
      local driver = io.open("/proc/self/stat"):read("*n")
      sc:range(1, 1):foreach(function() os.execute("kill -INT " .. driver) while true do end end)]]
    )
    assert.equal(130, status)
    assert.matches('"failure":"interrupted"', feed)
  end)

  it("escapes names", function()
    local _, feed = run_with_report([[sc:range(1, 3):setName('</script><!--"{script}%1'):count()]])
    assert.matches([["name":"\u003c/script>\u003c!--\"{script}%1"]], feed, 1, true)
    assert.matches("%]}$", feed)
  end)

  it("replaces an earlier report", function()
    run_with_report("sc:range(1, 3):count()")
    assert.no.matches('"action":"count"', (select(2, run_with_report("sc:range(1, 3):sum()"))))
  end)

  it("never replaces a script whose path was given as the report path", function()
    local output, status = sandbox:run_job("print(1)", "--report job.lua")
    assert.same({ 1, "print(1)" }, { status, shell.read(sandbox.directory .. "/job.lua") })
    assert.matches("would overwrite job.lua, which is not a web page", output)
  end)

  it("is rejected before the script runs, if it cannot be written", function()
    local output = sandbox:run_job("print('ran')", "--report missing/report.html")
    assert.matches(
      "^sinter: cannot write the report missing/report.html: No such [^\n]*\n$",
      output
    )
  end)
end)
