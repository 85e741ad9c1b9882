/* Reads one bucket range from each of several remote blocks, in order.
 *
 * A block is transferred in chunks, with one request per chunk. The first chunks of upcoming blocks
 * are requested together, and the next chunk of a block is prefetched while the current chunk is
 * read. The worker thus bounds the bytes in flight, and supervisors keep no state between
 * requests. */
#pragma once

#include "lineage/lineage.h"
#include "vector/batch.h"

typedef struct block_fetcher block_fetcher;

/* Borrows `locations`, and skips the local blocks. Returns nullptr if no block is remote. */
NODISCARD block_fetcher *block_fetcher_create(const block_location *locations, uint32_t count,
                                              partition_span buckets);

/* Sets `*records` to nullptr at the end of each block. Fails with ERROR_BLOCK_LOST if the block is
 * unavailable. In both cases, the next call reads the next block. */
NODISCARD bool block_fetcher_next(block_fetcher *self, const batch **records);

/* The stored size of the blocks that have been read. */
uint64_t block_fetcher_bytes(const block_fetcher *self);

/* `self` may be nullptr. */
void block_fetcher_destroy(block_fetcher *self);
