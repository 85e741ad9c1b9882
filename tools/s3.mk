# `make test-s3` runs spec/s3 against a real MinIO on loopback. Some specs also run with a libcurl
# from conda-forge that is newer than Debian's.
.PHONY: test-s3

test-s3: packages
	@tools/install-packages curl python3
	@$(MAKE) -s all
	@prefix=$$(tools/conda-env libcurl 'libcurl>=8.14') && SINTER_TEST_NEW_LIBCURL=$$prefix/lib \
	    tools/with-minio $(MAKE) -s run-suites SUITES="$(wildcard spec/s3/*_spec.lua)"
