/* Allocation that never returns nullptr. When out of memory, the process prints an error and exits;
 * in a worker, that fails one task attempt. Release the results with free(). */
#pragma once

#include "base/prelude.h"

NODISCARD void *memory_allocate(size_t size);
NODISCARD void *memory_allocate_zeroed(size_t count, size_t item_size);
NODISCARD void *memory_resize(void *memory, size_t size);
void *memory_duplicate(const void *source, size_t size);
char *memory_format(const char *format, ...) PRINTF_LIKE(1);

/* Returns memory aligned to a cache line, and backed by huge pages if `size` is large. */
void *memory_allocate_random_access(size_t size);

#define NEW(type) ((type *)memory_allocate_zeroed(1, sizeof(type)))

/* Returns `items` grown to hold at least `needed` items, and updates `*capacity`. */
NODISCARD void *memory_reserve(void *items, size_t *capacity, size_t needed, size_t item_size);

#define RESERVE(items, capacity, needed)                                                           \
    ((items) = memory_reserve((items), &(capacity), (needed), sizeof *(items)))
