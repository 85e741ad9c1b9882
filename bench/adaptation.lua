--- The script behind `make bench-adaptive`: joins as whole processes, with and without adaptation.
local JOBS = {
  {
    name = "small side",
    source = [[
      local sales = sc:range(1, 40e6):map(function(i) return i * 7919 % 10000, i % 100 end)
      local stores = sc:range(0, 9999):map(function(id) return id, id % 20 end)]],
  },
  {
    name = "hot key",
    source = [[
      local sales = sc:range(1, 6e6, 1, 16)
        :map(function(i) return i % 10 > 0 and 0 or i, i % 100 end)
      local stores = sc:range(0, 6e6, 1, 16)
        :map(function(i) return i < 40 and 0 or i, i % 20 end)]],
  },
}

local JOIN = [[
  print(sales:join(stores):map(function(_, amount, rate) return amount * rate end):sum())]]

local benchmarks = {}
for index, job in ipairs(JOBS) do
  local function command(disabled)
    return { "env", "SINTER_DISABLE=" .. disabled, arg[-1], "-e", job.source .. JOIN }
  end
  benchmarks[index] = {
    name = job.name,
    variants = {
      { name = "adaptive", command = command("") },
      { name = "fixed", command = command("adaptive") },
    },
  }
end
return benchmarks
