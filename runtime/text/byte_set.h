/* Sets of bytes, with a SIMD membership test for 32 bytes at a time.
 *
 * `rows` is the set as a 16 by 16 bit matrix: a byte's low nibble picks an entry, its top bit
 * picks the half, and the three bits between pick a bit. A byte shuffle is then the lookup. */
#pragma once

#include "base/cpu.h"

#if CPU_X86
#include <immintrin.h>
#endif

typedef struct byte_set {
    uint8_t rows[2][16];
    bool has[256];
} byte_set;

void byte_set_add(byte_set *set, uint8_t byte);
void byte_set_add_all(byte_set *set, const byte_set *other);
void byte_set_invert(byte_set *set);
bool byte_set_overlaps(const byte_set *set, const byte_set *other);

static inline bool byte_set_has(const byte_set *set, char byte) {
    return set->has[(uint8_t)byte];
}

#if CPU_X86
/* Returns a mask whose bit i is set if `text[i]` is in `set`. */
CPU_AVX2 static inline uint32_t byte_set_test_32(const byte_set *set, const char *text) {
    __m256i bytes = _mm256_loadu_si256((const __m256i *)text);
    __m256i low = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)set->rows[0]));
    __m256i high = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)set->rows[1]));

    /* A shuffle yields 0 for an index whose top bit is set, so each byte hits only one half. */
    __m256i row = _mm256_shuffle_epi8(low, bytes) |
                  _mm256_shuffle_epi8(high, bytes ^ _mm256_set1_epi8((char)0x80));
    __m256i bit = _mm256_shuffle_epi8(_mm256_set1_epi64x((long long)0x8040201008040201),
                                      _mm256_srli_epi16(bytes, 4) & _mm256_set1_epi8(7));
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(row & bit, bit));
}

/* Skips members of `set` while 32 bytes remain before `readable_end`. May return past `end`. */
CPU_AVX2 const char *byte_set_skip_avx2(const byte_set *set, const char *text, const char *end,
                                        const char *readable_end);
#endif

/* Returns the first byte of [text, end) that is not in `set`, or `end`. SIMD loads stay before
 * `readable_end`; pass `text` or less to disable SIMD. */
static inline const char *byte_set_skip(const byte_set *set, const char *text, const char *end,
                                        const char *readable_end) {
#if CPU_X86
    if (readable_end - text >= 32) {
        text = byte_set_skip_avx2(set, text, end, readable_end);
        if (readable_end - text >= 32 || text >= end)
            return MIN_OF(text, end);
    }
#else
    (void)readable_end;
#endif
    while (text < end && byte_set_has(set, *text))
        text++;
    return text;
}
