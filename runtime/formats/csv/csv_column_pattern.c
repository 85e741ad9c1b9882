#include "formats/csv/csv_column_pattern.h"

#include "formats/csv/csv_row_filter.h"
#include "text/digits.h"
#include "variant/packed_access.h"

#include <string.h>
#include <strings.h>

constexpr int MAX_INSPECTED_ROWS = 50;
constexpr int MAX_PATTERN_SIZE = 32;
constexpr int MIN_CODE_DIGITS = 3;
constexpr int MIN_HEX_ID_SIZE = 16;
constexpr double MIN_MATCH_RATIO = 0.8;

/* A cell with each run of digits replaced by 9. Empty if the cell has no distinctive form. */
typedef struct cell_pattern {
    char text[MAX_PATTERN_SIZE + 1];
} cell_pattern;

static bool is_letter(char byte) {
    return (uint8_t)((byte | 0x20) - 'a') < 26 || (uint8_t)byte >= 0x80;
}

static bool is_hex_id(slice text) {
    for (uint32_t i = 0; i < text.size; i++)
        if (!text.data[i] || !strchr("0123456789abcdefABCDEF-", text.data[i]))
            return false;
    return text.size >= MIN_HEX_ID_SIZE;
}

static bool is_email_address(slice text) {
    const char *at = memchr(text.data, '@', text.size);
    return at && at > text.data && !memchr(text.data, ' ', text.size) &&
           memchr(at, '.', (size_t)(text.data + text.size - at));
}

static bool is_boolean(slice text) {
    return (text.size == 4 && !strncasecmp(text.data, "true", 4)) ||
           (text.size == 5 && !strncasecmp(text.data, "false", 5));
}

static cell_pattern compute_pattern(slice text) {
    text = trim_spaces(text);
    if (csv_is_year(text))
        return (cell_pattern){"year"};
    if (is_boolean(text))
        return (cell_pattern){"boolean"};
    if (is_email_address(text))
        return (cell_pattern){"email"};
    if (memmem(text.data, text.size, "://", 3))
        return (cell_pattern){"url"};
    if (is_hex_id(text))
        return (cell_pattern){"hex"};
    uint32_t digit_count = 0, size = 0;
    for (uint32_t i = 0; i < text.size; i++)
        digit_count += digits_is_digit(text.data[i]);
    /* With few digits, as in q1, the letters must match too. */
    bool merges_letters = digit_count >= MIN_CODE_DIGITS;
    cell_pattern pattern = {};
    for (uint32_t i = 0; digit_count > 0 && i < text.size && size < MAX_PATTERN_SIZE; i++) {
        char symbol = text.data[i];
        bool is_run = digits_is_digit(symbol) || (merges_letters && is_letter(symbol));
        if (is_run)
            symbol = digits_is_digit(symbol) ? '9' : 'a';
        if (!is_run || size == 0 || pattern.text[size - 1] != symbol)
            pattern.text[size++] = symbol;
    }
    return pattern;
}

static cell_pattern compute_cell_pattern(const csv_sample *sample, uint32_t row,
                                         uint32_t column_index) {
    return compute_pattern(csv_sample_get_cell(sample, row, column_index).text);
}

/* Returns the pattern of most values below `row`, or an empty pattern. */
static cell_pattern find_column_pattern(const csv_sample *sample, uint32_t row,
                                        uint32_t column_index) {
    uint32_t value_count = 0, match_count = 0;
    cell_pattern pattern = {};
    for (uint32_t other = MIN_OF(sample->count - 1, row + MAX_INSPECTED_ROWS); other > row;
         other--) {
        if (csv_sample_is_missing(sample, other, column_index))
            continue;
        cell_pattern current = compute_cell_pattern(sample, other, column_index);
        if (value_count++ == 0)
            pattern = current;
        if (!pattern.text[0])
            break;
        match_count += strcmp(current.text, pattern.text) == 0;
    }
    return match_count >= MIN_MATCH_RATIO * value_count ? pattern : (cell_pattern){};
}

csv_pattern_match csv_match_column_pattern(const csv_sample *sample, uint32_t row,
                                           uint32_t column_index) {
    slice text = csv_sample_get_cell(sample, row, column_index).text;
    if (csv_sample_is_missing(sample, row, column_index) ||
        (csv_sample_is_number(sample, row, column_index) && !csv_is_year(text)))
        return CSV_NO_EVIDENCE;
    cell_pattern expected = find_column_pattern(sample, row, column_index);
    if (!expected.text[0])
        return CSV_NO_EVIDENCE;
    cell_pattern actual = compute_pattern(text);
    if (strcmp(actual.text, expected.text) == 0)
        return CSV_FITS_PATTERN;
    return actual.text[0] ? CSV_NO_EVIDENCE : CSV_BREAKS_PATTERN;
}

bool csv_has_numbers_below(const csv_sample *sample, uint32_t row, uint32_t column_index,
                           uint32_t min_count) {
    uint32_t number_count = 0, end = MIN_OF(sample->count, row + 1 + MAX_INSPECTED_ROWS);
    for (uint32_t other = row + 1; other < end; other++) {
        slice line = csv_sample_get_line(sample, other);
        if (csv_sample_is_number(sample, other, column_index))
            number_count++;
        else if (!csv_sample_is_missing(sample, other, column_index) &&
                 !(number_count > 0 && csv_has_comment_prefix(line.data)) &&
                 !csv_repeats_header(line, csv_sample_get_line(sample, row)))
            return false;
    }
    return number_count >= min_count;
}

uint32_t csv_count_recurrences(const csv_sample *sample, uint32_t row, uint32_t column_index) {
    slice text = csv_sample_get_cell(sample, row, column_index).text;
    uint32_t count = 0;
    for (uint32_t other = row + 1; other < sample->count; other++)
        count +=
            packed_compare_bytes(csv_sample_get_cell(sample, other, column_index).text, text) == 0;
    return count;
}

bool csv_is_year(slice text) {
    return text.size == 4 && (!memcmp(text.data, "19", 2) || !memcmp(text.data, "20", 2)) &&
           digits_is_digit(text.data[2]) && digits_is_digit(text.data[3]);
}

bool csv_is_unit(slice text) {
    static const char *const units[] = {
        "%",    "$",     "€",      "£",      "usd",     "eur",     "gbp",     "mm",      "cm",
        "m",    "km",    "ft",     "mg",     "g",       "kg",      "lb",      "ml",      "l",
        "ms",   "s",     "sec",    "min",    "h",       "days",    "years",   "seconds", "m/s",
        "km/h", "mph",   "mg/l",   "ppm",    "°c",      "°f",      "degc",    "degf",    "deg",
        "k",    "pa",    "hpa",    "kpa",    "hz",      "v",       "w",       "kw",      "kwh",
        "int",  "float", "double", "number", "integer", "numeric", "percent", "meters",  "count",
    };
    text = trim_spaces(text);
    if (text.size > 2 && ((text.data[0] == '(' && text.data[text.size - 1] == ')') ||
                          (text.data[0] == '[' && text.data[text.size - 1] == ']')))
        return !digits_is_digit(text.data[1]);
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (text.size == strlen(units[i]) && strncasecmp(text.data, units[i], text.size) == 0)
            return true;
    return false;
}
