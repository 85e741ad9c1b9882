/* A bump allocator: allocations never move, and are all released together. */
#pragma once

#include "base/bytes.h"
#include "base/ffi.h"

typedef struct arena_chunk arena_chunk;

/* A zero-initialised arena is empty. */
typedef struct byte_arena {
    arena_chunk *first;
    arena_chunk *current;
    size_t used;            /* bytes allocated from `current` */
    size_t allocated_bytes; /* total since the last arena_clear */
} byte_arena;

/* Returns `size` unaligned bytes. The BYTES_PADDING bytes after them are readable, and also
 * writable until the next allocation. */
char *arena_allocate(byte_arena *arena, size_t size);

/* As arena_allocate, but aligned for pointers and numbers. */
void *arena_allocate_aligned(byte_arena *arena, size_t size);

/* Releases all allocations, and keeps the chunks for reuse. */
void arena_clear(byte_arena *arena);

void arena_free(byte_arena *arena);
