#include "operators/hash_table/inline_key_index.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

constexpr int KEYS_PER_BUCKET = 3;       /* on average, in a full index */
constexpr int SMALL_BUCKET_COUNT = 4096; /* below this, the index grows fourfold */
constexpr int PREFETCH_DISTANCE = 32;

uint64_t inline_key_index_get_salt() {
    return inline_key_get_salt(UINT32_MAX);
}

/* The home bucket is monotonic in the hash, so access is nearly sequential. The earliest keys,
 * which tend to be the most frequent, mostly stay in their home buckets. */
static void rehash_entries(inline_key_index *to, const inline_key_index *from) {
    uint64_t salt = inline_key_index_get_salt();
    for (uint32_t i = 0; i < from->bucket_count; i++) {
        const index_bucket *bucket = &from->buckets[i];
        for (unsigned lane = 0; lane < INDEX_BUCKET_LANES && bucket->tails[lane]; lane++) {
            uint64_t word = (uint64_t)bucket->highs[lane] << 32 | bucket->lows[lane];
            inline_key encoded_key = inline_key_create(word, bucket->tails[lane], salt);
            inline_key_index_add(to, &encoded_key, bucket->slots[lane]);
        }
    }
}

void inline_key_index_reserve(inline_key_index *index, uint32_t count) {
    if (index->buckets && count <= index->capacity)
        return;
    uint32_t factor = index->bucket_count < SMALL_BUCKET_COUNT ? 4 : 2;
    uint32_t bucket_count = MAX_OF(index->bucket_count * factor, count / 2 + 1);
    inline_key_index grown = {
        .buckets = memory_allocate_random_access(bucket_count * sizeof(index_bucket)),
        .bucket_count = bucket_count,
        .capacity = bucket_count * KEYS_PER_BUCKET,
    };
    inline_key_index_clear(&grown);
    if (index->buckets)
        rehash_entries(&grown, index);
    free(index->buckets);
    *index = grown;
}

uint32_t inline_key_index_probe(const inline_key_index *original, const inline_key *encoded_keys,
                                uint32_t count, uint32_t *slots, uint32_t *unresolved) {
    const inline_key_index index = *original; /* a copy that the stores below cannot alias */
    for (uint32_t i = 0; i < MIN_OF(count, (uint32_t)PREFETCH_DISTANCE); i++)
        cpu_prefetch(inline_key_index_get_home_bucket(&index, &encoded_keys[i]));
    size_t unresolved_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCH_DISTANCE < count)
            cpu_prefetch(
                inline_key_index_get_home_bucket(&index, &encoded_keys[i + PREFETCH_DISTANCE]));
        const index_bucket *bucket = inline_key_index_get_home_bucket(&index, &encoded_keys[i]);
        unsigned lanes = index_bucket_match_lanes(bucket, &encoded_keys[i]);
        bool is_unresolved = (lanes == 0) | inline_key_is_fingerprint(&encoded_keys[i]);
        slots[i] = bucket->slots[__builtin_ctz(lanes | 1U << (INDEX_BUCKET_LANES - 1))];
        unresolved[unresolved_count] = (uint32_t)i;
        unresolved_count += is_unresolved;
    }
    return (uint32_t)unresolved_count;
}

void inline_key_index_clear(inline_key_index *index) {
    if (index->buckets)
        memset(index->buckets, 0, index->bucket_count * sizeof(index_bucket));
}

void inline_key_index_free(inline_key_index *index) {
    free(index->buckets);
    *index = (inline_key_index){};
}
