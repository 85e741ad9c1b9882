# `make bench` measures Sinter against the baseline engines. docs/benchmarking.md explains
# WORKLOAD, PEER, WORKERS, SCALE and BENCH_OPTIONS.

.PHONY: bench bench-scaling

bench: packages
	@$(MAKE) -s all
	@$(SINTER) bench --strict --json $(BUILD)/bench.json $(BENCH_OPTIONS) bench/suite.lua

# `make bench-adaptive` times joins with and without adaptive execution.
.PHONY: bench-adaptive
bench-adaptive: all
	@$(SINTER) bench --strict $(BENCH_OPTIONS) bench/adaptation.lua

# Times every operator and format at three sizes, and fails if one grows too fast.
bench-scaling: packages
	@$(MAKE) -s all
	@$(SINTER) bench --runs 3 $(BENCH_OPTIONS) bench/scaling.lua

# Times the data workloads with one worker, with two, and on ten times the input.
.PHONY: bench-growth
bench-growth: all
	@$(SINTER) bench --strict --runs 3 $(BENCH_OPTIONS) bench/growth.lua
