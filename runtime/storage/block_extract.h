/* Copies a bucket range of a block as compressed frames, in chunks, for another machine. The cursor
 * holds all resume state, so the requester can keep it between requests. */
#pragma once

#include "base/bytes.h"

/* Initialize the bucket range, and zero the other fields. */
typedef struct block_cursor {
    uint32_t first_bucket;
    uint32_t end_bucket;
    uint64_t next_extent;
    uint64_t bytes_read; /* the stored size of the frames so far */
    bool at_end;
} block_cursor;

/* Holds reusable buffers, and no resume state. */
typedef struct block_extractor block_extractor;

NODISCARD block_extractor *block_extractor_create();
void block_extractor_destroy(block_extractor *self);

/* Appends frames to `frames`, whose size must be a multiple of FRAME_ALIGNMENT, until about `size`
 * stored bytes have been read. Advances `cursor`. A missing or damaged file is an
 * ERROR_BLOCK_LOST. */
NODISCARD bool block_extract(block_extractor *self, uint64_t block, const char *path,
                             block_cursor *cursor, size_t size, byte_buffer *frames);
