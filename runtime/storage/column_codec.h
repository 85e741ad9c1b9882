/* Encodes one column of a frame. Integers in a narrow range, and slice sizes, use
 * frame-of-reference encoding: a base, and offsets of 0, 1, 2 or 4 bytes. Other numbers are stored
 * as doubles and decoded without copying. Every number round-trips bit for bit. */
#pragma once

#include "base/bytes.h"
#include "vector/batch.h"

/* Everything in a frame starts at a multiple of this. */
constexpr int FRAME_ALIGNMENT = 8;

static inline size_t frame_align(size_t size) {
    return (size + FRAME_ALIGNMENT - 1) & ~(size_t)(FRAME_ALIGNMENT - 1);
}

/* Appends from 1 to BATCH_ROWS values. */
void column_encode(byte_buffer *body, const column *values, uint32_t count);

/* Decodes the aligned, padded bytes at the start of `remaining`, and advances `remaining`. `values`
 * points into those bytes and into `items`. Returns false, with no error set, if the bytes are
 * malformed. Does not validate packed values. */
NODISCARD bool column_decode(slice *remaining, uint32_t count, byte_buffer *items, column *values);
