/* A hash table from inline keys to slots, with linear probing over buckets. A bucket is one cache
 * line of four lanes, which fill in order and are compared in parallel. Entries are never removed,
 * so a search ends at the first bucket that is not full. */
#pragma once

#include "base/cpu.h"
#include "operators/key/inline_key.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

constexpr int INDEX_BUCKET_LANES = 4;

typedef struct index_bucket {
    uint32_t lows[INDEX_BUCKET_LANES]; /* the halves of each key's `word` */
    uint32_t highs[INDEX_BUCKET_LANES];
    uint32_t tails[INDEX_BUCKET_LANES]; /* 0 in a free lane */
    uint32_t slots[INDEX_BUCKET_LANES];
} index_bucket;

/* Zero-initialized means empty. Call inline_key_index_reserve before the first search. */
typedef struct inline_key_index {
    index_bucket *buckets;
    uint32_t bucket_count;
    uint32_t capacity; /* in keys */
} inline_key_index;

/* The salt with which callers must hash the keys that they pass to an index. */
uint64_t inline_key_index_get_salt();

/* Ensures capacity for `count` keys in total. */
void inline_key_index_reserve(inline_key_index *index, uint32_t count);

/* The branch-free fast path: searches only each key's home bucket, and writes the slots of the
 * hits. Lists the positions of all misses and fingerprints in `unresolved`, and returns their
 * count. */
uint32_t inline_key_index_probe(const inline_key_index *index, const inline_key *encoded_keys,
                                uint32_t count, uint32_t *slots, uint32_t *unresolved);

void inline_key_index_clear(inline_key_index *index);
void inline_key_index_free(inline_key_index *index);

static inline index_bucket *inline_key_index_get_home_bucket(const inline_key_index *index,
                                                             const inline_key *encoded_key) {
    return &index->buckets[inline_key_scale_hash(encoded_key->hash, index->bucket_count)];
}

static inline index_bucket *inline_key_index_get_next_bucket(const inline_key_index *index,
                                                             index_bucket *bucket) {
    return bucket + 1 == index->buckets + index->bucket_count ? index->buckets : bucket + 1;
}

#ifdef __SSE2__
/* Returns a mask with one bit for each lane that equals `encoded_key`. */
static inline unsigned index_bucket_match_lanes(const index_bucket *bucket,
                                                const inline_key *encoded_key) {
    const __m128i *rows = (const __m128i *)bucket;
    __m128i key_words = _mm_loadu_si128((const __m128i *)encoded_key);
    __m128i lows = _mm_cmpeq_epi32(rows[0], _mm_shuffle_epi32(key_words, 0x00));
    __m128i highs = _mm_cmpeq_epi32(rows[1], _mm_shuffle_epi32(key_words, 0x55));
    __m128i tails = _mm_cmpeq_epi32(rows[2], _mm_shuffle_epi32(key_words, 0xaa));
    return (unsigned)_mm_movemask_ps(
        _mm_castsi128_ps(_mm_and_si128(_mm_and_si128(lows, highs), tails)));
}
#else
static inline unsigned index_bucket_match_lanes(const index_bucket *bucket,
                                                const inline_key *encoded_key) {
    unsigned lanes = 0;
    for (unsigned lane = 0; lane < INDEX_BUCKET_LANES; lane++)
        lanes |= (unsigned)((bucket->lows[lane] == (uint32_t)encoded_key->word) &
                            (bucket->highs[lane] == encoded_key->word >> 32) &
                            (bucket->tails[lane] == encoded_key->tail))
                 << lane;
    return lanes;
}
#endif

static inline bool index_bucket_is_full(const index_bucket *bucket) {
    return bucket->tails[INDEX_BUCKET_LANES - 1] != 0;
}

/* Prefetches the bucket after the key's home bucket, if the home bucket is full. */
static inline void inline_key_index_prefetch_overflow(const inline_key_index *index,
                                                      const inline_key *encoded_key) {
    const index_bucket *home = inline_key_index_get_home_bucket(index, encoded_key);
    cpu_prefetch(home + index_bucket_is_full(home));
}

/* Returns the slot of the first entry that equals `encoded_key`, or UINT32_MAX. */
static inline uint32_t inline_key_index_find_first_slot(const inline_key_index *index,
                                                        const inline_key *encoded_key) {
    for (index_bucket *bucket = inline_key_index_get_home_bucket(index, encoded_key);;
         bucket = inline_key_index_get_next_bucket(index, bucket)) {
        unsigned lanes = index_bucket_match_lanes(bucket, encoded_key);
        if (lanes)
            return bucket->slots[__builtin_ctz(lanes)];
        if (!index_bucket_is_full(bucket))
            return UINT32_MAX;
    }
}

/* The bucket must not be full. */
static inline void index_bucket_add(index_bucket *bucket, const inline_key *encoded_key,
                                    uint32_t slot) {
    unsigned lane =
        0U + (bucket->tails[0] != 0) + (bucket->tails[1] != 0) + (bucket->tails[2] != 0);
    bucket->lows[lane] = (uint32_t)encoded_key->word;
    bucket->highs[lane] = (uint32_t)(encoded_key->word >> 32);
    bucket->tails[lane] = encoded_key->tail;
    bucket->slots[lane] = slot;
}

/* The key must be absent, and the index must have free capacity. */
static inline void inline_key_index_add(inline_key_index *index, const inline_key *encoded_key,
                                        uint32_t slot) {
    index_bucket *bucket = inline_key_index_get_home_bucket(index, encoded_key);
    while (index_bucket_is_full(bucket))
        bucket = inline_key_index_get_next_bucket(index, bucket);
    index_bucket_add(bucket, encoded_key, slot);
}
