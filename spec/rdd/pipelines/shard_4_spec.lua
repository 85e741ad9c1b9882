require("spec.rdd.pipelines.shard").define_tests(4)
