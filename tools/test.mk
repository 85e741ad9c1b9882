# Each spec/c/*_test.c is a cmocka program. The other C files there are shared by all of them.
C_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard spec/c/*_test.c))
C_TEST_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(filter-out %_test.c,$(wildcard spec/c/*.c)))

$(BUILD)/spec/support.a: $(C_TEST_SUPPORT)
	@mkdir -p $(@D)
	@rm -f $@
	@$(AR) rcs $@ $^

$(BUILD)/spec/c/%_test: $(BUILD)/spec/c/%_test.o $(BUILD)/spec/support.a $(BUILD)/core.a
	@$(LINK) -o $@ $^ $(LDLIBS) -lcmocka

# `make test` runs every suite, each in its own process. `make test ONLY=spec/rdd` runs those whose
# paths start so, and `make sanitize` runs them under ASan and UBSan.
HEAVY_SPECS := spec/cluster/% spec/scale/% spec/s3/%
SPECS := $(filter-out $(HEAVY_SPECS),$(sort $(shell find spec -name '*_spec.lua')))
SUITES := $(filter $(ONLY)%,$(wildcard spec/c/*_test.c) $(SPECS))
RESULTS := $(SUITES:%=$(BUILD)/results/%.txt)

.PHONY: test sanitize run-suites always

test: packages
	@$(MAKE) -s run-suites

sanitize: packages
	@$(MAKE) -s SANITIZE=1 run-suites

run-suites: $(RESULTS)
	@awk '{ passed += $$1; failed += $$2 } \
	    END { printf "%d passed, %d failed\n", passed, failed; exit failed || !passed }' \
	    $^ </dev/null

$(BUILD)/results/%.c.txt: $(BUILD)/% always
	@CMOCKA_MESSAGE_OUTPUT=TAP tools/run-suite $*.c $@ $<

$(BUILD)/results/%.lua.txt: %.lua $(SINTER) always
	@tools/run-suite $< $@ $(SINTER) spec/support/busted.lua --output=TAP $<
