# `make test-partitions` has Spark and DuckDB read Sinter's partitioned saves, and Sinter read theirs.
.PHONY: test-partitions

DUCKDB := build/duckdb

test-partitions: packages $(DUCKDB)/.installed
	@$(MAKE) -s all
	@cp spec/interop/partitions.mjs $(DUCKDB)
	@prefix=$$(tools/conda-env spark pyspark=4.1 openjdk=17) && \
	    JAVA_HOME=$$prefix PYSPARK_PYTHON=$$prefix/bin/python SPARK_LOCAL_IP=127.0.0.1 \
	    $(SINTER) spec/interop/partitions.lua \
	    "$$prefix/bin/python spec/interop/partitions.py" "node $(DUCKDB)/partitions.mjs"

# conda-forge's DuckDB is a major version behind.
$(DUCKDB)/.installed: tools/partitions.mk
	@mkdir -p $(@D)
	@npm install --prefix $(@D) --ignore-scripts --loglevel=error @duckdb/node-api@2.0.1-r.2 >/dev/null
	@touch $@
