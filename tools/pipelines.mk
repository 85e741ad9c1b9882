# `make pipelines` runs all the random pipelines with each switch off in turn.
.PHONY: pipelines

pipelines:
	@EVERY_PIPELINE=1 TEST_TIMEOUT=3600 $(MAKE) -s test ONLY=spec/rdd/pipelines
