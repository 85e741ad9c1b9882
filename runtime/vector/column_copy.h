/* Copies and gathers column values. */
#pragma once

#include "base/arena.h"
#include "vector/batch.h"

#include <string.h>

/* How many values ahead a loop prefetches memory that it reaches through a pointer or an index. */
constexpr int PREFETCH_DISTANCE = 16;

typedef char copy_vector16 __attribute__((vector_size(16), aligned(1)));
typedef char copy_vector32 __attribute__((vector_size(32), aligned(1)));

/* Copies `value` in whole SIMD vectors, and returns the end of the copy. May write up to
 * BYTES_PADDING bytes past that end. */
static inline char *copy_slice(char *destination, slice value) {
    constexpr int MAX_INLINE_COPY_SIZE = 512;
    if (value.size <= sizeof(copy_vector16)) {
        *(copy_vector16 *)destination = *(const copy_vector16 *)value.data;
    } else if (value.size <= MAX_INLINE_COPY_SIZE) {
        for (size_t offset = 0; offset < value.size; offset += sizeof(copy_vector32))
            *(copy_vector32 *)(destination + offset) =
                *(const copy_vector32 *)(value.data + offset);
    } else {
        memcpy(destination, value.data, value.size);
    }
    return destination + value.size;
}

static inline size_t column_item_size(column_type type) {
    return type == COLUMN_NUMBERS ? sizeof(double) : sizeof(slice);
}

/* Return a static slice that holds a PACKED_NIL or a PACKED_ABSENT. */
slice column_get_nil_cell();
slice column_get_absent_cell();

/* Copies to `items` the numbers or slices of `source` at the `count` indexes in `rows`, or the
 * first `count` if `rows` is nullptr. The slices still point to the bytes of `source`. */
void column_copy_items(void *items, const column *source, const uint32_t *rows, uint32_t count);

/* Copies the bytes of each slice to `arena`, and points the slice at the copy. */
void column_copy_bytes(slice *slices, uint32_t count, byte_arena *arena);

/* Returns the cell at `row` as a packed value, allocated in `arena` unless `source` is packed. */
slice column_pack_cell(const column *source, uint32_t row, byte_arena *arena);
