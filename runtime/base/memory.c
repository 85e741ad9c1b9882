#include "base/memory.h"

#include "base/fault.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* Only allocations of at least this size, such as data buffers, are fault points. */
constexpr int FAULT_THRESHOLD = 256 * 1024;

static void *check_allocation(void *memory, size_t size) {
    if (memory && !(size >= FAULT_THRESHOLD && FAULT(allocate)))
        return memory;
    (void)fprintf(stderr, "sinter: out of memory: cannot allocate %zu bytes\n", size);
    _Exit(EXIT_FAILURE);
}

void *memory_allocate(size_t size) {
    return check_allocation(malloc(size ? size : 1), size);
}

void *memory_allocate_zeroed(size_t count, size_t item_size) {
    return check_allocation(calloc(count ? count : 1, item_size), count * item_size);
}

void *memory_resize(void *memory, size_t size) {
    return check_allocation(realloc(memory, size ? size : 1), size);
}

void *memory_duplicate(const void *source, size_t size) {
    void *copy = memory_allocate(size);
    return size ? memcpy(copy, source, size) : copy;
}

char *memory_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = nullptr;
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    return check_allocation(size < 0 ? nullptr : text, strlen(format));
}

void *memory_allocate_random_access(size_t size) {
    enum {
        CACHE_LINE = 64,
        HUGE_PAGE = 2 << 20
    };
    size_t alignment = size < HUGE_PAGE ? CACHE_LINE : HUGE_PAGE;
    size_t rounded = (MAX_OF(size, 1) + alignment - 1) & ~(alignment - 1);
    void *memory = check_allocation(aligned_alloc(alignment, rounded), rounded);
    if (alignment == HUGE_PAGE)
        (void)madvise(memory, rounded, MADV_HUGEPAGE);
    return memory;
}

void *memory_reserve(void *items, size_t *capacity, size_t needed, size_t item_size) {
    if (needed <= *capacity)
        return items;
    *capacity = MAX_OF(needed, *capacity * 2);
    return memory_resize(items, *capacity * item_size);
}
