/* Caches which buckets of blocks are empty. In a shuffle with many small map outputs and many
 * reducers, most buckets are empty, and each reducer would otherwise open every map output file.
 *
 * Blocks are immutable and ids are never reused, so an entry is never stale. The cache is
 * direct-mapped by block id, and a new entry replaces the old one. */
#pragma once

#include "base/prelude.h"

constexpr int EMPTY_BUCKET_CACHE_SPAN = 64;

/* Bit i of `empty_mask` is set if bucket `first + i` is empty. */
void empty_bucket_cache_add(uint64_t block, uint32_t first, uint64_t empty_mask);

/* Whether all the buckets [`first`, `end`) are known to be empty. */
bool empty_bucket_cache_covers(uint64_t block, uint32_t first, uint32_t end);
