/* Computes the stable sort order of a column of numbers or strings. */
#pragma once

#include "vector/batch.h"

constexpr int RADIX_SORT_BYTES_PER_ROW = 24;

/* Working memory, reused between sorts. Zero-initialize before the first use. */
typedef struct radix_sort {
    void *memory;
    size_t row_capacity;
} radix_sort;

/* Returns the row indexes in sorted order. The array is valid until the next call. */
const uint32_t *radix_sort_rows(radix_sort *sort, const column *keys, uint32_t count,
                                bool descending);

void radix_sort_free(radix_sort *sort);
