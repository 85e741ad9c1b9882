/* Reads the buckets [`first_bucket`, `end_bucket`) of a sequence of blocks.
 *
 * A missing or damaged file is an ERROR_BLOCK_LOST whose message has the file's path. */
#pragma once

#include "base/bytes.h"
#include "base/ffi.h"
#include "vector/kernel.h"

/* A kernel that reads file by file, and within a file bucket by bucket, with one file open. */
NODISCARD kernel *block_reader_create(uint32_t first_bucket, uint32_t end_bucket);

/* Queues a block that is in the shared-memory block store or at `path`. More blocks may be added
 * after kernel_next has output nullptr. */
void block_reader_add(kernel *reader, uint64_t block, const char *path);

/* The index, from 0, of the block that produced the latest batch or the failure. */
uint32_t block_reader_current_file(const kernel *reader);

/* The stored size of the frames read so far. */
uint64_t block_reader_bytes_read(const kernel *reader);
