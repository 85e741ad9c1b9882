/* The inputs and outputs of the partition that a worker is running. `sinter.execution.task` wraps
 * this interface for the rest of the engine.
 *
 * The caller must finish and destroy every kernel before the partition ends. A reader fails with
 * ERROR_BLOCK_LOST on a missing or damaged block; the partition then ends as a fetch failure,
 * whichever outcome the caller reports. */
#pragma once

#include "base/ffi.h"
#include "lineage/lineage.h"
#include "storage/partition_function.h"
#include "vector/kernel.h"

/* Reads the input of `partition` from the shuffle dependency at `index`, in map order. */
NODISCARD kernel *task_read_shuffle(const rdd *node, uint32_t index, uint32_t partition);

/* Returns the stored size of the reducers that `partition` reads, summed over all maps, so that
 * every slice of a split partition gets the same value. */
/* Returns nullptr, without setting an error, if the partition is not cached. */
NODISCARD kernel *task_read_cache(uint32_t rdd_id, uint32_t partition);

/* Reads `bucket` of a block that the driver wrote. Returns nullptr on failure. */
NODISCARD kernel *task_read_shared(uint64_t block, uint32_t bucket);

/* The block counts as cached only if the kernel is finished. */
NODISCARD kernel *task_write_cache(uint32_t rdd_id, uint32_t partition, size_t memory_budget);

/* Takes ownership of `partitioning`. */
NODISCARD kernel *task_write_map_output(uint32_t bucket_count, partition_function *partitioning,
                                        size_t memory_budget);

/* Returns a kernel that sends each added batch to the driver. */
NODISCARD kernel *task_write_result();
