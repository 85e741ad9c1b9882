/* Iterates over the frames in a bucket range of a block. Reopening reuses the buffers. */
#pragma once

#include "base/error.h"
#include "storage/block_format.h"
#include "storage/frame_codec.h"

/* Zero-initialized means closed. */
typedef struct block_input {
    const char *name; /* for error messages; nullptr when closed */
    int descriptor;
    bool owns_descriptor;
    block_header header;
    uint64_t bytes_read; /* the total size of the frames returned */

    byte_buffer read_buffer; /* the most recently read range of the file */
    uint64_t read_buffer_offset;

    byte_buffer buckets; /* block_buckets */
    byte_buffer extents; /* the block_extents of the selected buckets */
    size_t next_extent;
    slice frames; /* the unread bytes of the current extent */
    frame_decoder decoder;
} block_input;

/* Opens `block` from the shared-memory block store, or else from `path`, which is borrowed until
 * block_input_close. Corruption is an ERROR_BLOCK_LOST. */
NODISCARD bool block_input_open(block_input *input, uint64_t block, const char *path);

/* Borrows `descriptor` and `name`. Corruption is an ERROR_IO. */
NODISCARD bool block_input_open_descriptor(block_input *input, int descriptor, const char *name);

/* Seeks to the first frame of the buckets [`first`, `end`). */
NODISCARD bool block_input_select_buckets(block_input *input, uint32_t first, uint32_t end);

/* Sets bit i of `empty_mask` if bucket `first + i` is verified empty. Call this before reading any
 * frame. */
NODISCARD bool block_input_find_empty_buckets(block_input *input, uint32_t first,
                                              uint64_t *empty_mask);

/* Both functions output nullptr after the last selected frame. A result is valid until the next
 * call. */
NODISCARD bool block_input_next_frame(block_input *input, const frame_header **frame);
NODISCARD bool block_input_next_records(block_input *input, const batch **records);

void block_input_close(block_input *input);
void block_input_free(block_input *input);
