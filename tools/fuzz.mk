# `make fuzz` runs each libFuzzer target in spec/fuzz under ASan and UBSan, and `make fuzz-csv` runs
# one. The corpus and any failing input stay in build/fuzz.
FUZZ_SECONDS ?= 600
FUZZ_NAMES := $(patsubst spec/fuzz/%_fuzz.c,%,$(wildcard spec/fuzz/*_fuzz.c))
FUZZ_FLAGS := -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all

.PHONY: fuzz fuzzers

fuzz: $(FUZZ_NAMES:%=fuzz-%)

fuzzers: packages
	@tools/install-packages clang-22 libclang-rt-22-dev
	@$(MAKE) -s CC=clang-22 BUILD=build/fuzz MODE_FLAGS="$(FUZZ_FLAGS)" ALLOCATOR= \
	    $(FUZZ_NAMES:%=build/fuzz/%_fuzz)

fuzz-%: fuzzers
	@mkdir -p build/fuzz/corpus/$*
	build/fuzz/$*_fuzz -max_total_time=$(FUZZ_SECONDS) -max_len=1024 -timeout=60 \
	    -artifact_prefix=build/fuzz/$*- build/fuzz/corpus/$* spec/fuzz/seeds/$*

$(BUILD)/%_fuzz: $(BUILD)/spec/fuzz/%_fuzz.o $(BUILD)/spec/fuzz/fuzz_harness.o \
    $(BUILD)/spec/c/table_file_reader.o $(BUILD)/core.a
	@$(LINK) -o $@ $^ $(LDLIBS)
