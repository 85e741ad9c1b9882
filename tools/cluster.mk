# `make test-cluster` runs spec/cluster against a real Slurm of three nodes in namespaces, after the
# S3 specs. `make bench-cluster` times two nodes against one machine.
.PHONY: test-cluster bench-cluster cluster-packages

AS_ROOT = $(if $(filter 0,$(shell id -u)),,sudo --preserve-env env PATH="$$PATH")

cluster-packages: packages
	@tools/install-packages iproute2 munge nftables openssl procps slurm-client slurmctld slurmd

test-cluster: cluster-packages test-s3
	@$(AS_ROOT) $(MAKE) -s run-suites SUITES="$(wildcard spec/cluster/*_spec.lua)"

bench-cluster: cluster-packages
	@$(MAKE) -s all
	@$(AS_ROOT) tools/with-slurm salloc --quiet --nodes=2 --no-kill \
	    env TMPDIR=/tmp PEER=none WORKLOAD=join,sort WORKERS=2 \
	    $(SINTER) bench --strict $(BENCH_OPTIONS) bench/cluster.lua
