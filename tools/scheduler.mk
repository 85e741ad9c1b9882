# `make bench-scheduler` times the scheduler alone, over a million tasks on 1,000 simulated workers.
.PHONY: bench-scheduler

bench-scheduler: $(BUILD)/spec/scale/scheduler_bench
	@$<

$(BUILD)/spec/scale/scheduler_bench: $(BUILD)/spec/scale/scheduler_bench.o $(BUILD)/core.a
	@$(LINK) -o $@ $^ $(LDLIBS)
