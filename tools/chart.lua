--- Draws the chart of docs/performance.md from what `make bench` saved.
---
---     build/sinter tools/chart.lua build/bench.json >docs/images/speed.svg
local ROW_HEIGHT, LABEL_WIDTH, UNIT_WIDTH, TOP_MARGIN, TARGET_RATIO = 24, 130, 110, 34, 2

local timings = sc:jsonFile(arg[1]):collect()
local sinter_seconds, baseline_seconds = {}, {}
for _, timing in ipairs(timings) do
  local times = timing.variant == "sinter" and sinter_seconds or baseline_seconds
  times[timing.benchmark] = math.min(times[timing.benchmark] or math.huge, timing.seconds)
end

local bars, max_ratio = {}, TARGET_RATIO
for _, workload in ipairs(dofile("bench/workloads.lua")) do
  local name = workload.name
  if (workload.group == "data" or workload.group == "plain") and baseline_seconds[name] then
    bars[#bars + 1] = { name = name, ratio = baseline_seconds[name] / sinter_seconds[name] }
    max_ratio = math.max(max_ratio, bars[#bars].ratio)
  end
end

local function print_line(template, ...)
  print(template:format(...))
end

local width, bottom =
  LABEL_WIDTH + math.ceil(max_ratio * UNIT_WIDTH) + 60, TOP_MARGIN + #bars * ROW_HEIGHT
print_line('<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d"', width, bottom + 26)
print_line('font-family="sans-serif" font-size="13" fill="#222">')
print_line('<rect width="100%%" height="100%%" fill="#fff"/>')
print_line(
  '<text x="8" y="20" font-weight="bold">Times as fast as the fastest baseline engine</text>'
)
for _, mark in ipairs({ 1, TARGET_RATIO }) do
  local x = LABEL_WIDTH + mark * UNIT_WIDTH
  print_line('<path d="M%d %dV%d" stroke="#bbb"/>', x, TOP_MARGIN - 4, bottom + 2)
  print_line('<text x="%d" y="%d" text-anchor="middle">%dx</text>', x, bottom + 17, mark)
end
for index, bar in ipairs(bars) do
  local y, length = TOP_MARGIN + (index - 1) * ROW_HEIGHT, math.floor(bar.ratio * UNIT_WIDTH)
  print_line('<text x="%d" y="%d" text-anchor="end">%s</text>', LABEL_WIDTH - 8, y + 14, bar.name)
  print_line('<rect x="%d" y="%d" width="%d" height="18" fill="#b4541e"/>', LABEL_WIDTH, y, length)
  print_line('<text x="%d" y="%d">%.1fx</text>', LABEL_WIDTH + length + 6, y + 14, bar.ratio)
end
print_line("</svg>")
