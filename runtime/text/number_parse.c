/* Parses decimal text to a double with the first of three methods that is provably exact: one
 * floating-point operation (Clinger), a 128-bit multiplication (Eisel-Lemire), or strtod. */
#include "text/number.h"

#include "base/memory.h"
#include "text/digits.h"
#include "text/powers_of_ten.h"

#include <locale.h>
#include <stdlib.h>

constexpr int MAX_DIGITS = 19;
constexpr int MAX_PARSED_EXPONENT = INT32_MAX;

/* Appends a run of digits to `*digits`, which wraps past MAX_DIGITS. Returns the run's end. */
static inline const char *scan_digits(const char *text, const char *end, uint64_t *digits) {
    for (; end - text >= 8 && !digits_find_non_digits(digits_load(text)); text += 8)
        *digits = *digits * 100000000 + digits_to_integer(digits_load(text));
    for (; text < end && digits_is_digit(*text); text++)
        *digits = *digits * 10 + (uint64_t)(*text - '0');
    return text;
}

/* If an exponent starts at `text`, adds it to `*exponent`. Returns the end of the exponent. */
static const char *scan_exponent(const char *text, const char *end, int64_t *exponent) {
    if (text == end || (*text | 0x20) != 'e')
        return text;
    const char *cursor = text + 1;
    bool negative = cursor < end && *cursor == '-';
    cursor += cursor < end && (*cursor == '-' || *cursor == '+');
    if (cursor == end || !digits_is_digit(*cursor))
        return text;
    int64_t magnitude = 0;
    for (; cursor < end && digits_is_digit(*cursor); cursor++)
        if (magnitude < MAX_PARSED_EXPONENT)
            magnitude = magnitude * 10 + (*cursor - '0');
    *exponent += negative ? -magnitude : magnitude;
    return cursor;
}

static int64_t count_leading_zeros(const char *text, const char *end) {
    int64_t zeros = 0;
    for (; text < end && (*text == '0' || *text == '.'); text++)
        zeros += *text == '0';
    return zeros;
}

/* Returns false if the product is too close to halfway between two doubles, or is not normal. */
static bool try_scale_eisel_lemire(uint64_t digits, int exponent, double *value) {
    int zeros = __builtin_clzll(digits);
    digits <<= zeros;
    uint128 power = powers_get_significand(exponent);
    uint128 product =
        (uint128)digits * (uint64_t)(power >> 64) + ((uint128)digits * (uint64_t)power >> 64);

    /* The exact product exceeds `product` by less than 2. */
    int dropped_bits = 74 + (int)(product >> 127);
    uint128 half = (uint128)1 << (dropped_bits - 1);
    uint128 remainder = product & (2 * half - 1);
    int biased_exponent = powers_get_binary_exponent(exponent) + dropped_bits - zeros + 1012;
    if (remainder == half || remainder == half - 1 || biased_exponent < 1 || biased_exponent > 2046)
        return false;

    /* The significand's leading bit adds one to the exponent, as does a carry from rounding. */
    uint64_t bits = ((uint64_t)(biased_exponent - 1) << 52) + (uint64_t)(product >> dropped_bits) +
                    (remainder > half);
    memcpy(value, &bits, sizeof bits);
    return true;
}

static inline bool try_scale(uint64_t digits, int64_t exponent, double *value) {
    if (digits <= 1ull << 53 && llabs(exponent) <= POWERS_MAX_EXACT_DOUBLE) {
        double significand = (double)(int64_t)digits, power = powers_exact_doubles[llabs(exponent)];
        *value = exponent < 0 ? significand / power : significand * power;
        return true;
    }
    return digits != 0 && exponent >= POWERS_MIN_EXPONENT && exponent <= POWERS_MAX_EXPONENT &&
           try_scale_eisel_lemire(digits, (int)exponent, value);
}

static double parse_with_strtod(const char *text, const char *end) {
    char *terminated = memory_format("%.*s", (int)(end - text), text);
    locale_t c_locale = newlocale(LC_ALL_MASK, "C", nullptr);
    double value = strtod_l(terminated, nullptr, c_locale);
    freelocale(c_locale);
    free(terminated);
    return value;
}

const char *number_parse_prefix(const char *text, const char *end, double *value) {
    bool negative = text < end && *text == '-';
    const char *first = text + (text < end && (*text == '-' || *text == '+'));
    uint64_t digits = 0;
    const char *cursor = scan_digits(first, end, &digits);
    int64_t count = cursor - first, exponent = 0;
    if (cursor < end && *cursor == '.') {
        const char *fraction = cursor + 1;
        cursor = scan_digits(fraction, end, &digits);
        exponent = fraction - cursor;
        count -= exponent;
    }
    if (count == 0)
        return nullptr;
    if (count > MAX_DIGITS)
        count -= count_leading_zeros(first, cursor);
    cursor = scan_exponent(cursor, end, &exponent);

    double magnitude;
    if (count > MAX_DIGITS || !try_scale(digits, exponent, &magnitude))
        magnitude = parse_with_strtod(first, cursor);
    *value = negative ? -magnitude : magnitude;
    return cursor;
}

bool number_parse(const char *text, size_t size, double *value) {
    return size > 0 && number_parse_prefix(text, text + size, value) == text + size;
}
