/* A store of small blocks, in memory that a machine's supervisor and workers share. It avoids the
 * cost of a file per block. Like a file, a stored block outlives the worker that wrote it.
 *
 * A block's id selects four candidate slots. If all are occupied, the caller writes a file instead.
 * Until the store is created or attached, every get and put returns false. */
#pragma once

#include "base/bytes.h"
#include "base/ffi.h"

enum {
    SHARED_MEMORY_BLOCK_STORE_NONE = -1
};

/* Creates the store on the first call. Returns the id by which workers attach, or
 * SHARED_MEMORY_BLOCK_STORE_NONE. The store is freed when the last attached process exits. */
int32_t shared_memory_block_store_create();

NODISCARD bool shared_memory_block_store_attach(int32_t id);

/* Returns false if `size` is too large, the block's slots are occupied, or `block` is 0. */
NODISCARD bool shared_memory_block_store_put(uint64_t block, const char *bytes, size_t size);

/* Fills `copy`, which must be empty. Returns false if the block is absent or damaged. */
NODISCARD bool shared_memory_block_store_get(uint64_t block, byte_buffer *copy);

/* Returns false if the block is absent. */
bool shared_memory_block_store_remove(uint64_t block);
