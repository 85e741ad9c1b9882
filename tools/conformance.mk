# `make conformance` compares seeded pipelines on Sinter and on Spark. PIPELINES says how many.
.PHONY: conformance

conformance: packages
	@$(MAKE) -s all
	@$(SINTER) spec/conformance/run.lua $(PIPELINES)
