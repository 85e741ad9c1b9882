# `make test-scale` runs the specs of very deep, very wide and very long jobs.
# `make bench-memory` runs keyed jobs on ten times MEMORY megabytes of input. JOBS chooses some.
# `make bench-recovery` times a job that loses one of its four workers.
MEMORY ?= 256

.PHONY: test-scale bench-memory bench-recovery

test-scale: packages
	@$(MAKE) -s run-suites SUITES="$(wildcard spec/scale/*_spec.lua)"

bench-memory: packages
	@$(MAKE) -s all
	@$(SINTER) spec/scale/memory.lua $(MEMORY) $(JOBS)

bench-recovery: packages
	@$(MAKE) -s all
	@$(SINTER) spec/scale/recovery.lua
