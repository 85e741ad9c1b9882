# `make check` runs the layer checker, formatters, linters and type checker. `make format` reformats
# the sources.

C_FILES := $(SOURCES) $(HEADERS) $(wildcard spec/*/*.[ch])
LUA_DIRECTORIES := $(wildcard lua stdlib jobs spec tools bench)
CHECK_PACKAGES := clang-format-22 clang-tidy-22 lua-check
LUA_TOOLS = $$(tools/conda-env lint stylua=2.5 lua-language-server=3.17)/bin

CHECKS := check-layers check-c-layout check-lua-layout check-lua-lint check-lua-types \
    check-js-lint check-c-lint
.PHONY: check format $(CHECKS)

check: packages
	@tools/install-packages $(CHECK_PACKAGES)
	@$(MAKE) -s --keep-going --output-sync $(CHECKS)
	@echo "All checks passed."

format:
	@clang-format-22 -i $(C_FILES)
	@tools=$(LUA_TOOLS) && "$$tools/stylua" $(LUA_DIRECTORIES)

check-layers:
	@luajit tools/check_layers.lua tools/layers.lua

check-c-layout:
	@clang-format-22 --dry-run --Werror $(C_FILES)

check-lua-layout:
	@tools=$(LUA_TOOLS) && "$$tools/stylua" --check $(LUA_DIRECTORIES)

check-lua-lint:
	@luacheck --quiet --no-color $(LUA_DIRECTORIES)

# .luarc.json limits the check to the source directories.
check-lua-types:
	@tools=$(LUA_TOOLS) && "$$tools/lua-language-server" --check=. --checklevel=Warning \
	    --logpath=$(CURDIR)/build/types --metapath=$(CURDIR)/build/types/meta

ESLINT := build/eslint

check-js-lint: $(ESLINT)/.installed
	@$(ESLINT)/node_modules/.bin/eslint --config $(ESLINT)/eslint.config.js --max-warnings 0 \
	    lua/sinter/ui/web

$(ESLINT)/.installed: $(wildcard tools/eslint/*)
	@mkdir -p $(@D)
	@cp $^ $(@D)
	@cd $(@D) && npm ci --engine-strict --ignore-scripts --loglevel=error >/dev/null
	@touch $@

# A file is checked again whenever its object file is rebuilt.
check-c-lint: $(SOURCES:%.c=$(BUILD)/%.tidy)

$(BUILD)/%.tidy: %.c $(BUILD)/%.o .clang-tidy
	@clang-tidy-22 --quiet $< -- $(SOURCE_FLAGS) -fno-caret-diagnostics
	@touch $@
