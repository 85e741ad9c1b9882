/* Writes a block: one file of records in numbered buckets, with an index. A block holds a map
 * task's output, a cached partition, a value that the driver shares, or a spill.
 *
 * The writer is a kernel with no output. Each bucket keeps its records in arrival order. The file
 * reads as damaged until kernel_finish, and kernel_destroy deletes an unfinished file. */
#pragma once

#include "base/ffi.h"
#include "storage/partition_function.h"
#include "vector/kernel.h"

typedef struct block_summary {
    uint64_t records;
    uint64_t bytes;    /* of all buckets, as stored and without the index */
    uint64_t checksum; /* deterministic for the same batches and settings */
    uint32_t bucket_count;
    const uint64_t *bucket_bytes;
} block_summary;

/* Takes ownership of `partitioning`. If that is nullptr, each batch goes to the bucket that
 * kernel_add passes as `input`, and buckets are added as needed. The writer uses at most about
 * `memory_budget`, and far less for few buckets or records. The file is created lazily, so this
 * call cannot fail. */
NODISCARD kernel *block_writer_create(const char *path, uint32_t bucket_count,
                                      partition_function *partitioning, size_t memory_budget,
                                      bool compress);

/* Lets a small block be stored in the shared-memory block store instead of a file. */
void block_writer_allow_shared_memory(kernel *writer, uint64_t block);

/* Valid from kernel_finish until kernel_destroy. */
const block_summary *block_writer_summary(const kernel *writer);
