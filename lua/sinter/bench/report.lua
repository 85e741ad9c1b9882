--- Formats and prints benchmark results.
local escape = require("sinter.value.format").escape

local report = {}

--- Formats `amount` to three significant digits, in the largest unit in which it is at least 1.
---@param amount number
---@param units string[] In ascending order, by factors of 1,000.
---@return string
local function format_scaled(amount, units)
  local index = 1
  while amount >= 999.5 and units[index + 1] do
    amount, index = amount / 1000, index + 1
  end
  return (amount < 999.5 and "%.3g %s" or "%.0f %s"):format(amount, units[index])
end

---@param seconds number?
---@return string
function report.format_duration(seconds)
  return seconds and format_scaled(seconds * 1e6, { "us", "ms", "s" }) or ""
end

---@param bytes number?
---@return string
function report.format_bytes(bytes)
  return bytes and format_scaled(bytes, { "B", "kB", "MB", "GB", "TB" }) or ""
end

---@param ratio number?
---@return string
function report.format_ratio(ratio)
  return ratio and ("%.2fx"):format(ratio) or ""
end

report.HEADINGS = { "variant", "median", "spread", "ratio", "runs", "stages", "shuffled", "memory" }

--- Returns one cell per entry of `HEADINGS`.
---@param timing sinter.bench.Timing
---@return string[]
function report.format_cells(timing)
  return {
    timing.variant,
    (timing.selfTimed and "best " or "") .. report.format_duration(timing.seconds),
    ("±%.1f%%"):format(timing.spread * 100),
    report.format_ratio(timing.ratio),
    tostring(#timing.samples),
    tostring(timing.stages or ""),
    report.format_bytes(timing.shuffleBytes),
    report.format_bytes(timing.peakMemory),
  }
end

---@param case sinter.bench.Case
---@return string
function report.format_title(case)
  return case.parameters == "" and case.benchmark or case.benchmark .. " " .. case.parameters
end

---@param text string
---@return integer
local function count_characters(text)
  return select(2, text:gsub("[^\128-\191]", ""))
end

--- Returns the width of `column`, or nil if all its cells below the heading are empty.
---@param rows string[][]
---@param column integer
---@return integer?
local function get_column_width(rows, column)
  local width, used = 0, false
  for index, row in ipairs(rows) do
    width = math.max(width, count_characters(escape(row[column])))
    used = used or (index > 1 and row[column] ~= "")
  end
  return used and width or nil
end

--- Prints `rows`, of which the first holds the headings. Omits empty columns.
---@param rows string[][]
function report.print_table(rows)
  local lines = {}
  for column = 1, #rows[1] do
    local width = get_column_width(rows, column)
    for index, row in ipairs(width and rows or {}) do
      local cell = escape(row[column])
      local padding = (" "):rep(width - count_characters(cell))
      lines[index] = (lines[index] or "")
        .. "  "
        .. (column == 1 and cell .. padding or padding .. cell)
    end
  end
  for _, line in ipairs(lines) do
    print((line:gsub(" +$", "")))
  end
end

--- Flushes stdout, then writes `message` to stderr.
---@param message string
function report.print_error(message)
  io.stdout:flush()
  io.stderr:write("sinter bench: ", escape(message), "\n")
end

---@param case sinter.bench.Case
function report.print_case(case)
  local rows = { report.HEADINGS }
  for index, timing in ipairs(case.timings) do
    rows[index + 1] = report.format_cells(timing)
  end
  print(escape(report.format_title(case)))
  report.print_table(rows)
  for _, warning in ipairs(case.warnings) do
    report.print_error(("warning: %s: %s"):format(report.format_title(case), warning))
  end
  print()
  io.stdout:flush()
end

return report
