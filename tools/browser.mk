# `make test-browser` opens the live UI and the report in headless Chromium.
.PHONY: test-browser

test-browser: packages
	@tools/install-packages chromium chromium-driver python3-selenium fonts-dejavu-core
	@$(MAKE) -s all
	@timeout 600 /usr/bin/python3 spec/ui/browser/ui_test.py $(SINTER)
