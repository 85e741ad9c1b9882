local reference = require("tools.reference")
local shell = require("spec.support.shell")

--- Runs examples in a temporary directory, with a `jobs` symlink to the example data.
local function run_examples(examples)
  local directory = shell.create_temporary_directory()
  shell.write(directory .. "/examples", require("string.buffer").encode(examples))
  local command = [[top=$PWD && cd %s && ln -s "$top/jobs" jobs &&
    %s "$top/spec/docs/run_examples.lua" examples </dev/null >/dev/null]]
  local output, status = shell.run(command:format(shell.quote(directory), shell.sinter))
  shell.remove(directory)
  assert(status == 0, output)
end

describe("the examples", function()
  local sections = reference.read_sections()

  it("fail on a wrong expected value", function()
    assert.error_matches(function()
      run_examples({ { name = "wrong", source = "sc:range(1, 2):collect() --> { 1, 3 }" } })
    end, "wrong: example:1: expected { 1, 3 }, got { 1, 2 }", 1, true)
  end)

  it("cover the assertions for busted", function()
    assert.matches("### `assert.has_shuffles(expected, rdd)`", shell.read("docs/api.md"), 1, true)
  end)

  for _, section in ipairs(sections) do
    it("of " .. section.path .. " hold, and every call has one", function()
      local examples = {}
      for i, entry in ipairs(section.entries) do
        assert(entry.example ~= "", entry.name .. " has no example")
        examples[i] = { name = entry.name, source = entry.example }
      end
      run_examples(examples)
    end)
  end

  for page in shell.run("ls README.md docs/*.md 2>/dev/null"):gmatch("[^\n]+") do
    local examples = {}
    for source in shell.read(page):gmatch("\n```lua\n(.-)\n```") do
      examples[#examples + 1] = { name = "block " .. #examples + 1, source = source }
    end
    if #examples > 0 and page ~= "docs/api.md" then
      it("of " .. page .. " hold", function()
        run_examples(examples)
      end)
    end
  end
end)

describe("docs/api.md", function()
  it("is current", function()
    assert(shell.read("docs/api.md") == reference.render_markdown(), "run `make docs`")
  end)

  it("has every method", function()
    local page, class = reference.render_markdown(), require("sinter.rdd.class")
    for receiver, module in pairs({ rdd = "sinter.rdd", sc = "sinter.rdd.context" }) do
      for _, name in ipairs(class.list_methods(require(module))) do
        assert(page:find(("### `%s:%s("):format(receiver, name), 1, true), name .. " is missing")
      end
    end
  end)
end)
