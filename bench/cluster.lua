--- The script behind `make bench-cluster`: the suite's workloads with two workers on one machine,
--- against one worker on each of two Slurm nodes that share its cores.
local suite = dofile("bench/suite.lua")

for _, benchmark in ipairs(suite) do
  local one_machine = benchmark.variants[1].command
  local function two_nodes(input)
    return { arg[-1], "--cluster", "slurm", "--workers", 1, unpack(one_machine(input), 4) }
  end
  benchmark.variants = {
    { name = "one machine", command = one_machine },
    { name = "two nodes", command = two_nodes },
  }
end
suite.summary = nil
return suite
