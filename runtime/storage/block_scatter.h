/* The kernel that implements block and spill writers. It buffers records until each bucket has
 * enough for an efficient frame, then sorts the row indexes by bucket and writes the buckets in
 * order. */
#pragma once

#include "storage/block_output.h"

NODISCARD kernel *block_scatter_create(block_target target, const char *path, uint32_t bucket_count,
                                       partition_function *partitioning, size_t memory_budget,
                                       bool compress);

block_output *block_scatter_get_output(kernel *writer);
