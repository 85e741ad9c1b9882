--- The live UI and the report. Both use the same page, which renders the feed that `publisher`
--- writes.
local core = require("sinter.util.core")
local ffi = require("ffi")
local interrupt = require("sinter.util.interrupt")
local page = require("sinter.ui.page")
local publisher = require("sinter.ui.publisher")

local C = core.C

local ui = {}

---@type string?
local url

--- Starts the server unless it is running, and returns its URL.
---@return string
function ui.serve()
  publisher.start()
  url = url or ffi.string(core.check(C.ui_server_start(page.build_live_page())))
  return url
end

--- At a terminal, waits for Enter so that the UI stays available after the script has ended.
local function wait_for_enter()
  if
    C.terminal_is_attached(0)
    and C.terminal_is_attached(2)
    and not C.interrupt_is_interactive()
  then
    io.stdout:flush()
    io.stderr:write("sinter: the script has ended; press Enter to stop the UI at ", url, "\n")
    local _ = io.stdin:read()
  end
end

local function finish_ui()
  publisher.finish()
  core.check(C.ui_report_write())
  if url and not interrupt.was_raised then
    C.ui_server_drain()
    wait_for_enter()
  end
end

--- Starts the report and the server as `settings` requests. Returns a function to call before exit.
---@param settings sinter.Settings
---@return fun()
function ui.start(settings)
  if settings.report then
    core.check(C.ui_report_prepare(settings.report, page.build_report_page()))
  end
  publisher.start()
  if settings.ui then
    io.stderr:write("sinter: the UI is at ", ui.serve(), "\n")
  end
  return finish_ui
end

return ui
