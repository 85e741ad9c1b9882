# `make run` installs what is missing, builds, and runs an example job.
#
# A target that installs packages builds in a second make, which starts once they are there.

.PHONY: packages run

packages:
	@tools/install-packages $(shell cat tools/packages.txt)

run: packages
	@$(MAKE) -s all
	$(SINTER) jobs/wordcount.lua
