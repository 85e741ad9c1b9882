# `make test-formats` compares the CSV and JSON readers with Python's at every split size, and has
# DuckDB read back what the writers write.
.PHONY: test-formats

test-formats: packages
	@$(MAKE) -s all
	@$$(tools/conda-env columnar python-duckdb=1.5 polars=1.44)/bin/python spec/interop/formats.py $(SINTER)
