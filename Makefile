# `make` builds build/sinter. `make SANITIZE=1` builds build/sanitize/sinter, with ASan, UBSan and
# the fault points. The other targets are in tools/*.mk.

MAKEFLAGS += --no-builtin-rules --no-print-directory
ifeq ($(MAKELEVEL),0)
MAKEFLAGS += -j$(shell nproc)
endif

LIBRARIES := luajit libzstd libxxhash libisal liblzma libevent_core

CFLAGS ?= -O2 -g
ifdef SANITIZE
BUILD := build/sanitize
MODE_FLAGS := -O1 -fsanitize=address,undefined -fno-sanitize-recover=all -DSINTER_FAULTS
else
BUILD := build
MODE_FLAGS := -ftree-vectorize -fvect-cost-model=dynamic
ALLOCATOR := -lmimalloc
endif

SOURCE_FLAGS = -std=gnu23 -D_GNU_SOURCE -Iruntime $(shell pkg-config --cflags $(LIBRARIES))
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Werror
# Arithmetic rounds at each step, as Lua's does, and nothing reads its exceptions.
SEMANTICS := -fno-strict-aliasing -ffp-contract=off -fno-math-errno -fno-trapping-math
COMPILE = $(CC) $(SOURCE_FLAGS) $(WARNINGS) $(SEMANTICS) $(CFLAGS) $(MODE_FLAGS) -MMD -MP
LINK = $(CC) $(MODE_FLAGS) $(LDFLAGS)
LDLIBS = $(ALLOCATOR) $(shell pkg-config --libs $(LIBRARIES)) -lbz2 -lm -pthread

SINTER := $(BUILD)/sinter
SOURCES := $(sort $(shell find runtime -name '*.c'))
HEADERS := $(sort $(shell find runtime -name '*.h'))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
CORE_OBJECTS := $(filter-out $(BUILD)/runtime/embed/%,$(OBJECTS))
FFI_HEADERS := $(shell grep -l '^.include "base/ffi.h"' $(HEADERS))
LAZY_FFI_HEADERS := $(patsubst %,$(BUILD)/%,$(filter %_ffi.h,$(HEADERS)))
EMBEDDED := $(sort $(shell find $(wildcard lua stdlib) -type f)) docs/api.md

.PHONY: all check-compiler clean
.DELETE_ON_ERROR:
.SECONDARY:

all: $(SINTER)

$(SINTER): $(OBJECTS) $(BUILD)/embedded.o
	@echo "link $@"
	@$(LINK) -rdynamic -Wl,--build-id -o $@ $^ $(LDLIBS)

check-compiler:
	@tools/check-compiler $(CC)

$(BUILD)/%.o: %.c | check-compiler check-luajit
	@echo "compile $<"
	@mkdir -p $(@D)
	@$(COMPILE) -c -o $@ $<

$(BUILD)/declarations.h: $(HEADERS) | check-compiler check-luajit
	@mkdir -p $(@D)
	@$(CC) -E -P -nostdinc -DSINTER_FFI -Iruntime $(FFI_HEADERS:%=-include %) -x c -o $@ /dev/null

$(BUILD)/%_ffi.h: %_ffi.h runtime/base/prelude.h | check-compiler check-luajit
	@mkdir -p $(@D)
	@$(CC) -E -P -nostdinc -DSINTER_FFI -Iruntime -include $< -x c -o $@ /dev/null

$(BUILD)/embedded.c: tools/embed.lua $(BUILD)/declarations.h $(LAZY_FFI_HEADERS) $(EMBEDDED)
	@luajit tools/embed.lua $@ $(BUILD)/declarations.h $(LAZY_FFI_HEADERS) $(EMBEDDED)

$(BUILD)/embedded.o: $(BUILD)/embedded.c
	@$(COMPILE) -c -o $@ $<

$(BUILD)/core.a: $(CORE_OBJECTS)
	@rm -f $@
	@$(AR) rcs $@ $^

clean:
	rm -rf build

include $(wildcard tools/*.mk)
-include $(wildcard $(OBJECTS:.o=.d) $(BUILD)/spec/*/*.d)
