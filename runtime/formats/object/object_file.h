/* Object files: records saved for a later run, as frames between a header and a trailer.
 * docs/object-files.md has the byte layout.
 *
 * A file that is corrupt, truncated, of a newer version or not an object file causes an ERROR_INPUT
 * that names its path. */
#pragma once

#include "base/ffi.h"
#include "io/input_stream.h"
#include "io/output_stream.h"
#include "vector/kernel.h"

/* The partition of the saved RDD that a file holds. */
typedef struct object_partition_info {
    uint32_t partition;       /* 0-based */
    uint32_t hash_partitions; /* the hash partitioner's partition count, or 0 without one */
} object_partition_info;

/* Creates a kernel that emits no records. It borrows `output`, which the caller finishes after
 * kernel_finish and destroys after kernel_destroy. */
NODISCARD kernel *object_writer_create(output_stream *output, uint32_t partition,
                                       uint32_t hash_partitions);

/* Reads only a file's header. */
NODISCARD bool object_file_read_partition_info(const file_info *file,
                                               object_partition_info *partition_info);

/* Creates a kernel that reads `files` in order. Copies its arguments. */
NODISCARD kernel *object_reader_create(const file_info *files, uint32_t count);
