#include "base/arena.h"

#include "base/memory.h"

#include <stdlib.h>

constexpr int MIN_CHUNK_SIZE = 4096;
constexpr int MAX_CHUNK_SIZE = 2 << 20;

struct arena_chunk {
    arena_chunk *next;
    size_t capacity;
    char bytes[];
};

/* Makes the next chunk current, first replacing it if its capacity is below `size`. */
static void advance_chunk(byte_arena *arena, size_t size) {
    arena_chunk **link = arena->current ? &arena->current->next : &arena->first;
    if (!*link || (*link)->capacity < size) {
        arena_chunk *successor = *link ? (*link)->next : nullptr;
        size_t default_capacity =
            MIN_OF(arena->allocated_bytes + MIN_CHUNK_SIZE, (size_t)MAX_CHUNK_SIZE);
        size_t capacity = MAX_OF(size, default_capacity);
        free(*link);
        *link = memory_allocate(sizeof(arena_chunk) + capacity + BYTES_PADDING);
        (*link)->next = successor;
        (*link)->capacity = capacity;
    }
    arena->current = *link;
    arena->used = 0;
}

char *arena_allocate(byte_arena *arena, size_t size) {
    if (!arena->current || size > arena->current->capacity - arena->used)
        advance_chunk(arena, size);
    char *bytes = arena->current->bytes + arena->used;
    arena->used += size;
    arena->allocated_bytes += size;
    return bytes;
}

void *arena_allocate_aligned(byte_arena *arena, size_t size) {
    char *bytes = arena_allocate(arena, size + sizeof(double) - 1);
    return bytes + -(uintptr_t)bytes % sizeof(double);
}

void arena_clear(byte_arena *arena) {
    *arena = (byte_arena){.first = arena->first};
}

void arena_free(byte_arena *arena) {
    for (arena_chunk *chunk = arena->first, *next; chunk; chunk = next) {
        next = chunk->next;
        free(chunk);
    }
    *arena = (byte_arena){};
}
