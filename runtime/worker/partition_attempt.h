/* The state of the partition attempt that a worker is running. worker.c resets and reports it, and
 * the kernels of task.h update it. */
#pragma once

#include "scheduler/scheduler.h"

typedef struct partition_attempt {
    const char *directory; /* holds this host's block files */
    uint32_t host;
    const task_partition *partition;
    cache_use *caches; /* this partition's entries; `stored` is set once written */

    task_counters counters;
    uint64_t checksum;
    byte_buffer reducer_bytes; /* uint64_t */
    byte_buffer cached_blocks; /* written_block */
    byte_buffer lost_blocks;   /* uint64_t */
} partition_attempt;

partition_attempt *partition_attempt_get();

/* Returns the scheduler's cache entry for `partition` of the persisted RDD `rdd_id`, or nullptr. */
cache_use *partition_attempt_find_cache(uint32_t rdd_id, uint32_t partition);
