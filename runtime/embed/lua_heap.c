#include "embed/lua_heap.h"

#include "embed/large_allocation.h"

#include <string.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#include <stdlib.h>
#define ALLOCATOR(function) untracked_##function
#define untracked_malloc(size) untracked_realloc(nullptr, size)
#define untracked_free free

/* LeakSanitizer cannot follow LuaJIT's pointers, some of which point outside their blocks. */
static void *untracked_realloc(void *memory, size_t size) {
    __lsan_disable();
    void *moved = realloc(memory, size);
    __lsan_enable();
    return moved;
}
#else
#include <mimalloc.h>
#include <sys/mman.h>
#define ALLOCATOR(function) mi_##function
#endif

static size_t allocated_bytes;
static size_t heap_limit = SIZE_MAX;
static void (*on_exhausted)(size_t limit);

/* Memory pressure starts above 3/4 of `heap_limit`, and ends below 1/2. */
static size_t high_watermark = SIZE_MAX;
static size_t low_watermark;
static void (*on_pressure_change)(bool is_under_pressure);

static void set_watermarks(bool is_under_pressure) {
    high_watermark = is_under_pressure ? heap_limit : heap_limit / 4 * 3;
    low_watermark = is_under_pressure ? heap_limit / 2 : 0;
}

static void handle_watermark_crossing() {
    if (allocated_bytes > heap_limit)
        on_exhausted(heap_limit);
    bool is_under_pressure = allocated_bytes > high_watermark;
    set_watermarks(is_under_pressure);
    on_pressure_change(is_under_pressure);
}

/* Above about 16 MB, mimalloc maps new memory for each block, and copies a block to grow it. */
static bool is_large(size_t size) {
    return size > 16 << 20;
}

/* Small blocks of one size are allocated in ascending address order, and swept in descending order.
 * A block is untouched for a whole GC cycle, so without a prefetch it is a cache miss. */
static void prefetch_neighbour(const void *block, intptr_t stride) {
    constexpr int BLOCKS_AHEAD = 4;
    if (block)
        __builtin_prefetch((const char *)block + BLOCKS_AHEAD * stride, 1);
}

static void free_block(void *memory, size_t size) {
    prefetch_neighbour(memory, -(intptr_t)size);
    if (is_large(size))
        large_allocation_free(memory, size);
    else
        ALLOCATOR(free)(memory);
}

/* A new mimalloc block still starts with the free list's pointer to the next block. */
static void *allocate_block(size_t size) {
    void **block = ALLOCATOR(malloc)(size);
#ifndef __SANITIZE_ADDRESS__
    if (block)
        __builtin_prefetch(*block, 1);
#endif
    prefetch_neighbour(block, (intptr_t)size);
    return block;
}

static void *resize_block(void *memory, size_t old_size, size_t new_size) {
    if (!is_large(old_size) && !is_large(new_size))
        return memory ? ALLOCATOR(realloc)(memory, new_size) : allocate_block(new_size);
    if (is_large(old_size) && is_large(new_size))
        return large_allocation_resize(memory, old_size, new_size);
    void *moved = is_large(new_size) ? large_allocation_resize(nullptr, 0, new_size)
                                     : ALLOCATOR(malloc)(new_size);
    if (moved && memory) {
        memcpy(moved, memory, MIN_OF(old_size, new_size));
        free_block(memory, old_size);
    }
    return moved;
}

void *lua_heap_allocate(void *context, void *memory, size_t old_size, size_t new_size) {
    (void)context;
    allocated_bytes += new_size - old_size;
    if (new_size == 0) {
        free_block(memory, old_size);
        return nullptr;
    }
    if (allocated_bytes > high_watermark || allocated_bytes < low_watermark)
        handle_watermark_crossing();
    void *moved = resize_block(memory, old_size, new_size);
    if (!moved)
        allocated_bytes -= new_size - old_size;
    return moved;
}

void lua_heap_set_limit(size_t limit, void (*callback)(size_t limit)) {
    heap_limit = limit;
    on_exhausted = callback;
    set_watermarks(low_watermark > 0);
}

void lua_heap_set_listener(void (*listener)(bool is_under_pressure)) {
    on_pressure_change = listener;
}

void lua_heap_enable_huge_pages() {
#ifndef __SANITIZE_ADDRESS__
    mi_option_set_enabled_default(mi_option_large_os_pages, true);
#endif
}
