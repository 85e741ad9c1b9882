/* Double to text. The shortest digits come from Giulietti's Schubfach method: scale the interval
 * that rounds to the double so that it holds at least one integer and at most one multiple of
 * ten, then take that multiple if there is one, and otherwise the nearest integer. */
#include "text/number.h"

#include "text/powers_of_ten.h"

#include <math.h>
#include <string.h>

constexpr int MAX_UINT64_DIGITS = 20;
constexpr int MAX_PLAIN_DIGITS = 19;
constexpr int MAX_ZEROS_AFTER_POINT = 3;

/* digits * 10^exponent */
typedef struct decimal {
    uint64_t digits;
    int exponent;
} decimal;

/* Returns power * factor / 2^128, rounded to odd if inexact, so that the result compares with even
 * integers as the exact quotient does. */
static uint64_t multiply_round_to_odd(uint128 power, uint64_t factor) {
    uint128 product =
        (uint128)factor * (uint64_t)(power >> 64) + ((uint128)factor * (uint64_t)power >> 64);
    return (uint64_t)(product >> 64) | ((uint64_t)product > 1);
}

static decimal find_shortest_decimal(double magnitude) {
    uint64_t bits;
    memcpy(&bits, &magnitude, sizeof bits);
    int biased_exponent = (int)(bits >> 52);
    uint64_t fraction = bits & ((1ull << 52) - 1);
    uint64_t significand = biased_exponent ? fraction | 1ull << 52 : fraction;
    int binary_exponent = MAX_OF(biased_exponent, 1) - 1075;

    /* Just above a power of two, the double below is half as far away as the one above. */
    bool is_asymmetric = fraction == 0 && biased_exponent > 1;
    int exponent = (binary_exponent * 1262611 - (is_asymmetric ? 524031 : 0)) >> 22;
    int shift = binary_exponent + powers_get_binary_exponent(-exponent) + 1;
    uint128 power =
        powers_get_significand(-exponent) + (exponent > 0 || -exponent > POWERS_MAX_EXACT_128);

    /* In units of 1/4. The interval includes its endpoints only if the significand is even. */
    uint64_t odd = significand & 1;
    uint64_t low =
        multiply_round_to_odd(power, (4 * significand - 2 + is_asymmetric) << shift) + odd;
    uint64_t middle = multiply_round_to_odd(power, 4 * significand << shift);
    uint64_t high = multiply_round_to_odd(power, (4 * significand + 2) << shift) - odd;

    uint64_t units = middle / 4, tens = units / 10;
    bool below_fits = low <= 40 * tens, above_fits = 40 * tens + 40 <= high;
    if (tens > 0 && below_fits != above_fits)
        return (decimal){tens + above_fits, exponent + 1};
    below_fits = low <= 4 * units;
    above_fits = 4 * units + 4 <= high;
    if (below_fits != above_fits)
        return (decimal){units + above_fits, exponent};
    return (decimal){units + (middle + (units & 1) > 4 * units + 2), exponent};
}

static decimal strip_trailing_zeros(decimal number) {
    for (; number.digits % 10000 == 0; number.exponent += 4)
        number.digits /= 10000;
    for (; number.digits % 10 == 0; number.exponent++)
        number.digits /= 10;
    return number;
}

static int count_digits(uint64_t value) {
    int count = 1;
    for (uint64_t bound = 10; count < MAX_UINT64_DIGITS && value >= bound; bound *= 10)
        count++;
    return count;
}

/* Writes the last `count` digits of `value`. Each write function returns the end of its output. */
static char *write_digits(char *text, uint64_t value, int count) {
    char *cursor = text + count;
    for (; cursor - text >= 2; value /= 100) {
        unsigned pair = (unsigned)(value % 100);
        *--cursor = (char)('0' + pair % 10);
        *--cursor = (char)('0' + pair / 10);
    }
    if (cursor > text)
        *text = (char)('0' + value % 10);
    return text + count;
}

static char *write_integer(char *text, uint64_t value) {
    return write_digits(text, value, count_digits(value));
}

static char *write_with_point(char *text, uint64_t digits, int count, int before_point) {
    char *end = write_digits(text + 1, digits, count);
    for (int i = 0; i < before_point; i++)
        text[i] = text[i + 1];
    text[before_point] = '.';
    return before_point < count ? end : end - 1;
}

static char *write_decimal(char *text, decimal number) {
    int count = count_digits(number.digits);
    int point = count + number.exponent;
    if (point > 0 && point <= MAX_PLAIN_DIGITS)
        return write_with_point(text, number.digits, count, point);
    if (point <= 0 && point >= -MAX_ZEROS_AFTER_POINT)
        return write_with_point(text, number.digits, count - point + 1, 1);

    text = write_with_point(text, number.digits, count, 1);
    *text++ = 'e';
    *text++ = point > 0 ? '+' : '-';
    uint64_t exponent = (uint64_t)(point > 0 ? point - 1 : 1 - point);
    return write_digits(text, exponent, exponent < 100 ? 2 : 3);
}

static char *write_magnitude(char *text, double magnitude) {
    if (!isfinite(magnitude))
        return mempcpy(text, isnan(magnitude) ? "nan" : "inf", 3);
    if (magnitude < powers_exact_doubles[MAX_PLAIN_DIGITS] &&
        (double)(uint64_t)magnitude == magnitude)
        return write_integer(text, (uint64_t)magnitude);
    return write_decimal(text, strip_trailing_zeros(find_shortest_decimal(magnitude)));
}

uint32_t number_format(double value, char *text) {
    *text = '-';
    return (uint32_t)(write_magnitude(text + (signbit(value) && !isnan(value)), fabs(value)) -
                      text);
}

void number_append(byte_buffer *buffer, double value) {
    char *text = byte_buffer_reserve(buffer, NUMBER_TEXT_SIZE);
    buffer->size += number_format(value, text);
}

void number_append_int64(byte_buffer *buffer, int64_t value) {
    if (value < 0)
        byte_buffer_append(buffer, "-", 1);
    number_append_uint64(buffer, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void number_append_uint64(byte_buffer *buffer, uint64_t value) {
    char *text = byte_buffer_reserve(buffer, MAX_UINT64_DIGITS);
    buffer->size += (size_t)(write_integer(text, value) - text);
}
