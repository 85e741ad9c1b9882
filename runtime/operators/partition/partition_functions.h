/* Partition functions that choose a bucket by each record's key, which is its first value. */
#pragma once

#include "base/ffi.h"
#include "storage/partition_function.h"
#include "vector/batch.h"

/* Level 0 is the hash partitioner, and agrees with key_hash_to_partition. The levels are mutually
 * independent: a spill uses level 1, a spill of one of its buckets level 2, and so on. */
partition_function *partition_function_create_hash(uint32_t level);

/* Copies `count` bounds, which are in sort order and may repeat. A key goes to the bucket of the
 * first bound that the key does not sort after, or else to bucket `count`. */
partition_function *partition_function_create_range(const column *bounds, uint32_t count,
                                                    bool descending);
