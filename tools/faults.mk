# `make chaos` runs real jobs CHAOS_RUNS times with injected faults. `make test` runs the first few.
CHAOS_RUNS ?= 200

.PHONY: chaos

chaos: packages
	@CHAOS_RUNS=$(CHAOS_RUNS) TEST_TIMEOUT=3600 $(MAKE) -s run-suites ONLY=spec/chaos/chaos
	@grep '^#' $(BUILD)/results/spec/chaos/chaos_spec.lua.txt.log

$(BUILD)/results/spec/chaos/chaos_spec.lua.txt: $(BUILD)/faults/sinter

# The executable with its fault points, for which only the files that have some are compiled again.
FAULT_SOURCES := $(shell grep -l '^.include "base/fault.h"' $(SOURCES))

$(BUILD)/faults/%.o: %.c $(BUILD)/%.o
	@mkdir -p $(@D)
	@$(COMPILE) -DSINTER_FAULTS -c -o $@ $<

$(BUILD)/faults/sinter: $(FAULT_SOURCES:%.c=$(BUILD)/faults/%.o) $(BUILD)/embedded.o \
    $(filter-out $(FAULT_SOURCES:%.c=$(BUILD)/%.o),$(OBJECTS))
	@$(LINK) -rdynamic -Wl,--build-id -o $@ $^ $(LDLIBS)

# `make faults` fails each fault point at every call in turn, under ASan and UBSan.
# `make fault-block_read` does one.
FAULT_POINTS := $(shell sed -n 's/^ *X(\([a-z_]*\)).*/\1/p' runtime/base/fault.h)

.PHONY: faults fault-builds

faults: $(FAULT_POINTS:%=fault-%)

fault-builds: packages
	@$(MAKE) -s all
	@$(MAKE) -s SANITIZE=1 all

fault-%: fault-builds
	@$(SINTER) spec/faults/sweep.lua build/sanitize/sinter $*
