/* An in-memory sort. The call order is append, sort, next until nullptr, then clear for reuse. */
#pragma once

#include "operators/key/key.h"
#include "operators/sort/radix_sort.h"
#include "vector/batch_buffer.h"
#include "vector/gather.h"

/* Zero-initialized means empty. */
typedef struct sort_buffer {
    batch_buffer records;
    normalized_keys normalized; /* used only if the key column is packed */
    radix_sort radix;
    const uint32_t *order; /* the rows not yet returned, in sorted order */
    uint32_t remaining;
    batch_gather output;
} sort_buffer;

/* Appends the `count` rows listed in `rows`, or the first `count` if `rows` is nullptr. */
void sort_buffer_append(sort_buffer *buffer, const batch *records, const uint32_t *rows,
                        uint32_t count);

/* The memory needed to sort the buffered records. */
size_t sort_buffer_bytes(const sort_buffer *buffer);

/* Sorts stably. sort_buffer_next then returns at most `limit` records in total. */
void sort_buffer_sort(sort_buffer *buffer, bool descending, uint64_t limit);

/* Returns the next sorted batch, or nullptr after the last. */
const batch *sort_buffer_next(sort_buffer *buffer);

void sort_buffer_clear(sort_buffer *buffer);
void sort_buffer_free(sort_buffer *buffer);
