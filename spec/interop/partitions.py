"""Spark's half of partitions.lua.

Usage: partitions.py INPUT OUTPUT
"""

import sys

from pyspark.sql import SparkSession

input_directory, output_directory = sys.argv[1:]
spark = (
    SparkSession.builder.master('local[2]')
    .config('spark.driver.host', '127.0.0.1')
    .config('spark.driver.bindAddress', '127.0.0.1')
    .config('spark.ui.enabled', 'false')
    .config('spark.sql.sources.parallelPartitionDiscovery.threshold', 10000)
    .getOrCreate()
)
expected = spark.read.json(f'{input_directory}/expected')
for name, options in [('csv', {'header': True, 'inferSchema': True}), ('json', {})]:
    records = spark.read.format(name).options(**options).load(f'{input_directory}/{name}')
    records.write.json(f'{output_directory}/read-{name}')
    writer = expected.write.format(name).options(**options).partitionBy('year', 'label')
    writer.save(f'{output_directory}/written-{name}')
spark.stop()
