local Sandbox = require("spec.support.sandbox")
local shell = require("spec.support.shell")

local CHECKER = shell.get_absolute_path("tools/check_layers.lua")

local LAYER_TABLE = [[return { {
  language = "%s", root = "src", search_path = "%s",
  layers = { { "low" }, { "left", "right" }, { "high", imports = { "low" } } },
} }]]

describe("the layer checker", function()
  local box = Sandbox.for_each_test()

  --- Runs the checker on `files`, whose keys are paths below src/.
  local function run_checker(language, files)
    box:run("mkdir -p src/low src/left/inner src/right src/high src/unlisted")
    for _, directory in ipairs({ "low", "left", "right", "high" }) do
      box:write(("src/%s/empty.%s"):format(directory, language), "")
    end
    for path, source in pairs(files) do
      box:write("src/" .. path, source)
    end
    box:write("layers.lua", LAYER_TABLE:format(language, language == "c" and "src" or "."))
    return box:run(("luajit %s layers.lua 2>&1"):format(CHECKER))
  end

  local function assert_accepts(language, files)
    assert.same({ "", 0 }, { run_checker(language, files) })
  end

  local function assert_rejects(language, files, expected_lines)
    assert.same({ table.concat(expected_lines, "\n") .. "\n", 1 }, { run_checker(language, files) })
  end

  it("accepts includes of the same or an earlier layer, and ignores comments", function()
    assert_accepts("c", {
      ["low/a.h"] = '#include <stdio.h>\n/*\n#include "high/a.h"\n*/\n// #include "high/a.h"',
      ["left/a.h"] = '#include "low/a.h"\n#include "right/empty.c"',
      ["high/a.h"] = '#include "low/a.h"',
    })
  end)

  for _, directive in ipairs({
    '#include "high/a.h"',
    "#  include <high/a.h>",
    '#include "../high/a.h"',
  }) do
    it("rejects a later layer in " .. directive, function()
      local source = "#include \"empty.c\"\nint a = '\"' + 1'000;\n" .. directive
      assert_rejects("c", { ["low/a.c"] = source, ["high/a.h"] = "" }, {
        "src/low/a.c:3: low (layer 1) imports src/high/a.h, which is in the later layer 3",
      })
    end)
  end

  it("rejects an earlier layer that `imports` omits", function()
    assert_rejects("c", { ["high/a.c"] = '#include "left/a.h"', ["left/a.h"] = "" }, {
      "src/high/a.c:1: high imports src/left/a.h, but outside its layer it may import only low",
    })
  end)

  it("rejects a cycle between directories, also through a subdirectory", function()
    assert_rejects("c", {
      ["left/a.h"] = "",
      ["left/inner/a.c"] = '#include "right/b.h"',
      ["right/b.h"] = '\n#include "left/a.h"',
    }, {
      "src/right/b.h:2: import cycle between directories: src/left -> src/right -> src/left",
      "  src/left/inner/a.c:1 imports src/right/b.h",
      "  src/right/b.h:2 imports src/left/a.h",
    })
  end)

  it("rejects a cycle between a directory and its subdirectory", function()
    assert_rejects("c", {
      ["left/a.c"] = '#include "left/inner/b.h"',
      ["left/a.h"] = "",
      ["left/inner/b.h"] = '#include "left/a.h"',
    }, {
      "src/left/inner/b.h:1: import cycle between directories: "
        .. "src/left/* -> src/left/inner -> src/left/*",
      "  src/left/a.c:1 imports src/left/inner/b.h",
      "  src/left/inner/b.h:1 imports src/left/a.h",
    })
  end)

  it("rejects a cycle between headers", function()
    assert_rejects("c", { ["low/a.h"] = '#include "low/b.h"', ["low/b.h"] = '#include "a.h"' }, {
      "src/low/b.h:1: import cycle between files: src/low/a.h -> src/low/b.h -> src/low/a.h",
      "  src/low/a.h:1 imports src/low/b.h",
      "  src/low/b.h:1 imports src/low/a.h",
    })
  end)

  it("rejects a directory that is in no layer", function()
    assert_rejects("c", { ["unlisted/a.c"] = "" }, {
      "src/unlisted/a.c: unlisted is in no layer; add it to layers.lua",
    })
  end)

  it("rejects a layer entry that has no source", function()
    assert_accepts("c", {})
    local output, status = box:run(("rm -r src/low; luajit %s layers.lua 2>&1"):format(CHECKER))
    assert.same({ "layers.lua: src/low has no c source\n", 1 }, { output, status })
  end)

  it("ignores `require` in Lua comments and strings", function()
    assert_accepts("lua", {
      ["high/init.lua"] = 'require("src.low.a"); require("ffi")',
      ["low/a.lua"] = [==[
        -- require("src.high")
        --[[
        require("src.high") ]]
        local a, b = 'it\'s require("src.high")', [=[ ]] require("src.high") ]=]
        do_not_require("src.high")
      ]==],
    })
  end)

  for _, call in ipairs({
    'require("src.high")',
    "require 'src.high'",
    "require[[src.high]]",
    'pcall(require, "src.high")',
  }) do
    it("rejects a later layer in an inline " .. call, function()
      local source = ('return function() -- it\'s\n  return "--", %s\nend'):format(call)
      assert_rejects("lua", { ["low/a.lua"] = source, ["high/init.lua"] = "" }, {
        "src/low/a.lua:2: low (layer 1) imports src/high/init.lua, which is in the later layer 3",
      })
    end)
  end

  it("rejects a cycle between Lua modules, and between their directories", function()
    assert_rejects("lua", {
      ["left/a.lua"] = 'require("src.right.b")',
      ["right/b.lua"] = 'return function()\n  return require("src.left.a")\nend',
    }, {
      "src/right/b.lua:2: import cycle between directories: src/left -> src/right -> src/left",
      "  src/left/a.lua:1 imports src/right/b.lua",
      "  src/right/b.lua:2 imports src/left/a.lua",
      "src/right/b.lua:2: import cycle between files: "
        .. "src/left/a.lua -> src/right/b.lua -> src/left/a.lua",
      "  src/left/a.lua:1 imports src/right/b.lua",
      "  src/right/b.lua:2 imports src/left/a.lua",
    })
  end)
end)
