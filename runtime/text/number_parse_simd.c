/* Parses four decimals of up to 15 bytes at once, with no branch on the decimal point's position.
 *
 * Each 64-bit lane holds up to eight bytes of one text. One shift right-aligns the bytes, another
 * removes the decimal point, and multiply-adds fold the digits into an integer. The same fold turns
 * a 1 at the point's position into the power of ten to divide by. Both values are exact in a
 * double, so the single division rounds correctly. */
#include "text/number.h"

#include "base/cpu.h"

#if CPU_X86
#include <immintrin.h>

constexpr int LANES = 4;
constexpr int WORD_BITS = 64;
constexpr int MAX_BITS = 15 * 8;

#define SIMD_INLINE CPU_AVX2 __attribute__((always_inline)) static inline

/* Up to eight bytes of each of four texts. */
typedef struct folded_words {
    __m256d digits;  /* as an integer */
    __m256d divisor; /* 0 if there is no decimal point */
    __m256i errors;  /* nonzero for an invalid byte or a second decimal point */
} folded_words;

SIMD_INLINE __m256i broadcast(int64_t value) {
    return _mm256_set1_epi64x(value);
}

/* Converts `a` and `b`, which hold eight digits per lane, to their integer values. */
SIMD_INLINE void fold_digits(__m256i a, __m256i b, __m256d *a_value, __m256d *b_value) {
    __m256i tens = _mm256_set1_epi16(1 << 8 | 10), hundreds = _mm256_set1_epi32(1 << 16 | 100);
    __m256i fours = _mm256_packus_epi32(_mm256_madd_epi16(_mm256_maddubs_epi16(a, tens), hundreds),
                                        _mm256_madd_epi16(_mm256_maddubs_epi16(b, tens), hundreds));
    __m256i eights = _mm256_madd_epi16(fours, _mm256_set1_epi32(1 << 16 | 10000));
    eights = _mm256_permute4x64_epi64(eights, _MM_SHUFFLE(3, 1, 2, 0));
    *a_value = _mm256_cvtepi32_pd(_mm256_castsi256_si128(eights));
    *b_value = _mm256_cvtepi32_pd(_mm256_extracti128_si256(eights, 1));
}

/* In `words`, '0' is 0. All but the first 64 - `unused_bits` bits of each are ignored. */
SIMD_INLINE folded_words fold_words(__m256i words, __m256i unused_bits, __m256i point) {
    words = _mm256_sllv_epi64(words, unused_bits);
    __m256i is_point = _mm256_cmpeq_epi8(words, point);
    __m256i ones = is_point & _mm256_set1_epi8(1);
    __m256i before = (ones - broadcast(1)) & ~_mm256_cmpeq_epi64(ones, broadcast(0));
    words &= ~is_point;
    folded_words folded = {.errors =
                               _mm256_subs_epu8(words, _mm256_set1_epi8(9)) | (ones & before)};
    fold_digits(_mm256_slli_epi64(words & before, 8) | (words & ~before), ones, &folded.digits,
                &folded.divisor);
    return folded;
}

/* Combines `head` with the `bits` bits of each text that follow the first word. */
SIMD_INLINE folded_words append_tail(folded_words head, __m256i words, __m256i bits,
                                     __m256i point) {
    __m256i unused_bits = broadcast(WORD_BITS) - bits;
    folded_words tail = fold_words(words, unused_bits, point);
    __m256i tail_has_point = (__m256i)(tail.divisor > 0),
            head_has_point = (__m256i)(head.divisor > 0);

    /* A 1 just before the tail's digits folds to the weight of the head's last digit. */
    __m256i one = _mm256_sllv_epi64(broadcast(1), unused_bits - (broadcast(8) & ~tail_has_point));
    __m256d weight;
    fold_digits(one, one, &weight, &weight);
    return (folded_words){head.digits * weight + tail.digits, head.divisor * weight + tail.divisor,
                          head.errors | tail.errors | (head_has_point & tail_has_point)};
}

/* Returns nonzero in each lane whose text does not start with a digit, or has a leading zero. */
SIMD_INLINE __m256i check_leading_digits(__m256i words, __m256i bits) {
    __m256i is_non_digit = _mm256_subs_epu8(words, _mm256_set1_epi8(9));
    __m256i zero_then_digit = _mm256_cmpeq_epi64(
        (words & broadcast(0x00ff)) | (is_non_digit & broadcast(0xff00)), broadcast(0));
    return (is_non_digit & broadcast(0xff)) | (zero_then_digit & (bits > 8)) | (bits < 8);
}

/* Returns a mask with a bit set for each of the four texts that is not a short plain decimal. */
SIMD_INLINE unsigned parse_four(const slice *texts, __m256i point, double *values) {
    __m256i even = _mm256_loadu2_m128i((const void *)texts[2].data, (const void *)texts[0].data);
    __m256i odd = _mm256_loadu2_m128i((const void *)texts[3].data, (const void *)texts[1].data);
    __m256i sizes = _mm256_unpackhi_epi64(
        _mm256_loadu2_m128i((const void *)&texts[2], (const void *)&texts[0]),
        _mm256_loadu2_m128i((const void *)&texts[3], (const void *)&texts[1]));
    __m256i bits = _mm256_slli_epi64(sizes & broadcast(UINT32_MAX), 3);
    __m256i heads = _mm256_unpacklo_epi64(even, odd) ^ _mm256_set1_epi8('0');

    __m256i negative = _mm256_cmpeq_epi64(heads & broadcast(0xff), broadcast('-' ^ '0'));
    __m256i sign_bits = negative & broadcast(8);
    __m256i errors = check_leading_digits(_mm256_srlv_epi64(heads, sign_bits), bits - sign_bits);
    __m256i is_long = bits > WORD_BITS;
    folded_words number = fold_words(heads & ~(negative & broadcast(0xff)),
                                     (broadcast(WORD_BITS) - bits) & ~is_long, point);
    if (!_mm256_testz_si256(is_long, is_long)) {
        __m256i tails = _mm256_unpackhi_epi64(even, odd) ^ _mm256_set1_epi8('0');
        number = append_tail(number, tails, (bits - broadcast(WORD_BITS)) & is_long, point);
        errors |= bits > MAX_BITS;
    }

    __m256d magnitude = number.digits / _mm256_max_pd(number.divisor, _mm256_set1_pd(1));
    _mm256_storeu_pd(values, (__m256d)((__m256i)magnitude | _mm256_slli_epi64(negative, 63)));
    return (unsigned)_mm256_movemask_pd((__m256d)((errors | number.errors) == 0)) ^ 0xf;
}

CPU_AVX2 static uint32_t parse_avx2(const slice *texts, uint32_t count, char decimal,
                                    double *values) {
    static_assert(sizeof(slice) == 16 && offsetof(slice, size) == 8, "sizes are loaded in place");
    __m256i point = _mm256_set1_epi8((char)(decimal ^ '0'));
    uint32_t parsed_count = 0;
    for (; parsed_count + LANES <= count; parsed_count += LANES) {
        unsigned rejected = parse_four(texts + parsed_count, point, values + parsed_count);
        if (rejected)
            return parsed_count + _tzcnt_u32(rejected);
    }
    return parsed_count;
}

uint32_t number_parse_short(const slice *texts, uint32_t count, char decimal, double *values) {
    return cpu_has_avx2() ? parse_avx2(texts, count, decimal, values) : 0;
}
#else
uint32_t number_parse_short(const slice *texts, uint32_t count, char decimal, double *values) {
    (void)texts, (void)count, (void)decimal, (void)values;
    return 0;
}
#endif
