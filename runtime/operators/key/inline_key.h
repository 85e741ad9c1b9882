/* An inline key is the 12-byte encoding that hash tables store and that every key hash uses.
 *
 *                         word                      tail, low 3 bytes   tail, top byte
 *   string of up to 11    bytes 0 to 7              bytes 8 to 10       1 + size
 *   number, integer       normalized number         rounding remainder  NUMBER
 *   nil, null, boolean    packed tag                0                   PRIMITIVE
 *   longer string         XXH3 of the bytes         0                   LONG_STRING
 *   table                 XXH3 of normalized key    0                   TABLE
 *
 * Equal keys have equal encodings. The converse holds except for LONG_STRING and TABLE, which are
 * fingerprints. `tail` is never 0. Object files require this encoding never to change. */
#pragma once

#include "vector/batch.h"

typedef struct inline_key {
    uint64_t word;
    uint32_t tail;
    uint32_t hash;
} inline_key;

/* Encodes and hashes `count` keys, starting at row `first`. */
void inline_key_encode_column(const column *keys, uint32_t first, uint32_t count, uint64_t salt,
                              inline_key *encoded_keys);

/* Returns the salt of a hash level. Levels are independent, so the keys of one partition still
 * spread over a hash table or a spill. Partition functions count levels from 0. */
uint64_t inline_key_get_salt(uint32_t level);

static inline bool inline_key_is_fingerprint(const inline_key *encoded_key) {
    return encoded_key->tail >> 31;
}

static inline uint64_t inline_key_mix(uint64_t word, uint32_t tail) {
    unsigned __int128 product = (unsigned __int128)(word ^ UINT64_C(0x6a09e667f3bcc909)) *
                                (tail ^ UINT64_C(0xbb67ae8584caa73b));
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline inline_key inline_key_create(uint64_t word, uint32_t tail, uint64_t salt) {
    return (inline_key){word, tail, (uint32_t)((inline_key_mix(word, tail) * salt) >> 32)};
}

/* Maps `hash` to the range [0, `count`). */
static inline uint32_t inline_key_scale_hash(uint32_t hash, uint32_t count) {
    return (uint32_t)(((uint64_t)hash * count) >> 32);
}

/* A bijection in which every bit of `bits` affects every bit of the result. */
uint64_t inline_key_scramble_bits(uint64_t bits);
