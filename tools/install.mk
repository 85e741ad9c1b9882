# `make install` honours PREFIX and DESTDIR. `make deb` builds a Debian package in build/.

PREFIX ?= /usr/local
INSTALLED := $(DESTDIR)$(PREFIX)
DEFINITIONS := $(INSTALLED)/share/sinter/library
VERSION = $(shell luajit -e 'print(dofile("lua/sinter/util/version.lua"))')
PACKAGE_ROOT := $(BUILD)/package

.PHONY: install uninstall deb test-install

install: $(SINTER)
	install -D -m 755 $(SINTER) "$(INSTALLED)/bin/sinter"
	install -D -m 644 packaging/sinter.1 "$(INSTALLED)/share/man/man1/sinter.1"
	@rm -rf "$(DEFINITIONS)"
	install -D -m 644 packaging/globals.lua "$(DEFINITIONS)/globals.lua"
	@for file in $(filter %.lua,$(EMBEDDED)); do \
	    install -D -m 644 $$file "$(DEFINITIONS)/$${file#*/}" || exit; \
	done

uninstall:
	rm -rf "$(INSTALLED)/bin/sinter" "$(INSTALLED)/share/man/man1/sinter.1" \
	    "$(INSTALLED)/share/sinter"

deb: packages
	@tools/install-packages dpkg-dev
	@rm -rf $(PACKAGE_ROOT)
	@$(MAKE) -s install PREFIX=/usr DESTDIR=$(PACKAGE_ROOT)
	@packaging/build-deb $(PACKAGE_ROOT) $(VERSION) $(BUILD)

test-install: packages
	@tools/install-packages git dpkg-dev
	@spec/install/check
