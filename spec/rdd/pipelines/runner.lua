--- Generates pipelines and checks them against the model, each in a child process.
local buffer = require("string.buffer")
local busted = require("busted")
local create_set = require("sinter.util.string_set")
local shell = require("spec.support.shell")

---@class spec.PipelineRunner
---@field directory string Holds the pipelines and their input files.
local Runner = {}
Runner.__index = Runner

--- True under `make pipelines`.
Runner.IS_EXHAUSTIVE = os.getenv("EVERY_PIPELINE") ~= nil

Runner.SMALL_PIPELINE_COUNT = 500

--- Returns a runner whose directory exists while the enclosing `describe` runs.
---@return spec.PipelineRunner
function Runner.for_suite()
  local self = setmetatable({}, Runner)
  busted.setup(function()
    self.directory = shell.create_temporary_directory()
  end)
  busted.teardown(function()
    shell.remove(self.directory)
  end)
  return self
end

--- Returns the pipelines that generate.lua creates for `arguments`.
---@param arguments string
---@return table[] pipelines
function Runner:generate(arguments)
  local command = "%s spec/rdd/pipelines/generate.lua %s %s"
  local output, status =
    shell.run(command:format(shell.sinter, shell.quote(self.directory), arguments))
  assert(status == 0, output)
  return buffer.decode(shell.read(self.directory .. "/generated"))
end

--- Asserts that `pipelines` agree with the model.
---@param disabled string The value of SINTER_DISABLE.
---@param pipelines table[]
---@param options? string Command-line options.
---@return table<string, true> switches The switches whose mechanisms ran.
---@return table<string, true> events The events that check.lua lists.
function Runner:check(disabled, pipelines, options)
  assert(#pipelines > 0, "no pipelines were generated")
  local log_path = self.directory .. "/switches.log"
  shell.write(self.directory .. "/pipelines", buffer.encode(pipelines))
  shell.write(log_path, "")
  local command = "SINTER_DISABLE=%s SINTER_SWITCH_LOG=%s %s --workers 2 %s "
    .. "spec/rdd/pipelines/check.lua %s"
  local output = shell.run(
    command:format(
      disabled,
      shell.quote(log_path),
      shell.sinter,
      options or "",
      shell.quote(self.directory)
    )
  )
  output = shell.strip_advice(output) -- whether a slow job gets advice depends on timing
  local events = output:match(("^%d of %d agree\nevents:(.*)\n$"):format(#pipelines, #pipelines))
  assert(events, output)
  return create_set(shell.read(log_path)), create_set(events)
end

return Runner
