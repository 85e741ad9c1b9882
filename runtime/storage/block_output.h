/* Writes the block format, from frames that arrive in any bucket order. */
#pragma once

#include "storage/block_format.h"
#include "storage/block_writer.h"
#include "storage/frame_codec.h"

typedef enum block_target {
    BLOCK_NAMED_FILE,   /* at `path` */
    BLOCK_UNNAMED_FILE, /* in the directory `path`; stays open as `descriptor` */
} block_target;

typedef struct bucket_extent {
    block_extent extent;
    uint32_t bucket;
} bucket_extent;

typedef struct block_output {
    block_target target;
    char *path;
    uint64_t shared_memory_id; /* the id for the shared-memory block store, or 0 */
    bool is_unfinished_file;   /* `path` was created and is incomplete */
    int descriptor;            /* or -1 */
    uint64_t written;
    byte_buffer pending; /* buffered bytes that follow the `written` bytes */
    frame_encoder encoder;

    bucket_extent *extents;
    size_t extent_count;
    size_t extent_capacity;

    block_summary summary; /* block_output_finish sets its `bucket_bytes` */
    uint64_t *bucket_bytes;
} block_output;

/* Starts a block of `bucket_count` buckets. Adding to a later bucket extends the count. */
void block_output_init(block_output *output, block_target target, const char *path,
                       uint32_t bucket_count, bool compress);

NODISCARD bool block_output_add_records(block_output *output, uint32_t bucket,
                                        const batch *records);

NODISCARD bool block_output_finish(block_output *output);

/* Also deletes an unfinished file. */
void block_output_free(block_output *output);
