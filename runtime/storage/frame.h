/* A frame is a serialized batch with a checksum: the unit of every file and message that holds
 * records. Frames may be concatenated. docs/object-files.md has the byte layout. */
#pragma once

#include "base/bytes.h"
#include "base/ffi.h"
#include "vector/kernel.h"

enum {
    FRAME_HEADER_SIZE = 24,
    FRAME_TARGET_SIZE = 256 * 1024, /* maximum value bytes in a multi-record frame */
    FRAME_MAX_SIZE = 0x7f000000,    /* also bounds the size of one record */
};

/* Appends any number of records as frames of at most BATCH_ROWS. Fails only on a record that
 * exceeds FRAME_MAX_SIZE. */
NODISCARD bool frame_encode(byte_buffer *frames, const batch *records);

/* Creates a reader of frames in memory, such as a task's result. The reader borrows `frames`, which
 * needs no padding or alignment. Corruption is an ERROR_IO. */
NODISCARD kernel *frame_reader_create(const char *frames, size_t size);
