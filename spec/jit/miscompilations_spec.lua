local cases = require("spec.jit.miscompilations")

describe("compiled code gives the interpreter's result for", function()
  for _, case in ipairs(cases) do
    it(case.name, function()
      -- The task runs first: busted's `ffi.cdef` skips declarations that the driver has made.
      local results = sc:range(1, 1):map(assert(loadstring(case.source))):collect()
      assert.same({ case.expected }, results, "in a task")

      local interpreted = assert(loadstring(case.source))
      jit.off(interpreted, true)
      assert.equal(case.expected, interpreted())

      jit.flush()
      assert.equal(case.expected, assert(loadstring(case.source))(), "in the driver")
    end)
  end
end)

describe("a script's trace handler", function()
  it("receives events without displacing the verifier, until it is detached", function()
    local attach_handler, event_count = rawget(jit, "attach"), 0
    local function count_event()
      event_count = event_count + 1
    end
    local function check_last_case()
      jit.flush()
      assert.equal(cases[#cases].expected, assert(loadstring(cases[#cases].source))())
    end
    attach_handler(count_event, "trace")
    check_last_case()
    attach_handler(count_event)
    assert.is_true(event_count > 0 or not jit.status())
    event_count = 0
    check_last_case()
    assert.equal(0, event_count)
  end)
end)
