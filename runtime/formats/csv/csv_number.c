#include "formats/csv/csv_number.h"

#include "formats/csv/csv_scanner.h"
#include "text/digits.h"
#include "text/number.h"
#include "text/trim.h"

#include <math.h>
#include <stdio.h>
#include <strings.h>

constexpr int MAX_COMMA_NUMBER_SIZE = 400;
constexpr int NORMALIZED_SIZE = 2 * MAX_COMMA_NUMBER_SIZE;
constexpr int MAX_EXACT_DIGITS = 15;
constexpr int GROUP_DIGITS = 3;
constexpr int MAX_PLUS_INTEGER_DIGITS = 6; /* a longer one may be a phone number */

static const char NAN_TEXT[] = "-nan", INFINITY_TEXT[] = "1e999", MINUS_SIGN[] = "\u2212";

static bool equals_ignoring_case(slice text, const char *word) {
    return text.size == strlen(word) && strncasecmp(text.data, word, text.size) == 0;
}

static slice skip_prefix(slice text, uint32_t size) {
    return (slice){text.data + size, text.size - size};
}

static slice skip_sign(slice text) {
    return skip_prefix(text, text.size > 0 && (text.data[0] == '-' || text.data[0] == '+'));
}

static uint32_t count_leading_digits(slice text) {
    uint32_t count = 0;
    while (count < text.size && digits_is_digit(text.data[count]))
        count++;
    return count;
}

/* Returns the size of the thousands separator at the start of `text` if three digits follow it,
 * else 0. */
static uint32_t get_group_separator_size(slice text) {
    static const char *const separators[] = {".", " ", "\u00A0", "\u202F"};
    for (size_t i = 0; i < COUNT_OF(separators); i++) {
        uint32_t size = (uint32_t)strlen(separators[i]);
        if (text.size > size && memcmp(text.data, separators[i], size) == 0)
            return count_leading_digits(skip_prefix(text, size)) == GROUP_DIGITS ? size : 0;
    }
    return 0;
}

/* Rewrites 1.234,5 as 1234.5 in `buffer`. Returns an empty slice if a period is not a valid
 * thousands separator. */
static slice normalize_decimal_comma(slice text, char *buffer) {
    const char *comma = memchr(text.data, ',', text.size);
    if (text.size > MAX_COMMA_NUMBER_SIZE)
        return (slice){text.data, comma || memchr(text.data, '.', text.size) ? 0 : text.size};

    uint32_t first_group = count_leading_digits(skip_sign(text));
    slice rest = skip_prefix(skip_sign(text), first_group);
    char *out = mempcpy(buffer, text.data, text.size - rest.size);
    bool may_group = first_group > 0 && first_group <= GROUP_DIGITS;
    for (uint32_t separator_size; may_group && (separator_size = get_group_separator_size(rest));) {
        out = mempcpy(out, rest.data + separator_size, GROUP_DIGITS);
        rest = skip_prefix(rest, separator_size + GROUP_DIGITS);
    }
    if (comma ? rest.data != comma : memchr(rest.data, '.', rest.size) != nullptr)
        return (slice){buffer, 0};
    memcpy(out, rest.data, rest.size);
    if (comma)
        *out = '.';
    return (slice){buffer, (uint32_t)(out - buffer) + rest.size};
}

/* Rewrites 1,234.5 as 1234.5 in `buffer`, and 1,23,456 (Indian grouping) likewise. Returns `text`
 * unless its commas are valid thousands separators. */
static slice remove_group_commas(slice text, char *buffer) {
    slice rest = skip_sign(text);
    uint32_t digits = count_leading_digits(rest), inner_digits = 0;
    if (digits == 0 || digits > GROUP_DIGITS || digits == rest.size || rest.data[digits] != ',' ||
        rest.data[0] == '0' || text.size > MAX_COMMA_NUMBER_SIZE)
        return text;
    uint32_t first_digits = digits;
    rest = skip_prefix(rest, digits);
    char *out = mempcpy(buffer, text.data, text.size - rest.size);
    for (digits = 0; rest.size > 0 && rest.data[0] == ','; rest = skip_prefix(rest, 1 + digits)) {
        if (inner_digits && digits != inner_digits)
            return text;
        inner_digits = digits;
        digits = count_leading_digits(skip_prefix(rest, 1));
        if (digits < MAX_OF(first_digits, GROUP_DIGITS - 1) || digits > GROUP_DIGITS)
            return text;
        out = mempcpy(out, rest.data + 1, digits);
    }
    memcpy(out, rest.data, rest.size);
    return digits == GROUP_DIGITS ? (slice){buffer, (uint32_t)(out - buffer) + rest.size} : text;
}

/* Rewrites `text` for number_parse in `buffer`, which has NORMALIZED_SIZE bytes. */
static slice normalize_marks(slice text, char decimal, char *buffer) {
    uint32_t minus_size = (uint32_t)strlen(MINUS_SIGN);
    if (text.size > minus_size && text.size <= MAX_COMMA_NUMBER_SIZE &&
        memcmp(text.data, MINUS_SIGN, minus_size) == 0) {
        char *copy = buffer + MAX_COMMA_NUMBER_SIZE;
        text = skip_prefix(text, minus_size - 1);
        text.data = memcpy(copy, text.data, text.size);
        *copy = '-';
    }
    return decimal == ',' ? normalize_decimal_comma(text, buffer)
                          : remove_group_commas(text, buffer);
}

static bool is_lossless(slice text, double value) {
    slice magnitude = skip_sign(text);
    uint32_t digits = count_leading_digits(magnitude);
    if (digits > 1 && magnitude.data[0] == '0')
        return false;
    if (digits == magnitude.size && digits > MAX_EXACT_DIGITS) {
        char written[NUMBER_TEXT_SIZE];
        return number_format(value, written) == text.size && !memcmp(written, text.data, text.size);
    }
    return !isinf(value) || equals_ignoring_case(magnitude, INFINITY_TEXT);
}

static bool is_plus_integer(slice text) {
    text = trim_spaces(text);
    return text.size > 1 && text.data[0] == '+' &&
           count_leading_digits(skip_sign(text)) == text.size - 1;
}

bool csv_number_may_be_code(slice text, char decimal) {
    slice digits = skip_sign(trim_spaces(text));
    return is_plus_integer(text) ||
           (decimal == ',' && !memchr(text.data, ',', text.size) &&
            !csv_number_is_ambiguous(text) &&
            get_group_separator_size(skip_prefix(digits, count_leading_digits(digits))) > 0);
}

static bool parse_decimal(slice text, char decimal, bool lossless, double *value) {
    if (lossless && text.size > 1 + MAX_PLUS_INTEGER_DIGITS && is_plus_integer(text))
        return false;
    char buffer[NORMALIZED_SIZE];
    text = normalize_marks(text, decimal, buffer);
    return number_parse(text.data, text.size, value) && (!lossless || is_lossless(text, *value));
}

bool csv_number_is_rounded_integer(slice text, char decimal, double value) {
    if (text.size <= MAX_EXACT_DIGITS)
        return false;
    char buffer[NORMALIZED_SIZE], exact[MAX_COMMA_NUMBER_SIZE];
    text = skip_sign(normalize_marks(trim_spaces(text), decimal, buffer));
    while (text.size > 0 && text.data[0] == '0')
        text = skip_prefix(text, 1);
    uint32_t digits = count_leading_digits(text), end = digits;
    end += end < text.size && text.data[end] == '.';
    while (end < text.size && text.data[end] == '0')
        end++;
    return digits > MAX_EXACT_DIGITS && end == text.size &&
           (snprintf(exact, sizeof exact, "%.0f", fabs(value)) != (int)digits ||
            memcmp(exact, text.data, digits) != 0);
}

bool csv_parse_number(slice text, char decimal, double *value) {
    text = trim_spaces(text);
    if (!equals_ignoring_case(text, NAN_TEXT))
        return parse_decimal(text, decimal, true, value);
    *value = NAN;
    return true;
}

bool csv_parse_any_number(slice text, char decimal, double *value) {
    text = trim_spaces(text);
    slice word = skip_sign(text);
    if (equals_ignoring_case(word, "nan"))
        *value = NAN;
    else if (equals_ignoring_case(word, "inf") || equals_ignoring_case(word, "infinity"))
        *value = text.data[0] == '-' ? -INFINITY : INFINITY;
    else
        return parse_decimal(text, decimal, false, value);
    return true;
}

bool csv_number_is_ambiguous(slice text) {
    text = skip_sign(trim_spaces(text));
    uint32_t digits = count_leading_digits(text);
    return digits > 0 && digits <= GROUP_DIGITS && text.data[0] != '0' &&
           text.size == digits + 1 + GROUP_DIGITS &&
           (text.data[digits] == '.' || text.data[digits] == ',') &&
           count_leading_digits(skip_prefix(text, digits + 1)) == GROUP_DIGITS;
}

void csv_number_append(byte_buffer *text, double value) {
    if (isfinite(value))
        number_append(text, value);
    else if (isnan(value))
        byte_buffer_format(text, "%s", NAN_TEXT);
    else
        byte_buffer_format(text, "%s%s", value < 0 ? "-" : "", INFINITY_TEXT);
}
